//! What belongs to one build, and is shared by all its stages and threads.

use std::path::Path;

use crate::diagnostic::{Diagnostic, Origin};
use crate::files;
use crate::sops::Sops;
use crate::stamps::FilesRead;
use crate::ui::Warnings;

/// A clone shares the warnings and the logs of files. The default tells nobody anything.
#[derive(Clone, Default)]
pub struct BuildContext {
    pub warnings: Warnings,
    pub files_read: FilesRead,
    pub history: History,
    pub sops: Sops,
}

/// Whether objects keep a revision for each change, as `explain` needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum History {
    #[default]
    Discard,
    Keep,
}

impl BuildContext {
    /// `named_at` is the line that names the file, where there is one.
    pub fn read_bytes(&self, path: &Path, named_at: Origin) -> Result<Vec<u8>, Diagnostic> {
        self.files_read.add(path);
        self.sops.open(files::read_bytes(path, named_at)?, || Origin::file(path))
    }

    pub fn read_text(&self, path: &Path, named_at: Origin) -> Result<String, Diagnostic> {
        files::into_text(self.read_bytes(path, named_at)?, Origin::file(path))
    }
}

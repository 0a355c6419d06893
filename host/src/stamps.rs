//! Which files a config has read, and in what state, so that `run --watch` sees them change.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

/// Tells one state of a file from the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    /// With its device.
    pub inode: (u64, u64),
    size: u64,
    /// The `ctime`. `cp -p`, tar and rsync can put an old `mtime` on new content.
    changed: SystemTime,
}

impl Stamp {
    /// Only a regular file has one.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        let changed = Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec() as u32);
        let changed = SystemTime::UNIX_EPOCH + changed;
        Some(Self { inode: (file.dev(), file.ino()), size: file.len(), changed })
    }

    pub fn is_empty(self) -> bool {
        self.size == 0
    }

    pub fn age(self) -> Duration {
        self.changed.elapsed().unwrap_or_default()
    }
}

/// Each file as it was just before its reading.
pub type Stamps = BTreeMap<PathBuf, Option<Stamp>>;

/// A clone adds to the same log.
#[derive(Clone, Default)]
pub struct FilesRead(Arc<Mutex<Stamps>>);

impl FilesRead {
    /// Call it before the file is read.
    pub fn add(&self, path: &Path) {
        let stamp = Stamp::of(path);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned(), stamp);
    }

    /// The files that were read since the last call.
    pub fn take(&self) -> Stamps {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

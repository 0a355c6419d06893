//! A copy of the user's own repository as it was at some revision, made with their `git`.
//!
//! It has an index of its own, so neither the working tree nor the repository is written to. What
//! git does not track is taken as it is now: ignored files, and whatever lies outside the repository.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use tempfile::TempDir;

use super::git::INHERITED;
use crate::diagnostic::{Diagnostic, display_path, name_folder};
use crate::limits::FILE_BYTES;
use crate::ui::Warnings;

pub struct PastCheckout {
    /// Where the file or folder that was asked for would be. It may not have existed then.
    pub path: PathBuf,
    _scratch: TempDir,
}

struct Git<'a> {
    folder: &'a Path,
    index: Option<&'a Path>,
}

impl PastCheckout {
    pub fn new(path: &Path, revision: &str, warnings: &Warnings) -> Result<Self> {
        let unknown = |cause: Diagnostic| {
            Diagnostic::new(format!(
                "`{revision}` is neither a config nor a git revision of {}",
                display_path(path)
            ))
            .cause(cause.text())
            .hint("check its spelling; in a shallow clone, fetch the revision first")
        };
        let real = path.canonicalize()?;
        let folder = real.parent().filter(|_| !real.is_dir()).unwrap_or(&real);
        let git = Git { folder, index: None };
        let root = git.run(["rev-parse", "--show-toplevel"]).map_err(unknown)?;
        let root = Path::new(OsStr::from_bytes(root.trim_ascii_end())).canonicalize()?;
        let commit = format!("{revision}^{{commit}}");
        let commit =
            git.run(["rev-parse", "--verify", "--end-of-options", &commit]).map_err(unknown)?;

        let scratch = tempfile::Builder::new()
            .prefix("kfx-base-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()?;
        let top = scratch.path().canonicalize()?;
        let copy_of = |path: &Path| top.join("files").join(path.strip_prefix("/").unwrap_or(path));
        let index = top.join("index");
        Git { folder: &root, index: Some(&index) }.check_out(
            commit.trim_ascii_end(),
            &copy_of(&root),
            warnings,
        )?;
        for parent in root.ancestors().skip(1) {
            for sibling in fs::read_dir(parent).into_iter().flatten().flatten().map(|it| it.path())
            {
                if !root.starts_with(&sibling) {
                    symlink(&sibling, copy_of(&sibling))?;
                }
            }
        }
        name_folder(&copy_of(&root), revision);
        Ok(Self { path: copy_of(&resolved_up_to(&root, path).unwrap_or(real)), _scratch: scratch })
    }
}

/// A link inside the repository may have led elsewhere, so only those outside it are followed.
fn resolved_up_to(root: &Path, path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let rebased = |start: &Path| {
        let real = start.canonicalize().ok().filter(|real| real.starts_with(root))?;
        Some(real.components().chain(path.strip_prefix(start).ok()?.components()).collect())
    };
    path.ancestors().filter_map(rebased).last()
}

impl Git<'_> {
    fn check_out(&self, commit: &[u8], target: &Path, warnings: &Warnings) -> Result<()> {
        fs::create_dir_all(target)?;
        self.run([OsStr::new("read-tree"), OsStr::from_bytes(commit)])?;
        self.run([
            OsStr::new("checkout-index"),
            "--all".as_ref(),
            "--prefix".as_ref(),
            target.join("").as_ref(),
        ])?;
        for entry in self.run(["ls-files", "--stage", "-z"])?.split(|&byte| byte == 0) {
            let mut words = entry.splitn(4, |byte| b" \t".contains(byte));
            let (Some(b"160000"), Some(commit), Some(path)) =
                (words.next(), words.next(), words.nth(1))
            else {
                continue;
            };
            let path = OsStr::from_bytes(path);
            let submodule = Git { folder: &self.folder.join(path), ..*self };
            if submodule.folder.join(".git").exists()
                && let Err(error) = submodule.check_out(commit, &target.join(path), warnings)
            {
                Diagnostic::new(format!(
                    "the base lacks the submodule {}",
                    display_path(submodule.folder)
                ))
                .cause(error)
                .hint("fetch that submodule's history")
                .warn(warnings);
            }
        }
        self.add_ignored(target)
    }

    /// A file is copied, since a kustomization may not follow a link out of its folder.
    fn add_ignored(&self, target: &Path) -> Result<()> {
        let list = ["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"];
        let ignored = Git { index: None, ..*self }.run(list)?;
        for name in ignored.split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
            let name = OsStr::from_bytes(name.strip_suffix(b"/").unwrap_or(name));
            let (present, copy) = (self.folder.join(name), target.join(name));
            if copy.symlink_metadata().is_ok() || !copy.parent().is_some_and(Path::is_dir) {
                continue;
            }
            match present.metadata().is_ok_and(|it| it.is_file() && it.len() <= FILE_BYTES) {
                // If the config needs a file that cannot be read, the build says so.
                true => drop(fs::copy(present, copy)),
                false => symlink(present, copy)?,
            }
        }
        Ok(())
    }

    fn run(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<u8>, Diagnostic> {
        let mut git = Command::new("git");
        for variable in INHERITED {
            git.env_remove(variable);
        }
        for setting in [
            "core.fsmonitor=false",
            "core.hooksPath=/dev/null",
            "core.sparseCheckout=false",
            "core.splitIndex=false",
        ] {
            git.args(["-c", setting]);
        }
        git.args(args).current_dir(self.folder).stdin(Stdio::null());
        git.envs(self.index.map(|index| ("GIT_INDEX_FILE", index)));
        let output =
            git.output().map_err(|error| Diagnostic::new(format!("cannot run git: {error}")))?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(Diagnostic::new(format!(
                "git: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            ))),
        }
    }
}

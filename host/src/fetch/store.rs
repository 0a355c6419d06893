//! A folder of files and trees, each named by its digest. The cache and the vendor folder are two.
//!
//! An entry is made aside and renamed into place, and a sound one is never replaced, so neither a
//! killed run nor a second run can spoil what another is reading.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::digest::Digest;
use super::tree;

const STAGE_PREFIX: &str = ".partial-";
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn at(folder: &Path) -> io::Result<Self> {
        Ok(Self { folder: folder.canonicalize()? })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path_of(&self, digest: &Digest) -> PathBuf {
        self.folder.join(digest.file_name())
    }

    /// The entry, if it is there and undamaged.
    pub fn find(&self, digest: &Digest) -> Option<PathBuf> {
        let path = self.path_of(digest);
        Digest::of_path(&path).is_ok_and(|found| found == *digest).then_some(path)
    }

    /// A scratch folder from which a rename reaches the store.
    pub fn stage(&self) -> io::Result<TempDir> {
        self.sweep()?;
        TempDir::with_prefix_in(STAGE_PREFIX, &self.folder)
    }

    /// Moves `staged` in, unless a sound copy is there.
    pub fn insert(&self, staged: &Path, digest: &Digest) -> io::Result<PathBuf> {
        let guard = File::open(&self.folder)?;
        // NFS cannot lock a folder. There, two runs that add one entry at once may fail.
        let _ = guard.lock();
        let path = self.path_of(digest);
        if self.find(digest).is_none() {
            tree::remove(&path)?;
            fs::rename(staged, &path)?;
        }
        Ok(path)
    }

    /// Removes the entries that are not `wanted`, and nothing else that the folder holds.
    pub fn retain(&self, wanted: impl Fn(&Digest) -> bool) -> io::Result<()> {
        for entry in self.folder.read_dir()? {
            let entry = entry?;
            let digest = entry.file_name().to_str().and_then(Digest::from_file_name);
            if digest.is_some_and(|digest| !wanted(&digest)) {
                tree::remove(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Clears away what killed runs left.
    fn sweep(&self) -> io::Result<()> {
        for entry in self.folder.read_dir()?.flatten() {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            if entry.file_name().to_string_lossy().starts_with(STAGE_PREFIX)
                && age() > Some(ABANDONED_AFTER)
            {
                // Another run may be sweeping too.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        Ok(())
    }
}

//! Signs that another program is in the middle of writing the config.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::stamps::Stamps;

pub struct Writer<'a> {
    pub process: u32,
    pub file: &'a Path,
}

/// A process that has one of `files` open for writing.
///
/// Only Linux has `/proc`, and it shows only those processes that the user may inspect.
pub fn find(files: &Stamps) -> Option<Writer<'_>> {
    let inodes = files.iter().filter_map(|(file, stamp)| Some((stamp.as_ref()?.inode, file)));
    let by_inode: FxHashMap<_, _> = inodes.collect();
    let names = fs::read_dir("/proc").ok()?.flatten().map(|entry| entry.file_name());
    let processes = names.filter_map(|name| name.to_str()?.parse().ok());
    // kfx may have inherited a descriptor, which it would never close.
    processes.filter(|&process| process != std::process::id()).find_map(|process| {
        let file = inodes_open_for_writing(process).find_map(|inode| by_inode.get(&inode))?;
        Some(Writer { process, file })
    })
}

fn inodes_open_for_writing(process: u32) -> impl Iterator<Item = (u64, u64)> {
    const WRITABLE: u32 = 0o200;
    let links = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    links
        // The link's own mode is that with which the file was opened.
        .filter(|link| link.metadata().is_ok_and(|link| link.mode() & WRITABLE != 0))
        .filter_map(|link| link.path().metadata().ok().filter(fs::Metadata::is_file))
        .map(|file| (file.dev(), file.ino()))
}

/// The `index.lock` of a work tree around one of `folders`. git holds it throughout a checkout.
pub fn git_lock<'a>(folders: impl Iterator<Item = &'a PathBuf>) -> Option<PathBuf> {
    let folders = folders.filter_map(|folder| path::absolute(Path::new(".").join(folder)).ok());
    let folders: Vec<_> = folders.collect();
    let trees: BTreeSet<_> = folders.iter().flat_map(|folder| folder.ancestors()).collect();
    trees.into_iter().map(|tree| git_folder(tree).join("index.lock")).find(|lock| lock.exists())
}

/// In a submodule or a linked work tree, `.git` is a file that names the folder.
fn git_folder(tree: &Path) -> PathBuf {
    let pointer = fs::read_to_string(tree.join(".git")).unwrap_or_default();
    tree.join(pointer.strip_prefix("gitdir: ").map_or(".git", str::trim_end))
}

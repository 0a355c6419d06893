//! Unpacks an archive, within the limits.
//!
//! Nothing can be written outside the target: no path may climb, and links are made last, once
//! every file and folder is there.

mod entries;
mod gunzip;

use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::{self, Read};
use std::os::unix::fs::symlink;
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};
use rustc_hash::{FxBuildHasher, FxHashSet};

use self::entries::{Content, visit};
use crate::diagnostic::Diagnostic;
use crate::limits::{ARCHIVE_BYTES, ARCHIVE_ENTRIES, FILE_BYTES, MIB, NESTING};

/// The longest path that Linux takes.
const PATH_BYTES: usize = 4096;

/// Makes the folder `target`. If the archive holds one folder and nothing else, that is the one.
pub fn unpack(archive: &Path, target: &Path, name: &str) -> Result<(), Diagnostic> {
    unpack_or_fail(archive, target)
        .map_err(|error| Diagnostic::new(format!("cannot unpack {name}")).cause(error))
}

fn unpack_or_fail(archive: &Path, target: &Path) -> Result<()> {
    check_limits(archive)?;
    let whole = target.with_extension("whole");
    extract(archive, &whole)?;
    let top: Vec<_> = whole.read_dir()?.take(2).collect::<Result<_, _>>()?;
    let root = match &top[..] {
        [only] if only.file_type()?.is_dir() => only.path(),
        _ => whole,
    };
    Ok(fs::rename(root, target)?)
}

/// The file `name` in the archive's top folder. An archive that is past the limits is refused.
pub fn read_file_in(archive: &Path, name: &str) -> Result<Option<Vec<u8>>> {
    let (mut budget, mut found) = (Budget::default(), None);
    visit(archive, &mut |path, content| match content {
        Content::File { size, data } => {
            budget.spend(size)?;
            if path.iter().skip(1).eq([name]) {
                data.take(FILE_BYTES).read_to_end(found.insert(Vec::new()))?;
            }
            Ok(())
        }
        _ => budget.spend(0),
    })?;
    Ok(found)
}

/// A first pass that writes nothing refuses most bad archives quickly.
fn check_limits(archive: &Path) -> Result<()> {
    let mut budget = Budget::default();
    let mut folders = FxHashSet::default();
    visit(archive, &mut |path, content| {
        let is_folder = matches!(content, Content::Folder);
        // An entry also makes the folders above it, which need have no entry of their own.
        let made = safe(path)?.ancestors().skip(usize::from(!is_folder));
        let new = made
            .take_while(|folder| {
                folder.parent().is_some() && folders.insert(FxBuildHasher.hash_one(folder))
            })
            .count();
        (usize::from(is_folder)..new).try_for_each(|_| budget.spend(0))?;
        budget.spend(if let Content::File { size, .. } = content { size } else { 0 })
    })
}

pub fn check_size(size: u64, name: &str) -> Result<(), Diagnostic> {
    if size > ARCHIVE_BYTES {
        return Err(Diagnostic::new(format!("{name} is larger than {} MiB", ARCHIVE_BYTES / MIB)));
    }
    Ok(())
}

fn check_entries(count: u64) -> Result<()> {
    ensure!(count <= ARCHIVE_ENTRIES as u64, "it has more than {ARCHIVE_ENTRIES} entries");
    Ok(())
}

#[derive(Default)]
struct Budget {
    entries: usize,
    bytes: u64,
}

impl Budget {
    /// Counts one entry of `size` bytes.
    fn spend(&mut self, size: u64) -> Result<()> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(size);
        check_entries(self.entries as u64)?;
        Ok(check_size(self.bytes, "its content")?)
    }
}

fn extract(archive: &Path, root: &Path) -> Result<()> {
    fs::create_dir(root)?;
    let mut budget = Budget::default();
    let mut links = Vec::new();
    visit(archive, &mut |path, content| {
        if is_macos_metadata(path) {
            return Ok(());
        }
        let path = root.join(safe(path)?);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        match content {
            Content::Folder => fs::create_dir_all(path)?,
            Content::File { size, data } => {
                // One byte more makes a zip entry reach its checksum, or shows that its size lied.
                let written = io::copy(&mut data.take(size + 1), &mut File::create(path)?)?;
                ensure!(written == size, "an entry is not of the size that it states");
                budget.spend(size)?;
            }
            Content::HardLink(original) => {
                let original = root.join(safe(&original)?);
                // So tar stores a file that it was given twice, and a copy would empty it.
                if original != path {
                    let copied = fs::copy(original, &path);
                    let name = path.strip_prefix(root)?.display();
                    budget.spend(
                        copied.with_context(|| format!("its link {name} leads to no file"))?,
                    )?;
                }
            }
            Content::SymbolicLink(destination) => links.push((destination, path)),
        }
        Ok(())
    })?;
    for (destination, path) in links {
        ensure!(path.symlink_metadata().is_err(), "a link has the name of another entry");
        symlink(destination, path)?;
    }
    Ok(())
}

fn check_path_length(bytes: usize) -> Result<()> {
    ensure!(bytes <= PATH_BYTES, "it has a path of more than {PATH_BYTES} bytes");
    Ok(())
}

fn safe(path: &Path) -> Result<&Path> {
    check_path_length(path.as_os_str().len())?;
    let stays =
        path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(stays, "its entry {} leads out of the archive", path.display());
    ensure!(path.components().count() <= NESTING, "its folders nest more than {NESTING} deep");
    Ok(path)
}

/// What macOS packs beside each file. It would spoil the rule of one folder at the top.
fn is_macos_metadata(path: &Path) -> bool {
    path.iter().any(|name| name == "__MACOSX" || name.as_encoded_bytes().starts_with(b"._"))
}

#[cfg(test)]
mod tests;

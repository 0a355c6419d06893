//! Unpacks a tarball or a zip file, which is recognised by its bytes and never by its name.
//!
//! Nothing can be written outside the target: no path may climb, and links are made last, once
//! every file and folder is there.

mod gunzip;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use tar::EntryType;
use zip::ZipArchive;

use self::gunzip::Gunzip;
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::limits::{ARCHIVE_BYTES, ARCHIVE_ENTRIES, MIB, NESTING};

const TAR_MAGIC_AT: usize = 257;
/// The longest path that Linux takes.
const PATH_BYTES: usize = 4096;

enum Content<'a> {
    Folder,
    File { size: u64, data: &'a mut dyn Read },
    SymbolicLink(PathBuf),
    HardLink(PathBuf),
}

type Visit<'a> = &'a mut dyn FnMut(&Path, Content<'_>) -> Result<()>;

/// Makes the folder `target`. If the archive holds one folder and nothing else, that is the one.
pub fn unpack(archive: &Path, target: &Path, name: &str) -> Result<(), Diagnostic> {
    unpack_or_fail(archive, target)
        .map_err(|error| Diagnostic::new(format!("cannot unpack {name}")).cause(error))
}

fn unpack_or_fail(archive: &Path, target: &Path) -> Result<()> {
    // A first pass that writes nothing refuses most bad archives quickly.
    let mut budget = Budget::default();
    visit(archive, &mut |path, content| {
        safe(path)?;
        budget.spend(if let Content::File { size, .. } = content { size } else { 0 })
    })?;
    let whole = target.with_extension("whole");
    extract(archive, &whole)?;
    let top: Vec<_> = whole.read_dir()?.take(2).collect::<Result<_, _>>()?;
    let root = match &top[..] {
        [only] if only.file_type()?.is_dir() => only.path(),
        _ => whole,
    };
    Ok(fs::rename(root, target)?)
}

pub fn check_size(size: u64, name: &str) -> Result<(), Diagnostic> {
    if size > ARCHIVE_BYTES {
        return Err(Diagnostic::new(format!("{name} is larger than {} MiB", ARCHIVE_BYTES / MIB)));
    }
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
        ensure!(self.entries <= ARCHIVE_ENTRIES, "it has more than {ARCHIVE_ENTRIES} entries");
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
                    budget.spend(fs::copy(original, path)?)?;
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

fn safe(path: &Path) -> Result<&Path> {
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

fn visit(archive: &Path, each: Visit<'_>) -> Result<()> {
    let mut file = BufReader::new(File::open(archive)?);
    let mut head = Vec::new();
    file.by_ref().take(512).read_to_end(&mut head)?;
    file.rewind()?;
    files::refuse_lfs_pointer(&head)?;
    match &head[..] {
        [0x1f, 0x8b, ..] => visit_tar(Gunzip::new(file), each),
        [b'P', b'K', 3, 4, ..] => visit_zip(ZipArchive::new(file)?, each),
        _ if head.get(TAR_MAGIC_AT..).is_some_and(|rest| rest.starts_with(b"ustar")) => {
            visit_tar(file, each)
        }
        _ if head.trim_ascii_start().starts_with(b"<") => bail!("it is an HTML page"),
        _ => bail!("it is not a tarball (plain or gzipped) or a zip file"),
    }
}

fn visit_tar(reader: impl Read, each: Visit<'_>) -> Result<()> {
    // Long names and headers are read whole, so they must count too.
    let mut reader = reader.take(ARCHIVE_BYTES + 1);
    let mut read = || -> Result<()> {
        for entry in tar::Archive::new(&mut reader).entries()? {
            let mut entry = entry?;
            let longest =
                entry.path_bytes().len().max(entry.link_name_bytes().map_or(0, |link| link.len()));
            ensure!(longest <= PATH_BYTES, "it has a path of more than {PATH_BYTES} bytes");
            let path = entry.path()?.into_owned();
            let link = entry.link_name()?.unwrap_or_default().into_owned();
            let content = match entry.header().entry_type() {
                EntryType::Directory => Content::Folder,
                EntryType::Symlink => Content::SymbolicLink(link),
                EntryType::Link => Content::HardLink(link),
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    Content::File { size: entry.size(), data: &mut entry }
                }
                _ => continue,
            };
            each(&path, content)?;
        }
        // gzip's checksum is at the very end.
        io::copy(&mut reader, &mut io::sink())?;
        Ok(())
    };
    let outcome = read();
    check_size(ARCHIVE_BYTES + 1 - reader.limit(), "its content")?;
    outcome
}

fn visit_zip(mut zip: ZipArchive<impl Read + Seek>, each: Visit<'_>) -> Result<()> {
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index)?;
        // Some Windows programs write backslashes.
        let path = PathBuf::from(entry.name()?.replace('\\', "/"));
        let content = if entry.is_dir() {
            Content::Folder
        } else if entry.is_symlink() {
            let mut destination = Vec::new();
            entry.take(PATH_BYTES as u64).read_to_end(&mut destination)?;
            Content::SymbolicLink(OsString::from_vec(destination).into())
        } else {
            Content::File { size: entry.size(), data: &mut entry }
        };
        each(&path, content)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;

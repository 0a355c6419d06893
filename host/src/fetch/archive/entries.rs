//! Reads the entries of a tarball or a zip file, which is recognised by its bytes, not its name.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tar::EntryType;
use zip::ZipArchive;

use super::gunzip::Gunzip;
use super::{PATH_BYTES, check_entries, check_path_length, check_size};
use crate::files;
use crate::limits::ARCHIVE_BYTES;

const TAR_MAGIC_AT: usize = 257;

pub enum Content<'a> {
    Folder,
    File { size: u64, data: &'a mut dyn Read },
    SymbolicLink(PathBuf),
    HardLink(PathBuf),
}

type Visit<'a> = &'a mut dyn FnMut(&Path, Content<'_>) -> Result<()>;

pub fn visit(archive: &Path, each: Visit<'_>) -> Result<()> {
    let mut file = BufReader::new(File::open(archive)?);
    let mut head = Vec::new();
    file.by_ref().take(512).read_to_end(&mut head)?;
    file.rewind()?;
    files::refuse_lfs_pointer(&head)?;
    match &head[..] {
        [0x1f, 0x8b, ..] => visit_tar(Gunzip::new(file), each),
        [b'P', b'K', 3, 4, ..] => visit_zip(file, each),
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
            check_path_length(longest)?;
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

/// `zip` loads all entries before it tells their number. Past 65,535 that is in a zip64 end record.
fn check_zip64_count(file: &mut (impl Read + Seek)) -> Result<()> {
    const TAIL_BYTES: u64 = 66 << 10;
    const COUNT_AT: usize = 32;
    let length = file.seek(SeekFrom::End(0))?;
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES)))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    let record = tail.windows(COUNT_AT + 8).rfind(|bytes| bytes.starts_with(b"PK\x06\x06"));
    check_entries(record.and_then(<[u8]>::last_chunk).map_or(0, |count| u64::from_le_bytes(*count)))
}

fn visit_zip(mut file: impl Read + Seek, each: Visit<'_>) -> Result<()> {
    check_zip64_count(&mut file)?;
    let mut zip = ZipArchive::new(file)?;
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

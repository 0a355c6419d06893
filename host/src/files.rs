//! Reads the user's files, up to the size limit.
//!
//! A stage of a build calls its `BuildContext` in place of this, so that
//! `run --watch` learns of the file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use crate::diagnostic::{Diagnostic, ErrorKind, Origin, display_path};
use crate::limits::{FILE_BYTES, MIB};

pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// `named_at` is the line that names the file, where there is one.
pub fn read_bytes(path: &Path, named_at: Origin) -> Result<Vec<u8>, Diagnostic> {
    let name = || display_path(path);
    let file = File::open(path).map_err(|error| unreadable(&name(), &error, named_at))?;
    let expected = file.metadata().map_or(0, |metadata| metadata.len());
    read_limited(file, expected, name, named_at)
}

pub fn read_text(path: &Path, named_at: Origin) -> Result<String, Diagnostic> {
    into_text(read_bytes(path, named_at)?, Origin::file(path))
}

pub fn read_stdin() -> Result<String, Diagnostic> {
    let bytes = read_limited(io::stdin().lock(), 0, || "standard input".into(), Origin::UNKNOWN)?;
    into_text(bytes, Origin::named("standard input"))
}

/// The text of `file`, without its byte-order mark.
pub fn into_text(bytes: Vec<u8>, file: Origin) -> Result<String, Diagnostic> {
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Diagnostic::new("this is not UTF-8 text")
            .at(file.at_line(valid.split(|&byte| byte == b'\n').count()))
            .hint("save the file as UTF-8")
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Whether `content` starts as a WebAssembly module or component does.
pub fn is_wasm(content: &[u8]) -> bool {
    content.starts_with(b"\0asm")
}

/// A clone without Git LFS has a few lines of text in the place of each large file.
pub fn refuse_lfs_pointer(content: &[u8]) -> Result<(), Diagnostic> {
    if content.starts_with(b"version https://git-lfs") {
        return Err(Diagnostic::new("it is a Git LFS pointer")
            .hint("run `git lfs pull` to fetch the file itself"));
    }
    Ok(())
}

fn read_limited(
    reader: impl Read,
    expected: u64,
    name: impl Fn() -> String,
    named_at: Origin,
) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::with_capacity(expected.min(FILE_BYTES) as usize);
    let size = reader
        .take(FILE_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(&name(), &error, named_at))?;
    if size as u64 > FILE_BYTES {
        let (name, limit) = (name(), FILE_BYTES / MIB);
        return Err(Diagnostic::new(format!("{name} is larger than {limit} MiB"))
            .at(named_at)
            .hint("split it into several files"));
    }
    Ok(bytes)
}

fn unreadable(name: &str, error: &io::Error, named_at: Origin) -> Diagnostic {
    if error.kind() != io::ErrorKind::NotFound {
        return Diagnostic::new(format!("cannot read {name}: {error}"))
            .at(named_at)
            .of_kind(ErrorKind::Io);
    }
    let hint = match named_at {
        Origin::UNKNOWN => "check the path, which starts from the current folder",
        _ => "a relative path starts from the file that names it",
    };
    Diagnostic::new(format!("{name} does not exist")).at(named_at).hint(hint).of_kind(ErrorKind::Io)
}

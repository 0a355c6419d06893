//! Reads one kubeconfig file, and writes renewed tokens back to it.
//!
//! It does not go through `files`, or `run --watch` would take it for a part of the config.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::HINT;
use super::format::{Kubeconfig, UserEntry};
use crate::diagnostic::{Diagnostic, Origin, display_path};
use crate::resource::yaml::{self, Rules};
use crate::resource::{Decoding, List, Map, Node, UnknownKeys, decode};
use crate::ui::Warnings;

/// For what client-go reads.
pub const LENIENT: Decoding<'static> =
    Decoding { unknown_keys: UnknownKeys::Ignore, keys_in_any_case: false, scalars_as_text: true };
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub fn read(file: &Path, warnings: &Warnings) -> Result<Kubeconfig, Diagnostic> {
    let mut merged = Kubeconfig::default();
    // kubectl reads only the first, so whatever follows is no fault.
    let documents = documents(file, warnings)?.into_iter().enumerate();
    for (_, mut document) in documents.filter(|(at, it)| *at == 0 || it.as_map().is_some()) {
        drop_stray_keys(&mut document);
        let decoded = decode(&document, LENIENT);
        merged.append(decoded.map_err(|fault| invalid(fault.origin).cause(fault.text()))?);
    }
    merged.resolve_paths(&path::absolute(file).map_err(|error| unreadable(file, error))?);
    Ok(merged)
}

/// A `user` that has slipped out of its `context` means nothing to kubectl.
fn drop_stray_keys(document: &mut Node) {
    for (list, own) in [("clusters", "cluster"), ("contexts", "context"), ("users", "user")] {
        let entries = document.get_mut(list).and_then(Node::as_list_mut);
        for entry in entries.into_iter().flat_map(List::make_mut) {
            if let Some(map) = entry.as_map_mut() {
                map.retain(|key, _| key == "name" || key == own);
            }
        }
    }
}

fn documents(file: &Path, warnings: &Warnings) -> Result<Vec<Node>, Diagnostic> {
    let bytes = fs::read(file).map_err(|error| unreadable(file, error))?;
    // Not `Origin::file`, whose line an error would show.
    let origin = Origin::named(display_path(file));
    let text = to_text(bytes).ok_or_else(|| invalid(origin))?;
    // The parser's message may quote the file, credentials and all.
    yaml::read(text.trim_start_matches('\u{feff}'), origin, Rules::KUBECTL, warnings)
        .map_err(|fault| invalid(fault.origin))
}

/// PowerShell's `>` writes UTF-16.
fn to_text(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).ok(),
    };
    String::from_utf16(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit))).ok()
}

fn unreadable(file: &Path, error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read the kubeconfig {}", display_path(file)))
        .cause(error)
        .hint(HINT)
}

fn invalid(origin: Origin) -> Diagnostic {
    Diagnostic::new("this is not a valid kubeconfig")
        .at(origin)
        .hint("`kubectl config view` says what is wrong with it")
}

/// Sets `values` in the config of the user's auth provider. Like kubectl, it drops comments.
pub fn update_provider(user: &UserEntry, values: &[(&str, String)]) -> Result<()> {
    ensure!(user.file.is_file(), "it is not a regular file");
    let _lock = LockFile::create(&user.file).context("cannot create its .lock file")?;
    let mut documents = documents(&user.file, &Warnings::default())?;
    let config = (documents.iter_mut().find_map(|document| provider_config(document, &user.name)))
        .context("it no longer has the user")?;
    for (key, value) in values {
        config.insert(key, value.as_str());
    }
    // In place, which keeps its links, its owner and its mode. It is never empty meanwhile.
    let text = yaml::write_stream(&documents);
    let mut file = File::options().write(true).open(&user.file)?;
    file.write_all(text.as_bytes())?;
    Ok(file.set_len(text.len() as u64)?)
}

fn provider_config<'a>(document: &'a mut Node, name: &str) -> Option<&'a mut Map> {
    let mut users = document.get_mut("users")?.as_list_mut()?.make_mut().iter_mut();
    let user = users.find(|user| user.get("name").and_then(Node::text) == Some(name))?;
    user.find_mut(&["user", "auth-provider", "config"])?.as_map_mut()
}

/// `FILE.lock`, by which kubectl keeps writers apart.
struct LockFile(PathBuf);

impl LockFile {
    fn create(file: &Path) -> io::Result<Self> {
        let (path, started) = (file.with_added_extension("lock"), Instant::now());
        while path.exists() && started.elapsed() < LOCK_PATIENCE {
            sleep(Duration::from_millis(50));
        }
        File::create_new(&path).map(|_| Self(path))
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

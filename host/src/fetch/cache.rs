//! The user's cache: a store, and a note of what each input was when it was last fetched.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::lock::{Key, Pin};
use super::store::Store;
use super::tree;
use crate::diagnostic::Diagnostic;

/// A release that changes the layout takes another folder.
const FOLDER: &str = "sources-v1";

/// What a transport is asked to do.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The file or folder to make. Its parent is scratch space.
    pub target: &'a Path,
    /// The commit or manifest that the lock wants, wherever the branch or tag is now.
    pub revision: Option<&'a str>,
    /// The validator of the copy that the cache has.
    pub validator: Option<&'a str>,
}

pub enum Answer {
    /// The request's validator still holds.
    Unchanged,
    Written {
        revision: Option<String>,
        /// Anything that changes when the content does, such as an ETag.
        validator: Option<String>,
    },
}

#[derive(Clone)]
pub struct Fetched {
    pub pin: Pin,
    pub path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Note {
    pin: Pin,
    validator: Option<String>,
}

pub struct Cache {
    pub store: Store,
}

impl Cache {
    pub fn open() -> Result<Self> {
        let folder = cache_dir()?.join(FOLDER);
        // Private repos end up here.
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        let store =
            made.and_then(|()| Store::at(&folder)).map_err(|error| unwritable(&folder, &error))?;
        Ok(Self { store })
    }

    /// What `key` was when it was last fetched, if that is still here.
    pub fn last(&self, key: &Key) -> Option<Fetched> {
        self.recall(key).map(|(fetched, _)| fetched)
    }

    /// Fetches `revision`, or else whatever `key` is now.
    pub fn fetch(
        &self,
        key: &Key,
        revision: Option<&str>,
        transport: impl FnOnce(Request<'_>) -> Result<Answer>,
    ) -> Result<Fetched> {
        let unwritable = |error| unwritable(self.store.folder(), &error);
        let (last, validator) = self.recall(key).filter(|_| revision.is_none()).unzip();
        let validator = validator.flatten();
        let stage = self.store.stage().map_err(unwritable)?;
        let target = stage.path().join("raw");
        match transport(Request { target: &target, revision, validator: validator.as_deref() })? {
            Answer::Unchanged => last.context("the server sent nothing"),
            Answer::Written { revision, validator } => {
                let (digest, path) = self.keep(&target).map_err(unwritable)?;
                let note = Note { pin: Pin { digest, revision }, validator };
                let draft = stage.path().join("note");
                fs::write(&draft, serde_json::to_vec(&note)?).map_err(unwritable)?;
                fs::rename(draft, self.note_path(key)).map_err(unwritable)?;
                Ok(Fetched { pin: note.pin, path })
            }
        }
    }

    fn keep(&self, raw: &Path) -> io::Result<(Digest, PathBuf)> {
        // Under a name that cannot be guessed, a link cannot leave the tree and come back into it.
        let tidy = raw.with_file_name(format!("{:x}", fastrand::u128(..)));
        if raw.is_dir() {
            tree::tidy(raw, &tidy)?
        } else {
            fs::rename(raw, &tidy)?
        }
        let digest = Digest::of_path(&tidy)?;
        let path = self.store.insert(&tidy, &digest)?;
        Ok((digest, path))
    }

    fn recall(&self, key: &Key) -> Option<(Fetched, Option<String>)> {
        let Note { pin, validator } =
            serde_json::from_slice(&fs::read(self.note_path(key)).ok()?).ok()?;
        let path = self.store.find(&pin.digest)?;
        Some((Fetched { pin, path }, validator))
    }

    fn note_path(&self, Key { kind, uri }: &Key) -> PathBuf {
        let name = Digest::of_bytes(uri.as_bytes()).file_name();
        self.store.folder().join(format!("{kind}-{name}.json"))
    }
}

fn unwritable(folder: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write to the cache in {}", folder.display()))
        .cause(error)
        .hint("make room there, or set XDG_CACHE_HOME to another folder")
}

/// kfx's folder in the user's cache. It may not exist yet, and deleting it changes no result.
pub fn cache_dir() -> Result<PathBuf> {
    std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))
        .map(|folder| folder.join("kfx"))
        .ok_or_else(|| {
            Diagnostic::new("there is no folder for the cache")
                .hint("set XDG_CACHE_HOME or HOME")
                .into()
        })
}

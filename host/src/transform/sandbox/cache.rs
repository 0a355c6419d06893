//! Keeps compiled components between runs. A cache that is missing or unwritable only costs time.
//!
//! wasmtime's own cache has no checksum, so one changed byte there is run as machine code. Each
//! entry here ends with a CRC, and is compiled again if that does not match.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use super::compiler::MachineCode;
use crate::diagnostic::Diagnostic;
use crate::fetch;

/// An entry that has not been used for this long goes when another is written.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

/// The place of one module's machine code.
pub struct CacheEntry<'a> {
    engine: &'a Engine,
    /// None if the user has no cache folder.
    path: Option<PathBuf>,
}

impl<'a> CacheEntry<'a> {
    pub fn new(engine: &'a Engine, wasm: &[u8]) -> Self {
        let in_cache = |cache: PathBuf| cache.join("compiled").join(key(engine, wasm));
        Self { engine, path: fetch::cache_dir().ok().map(in_cache) }
    }

    pub fn load(&self) -> Option<Component> {
        let path = self.path.as_ref()?;
        let entry = fs::read(path).ok()?;
        let (code, _) = entry.split_last_chunk().filter(|(code, sum)| checksum(code) == **sum)?;
        // If this fails, the entry is at worst evicted early.
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        #[expect(unsafe_code, reason = "wasmtime cannot check machine code")]
        // SAFETY: this program put these bytes in the user's own cache, and they are intact.
        unsafe { Component::deserialize(self.engine, code) }.ok()
    }

    /// Keeps what the compiler has just made, and loads it.
    pub fn store(&self, code: &MachineCode) -> Result<Component, Diagnostic> {
        if let Some((path, folder)) = self.path.as_ref().and_then(|p| Some((p, p.parent()?)))
            && let Err(error) = save(code.bytes(), folder, path).and_then(|()| evict(folder))
        {
            tracing::debug!("cannot cache compiled code in {}: {error}", folder.display());
        }
        code.load(self.engine)
    }
}

/// Differs by module, and by wasmtime's version, settings and target.
fn key(engine: &Engine, wasm: &[u8]) -> PathBuf {
    let mut compiler = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compiler);
    format!("{}-{:016x}", hex::encode(Sha256::digest(wasm)), compiler.finish()).into()
}

fn save(code: &[u8], folder: &Path, path: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(code)?;
    file.write_all(&checksum(code))?;
    file.persist(path)?;
    Ok(())
}

fn evict(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.metadata()?.modified()?.elapsed().is_ok_and(|unused| unused > KEPT_FOR) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

fn checksum(code: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(code);
    crc.sum().to_le_bytes()
}

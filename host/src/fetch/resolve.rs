//! Decides where a remote input comes from: the vendor folder, the cache or the network.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use anyhow::Result;

use super::cache::{Answer, Cache, Fetched, Request};
use super::lock::{self, Change, Key, Lock, Pin, UnusedPins};
use super::{Options, Pinning, vendor};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, ErrorKind, display_path, name_folder};
use crate::resource::Located;

/// A second thread waits for the first, and shares its failure too. Nothing that fills a slot may
/// use rayon, which could hand the thread a job that wants the same input.
type Slot = Arc<OnceLock<Result<Fetched, Diagnostic>>>;

pub struct Resolver {
    pub options: Options,
    context: BuildContext,
    lock: OnceLock<Result<Lock, Diagnostic>>,
    slots: Mutex<BTreeMap<Key, Slot>>,
}

impl Resolver {
    pub fn new(options: Options, context: BuildContext) -> Self {
        Self { options, context, lock: OnceLock::new(), slots: Mutex::default() }
    }

    /// The file or folder that `key` names. `transport` is called only if it must be.
    pub fn resolve(
        &self,
        key: &Key,
        transport: impl FnOnce(Request<'_>) -> Result<Answer>,
    ) -> Result<PathBuf, Diagnostic> {
        let slot = self.slots().entry(key.clone()).or_default().clone();
        let find = || {
            self.find(key, transport)
                .map_err(|error| diagnose(error, &key.uri).of_kind(ErrorKind::Fetch))
        };
        slot.get_or_init(find).clone().map(|fetched| fetched.path)
    }

    pub fn pins(&self, key: &Key) -> bool {
        self.lock().is_ok_and(|lock| lock.pins.contains_key(key))
    }

    fn find(
        &self,
        key: &Key,
        transport: impl FnOnce(Request<'_>) -> Result<Answer>,
    ) -> Result<Fetched> {
        let start = Instant::now();
        let fetched =
            match self.lock()?.pins.get(key).filter(|_| self.options.pinning != Pinning::Update) {
                Some(pin) => {
                    Fetched { path: self.pinned(key, pin, transport)?, pin: pin.value.clone() }
                }
                None => self.unpinned(key, transport)?,
            };
        tracing::info!("{} is {} ({:.0?})", key.uri, fetched.pin.digest, start.elapsed());
        name_folder(&fetched.path, &key.uri);
        Ok(fetched)
    }

    fn pinned(
        &self,
        key: &Key,
        pin: &Located<Pin>,
        transport: impl FnOnce(Request<'_>) -> Result<Answer>,
    ) -> Result<PathBuf> {
        if let Some(path) = self.vendored(key, pin)? {
            return Ok(path);
        }
        let cache = Cache::open()?;
        if let Some(path) = cache.store.find(&pin.digest) {
            return Ok(path);
        }
        if self.options.offline {
            return Err(not_here(key).into());
        }
        let fetched = cache.fetch(key, pin.revision.as_deref(), transport)?;
        if fetched.pin.digest != pin.digest {
            return Err(Diagnostic::new(format!("{} no longer matches its digest", key.uri))
                .at(pin.origin)
                .cause(format_args!("it is now {}", fetched.pin.digest))
                .hint("if you expected the change, run `kfx lock --update`")
                .into());
        }
        Ok(fetched.path)
    }

    fn vendored(&self, key: &Key, pin: &Pin) -> Result<Option<PathBuf>, Diagnostic> {
        let Some(vendor) = vendor::open(&self.options.folder)? else { return Ok(None) };
        let (found, path) = (vendor.find(&pin.digest), vendor.path_of(&pin.digest));
        // Someone may have meant the change, so it is not passed over in silence.
        if found.is_none() && path.exists() && self.options.pinning == Pinning::None {
            return Err(Diagnostic::new(format!(
                "the vendored copy of {} no longer matches its digest",
                key.uri
            ))
            .cause(format_args!("something in {} was changed", display_path(&path)))
            .hint("`kfx vendor` restores it; make changes with a patch or an overlay"));
        }
        Ok(found)
    }

    fn unpinned(
        &self,
        key: &Key,
        transport: impl FnOnce(Request<'_>) -> Result<Answer>,
    ) -> Result<Fetched> {
        let missing = Diagnostic::new(format!("{} is not pinned in {}", key.uri, lock::FILE_NAME))
            .hint("run `kfx lock` on the config");
        if self.options.locked {
            return Err(missing.into());
        }
        let cache = Cache::open()?;
        let fetched = if self.options.offline {
            cache.last(key).ok_or_else(|| not_here(key))?
        } else {
            cache.fetch(key, None, transport)?
        };
        if self.lock()?.exists && self.options.pinning == Pinning::None {
            missing.warn(&self.context.warnings);
        }
        Ok(fetched)
    }

    fn lock(&self) -> Result<&Lock, Diagnostic> {
        self.lock
            .get_or_init(|| Lock::read(&self.options.folder, &self.context))
            .as_ref()
            .map_err(Clone::clone)
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<Key, Slot>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn used(&self) -> BTreeMap<Key, Fetched> {
        let filled = |(key, slot): (&Key, &Slot)| Some((key.clone(), slot.get()?.clone().ok()?));
        self.slots().iter().filter_map(filled).collect()
    }

    pub fn write_lock(&self, unused: UnusedPins) -> Result<Vec<Change>> {
        let mut lock = Lock::read(&self.options.folder, &self.context)?;
        let pins = self.used().into_iter().map(|(key, fetched)| (key, fetched.pin));
        let changes = lock.merge(pins.collect(), unused);
        if !lock.exists || !changes.is_empty() {
            lock.write()?;
        }
        Ok(changes)
    }

    pub fn write_vendor(&self) -> Result<(PathBuf, usize)> {
        let inputs: Vec<Fetched> = self.used().into_values().collect();
        let lock = Lock::read(&self.options.folder, &self.context)?;
        Ok((vendor::write(&self.options.folder, &inputs, &lock)?, inputs.len()))
    }
}

/// Gives an error of the system the name of the input that it is about.
pub fn diagnose(error: anyhow::Error, name: &str) -> Diagnostic {
    error
        .downcast()
        .unwrap_or_else(|error| Diagnostic::new(format!("cannot get {name}")).cause(error))
}

fn not_here(key: &Key) -> Diagnostic {
    Diagnostic::new(format!(
        "{} is neither vendored nor cached, and --offline forbids fetching it",
        key.uri
    ))
    .hint("run `kfx vendor` where there is a network, and bring kfx.lock and kfx-vendor along")
}

//! The objects that a kustomization has gathered, in order.
//!
//! A removed object leaves a gap, so a position stays valid.

use std::hash::BuildHasher;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::index::Index;
use super::{Id, Query, Tracked};
use crate::diagnostic::{Diagnostic, Origin};
use crate::limits::{BUILD_BYTES, BUILD_OBJECTS, MIB};
use crate::render::kustomize::Dialect;

/// Below this, handing objects to other threads costs more than it saves.
const OBJECTS_PER_TASK: usize = 1024;

#[derive(Default)]
pub struct Resources {
    slots: Vec<Option<Tracked>>,
    bytes: u64,
    index: Index,
    /// The hashes of at least the current IDs, so that adding an object seldom needs the index.
    taken: Option<FxHashSet<u64>>,
}

/// Without the indexes.
impl Clone for Resources {
    fn clone(&self) -> Self {
        Self { slots: self.slots.clone(), bytes: self.bytes, ..Self::default() }
    }
}

impl Resources {
    /// Takes objects as they are, even if some are repeated.
    pub fn unchecked(objects: impl IntoIterator<Item = Tracked>) -> Self {
        Self { slots: objects.into_iter().map(Some).collect(), ..Self::default() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Tracked> {
        self.slots.iter().flatten()
    }

    pub fn into_vec(self) -> Vec<Tracked> {
        self.slots.into_iter().flatten().collect()
    }

    /// Adds an object that the line `named_at` brings in.
    pub fn push(&mut self, tracked: Tracked, named_at: Origin) -> Result<(), Diagnostic> {
        let id = tracked.id();
        let hashes = self.slots.iter().flatten().map(|other| FxBuildHasher.hash_one(other.id()));
        if !self.taken.get_or_insert_with(|| hashes.collect()).insert(FxBuildHasher.hash_one(id))
            && let Some(first) = self.having_or_had(id).map(|(_, it)| it).find(|it| it.id() == id)
        {
            return Err(repeated(first, &tracked).at(named_at));
        }
        self.bytes += tracked.bytes;
        if self.slots.len() >= BUILD_OBJECTS || self.bytes > BUILD_BYTES {
            let limit = BUILD_BYTES / MIB;
            return Err(Diagnostic::new(format!(
                "this build has more than {BUILD_OBJECTS} objects or {limit} MiB of them"
            ))
            .at(named_at)
            .hint("look for bases that include another base several times over"));
        }
        self.index.add(self.slots.len(), &tracked);
        self.slots.push(Some(tracked));
        Ok(())
    }

    /// Fails if a change that `origin` asked for has given two objects one ID.
    pub fn check_unique(&self, origin: Origin) -> Result<(), Diagnostic> {
        let mut seen = FxHashMap::default();
        match self.iter().find_map(|tracked| Some((seen.insert(tracked.id(), tracked)?, tracked))) {
            Some((first, second)) => Err(repeated(first, second).at(origin)),
            None => Ok(()),
        }
    }

    pub fn remove(&mut self, position: usize) {
        self.slots[position] = None;
    }

    pub fn get(&self, position: usize) -> Option<&Tracked> {
        self.slots[position].as_ref()
    }

    pub fn at(&self, positions: &[usize]) -> Vec<&Tracked> {
        positions.iter().filter_map(|&position| self.get(position)).collect()
    }

    /// Changes one object, if it is still there.
    pub fn edit(
        &mut self,
        position: usize,
        change: impl FnOnce(&mut Tracked) -> Result<()>,
    ) -> Result<()> {
        if let Some(tracked) = &mut self.slots[position] {
            change(tracked)?;
            if let Some(taken) = &mut self.taken {
                taken.insert(FxBuildHasher.hash_one(tracked.id()));
            }
            self.index.add(position, tracked);
        }
        Ok(())
    }

    /// Changes every object. Of several errors, the answer is the first in the list.
    pub fn edit_all(&mut self, change: impl Fn(&mut Tracked) -> Result<()> + Sync) -> Result<()> {
        (self.index, self.taken) = (Index::default(), None);
        let edit = |slots: &mut [Option<Tracked>]| slots.iter_mut().flatten().try_for_each(&change);
        if self.slots.len() <= OBJECTS_PER_TASK {
            return edit(&mut self.slots);
        }
        let outcomes: Vec<_> = self.slots.par_chunks_mut(OBJECTS_PER_TASK).map(edit).collect();
        outcomes.into_iter().collect()
    }

    /// The positions of the objects that pass `test`, all of which `query` must allow.
    pub fn find(&self, query: &Query<'_>, test: impl Fn(&Tracked) -> bool) -> Vec<usize> {
        let passes = |&position: &usize| self.get(position).is_some_and(&test);
        match self.index.narrow(query, &self.slots) {
            Some(positions) => positions.into_iter().filter(passes).collect(),
            None => (0..self.slots.len()).filter(passes).collect(),
        }
    }

    /// The first object that has or had `name`, of `kind` if that is not empty.
    pub fn namesake(&self, name: &str, kind: &str) -> Option<&Tracked> {
        let query = (!name.is_empty()).then(|| Query::named(name))?;
        self.get(*self.find(&query, |it| kind.is_empty() || it.id().gvk.kind == kind).first()?)
    }

    fn having_or_had(&self, id: &Id) -> impl Iterator<Item = (usize, &Tracked)> {
        let query = Query::named_in(&id.name, &id.namespace);
        let positions = self.find(&query, |tracked| tracked.ids().any(|known| known == id));
        positions.into_iter().filter_map(|position| Some((position, self.get(position)?)))
    }

    /// The one object that has or had `id`.
    pub fn find_id(&self, id: &Id, dialect: Dialect) -> Result<Option<usize>, Diagnostic> {
        let mut found: Vec<_> = self.having_or_had(id).collect();
        if dialect == Dialect::V3 && found.iter().any(|(_, tracked)| tracked.original_id() == id) {
            found.retain(|(_, tracked)| tracked.original_id() == id);
        }
        match found[..] {
            [] => Ok(None),
            [(position, _)] => Ok(Some(position)),
            [(_, first), (_, second), ..] => {
                Err(Diagnostic::new(format!("{id} could be {first} or {second}"))
                    .hint("use the name that the object has after its prefix or suffix"))
            }
        }
    }

    /// The one object that a patch for `id` is for.
    pub fn find_to_patch(&self, id: &Id, dialect: Dialect) -> Result<usize, Diagnostic> {
        self.find_id(id, dialect)?.ok_or_else(|| self.missing(id, "patch"))
    }

    /// Says that nothing has `id`, and what comes closest.
    pub fn missing(&self, id: &Id, purpose: &str) -> Diagnostic {
        let fault = Diagnostic::new(format!("there is no {id} to {purpose}"));
        let same_kind =
            || self.iter().map(Tracked::id).filter(|other| other.gvk.kind == id.gvk.kind);
        match self.namesake(&id.name, &id.gvk.kind).map(Tracked::id) {
            Some(other) if other.gvk != id.gvk => fault.hint(format!(
                "{other} has the apiVersion `{}`, which must be the same",
                other.api_version()
            )),
            Some(other) => {
                fault.hint(format!("did you mean {other}? The namespace must be the same"))
            }
            None => fault.suggest(&id.name, same_kind().map(|other| other.name.as_str())),
        }
    }
}

fn repeated(first: &Tracked, second: &Tracked) -> Diagnostic {
    let (here, there) = (first.object().origin(), second.object().origin());
    let fault = Diagnostic::new(format!("{} is in the build twice", second.object()));
    if here == there {
        fault
            .cause(format!("{here} is included twice"))
            .hint("include it once, or give each copy its own prefix or namespace")
    } else {
        fault
            .cause(format!("it comes from {here} and from {there}"))
            .hint("to change an object, list the second file under `patches`")
    }
}

//! An object with what kustomize remembers about it.
//!
//! kustomize keeps these facts in annotations. Here they stand beside the object, where no patch
//! can damage them.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use ecow::EcoVec;

use super::Id;
use super::rewrite::{self, Rewritten};
use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::Dialect;
use crate::render::kustomize::provenance::Provenance;
use crate::render::kustomize::schema::Schema;
use crate::resource::{Cause, Node, Object, Text};

#[derive(Clone)]
pub struct Tracked {
    object: Object,
    api: Schema,
    id: Id,
    /// Oldest first. In dialect 3 this is always the one that the object was loaded with.
    earlier_ids: EcoVec<Arc<Id>>,
    /// Not every change of name leaves an earlier ID.
    pub name_as_read: Text,
    /// Innermost first.
    pub prefixes: EcoVec<Text>,
    pub suffixes: EcoVec<Text>,
    /// The vars that take their value from this object.
    pub vars: EcoVec<Text>,
    pub wants_hash: bool,
    pub is_from_helm: bool,
    /// Roughly its size as it was loaded, for the limit on a build's size.
    pub bytes: u64,
    /// These two are kept only under `buildMetadata`.
    pub source: Option<Arc<Provenance>>,
    pub transformations: EcoVec<Arc<Provenance>>,
}

impl Tracked {
    pub fn new(object: Object, bytes: u64, api: &Schema) -> Self {
        let id = Id::of(&object, api);
        Self {
            earlier_ids: (api.dialect == Dialect::V3)
                .then(|| Arc::new(id.clone()))
                .into_iter()
                .collect(),
            name_as_read: id.name.clone(),
            id,
            object,
            api: api.clone(),
            prefixes: EcoVec::new(),
            suffixes: EcoVec::new(),
            vars: EcoVec::new(),
            wants_hash: false,
            is_from_helm: false,
            bytes,
            source: None,
            transformations: EcoVec::new(),
        }
    }

    pub fn object(&self) -> &Object {
        &self.object
    }

    pub fn into_object(self) -> Object {
        self.object
    }

    pub fn body(&self) -> &Node {
        self.object.body()
    }

    pub fn set_application(&mut self, name: &Text) {
        self.object.application = Some(name.clone());
    }

    pub fn id(&self) -> &Id {
        &self.id
    }

    pub fn earlier_ids(&self) -> impl Iterator<Item = &Id> {
        self.earlier_ids.iter().map(Arc::as_ref)
    }

    pub fn original_id(&self) -> &Id {
        self.earlier_ids().next().unwrap_or(&self.id)
    }

    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.earlier_ids().chain([&self.id])
    }

    /// Call this before a change of name, namespace or kind that references are to follow.
    pub fn remember_id(&mut self) {
        if self.api.dialect == Dialect::V5
            && self.earlier_ids.last().is_none_or(|last| **last != self.id)
        {
            self.earlier_ids.push(Arc::new(self.id.clone()));
        }
    }

    pub fn stringify_annotations(&mut self, cause: &Cause) -> Result<()> {
        self.rewrite_metadata("annotations", cause, rewrite::values_as_strings)
    }

    /// Rewrites one field of `metadata`, which is given as null if it is missing.
    pub fn rewrite_metadata(
        &mut self,
        key: &str,
        cause: &Cause,
        rewrite: impl FnOnce(&Node) -> Rewritten,
    ) -> Result<()> {
        self.rewrite(cause, |body| {
            let Some(metadata) = body.get("metadata") else {
                return Ok(None);
            };
            let value = rewrite(metadata.get(key).unwrap_or(&Node::NULL))?;
            Ok(value
                .map(|value| rewrite::with(body, "metadata", rewrite::with(metadata, key, value))))
        })
    }

    /// An error is told which object it is about, and which line asked for the change.
    pub fn rewrite(
        &mut self,
        cause: &Cause,
        rewrite: impl FnOnce(&Node) -> Rewritten,
    ) -> Result<()> {
        let rewritten = rewrite(self.body()).map_err(|fault| fault.at(cause.origin));
        if let Some(body) = rewritten.map_err(|fault| self.while_applying(cause, fault))? {
            self.replace(cause, body);
        }
        Ok(())
    }

    pub fn while_applying(&self, cause: &Cause, mut fault: Diagnostic) -> anyhow::Error {
        // A SealedSecret or an ExternalSecret counts too.
        fault.is_about_secret = self.object.kind().ends_with("Secret");
        let note = match cause.origin {
            Origin::UNKNOWN => format!("while applying `{}` to {self}", cause.what),
            origin => format!("while applying `{}` ({origin}) to {self}", cause.what),
        };
        anyhow::Error::new(fault).context(note)
    }

    pub fn replace(&mut self, cause: &Cause, body: Node) {
        self.object.edit(cause, |old| old.value = body.value);
        let id = Id::of(&self.object, &self.api);
        if (&id.gvk.group, &id.gvk.version) != (&self.id.gvk.group, &self.id.gvk.version) {
            for earlier in self.earlier_ids.make_mut().iter_mut().map(Arc::make_mut) {
                earlier.gvk.group = id.gvk.group.clone();
                earlier.gvk.version = id.gvk.version.clone();
            }
        }
        self.id = id;
    }
}

/// The object, and where it was written.
impl fmt::Display for Tracked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.object.origin() {
            Origin::UNKNOWN => self.object.fmt(f),
            origin => write!(f, "{} ({origin})", self.object),
        }
    }
}

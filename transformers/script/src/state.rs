//! What a script has been given and has done so far, apart from its dicts.

#![expect(unsafe_code, unused_qualifications, reason = "in what Starlark's derive writes")]

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;

use kfx_sdk::{Items, Object, Ref, Value as Json};
use starlark::any::ProvidesStaticType;

#[derive(ProvidesStaticType)]
pub struct State {
    pub items: Items,
    pub slots: RefCell<Vec<Slot>>,
    pub dependencies: RefCell<Vec<Dependency>>,
    pub violations: RefCell<Vec<Violation>>,
    /// The kinds that the script asked for in vain, each with the line.
    pub absent_kinds: RefCell<BTreeMap<String, Option<usize>>>,
    sees_secrets: bool,
}

pub struct Slot {
    pub source: Source,
    /// What the dict was when the script got it, or added it.
    pub original: OnceCell<Json>,
    pub is_removed: Cell<bool>,
}

pub enum Source {
    Given(Object),
    Added { beside: Option<usize>, line: Option<usize> },
}

pub struct Dependency {
    pub object: usize,
    pub on: Ref,
    /// The object that `on` names, if it is in the list. It may yet be renamed.
    pub index: Option<usize>,
    pub until: String,
}

/// What `warn` or `deny` was told.
pub struct Violation {
    pub object: Option<usize>,
    /// The part of the object that the script passed.
    pub pointer: String,
    pub text: String,
    pub line: Option<usize>,
    pub is_denied: bool,
}

impl State {
    pub fn new(items: &Items, sees_secrets: bool) -> Self {
        Self {
            items: items.clone(),
            slots: RefCell::new(items.iter().map(|it| Slot::new(Source::Given(it))).collect()),
            dependencies: RefCell::default(),
            violations: RefCell::default(),
            absent_kinds: RefCell::default(),
            sees_secrets,
        }
    }

    /// Whether the script gets this object without its data.
    pub fn hides_data(&self, object: &Object) -> bool {
        !self.sees_secrets && object.is("", "Secret")
    }
}

impl Slot {
    pub fn new(source: Source) -> Self {
        Self { source, original: OnceCell::new(), is_removed: Cell::new(false) }
    }

    /// None if the script added it.
    pub fn given(&self) -> Option<&Object> {
        match &self.source {
            Source::Given(object) => Some(object),
            Source::Added { .. } => None,
        }
    }
}

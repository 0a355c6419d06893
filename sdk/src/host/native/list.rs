//! The objects during a run, each with what the transformer may do to it.

use std::borrow::Cow;
use std::fmt::{self, Display};

use super::dependencies::Dependency;
use super::identity::{Scopes, reference};
use super::{Input, json, secret};
use crate::host::Id;
use crate::{Ref, Result, Value, ensure};

const MAX_ADDED_OBJECTS: usize = 50_000;

#[derive(Default)]
pub(super) struct List {
    /// By id. The given objects come first.
    pub items: Vec<Item>,
    given: usize,
    /// The ids in list order, with those of removed objects.
    pub order: Vec<Id>,
    pub dependencies: Vec<Dependency>,
}

/// One object, and what the transformer may do to it. That is decided before the run.
pub(super) struct Item {
    /// As it was given. None for an object that the transformer added.
    pub original: Option<Value>,
    pub value: Value,
    pub application: Option<String>,
    pub is_writable: bool,
    /// It is a Secret whose data the transformer may not see.
    pub hides_data: bool,
    pub is_removed: bool,
}

impl List {
    pub fn new(inputs: Vec<Input>, may_read_secrets: bool) -> Self {
        let items = Vec::from_iter(inputs.into_iter().map(|input| {
            let value = json::normalized(input.value);
            Item {
                hides_data: secret::is_secret(&value) && !may_read_secrets,
                original: Some(value.clone()),
                value,
                application: input.application,
                is_writable: input.is_writable,
                is_removed: false,
            }
        }));
        let order = Vec::from_iter(0..items.len() as Id);
        Self { given: items.len(), items, order, dependencies: Vec::new() }
    }

    /// The objects that have not been removed, in list order.
    pub fn present(&self) -> impl Iterator<Item = (Id, &Item)> {
        let items = self.order.iter().map(|&id| (id, &self.items[id as usize]));
        items.filter(|(_, item)| !item.is_removed)
    }

    pub fn scopes(&self) -> Scopes {
        Scopes::of(self.present().map(|(_, item)| &item.value))
    }

    pub fn get(&self, id: Id) -> &Item {
        let item = &self.items[id as usize];
        assert!(!item.is_removed, "the object was removed: {item}");
        item
    }

    pub fn writable(&mut self, id: Id) -> &mut Item {
        let item = self.get(id);
        assert!(item.is_writable, "{item} is not writable");
        &mut self.items[id as usize]
    }

    pub fn add(&mut self, value: Value, beside: Option<Id>) -> Result<Id> {
        let added = self.items.len() - self.given;
        ensure!(added < MAX_ADDED_OBJECTS, "it added more than {MAX_ADDED_OBJECTS} objects");
        json::check_depth("", &value)?;
        let Ref { kind, name, .. } = reference(&value);
        ensure!(!kind.is_empty(), "it added an object with no `kind`");
        ensure!(!name.is_empty(), "it added a {kind} with no `metadata.name`");

        let id = self.items.len() as Id;
        let application = beside.and_then(|id| self.get(id).application.clone());
        let before = beside.and_then(|beside| self.order.iter().position(|&id| id == beside));
        self.order.insert(before.map_or(self.order.len(), |place| place + 1), id);
        self.items.push(Item {
            original: None,
            value,
            application,
            is_writable: true,
            hides_data: false,
            is_removed: false,
        });
        Ok(id)
    }
}

impl Item {
    /// Whether the transformer added or renamed it.
    pub fn has_new_identity(&self) -> bool {
        self.original.as_ref().is_none_or(|old| !reference(old).is_same(&reference(&self.value)))
    }

    /// The object, less what the transformer may not see.
    pub fn visible(&self) -> Cow<'_, Value> {
        match self.hides_data {
            true => Cow::Owned(secret::public_part(&self.value)),
            false => Cow::Borrowed(&self.value),
        }
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        reference(&self.value).fmt(f)
    }
}

//! An object opened as JSON: fetched on first use, and compared with what was fetched when dropped.

use std::cell::{Cell, OnceCell};
use std::ops::{Deref, DerefMut};

use crate::diff::diff;
use crate::{Container, Object, Pod, Value, container, pod};

/// An object as a [`Value`] that can be changed freely. [`Object::edit`] makes one.
///
/// Dropping it writes back the fields that differ, and nothing else. So a draft of a read-only
/// object is harmless while it is only read.
///
/// ```
/// # use kfx_sdk::prelude::*;
/// # fn run(items: &Items) {
/// for object in items.writable() {
///     for mut container in object.edit().containers() {
///         container.set_env("TZ", "UTC");
///     }
/// }
/// # }
/// ```
pub struct Draft {
    object: Object,
    value: OnceCell<Value>,
    original: Option<Value>,
    /// The value while it is in pieces, each with its pointer, the root last. One pod spec may hold
    /// another, as KServe's `workerSpec` is held, and the two cannot be lent out together.
    pieces: Cell<Vec<(String, Value)>>,
}

impl Draft {
    pub(crate) fn new(object: Object) -> Self {
        Self { object, value: OnceCell::new(), original: None, pieces: Cell::default() }
    }

    /// Every pod spec in a workload or a custom resource. Objects of other kinds are not fetched.
    pub fn pods(&mut self) -> Vec<Pod<'_>> {
        if !self.object.may_hold_pods() {
            return Vec::new();
        }
        let mut root = Value::take(self);
        self.value.take();
        let pieces = self.pieces.get_mut();
        for at in pod::nested(&root) {
            pieces.extend(root.pointer_mut(&at).map(|spec| (at.clone(), spec.take())));
        }
        pieces.push((String::new(), root));
        pieces.iter_mut().rev().flat_map(|(_, piece)| pod::find(piece)).collect()
    }

    /// Every container of every pod spec, and those that a custom resource holds outside one, as
    /// an Argo template does. Objects of other kinds are not fetched.
    pub fn containers(&mut self) -> Vec<Container<'_>> {
        if self.object.may_hold_pods() { container::find(self) } else { Vec::new() }
    }
}

impl Deref for Draft {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value.get_or_init(|| {
            let mut pieces = self.pieces.take();
            let mut root = pieces.pop().map_or_else(|| self.object.value(), |(_, root)| root);
            for (at, piece) in pieces.into_iter().rev() {
                if let Some(place) = root.pointer_mut(&at) {
                    *place = piece;
                }
            }
            root
        })
    }
}

impl DerefMut for Draft {
    fn deref_mut(&mut self) -> &mut Value {
        let value: &Value = self;
        if self.original.is_none() {
            self.original = Some(value.clone());
        }
        self.value.get_mut().expect("just fetched")
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(original) = &self.original
            && !self.object.entry.removed.get()
            && !std::thread::panicking()
        {
            diff(original, self, "", &mut |pointer, value| {
                self.object.write(pointer, value);
            });
        }
    }
}

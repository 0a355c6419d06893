//! A handle on one object. Reads and writes go straight to kfx, so nothing needs saving.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};
use std::rc::Rc;

use serde::Serialize;

use crate::entry::{Entry, Scope};
use crate::{Draft, Items, Level, Ref, Until, Value, json, pointer, scope};

/// A handle on an object in the list. It is cheap to clone, and prints as `Kind/namespace/name`.
///
/// The type, name, labels and annotations are at hand. Anything else is fetched when it is asked
/// for. Changing an object that is not [writable](Object::is_writable) fails the run.
#[derive(Clone)]
pub struct Object {
    pub(crate) entry: Rc<Entry>,
    pub(crate) items: Items,
}

impl Object {
    /// A number that stands for this object until the transformer returns, whatever is renamed.
    pub fn id(&self) -> u32 {
        self.entry.id
    }

    /// The object's type and name.
    pub fn reference(&self) -> &Ref {
        &self.entry.latest().reference
    }

    /// Such as `apps/v1`.
    pub fn api_version(&self) -> &str {
        &self.reference().api_version
    }

    /// The API group, which is empty for the core group.
    pub fn group(&self) -> &str {
        self.reference().group()
    }

    /// Such as `Deployment`.
    pub fn kind(&self) -> &str {
        &self.reference().kind
    }

    /// The object's `metadata.name`.
    pub fn name(&self) -> &str {
        &self.reference().name
    }

    /// None if the object is cluster-scoped, or names no namespace.
    pub fn namespace(&self) -> Option<&str> {
        self.reference().namespace.as_deref()
    }

    /// The object's labels.
    pub fn labels(&self) -> &BTreeMap<String, String> {
        self.refresh_labels();
        self.entry.latest().labels.get()
    }

    /// The value of one label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels().get(key).map(String::as_str)
    }

    /// The object's annotations.
    pub fn annotations(&self) -> &BTreeMap<String, String> {
        self.refresh_labels();
        self.entry.latest().annotations.get()
    }

    /// The value of one annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations().get(key).map(String::as_str)
    }

    /// The application that the object came from.
    pub fn application(&self) -> Option<&str> {
        self.entry.application.as_deref()
    }

    /// Whether the object is of this kind. The core group is `""`.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    /// Whether its group is not one of Kubernetes' own. Some, such as Spark's, end in `.k8s.io` too.
    pub fn is_custom(&self) -> bool {
        scope::is_custom_group(self.group())
    }

    /// Whether objects of this kind live in a namespace.
    pub fn is_namespaced(&self) -> bool {
        self.entry.latest().scope == Scope::Namespaced
    }

    /// Whether the step's `select` and `exclude` let this transformer change the object.
    pub fn is_writable(&self) -> bool {
        self.entry.writable
    }

    /// Fetches the value at a JSON pointer, if there is one.
    pub fn get(&self, pointer: &str) -> Option<Value> {
        let text = self.items.host().get(self.id(), pointer)?;
        match serde_json::from_str(&text) {
            Ok(value) => Some(value),
            Err(error) => panic!("cannot read {self}: {error}"),
        }
    }

    /// Fetches the string at a JSON pointer, if there is one.
    pub fn get_str(&self, pointer: &str) -> Option<String> {
        match self.get(pointer)? {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// Fetches the whole object. A CRD can be a megabyte, so prefer [`Object::get`] there.
    pub fn value(&self) -> Value {
        self.get("").unwrap_or_default()
    }

    /// Opens the object as JSON. What changes is written back when the [`Draft`] is dropped.
    pub fn edit(&self) -> Draft {
        Draft::new(self.clone())
    }

    /// Writes `value` at a JSON pointer, making any missing maps on the way.
    pub fn set(&self, pointer: &str, value: impl Serialize) {
        self.write(pointer, Some(&json!(value)));
    }

    /// Appends `value` to the list at a JSON pointer, making the list if there is none.
    pub fn push(&self, pointer: &str, value: impl Serialize) {
        match self.get(pointer) {
            None | Some(Value::Null) => self.set(pointer, [value]),
            Some(_) => self.set(&pointer::join(pointer, '-'), value),
        }
    }

    /// Removes the field or list item at a JSON pointer, if there is one.
    pub fn unset(&self, pointer: &str) {
        self.write(pointer, None);
    }

    /// Sets a label on the object itself, and so on no selector or pod template.
    pub fn set_label(&self, key: &str, value: &str) {
        if self.entry.has_stale_labels.get() || self.label(key) != Some(value) {
            self.set_string(&pointer::join("/metadata/labels", key), value);
        }
    }

    /// Sets an annotation on the object itself.
    pub fn set_annotation(&self, key: &str, value: &str) {
        if self.entry.has_stale_labels.get() || self.annotation(key) != Some(value) {
            self.set_string(&pointer::join("/metadata/annotations", key), value);
        }
    }

    /// Takes the object out of the list. Reading or changing its body afterwards fails the run.
    pub fn remove(&self) {
        self.refresh_labels();
        self.items.host().remove(self.id());
        self.entry.removed.set(true);
    }

    /// Holds this object back until `other`, which need not be in the list, is in some state.
    pub fn depends_on(&self, other: &Ref, until: Until<'_>) {
        self.items.host().depends_on(self.id(), &json!(other).to_string(), &until.to_string());
    }

    /// Tells the user something about this object, with `--verbose` only.
    pub fn debug(&self, message: impl Display) {
        self.log(Level::Debug, &message);
    }

    /// Tells the user something about this object.
    pub fn info(&self, message: impl Display) {
        self.log(Level::Info, &message);
    }

    /// Warns the user about this object.
    pub fn warn(&self, message: impl Display) {
        self.log(Level::Warning, &message);
    }

    /// Finds fault with this object. The run fails once the transformer returns.
    pub fn error(&self, message: impl Display) {
        self.log(Level::Error, &message);
    }

    fn log(&self, level: Level, message: &dyn Display) {
        let host = self.items.host();
        if self.entry.removed.get() {
            host.log(level, &format!("{self}: {message}"), None);
        } else {
            host.log(level, &message.to_string(), Some(self.id()));
        }
    }

    /// Writes nothing if the field already has this text.
    pub(crate) fn set_string(&self, pointer: &str, text: &str) {
        if self.get_str(pointer).as_deref() != Some(text) {
            self.set(pointer, text);
        }
    }

    pub(crate) fn write(&self, pointer: &str, value: Option<&Value>) {
        match value {
            Some(value) => self.items.host().set(self.id(), pointer, &value.to_string()),
            None => self.items.host().unset(self.id(), pointer),
        }
        let mut keys = pointer.split('/').skip(1);
        match (keys.next(), keys.next()) {
            (Some("metadata"), Some("labels" | "annotations")) => {
                self.entry.has_stale_labels.set(true);
            }
            (None | Some("apiVersion" | "kind"), _)
            | (Some("metadata"), None | Some("name" | "namespace")) => self.refresh(),
            _ => {}
        }
        self.items.note_change(self);
    }

    /// Labels and annotations are fetched again only when they are read, so that setting many of
    /// them does not fetch them all each time.
    fn refresh_labels(&self) {
        if self.entry.has_stale_labels.get() {
            self.refresh();
        }
    }

    fn refresh(&self) {
        let manifest = json!({
            "apiVersion": self.get("/apiVersion"),
            "kind": self.get("/kind"),
            "metadata": self.get("/metadata"),
        });
        let new = Ref::of(&manifest);
        let is_same_kind = self.is(new.group(), &new.kind);
        let scope =
            if is_same_kind { self.entry.latest().scope } else { self.items.scope_of(&new) };
        self.entry.update(&manifest, scope);
        self.items.index(&self.entry);
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Object {}

impl Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self.reference(), f)
    }
}

impl Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

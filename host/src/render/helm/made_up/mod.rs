//! Keeps the values that a chart makes up, such as passwords and certificates, as they were.
//!
//! A value is made up if two renderings from the same inputs disagree on it.

mod words;

use std::thread;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Destination, Past, Release};
use crate::context::BuildContext;
use crate::diagnostic::Diagnostic;
use crate::resource::{Fields, Identity, Map, Node, Text, Value, secret, split_api_version};

/// A chart puts checksums and random text here, to restart its pods.
const POD_ANNOTATIONS: [&str; 4] = ["spec", "template", "metadata", "annotations"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// Nothing that the chart can see has changed, so the last rendering stands.
    Repetition,
    /// The chart and its values are as they were, or nothing is known of how they were.
    Refresh,
    Upgrade,
    /// The user has asked for new values.
    Regeneration,
}

pub struct Earlier<'a> {
    pub past: &'a Past,
    pub destination: &'a dyn Destination,
    pub namespace: &'a str,
}

type Render<'a> = &'a (dyn Fn(&BuildContext) -> Result<Vec<Node>> + Sync);

impl Earlier<'_> {
    /// The documents, and the values in their Secrets that are new.
    pub fn agree(
        &self,
        occasion: Occasion,
        release: &Release<'_>,
        context: &BuildContext,
        render: Render<'_>,
    ) -> Result<(Vec<Node>, Vec<Text>)> {
        if matches!(occasion, Occasion::Regeneration | Occasion::Repetition) {
            let mut documents = render(context)?;
            if occasion == Occasion::Regeneration || self.restore_all(&mut documents) {
                return Ok((documents, Vec::new()));
            }
        }
        let (documents, twins) = thread::scope(|scope| {
            let twins = scope.spawn(|| render(&BuildContext::default()));
            (render(context), twins.join().expect("rendering does not panic"))
        });
        let (mut documents, twins, mut new_values) = (documents?, twins?, Vec::new());
        let pairs = documents.iter_mut().zip(&twins).enumerate();
        for (place, (document, twin)) in pairs.filter(|(_, (document, twin))| **document != **twin)
        {
            let (object, mut made_up) = (self.identity(document), secret_values(document));
            if let Some(old) = self.old_self(document, twin, place)? {
                let mut keeper = Keeper {
                    occasion,
                    is_secret: secret::is_secret(document),
                    path: Vec::new(),
                    kept: Vec::new(),
                };
                keeper
                    .keep(document, twin, &old)
                    .map_err(|field| cannot_keep(release, &object, &field))?;
                if occasion == Occasion::Upgrade && !keeper.kept.is_empty() {
                    let kept = keeper.kept.join(", ");
                    context.warnings.ui().progress(format_args!(
                        "keeping what the chart made up in {object}: {kept}"
                    ));
                }
            }
            let (now, other) = (secret_values(document), secret_values(twin));
            made_up.retain(|value| now.contains(value) && !other.contains(value));
            new_values.extend(made_up);
        }
        // Once `lookup` finds a password, its checksum is another than at the install.
        let compared = |document| without_pod_annotations(worth_storing(document));
        if occasion == Occasion::Refresh
            && documents.iter().map(compared).eq(self.stored().iter().map(compared))
        {
            self.restore_all(&mut documents);
        }
        Ok((documents, new_values))
    }

    fn stored(&self) -> &[Node] {
        match self.past {
            Past::Rendered(last) => &last.documents,
            Past::Unrecorded { .. } => &[],
        }
    }

    /// False if they are not the stored objects.
    fn restore_all(&self, documents: &mut [Node]) -> bool {
        let kind = |document: &Node| document.field("kind").clone();
        let are_same = documents.iter().map(kind).eq(self.stored().iter().map(kind));
        if are_same {
            for (new, old) in documents
                .iter_mut()
                .zip(self.stored())
                .filter(|(new, old)| worth_storing(new) != **old)
            {
                let versions = crd_versions(new).cloned();
                new.clone_from(old);
                if let Some((spec, versions)) =
                    new.get_mut("spec").and_then(Node::as_map_mut).zip(versions)
                {
                    spec.insert("versions", versions);
                }
            }
        }
        are_same
    }

    fn identity(&self, document: &Node) -> Identity {
        let metadata = document.field("metadata");
        let namespace = Some(metadata.field("namespace").str()).filter(|it| !it.is_empty());
        Identity {
            group: split_api_version(document.field("apiVersion").str()).0.into(),
            kind: document.field("kind").str().into(),
            namespace: Some(namespace.unwrap_or(self.namespace).into()),
            name: metadata.field("name").str().into(),
        }
    }

    fn old_self(&self, document: &Node, twin: &Node, place: usize) -> Result<Option<Node>> {
        let object = self.identity(document);
        if object != self.identity(twin) {
            // Its name is made up. A Job has such a name so that it runs again.
            let is_alike = |old: &&Node| {
                old.field("kind").str() == object.kind && !["Job", "Pod"].contains(&&*object.kind)
            };
            return Ok(self.stored().get(place).filter(is_alike).cloned());
        }
        let old = match self.stored().iter().find(|old| self.identity(old) == object) {
            Some(stored) => Some(stored.clone()),
            None => self.destination.live(document.field("apiVersion").str(), &object)?,
        };
        Ok(old.map(with_both_forms_of_data))
    }
}

struct Keeper {
    occasion: Occasion,
    is_secret: bool,
    path: Vec<Text>,
    kept: Vec<String>,
}

impl Keeper {
    /// Gives `new` the values of `old` where it differs from its `twin`. Fails with a field's path.
    fn keep(&mut self, new: &mut Node, twin: &Node, old: &Node) -> Result<(), String> {
        if new == twin
            || old.is_null()
            || self.occasion == Occasion::Upgrade && self.path == POD_ANNOTATIONS
        {
            return Ok(());
        }
        match (&mut new.value, &twin.value) {
            (Value::Map(map), Value::Map(other)) if map.keys().eq(other.keys()) => {
                map.iter_mut().try_for_each(|(key, value)| {
                    self.descend(key.clone(), value, twin.field(key), old.field(key))
                })
            }
            (Value::List(list), Value::List(other)) if list.len() == other.len() => {
                list.make_mut().iter_mut().enumerate().try_for_each(|(index, item)| {
                    let name =
                        item.get("name").filter(|name| Some(*name) == other[index].get("name"));
                    let old = match name {
                        Some(name) => old.items().iter().find(|old| old.get("name") == Some(name)),
                        None => old.items().get(index),
                    };
                    self.descend(
                        index.to_string().into(),
                        item,
                        &other[index],
                        old.unwrap_or(&Node::NULL),
                    )
                })
            }
            _ => {
                let is_note = self.path.iter().any(|key| key == "annotations" || key == "labels");
                let kept = match new.is_string() && old.is_string() && !is_note {
                    true => self
                        .keep_text(new.str(), twin.str(), old.str())
                        .ok_or_else(|| self.path.join("."))?,
                    false => old.clone(),
                };
                *new = kept.at(new.origin);
                self.kept.push(self.path.join("."));
                Ok(())
            }
        }
    }

    fn descend(
        &mut self,
        step: Text,
        new: &mut Node,
        twin: &Node,
        old: &Node,
    ) -> Result<(), String> {
        self.path.push(step);
        self.keep(new, twin, old)?;
        self.path.pop();
        Ok(())
    }

    fn keep_text(&self, new: &str, twin: &str, old: &str) -> Option<Node> {
        if !self.is_secret || self.path[0] != "data" {
            return Some(words::keep(new, twin, old)?.as_str().into());
        }
        match [new, twin, old].map(decoded) {
            [Some(new), Some(twin), Some(old)] => {
                Some(BASE64_STANDARD.encode(words::keep(&new, &twin, &old)?).as_str().into())
            }
            _ => Some(old.into()),
        }
    }
}

fn cannot_keep(release: &Release<'_>, object: &Identity, field: &str) -> Diagnostic {
    let name = release.name;
    Diagnostic::new(format!("the chart makes up a part of `{field}` in {object}, and kfx cannot find that part's live value"))
        .at(release.origin)
        .hint(format!("give the chart that value, or `allow: [lookup]`; to replace all that it has made up, pass --regenerate {name}"))
}

/// A CRD's schemas are large, and no chart makes them up.
pub fn worth_storing(document: &Node) -> Node {
    let mut stored = document.clone();
    if crd_versions(document).is_some() {
        stored.get_mut("spec").and_then(Node::as_map_mut).map(|spec| spec.remove("versions"));
    }
    stored
}

fn crd_versions(document: &Node) -> Option<&Node> {
    document
        .find(&["spec", "versions"])
        .filter(|_| document.field("kind").str() == "CustomResourceDefinition")
}

fn without_pod_annotations(mut document: Node) -> Node {
    document.find_mut(&POD_ANNOTATIONS).map(std::mem::take);
    document
}

/// A live Secret has only `data`, and the chart may write `stringData`.
fn with_both_forms_of_data(mut object: Node) -> Node {
    if secret::is_secret(&object) {
        let data = secret_data(&object);
        let texts = Map::from_iter(
            data.iter().filter_map(|(key, value)| Some((key.clone(), Text::from(decoded(value)?)))),
        );
        if let Some(map) = object.as_map_mut() {
            map.insert("data", Map::from_iter(data));
            map.insert("stringData", texts);
        }
    }
    object
}

/// In base64, however it was written.
fn secret_data(secret: &Node) -> Vec<(Text, Text)> {
    let data = secret.field("data").entries().map(|(key, value)| (key.clone(), value.str().into()));
    let texts = secret.field("stringData").entries();
    data.chain(texts.map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(value.str()).into())))
        .collect()
}

fn secret_values(document: &Node) -> Vec<Text> {
    let data = secret::is_secret(document).then(|| secret_data(document));
    data.into_iter().flatten().map(|(_, value)| value).collect()
}

fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()
}

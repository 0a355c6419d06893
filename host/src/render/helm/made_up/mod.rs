//! Keeps the values that a chart makes up, such as passwords and certificates, as they were.
//!
//! A value is made up if two renderings from the same inputs disagree on it.

mod replacements;
mod words;

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};

use self::replacements::Replacements;
use super::{Destination, Past, Reach, Release};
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

pub struct Agreed {
    pub documents: Vec<Node>,
    /// Values of Secrets, in base64.
    pub made_up: Vec<Text>,
    pub new_values: Vec<Text>,
}

impl Earlier<'_> {
    pub fn agree(
        &self,
        occasion: Occasion,
        release: &Release<'_>,
        context: &BuildContext,
        render: Render<'_>,
    ) -> Result<Agreed> {
        let mut documents = render(context)?;
        // Once `lookup` finds a password, its checksum is another than at the install.
        let compared = |document| without_pod_annotations(worth_storing(document));
        let stands = occasion == Occasion::Repetition
            || occasion == Occasion::Refresh
                && documents.iter().map(compared).eq(self.stored().iter().map(compared));
        if let Past::Rendered(last) = self.past
            && stands
            && self.restore_all(&mut documents)
        {
            let made_up =
                if release.reach == Reach::Lookup { Vec::new() } else { last.made_up.clone() };
            return Ok(Agreed { documents, made_up, new_values: Vec::new() });
        }
        if occasion == Occasion::Refresh {
            // So that the time counts as made up, and restarts no pod.
            let into_second = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_millis();
            thread::sleep(Duration::from_millis((1000 - into_second).into()));
        }
        let (fresh, twins) = (documents.clone(), render(&BuildContext::default())?);
        let mut replaced = Replacements::default();
        let pairs = documents
            .iter_mut()
            .zip(&twins)
            .enumerate()
            .filter(|_| occasion != Occasion::Regeneration);
        for (place, (document, twin)) in pairs.filter(|(_, (document, twin))| **document != **twin)
        {
            let Some(old) = self.old_self(document, twin, place)? else { continue };
            let (object, is_secret) = (self.identity(document), secret::is_secret(document));
            let has_same_inputs = occasion != Occasion::Upgrade && !self.stored().is_empty();
            let mut keeper = Keeper {
                occasion,
                has_same_inputs,
                is_secret,
                path: Vec::new(),
                kept: Vec::new(),
                replaced: &mut replaced,
            };
            keeper
                .keep(document, twin, &old)
                .map_err(|field| cannot_keep(release, &object, &field))?;
            if occasion == Occasion::Upgrade && !keeper.kept.is_empty() {
                let kept = keeper.kept.join(", ");
                context
                    .warnings
                    .ui()
                    .progress(format_args!("keeping what the chart made up in {object}: {kept}"));
            }
        }
        let (mut made_up, mut new_values) = (Vec::new(), Vec::new());
        for ((document, fresh), twin) in
            documents.iter_mut().zip(&fresh).zip(&twins).filter(|((_, a), b)| a != b)
        {
            replaced.apply(document);
            let [now, fresh, twin] = [&*document, fresh, twin].map(secret_data);
            for entry in now.iter().filter(|(key, _)| fresh.get(*key) != twin.get(*key)) {
                let is_new =
                    fresh.get(entry.0) == Some(entry.1) && occasion != Occasion::Regeneration;
                made_up.push(entry.1.clone());
                new_values.extend(is_new.then(|| entry.1.clone()));
            }
        }
        Ok(Agreed { documents, made_up, new_values })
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

struct Keeper<'a> {
    occasion: Occasion,
    /// So no setting can have changed beside a made-up value.
    has_same_inputs: bool,
    replaced: &'a mut Replacements,
    is_secret: bool,
    path: Vec<Text>,
    kept: Vec<String>,
}

impl Keeper<'_> {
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
                let kept =
                    match new.is_string() && old.is_string() && !is_note && !self.has_same_inputs {
                        true => self
                            .keep_text(new.str(), twin.str(), old.str())
                            .ok_or_else(|| self.path.join("."))?,
                        false => old.clone(),
                    };
                self.replaced.add(new.str(), kept.str());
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

/// In base64, however it was written. Empty for any other kind.
fn secret_data(object: &Node) -> BTreeMap<Text, Text> {
    let data = object.field("data").entries().map(|(key, value)| (key.clone(), value.str().into()));
    let texts = object.field("stringData").entries();
    let texts = texts.map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(value.str()).into()));
    data.chain(texts).filter(|_| secret::is_secret(object)).collect()
}

fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()
}

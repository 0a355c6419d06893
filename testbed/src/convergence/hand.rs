//! Changes objects behind kfx's back, and remembers which fields that changed.
//!
//! An edit that kubectl or the server refuses changes nothing, and so needs no care.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::config::Wanted;
use super::object::{Id, KEEP, items, text, url};
use super::script::Interference;
use super::site::Site;
use super::snapshot::Snapshot;
use super::{fields, operator, path};

/// The ways to set a field. The last applies server-side, as a manager other than kubectl.
pub const VERBS: [&str; 6] = ["patch", "edit", "apply", "replace", "server-side", "other-manager"];

/// The changes that still stand, by object and field.
#[derive(Default)]
pub struct Edits(BTreeMap<Id, BTreeMap<String, Edit>>);

pub struct Edit {
    /// `None` for a field that was removed.
    pub value: Option<Value>,
    pub is_autoscalers: bool,
    /// Whether the field was new, and no config has had it since.
    pub is_addition: bool,
}

impl Edits {
    pub fn of(&self, id: &Id) -> impl Iterator<Item = (&String, &Edit)> {
        self.0.get(id).into_iter().flatten()
    }

    pub fn get(&self, id: &Id, path: &str) -> Option<&Edit> {
        self.0.get(id)?.get(path)
    }

    pub fn make(&mut self, site: &Site<'_>, object: &Wanted, how: &Interference) -> Result<()> {
        let read = || site.cluster.api.get(&url(&object.manifest));
        let before = read()?;
        interfere(site, object, before.as_ref(), how)?;
        // kfx adopts what kubectl installed with all its fields, but not a claim or a Job.
        let is_adopted = !matches!(object.id.kind.as_str(), "PersistentVolumeClaim" | "Job");
        let Some(after) = read()? else {
            self.0.remove(&object.id);
            return Ok(());
        };
        let is_installed_by_hand = is_adopted && before.is_none();
        let is_managed = items(&after["metadata"]["managedFields"])
            .iter()
            .any(|entry| entry["manager"] == "kfx");
        let (before, after) = (before.as_ref().map(fields::of), fields::of(&after));
        let before = before.unwrap_or_default();
        let edits = self.0.entry(object.id.clone()).or_default();
        // A replacement that leaves this out keeps its value, and takes it from kfx all the same.
        let is_replaced = matches!(how, Interference::Hand { verb, .. } if verb == "replace");
        let carried =
            Some("spec.ipFamilyPolicy").filter(|&it| is_replaced && after.contains_key(it));
        for path in fields::differences(&before, &after).into_iter().chain(carried) {
            let edit = Edit {
                value: after.get(path).cloned(),
                is_autoscalers: matches!(how, Interference::Autoscale(_)),
                is_addition: !before.contains_key(path),
            };
            edits.insert(path.to_owned(), edit);
        }
        // The mark of data is never adopted.
        edits.retain(|path, _| !is_installed_by_hand || path.ends_with(KEEP));
        // An object that has lost all of kfx's fields may pass for kubectl's.
        for (path, edit) in edits {
            edit.is_addition &= is_managed || path.ends_with(KEEP);
        }
        Ok(())
    }

    /// Notes that a config has the fields of `manifest`, or nulls them, so that kfx may take them.
    pub fn claim(&mut self, id: &Id, manifest: &Value) {
        let stated = fields::of(manifest);
        for (path, edit) in self.0.get_mut(id).into_iter().flatten() {
            edit.is_addition &= !stated.contains_key(path) && !is_nulled(manifest, path);
        }
    }

    /// Forgets the edits that a command has undone.
    pub fn retain_standing(&mut self, live: &Snapshot) {
        self.0.retain(|id, edits| {
            let Some(fields) = live.get(id).map(fields::of) else { return false };
            edits.retain(|path, edit| fields.get(path) == edit.value.as_ref());
            true
        });
    }
}

fn is_nulled(manifest: &Value, field: &str) -> bool {
    let ends = field.match_indices('.').map(|(end, _)| end).chain([field.len()]);
    let spellings = ends
        .flat_map(|end| [field[..end].to_owned(), field[..end].replacen("data", "stringData", 1)]);
    spellings.into_iter().any(|at| path::get(manifest, &at).is_some_and(Value::is_null))
}

fn interfere(
    site: &Site<'_>,
    object: &Wanted,
    live: Option<&Value>,
    how: &Interference,
) -> Result<()> {
    match (how, live) {
        (Interference::Hand { verb, path, value }, _) => {
            let value = site.names.fill(value);
            // Applying the value that a field has already would share it, and not change it.
            if live.and_then(|live| path::get(live, path)) != Some(&value) {
                set_field(site, object, live, verb, |target| path::set(target, path, &value))?;
            }
            Ok(())
        }
        (_, None) => Ok(()),
        (Interference::Kubectl(line), _) => kubectl(site, object, line.split(' '), &Value::Null),
        (Interference::Autoscale(replicas), Some(live)) => {
            let scale = url(live) + "/scale?fieldManager=kube-controller-manager";
            site.cluster.api.send("PATCH", &scale, &json!({"spec": {"replicas": replicas}}))?;
            Ok(())
        }
        (Interference::Own(handles), Some(live)) => {
            operator::create_chain(site, live.clone(), handles)
        }
    }
}

fn set_field(
    site: &Site<'_>,
    object: &Wanted,
    live: Option<&Value>,
    verb: &str,
    set: impl Fn(&mut Value),
) -> Result<()> {
    let Wanted { id, manifest, .. } = object;
    let bare = json!({
        "apiVersion": manifest["apiVersion"],
        "kind": id.kind,
        "metadata": {"name": id.name},
    });
    let (start, line) = match verb {
        "apply" => (Some(manifest), "apply --openapi-patch=false --validate=false --filename=FILE"),
        "replace" => (Some(manifest), "replace --validate=false --filename=FILE"),
        "edit" => (live, "edit @ --validate=false --output=json"),
        "patch" => (live, "patch @ --type=json --patch-file=FILE"),
        "server-side" | "other-manager" => (
            live.and(Some(&bare)),
            "apply --server-side --force-conflicts --validate=false --filename=FILE",
        ),
        _ => bail!("there is no verb `{verb}`"),
    };
    let Some(start) = start else { return Ok(()) };
    let mut edited = start.clone();
    set(&mut edited);
    if verb == "patch" {
        edited = json_patch(start, &edited);
    }
    let manager = (verb == "other-manager").then_some("--field-manager=other");
    kubectl(site, object, line.split(' ').chain(manager), &edited)
}

/// Replaces each changed part whole, but leaves the `resourceVersion` alone.
fn json_patch(old: &Value, new: &Value) -> Value {
    let top = new.as_object().into_iter().flatten().filter(|(key, _)| *key != "metadata");
    let metadata = ["/metadata/labels", "/metadata/annotations"].map(String::from);
    let parts = top.map(|(key, _)| format!("/{key}")).chain(metadata);
    let changed = parts.filter(|part| old.pointer(part) != new.pointer(part));
    changed.map(|part| json!({"op": "add", "value": new.pointer(&part), "path": part})).collect()
}

/// `file` is what `FILE` in an argument names, and what an editor saves.
fn kubectl<'a>(
    site: &Site<'_>,
    object: &Wanted,
    args: impl Iterator<Item = &'a str>,
    file: &Value,
) -> Result<()> {
    let Id { kind, namespace, name } = &object.id;
    let target = match text(&object.manifest["apiVersion"]).split_once('/') {
        Some((group, version)) => format!("{kind}.{version}.{group}/{name}"),
        None => format!("{kind}/{name}"),
    };
    let file = site.write("edit.json", &file.to_string())?.display().to_string();
    let mut kubectl = site.cluster.kubectl()?;
    kubectl.args(args.map(|arg| arg.replace('@', &target).replace("FILE", &file)));
    kubectl.arg(format!("--namespace={namespace}")).env("KUBE_EDITOR", format!("cp {file}"));
    // A refused edit is saved in a temporary file.
    kubectl.env("TMPDIR", site.cluster.plane.dir()).output()?;
    Ok(())
}

//! What a fresh install makes of each manifest: the server's answer to a dry run of
//! `kubectl apply` in an empty namespace.

use std::collections::{BTreeMap, HashMap};
use std::io::{Seek, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::config::{Config, Entry};
use super::fields::{self, Fields};
use super::object::items;
use super::site::Names;
use crate::proxy::wait_for;

pub const NAMESPACE: &str = "fresh";

/// How kubectl says that a manifest is at fault, and not the connection or the server.
const REFUSALS: [&str; 3] = ["is invalid", "(BadRequest)", "no matches for kind"];

/// The created object, or why it is refused.
pub type Fresh = Result<Fields, String>;

/// What a fresh install makes of each object, by its handle.
pub type Install = BTreeMap<&'static str, Fresh>;

/// Trials share many manifests, above all while one is being shrunk.
#[derive(Default)]
pub struct Cache {
    answers: Mutex<HashMap<Value, Fresh>>,
    /// The group under which each CRD's `spec` has been installed.
    groups: Mutex<HashMap<Value, String>>,
}

pub fn install(cluster: &Cluster, config: &Config) -> Result<Install> {
    let mut manifests = BTreeMap::new();
    for entry in config.entries() {
        let definition = entry.template.definition.and_then(|handle| config.get(handle));
        let group = definition.map(|crd| group_of(cluster, crd)).transpose()?;
        let group = group.unwrap_or("unserved.example.org".into());
        let mut manifest = names(group).fill(&entry.manifest);
        if let Some(namespace) = manifest["metadata"].get_mut("namespace") {
            *namespace = json!(NAMESPACE);
        }
        manifests.insert(entry.template.handle, manifest);
    }

    let answers = || lock(&cluster.fresh.answers);
    let unknown = manifests.values().filter(|manifest| !answers().contains_key(manifest));
    let (custom, built_in): (Vec<_>, _) = unknown.partition(|m| m["kind"] == "Widget");
    // To be strict, kubectl reads each group's schema, and the built-in ones are large.
    for (batch, validate) in [(custom, "--validate=strict"), (built_in, "--validate=false")] {
        let learnt = apply(cluster, &batch, validate)?;
        answers().extend(batch.into_iter().cloned().zip(learnt));
    }
    Ok(manifests.iter().map(|(&handle, manifest)| (handle, answers()[manifest].clone())).collect())
}

fn apply(cluster: &Cluster, manifests: &[&Value], validate: &str) -> Result<Vec<Fresh>> {
    if manifests.is_empty() {
        return Ok(Vec::new());
    }
    let mut input = tempfile::tempfile()?;
    manifests.iter().try_for_each(|manifest| writeln!(input, "{manifest}"))?;
    input.rewind()?;
    let mut kubectl = cluster.kubectl()?;
    kubectl.args(["apply", "--dry-run=server", "--output=json", "--filename=-", validate]);
    let output = kubectl.stdin(input).output()?;

    match (output.status.success(), manifests) {
        (true, [_]) => Ok(vec![Ok(fields::of(&serde_json::from_slice(&output.stdout)?))]),
        (true, _) => {
            let list: Value = serde_json::from_slice(&output.stdout)?;
            ensure!(items(&list["items"]).len() == manifests.len(), "kubectl left an object out");
            Ok(items(&list["items"]).iter().map(|object| Ok(fields::of(object))).collect())
        }
        (false, [_]) => {
            let said = String::from_utf8_lossy(&output.stderr).into_owned();
            ensure!(REFUSALS.iter().any(|refusal| said.contains(refusal)), "kubectl: {said}");
            Ok(vec![Err(said)])
        }
        // kubectl prints no object once it has refused one.
        (false, _) => {
            let (first, second) = manifests.split_at(manifests.len() / 2);
            Ok([apply(cluster, first, validate)?, apply(cluster, second, validate)?].concat())
        }
    }
}

/// A custom resource is tried under a copy of its CRD that never changes.
fn group_of(cluster: &Cluster, definition: &Entry) -> Result<String> {
    let mut groups = lock(&cluster.fresh.groups);
    let spec = &definition.manifest["spec"];
    if let Some(group) = groups.get(spec) {
        return Ok(group.clone());
    }
    let group = format!("fresh{}.example.org", groups.len());
    let mut copy = definition.template.manifest.clone();
    copy["spec"] = spec.clone();
    cluster.api.create(&names(group.clone()).fill(&copy))?;
    wait_for(|| {
        let discovered = cluster.api.get(&format!("/apis/{group}/v1"))?;
        let described = cluster.api.get(&format!("/openapi/v3/apis/{group}/v1"))?;
        Ok(discovered.and(described).ok_or_else(|| format!("{group} is not served")))
    })?;
    groups.insert(spec.clone(), group.clone());
    Ok(group)
}

fn names(group: String) -> Names {
    Names { namespace: NAMESPACE.into(), group, slot: 0 }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

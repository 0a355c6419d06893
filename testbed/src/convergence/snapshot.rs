//! A trial's live objects, once the controllers have nothing left to do about them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::catalogue::{self, Template};
use super::config::Config;
use super::object::{Id, collection_url, is_cluster_scoped, owner_uids, text, uid, url};
use super::script::{Change, Interference, Script, Step};
use super::site::Site;
use crate::proxy::wait_for;

pub type Snapshot = BTreeMap<Id, Value>;

/// Where a script can put objects. Listing only there saves most of the requests.
pub struct Scope {
    kinds: BTreeMap<&'static str, &'static Template>,
    namespaces: usize,
}

impl Scope {
    pub fn of(script: &Script) -> Self {
        let mut templates = Vec::from_iter(catalogue::padding());
        let mut namespaces = 1;
        for step in &script.0 {
            templates.extend(step.object());
            match step {
                Step::Cluster(_, Interference::Own(handles)) => {
                    templates.extend(handles.iter().filter_map(|handle| catalogue::find(handle)));
                }
                Step::Config(_, Change::Set(at, _)) if at == "metadata.namespace" => namespaces = 2,
                _ => {}
            }
        }
        if templates.iter().any(|template| template.kind() == "StatefulSet") {
            templates.extend(catalogue::find("claim"));
        }
        Self { kinds: templates.into_iter().map(|t| (t.kind(), t)).collect(), namespaces }
    }

    pub fn create_namespaces(&self, site: &Site<'_>) -> Result<()> {
        let namespaces = &site.names.namespaces()[..self.namespaces];
        namespaces.iter().try_for_each(|name| site.cluster.create_namespace(name))
    }

    /// Deletes the objects, which frees the job's port and address. The namespaces stay, because
    /// their controller would ask for every kind that there is.
    pub fn clear(&self, site: &Site<'_>) -> Result<()> {
        let api = &site.cluster.api;
        let mut kinds = Vec::from_iter(self.kinds.values().map(|t| site.names.fill(&t.manifest)));
        kinds.push(json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}));
        kinds.push(json!({"apiVersion": "v1", "kind": "Pod"}));
        for mut object in kinds {
            match text(&object["kind"]) {
                "CustomResourceDefinition" => api.delete(&object)?,
                "Namespace" | "Widget" => {}
                _ => {
                    for namespace in &site.names.namespaces()[..self.namespaces] {
                        object["metadata"]["namespace"] = json!(namespace);
                        api.send("DELETE", &collection_url(&object), &Value::Null)?;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn settled(&self, site: &Site<'_>, config: &Config) -> Result<Snapshot> {
        wait_for(|| {
            let snapshot = self.read(site, config)?;
            Ok(unfinished_work(&snapshot).map_or(Ok(snapshot), Err))
        })
    }

    /// Reads each kind in the config's version, if that is served.
    fn read(&self, site: &Site<'_>, config: &Config) -> Result<Snapshot> {
        let mut objects = Vec::new();
        for (&kind, template) in &self.kinds {
            let base = site.names.fill(&template.manifest);
            if is_cluster_scoped(kind) {
                objects.extend(site.cluster.api.get(&url(&base))?);
                continue;
            }
            let wanted = config.get(template.handle).map(|entry| site.names.fill(&entry.manifest));
            let listed = wanted.map(|wanted| self.list(site, wanted, "")).transpose()?.flatten();
            match listed {
                Some(listed) => objects.extend(listed),
                None => objects.extend(self.list(site, base, "")?.unwrap_or_default()),
            }
        }
        if self.kinds.contains_key("StatefulSet") {
            let pod = json!({"apiVersion": "v1", "kind": "Pod"});
            let query = "?labelSelector=statefulset.kubernetes.io/pod-name";
            objects.extend(self.list(site, pod, query)?.unwrap_or_default());
        }
        Ok(objects.into_iter().map(|object| (Id::of(&object), object)).collect())
    }

    /// The objects of the kind and version of `like`, or `None` if that is not served.
    fn list(&self, site: &Site<'_>, mut like: Value, query: &str) -> Result<Option<Vec<Value>>> {
        let mut objects = Vec::new();
        for namespace in &site.names.namespaces()[..self.namespaces] {
            like["metadata"]["namespace"] = json!(namespace);
            let Some(mut list) = site.cluster.api.get(&(collection_url(&like) + query))? else {
                return Ok(None);
            };
            objects.append(list["items"].as_array_mut().unwrap_or(&mut Vec::new()));
        }
        for object in &mut objects {
            object["apiVersion"] = like["apiVersion"].clone();
            object["kind"] = like["kind"].clone();
        }
        Ok(Some(objects))
    }
}

fn unfinished_work(snapshot: &Snapshot) -> Option<String> {
    let uids = BTreeSet::from_iter(snapshot.values().map(uid));
    snapshot.iter().find_map(|(id, object)| {
        let work = if object["metadata"]["deletionTimestamp"].is_string() {
            "is being deleted"
        } else if owner_uids(object).any(|owner| !uids.contains(owner)) {
            "has lost an owner"
        } else if id.kind == "StatefulSet" && !has_its_pods(id, object, snapshot) {
            "is being scaled"
        } else {
            return None;
        };
        Some(format!("{id} {work}"))
    })
}

fn has_its_pods(id: &Id, set: &Value, snapshot: &Snapshot) -> bool {
    let replicas = set["spec"]["replicas"].as_u64().unwrap_or_default();
    let pod = |ordinal| snapshot.get(&id.sibling("Pod", format!("{}-{ordinal}", id.name)));
    let is_own = |pod| owner_uids(pod).any(|owner| owner == uid(set));
    let is_observed = set["status"]["observedGeneration"] == set["metadata"]["generation"];
    // Under OrderedReady, the controller waits for ever for the first pod to be ready.
    match text(&set["spec"]["podManagementPolicy"]) {
        "Parallel" if pods(id, snapshot).all(is_own) => {
            is_observed
                && (0..replicas).all(|ordinal| pod(ordinal).is_some())
                && pods(id, snapshot).count() as u64 == replicas
        }
        _ => is_observed && (replicas == 0 || pod(0).is_some()),
    }
}

/// The pods that are named after a StatefulSet. Those that an earlier one left may not be its own.
fn pods<'a>(set: &'a Id, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Value> {
    let is_named = |id: &Id| id.name.rsplit_once('-').is_some_and(|(start, _)| start == set.name);
    let is_pod = |id: &Id| id.kind == "Pod" && id.namespace == set.namespace;
    snapshot.iter().filter(move |(id, _)| is_pod(id) && is_named(id)).map(|(_, pod)| pod)
}

//! Pod specs, found by their shape, so that custom resources need no table of paths.

use std::fmt::Display;

use crate::container::{self, list_mut, upsert};
use crate::shape::{is_pod_spec, is_pod_template};
use crate::{Container, Map, Object, Ref, Value, json, pointer};

/// A pod spec, with the metadata of its template. [`Draft::pods`](crate::Draft::pods) finds them.
pub struct Pod<'a>(Place<'a>);

enum Place<'a> {
    /// `{metadata, spec}`, as in a Deployment or a Pod.
    Template(&'a mut Value),
    /// Some custom resources hold a pod spec's fields with no template around them.
    Bare(&'a mut Value),
}

impl Pod<'_> {
    /// The pod spec.
    pub fn spec(&self) -> &Value {
        match &self.0 {
            Place::Template(template) => &template["spec"],
            Place::Bare(spec) => spec,
        }
    }

    /// The pod spec, to change.
    pub fn spec_mut(&mut self) -> &mut Value {
        match &mut self.0 {
            Place::Template(template) => &mut template["spec"],
            Place::Bare(spec) => spec,
        }
    }

    /// The template's metadata, which is null if there is none.
    pub fn metadata(&self) -> &Value {
        match &self.0 {
            Place::Template(template) => &template["metadata"],
            Place::Bare(_) => &Value::Null,
        }
    }

    /// Labels the pods. Does nothing to a pod spec that has no template around it.
    pub fn set_label(&mut self, key: &str, value: &str) {
        self.set_metadata("labels", key, value);
    }

    /// Annotates the pods. Does nothing to a pod spec that has no template around it.
    pub fn set_annotation(&mut self, key: &str, value: &str) {
        self.set_metadata("annotations", key, value);
    }

    /// The containers: ordinary ones first, and init containers last.
    pub fn containers(&mut self) -> Vec<Container<'_>> {
        let mut containers = container::find(self.spec_mut());
        containers.sort_by_key(Container::is_init);
        containers
    }

    /// The container of this name.
    pub fn container(&mut self, name: &str) -> Option<Container<'_>> {
        self.containers().into_iter().find(|container| container.name() == name)
    }

    /// Adds a volume, or replaces the one of the same `name`.
    pub fn set_volume(&mut self, volume: Value) {
        upsert(list_mut(self.spec_mut(), "volumes"), "name", volume);
    }

    /// Adds the name of a Secret to `imagePullSecrets`, unless it is there.
    pub fn add_pull_secret(&mut self, name: &str) {
        upsert(list_mut(self.spec_mut(), "imagePullSecrets"), "name", json!({"name": name}));
    }

    /// The ConfigMaps and Secrets that the pod mounts or takes variables from, optional ones
    /// included. `namespace` is the pod's own.
    pub fn configs(&self, namespace: Option<&str>) -> Vec<Ref> {
        let mut found = Vec::new();
        collect_configs(self.spec(), &mut |kind, name| {
            found.push(Ref::new("v1", kind, name).within(namespace));
        });
        found.sort();
        found.dedup();
        found
    }

    fn set_metadata(&mut self, field: &str, key: &str, value: &str) {
        if let Place::Template(template) = &mut self.0 {
            let map = map_mut(map_mut(template, "metadata"), field);
            map[key] = value.into();
        }
    }
}

impl Object {
    /// Whether the object is a workload or a custom resource: a kind that can hold a pod spec.
    pub fn may_hold_pods(&self) -> bool {
        match self.group() {
            "" => matches!(self.kind(), "Pod" | "PodTemplate" | "ReplicationController"),
            "apps" | "batch" | "extensions" => true,
            _ => self.is_custom(),
        }
    }
}

pub(crate) fn find(value: &mut Value) -> Vec<Pod<'_>> {
    fn walk<'a>(value: &'a mut Value, found: &mut Vec<Pod<'a>>) {
        if is_pod_template(&*value) {
            return found.push(Pod(Place::Template(value)));
        }
        if is_pod_spec(&*value) {
            return found.push(Pod(Place::Bare(value)));
        }
        match value {
            Value::Object(map) => map.values_mut().for_each(|child| walk(child, found)),
            Value::Array(list) => list.iter_mut().for_each(|child| walk(child, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(value, &mut found);
    found
}

/// The pointers of the pod specs that are fields of other pod specs, innermost first.
pub(crate) fn nested(value: &Value) -> Vec<String> {
    let is_outer = is_pod_spec(value);
    let mut found = Vec::new();
    let mut visit = |key: &dyn Display, child: &Value| {
        let own = (is_outer && is_pod_spec(child)).then(String::new);
        let pointers = nested(child).into_iter().chain(own);
        found.extend(pointers.map(|rest| pointer::join("", key) + &rest));
    };
    match value {
        Value::Object(map) => map.iter().for_each(|(key, child)| visit(key, child)),
        Value::Array(list) => list.iter().enumerate().for_each(|(i, child)| visit(&i, child)),
        _ => {}
    }
    found
}

fn map_mut<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent[key].is_object() {
        parent[key] = Map::new().into();
    }
    &mut parent[key]
}

fn collect_configs(value: &Value, found: &mut impl FnMut(&str, &str)) {
    for item in value.as_array().into_iter().flatten() {
        collect_configs(item, found);
    }
    for (key, child) in value.as_object().into_iter().flatten() {
        let name = child["name"].as_str().or(child["secretName"].as_str());
        match (key.as_str(), name) {
            ("configMap" | "configMapRef" | "configMapKeyRef", Some(name)) => {
                found("ConfigMap", name);
            }
            ("secret" | "secretRef" | "secretKeyRef", Some(name)) => found("Secret", name),
            _ => collect_configs(child, found),
        }
    }
}

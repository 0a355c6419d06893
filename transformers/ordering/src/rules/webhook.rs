//! Which objects one admission webhook is called for.
//!
//! This follows the API server's own matching, except for `matchConditions`, which are taken to
//! hold, and for a namespace outside the list, which is taken to be new and so unlabelled.

use std::borrow::Cow;

use kfx_sdk::prelude::*;

use super::backends::Failure;
use super::references::ADMISSION;
use crate::catalog::{CRD, Catalog, Kind, NAMESPACE, Node, items_of, kind_of};
use crate::products;
use crate::selector::{Labels, selects};

pub struct Webhook<'a> {
    catalog: &'a Catalog,
    spec: &'a Value,
    rules: Cow<'a, Value>,
    pub name: &'a str,
    pub failure: Failure,
}

impl<'a> Webhook<'a> {
    /// `spec` is one of the `webhooks` of `configuration`.
    pub fn new(catalog: &'a Catalog, configuration: &Object, spec: &'a Value) -> Self {
        let name = spec["name"].as_str().unwrap_or_default();
        let implied = products::implied_rules(name).filter(|_| items_of(&spec["rules"]).is_empty());
        let default =
            if configuration.api_version().ends_with("/v1beta1") { "Ignore" } else { "Fail" };
        let failure = match spec["failurePolicy"].as_str().unwrap_or(default) {
            "Ignore" => Failure::IsIgnored,
            _ => Failure::Refuses,
        };
        Self {
            catalog,
            spec,
            rules: implied.map_or(Cow::Borrowed(&spec["rules"]), Cow::Owned),
            name,
            failure,
        }
    }

    /// The objects in the list whose writes it sees.
    pub fn objects(&self) -> impl Iterator<Item = Node> {
        // The API server exempts these kinds, so that a broken webhook can be taken away.
        let kinds = self.catalog.kinds().filter(|&(group, _)| group != ADMISSION);
        let kinds = kinds.filter(|&kind| self.covers_kind(kind));
        let nodes = kinds.flat_map(|kind| self.catalog.of_kind(kind));
        nodes.filter(|&node| self.selects(&self.catalog[node], self.catalog[node].labels()))
    }

    /// The workloads whose pods it sees.
    pub fn workloads(&self) -> impl Iterator<Item = Node> {
        let sees_pods = self.covers("", "pods", "Namespaced", &["CREATE"]);
        let workloads = sees_pods.then(|| self.catalog.workloads()).into_iter().flatten();
        workloads
            .filter(|&(node, pod)| self.selects(&self.catalog[node], &pod.labels))
            .map(|(node, _)| node)
    }

    /// Whether its backend may need `object` to start, in a way that no manifest shows. Operators
    /// need their CRDs, and a webhook that sees everything was not aimed at its own neighbours.
    pub fn may_need(&self, object: &Object) -> bool {
        let home = self.spec["clientConfig"]["service"]["namespace"].as_str();
        let is_neighbour = home.is_some() && object.namespace() == home;
        kind_of(object) == CRD
            || is_neighbour
                && (self.sees_everything() || products::is_read_at_start(self.name, object))
    }

    fn sees_everything(&self) -> bool {
        self.covers("*", "*", "Namespaced", &["CREATE"])
            && selects(&self.spec["objectSelector"], &Labels::new())
    }

    fn covers_kind(&self, kind: Kind) -> bool {
        let example = self.catalog.of_kind(kind).next().map(|node| &self.catalog[node]);
        let scope =
            if example.is_some_and(Object::is_namespaced) { "Namespaced" } else { "Cluster" };
        let crd = self.catalog.definition(kind).map(|node| &self.catalog[node]);
        // A CRD's name is its plural and its group.
        let declared = crd.and_then(|crd| crd.name().split('.').next());
        let resource = declared.map_or_else(|| plural(kind.1), String::from);
        self.covers(kind.0, &resource, scope, &["CREATE", "UPDATE"])
    }

    fn covers(&self, group: &str, resource: &str, scope: &str, operations: &[&str]) -> bool {
        items_of(&self.rules).iter().any(|rule| {
            let patterns = |key| items_of(&rule[key]).iter().filter_map(Value::as_str);
            let fits = |pattern: &str, value: &str| pattern == "*" || pattern == value;
            // `pods/*` is pods as well as their subresources.
            patterns("resources").any(|pattern| fits(pattern.trim_end_matches("/*"), resource))
                && patterns("apiGroups").any(|pattern| fits(pattern, group))
                && patterns("operations")
                    .any(|pattern| operations.iter().any(|op| fits(pattern, op)))
                && rule["scope"].as_str().is_none_or(|pattern| fits(pattern, scope))
        })
    }

    /// Whether the selectors take in something with these `labels`, in the namespace of `object`.
    fn selects(&self, object: &Object, labels: &Labels) -> bool {
        let namespace = match kind_of(object) {
            NAMESPACE => Some(object.name()),
            _ => object.is_namespaced().then(|| object.namespace().unwrap_or_default()),
        };
        selects(&self.spec["objectSelector"], labels)
            && namespace
                .is_none_or(|name| selects(&self.spec["namespaceSelector"], &self.labels_of(name)))
    }

    fn labels_of(&self, namespace: &str) -> Labels {
        let mut labels = match self.catalog.find(NAMESPACE, None, namespace) {
            Some(listed) => self.catalog[listed].labels().clone(),
            None => products::profile_labels(self.catalog, namespace),
        };
        labels.insert("kubernetes.io/metadata.name".into(), namespace.into());
        labels
    }
}

/// The resource name of a kind whose CRD is not at hand, by English grammar.
fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if kind == "endpoints" => kind,
        _ if ["s", "x", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => format!("{kind}es"),
        _ => format!("{kind}s"),
    }
}

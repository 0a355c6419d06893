//! Which objects one admission webhook is called for.
//!
//! This follows the API server's own matching, except for `matchConditions`, which are taken to
//! hold, and for a namespace outside the list, which is taken to be new and so unlabelled.

use std::borrow::{Borrow, Cow};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use kfx_sdk::prelude::*;

use super::backends::FailurePolicy;
use super::references::ADMISSION;
use crate::catalog::{CRD, Catalog, Kind, NAMESPACE, Node, items_of, kind_of};
use crate::products;
use crate::selector::{Labels, selects};

/// The kinds in the list, as the rules of a webhook name them, by API group and by plural.
pub struct Resources<'a>(BTreeMap<&'a str, BTreeMap<String, Vec<Resource<'a>>>>);

struct Resource<'a> {
    kind: Kind<'a>,
    scope: &'static str,
}

impl<'a> Resources<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let mut by_group = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        // The API server exempts these kinds, so that a broken webhook can be taken away.
        for kind in catalog.kinds().filter(|&(group, _)| group != ADMISSION) {
            let example = catalog.of_kind(kind).next().map(|node| &catalog[node]);
            let scope =
                if example.is_some_and(Object::is_namespaced) { "Namespaced" } else { "Cluster" };
            // A CRD's name is its plural and its group.
            let declared = catalog.crd(kind).and_then(|crd| catalog[crd].name().split('.').next());
            let plural = declared.map_or_else(|| plural(kind.1), String::from);
            by_group
                .entry(kind.0)
                .or_default()
                .entry(plural)
                .or_default()
                .push(Resource { kind, scope });
        }
        Self(by_group)
    }
}

pub struct Webhook<'a> {
    catalog: &'a Catalog,
    object_selector: &'a Value,
    namespace_selector: &'a Value,
    backend_namespace: Option<&'a str>,
    rules: Cow<'a, Value>,
    pub name: &'a str,
    pub failure_policy: FailurePolicy,
    /// The namespace that was last tried against `namespaceSelector`, and whether it matched.
    /// Objects come sorted by namespace.
    last_namespace: Cell<Option<(&'a str, bool)>>,
}

impl<'a> Webhook<'a> {
    /// `spec` is one of the `webhooks` of `configuration`.
    pub fn new(catalog: &'a Catalog, configuration: &Object, spec: &'a Value) -> Self {
        let name = spec["name"].as_str().unwrap_or_default();
        let implied = products::implied_rules(name).filter(|_| items_of(&spec["rules"]).is_empty());
        let default =
            if configuration.api_version().ends_with("/v1beta1") { "Ignore" } else { "Fail" };
        let failure_policy = match spec["failurePolicy"].as_str().unwrap_or(default) {
            "Ignore" => FailurePolicy::Ignore,
            _ => FailurePolicy::Fail,
        };
        Self {
            catalog,
            object_selector: &spec["objectSelector"],
            namespace_selector: &spec["namespaceSelector"],
            backend_namespace: spec["clientConfig"]["service"]["namespace"].as_str(),
            rules: implied.map_or(Cow::Borrowed(&spec["rules"]), Cow::Owned),
            name,
            failure_policy,
            last_namespace: Cell::new(None),
        }
    }

    /// The objects in the list whose writes it is called for.
    pub fn objects(&self, resources: &Resources) -> impl Iterator<Item = Node> {
        let names = |key| {
            let patterns = items_of(&self.rules).iter().flat_map(|rule| items_of(&rule[key]));
            let mut names = BTreeSet::new();
            names
                .extend(patterns.filter_map(Value::as_str).map(|name| name.trim_end_matches("/*")));
            names
        };
        let (groups, plurals) = (names("apiGroups"), names("resources"));
        let mut covered = BTreeSet::new();
        for (group, by_plural) in named(&resources.0, &groups) {
            for (plural, resources) in named(by_plural, &plurals) {
                let is_covered =
                    |it: &&Resource| self.covers(group, plural, it.scope, &["CREATE", "UPDATE"]);
                covered.extend(resources.iter().filter(is_covered).map(|resource| resource.kind));
            }
        }
        let selects_all = self.object_selector.is_null() && self.namespace_selector.is_null();
        covered.into_iter().flat_map(|kind| self.catalog.of_kind(kind)).filter(move |&node| {
            selects_all || self.selects(&self.catalog[node], self.catalog[node].labels())
        })
    }

    /// The workloads whose pods it is called for.
    pub fn workloads(&self) -> impl Iterator<Item = Node> {
        let covers_pods = self.covers("", "pods", "Namespaced", &["CREATE"]);
        let workloads = covers_pods.then(|| self.catalog.workloads()).into_iter().flatten();
        workloads
            .filter(|&(node, pod)| self.selects(&self.catalog[node], &pod.labels))
            .map(|(node, _)| node)
    }

    /// Whether its backend may need `object` to start, in a way that no manifest shows. Operators
    /// need their CRDs. A webhook that matches everything is not meant for its own namespace.
    pub fn may_need(&self, object: &Object) -> bool {
        let own = self.backend_namespace;
        let is_beside_backend = own.is_some() && object.namespace() == own;
        object.is(CRD.0, CRD.1)
            || is_beside_backend
                && (self.matches_everything() || products::is_read_at_start(self.name, object))
    }

    fn matches_everything(&self) -> bool {
        self.covers("*", "*", "Namespaced", &["CREATE"])
            && selects(self.object_selector, &Labels::new())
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
    fn selects(&self, object: &'a Object, labels: &Labels) -> bool {
        let namespace = match kind_of(object) {
            NAMESPACE => Some(object.name()),
            _ => object.is_namespaced().then(|| object.namespace().unwrap_or_default()),
        };
        namespace.is_none_or(|name| self.selects_namespace(name))
            && (self.object_selector.is_null() || selects(self.object_selector, labels))
    }

    fn selects_namespace(&self, name: &'a str) -> bool {
        let known = self.last_namespace.get().filter(|(last, _)| *last == name);
        let (_, is_selected) = known.unwrap_or_else(|| {
            let selector = self.namespace_selector;
            (name, selector.is_null() || selects(selector, &self.labels_of(name)))
        });
        self.last_namespace.set(Some((name, is_selected)));
        is_selected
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

/// The entries that have one of `names`, or all if one of those is `*`.
fn named<'a, K: Borrow<str> + Ord, V>(
    map: &'a BTreeMap<K, V>,
    names: &BTreeSet<&str>,
) -> Vec<(&'a K, &'a V)> {
    match names.contains("*") {
        true => map.iter().collect(),
        false => names.iter().filter_map(|name| map.get_key_value(*name)).collect(),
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

//! The list, indexed for the questions that the rules ask, so that no rule searches it per object.

use std::collections::BTreeMap;
use std::ops::Index;

use kfx_sdk::prelude::*;

use crate::pod::PodTemplate;

/// An object's place in the list.
pub type Node = usize;

/// An API group and a kind.
pub type Kind<'a> = (&'a str, &'a str);

pub const API_SERVICE: Kind = ("apiregistration.k8s.io", "APIService");
pub const CONFIG_MAP: Kind = ("", "ConfigMap");
pub const CRD: Kind = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub const NAMESPACE: Kind = ("", "Namespace");
pub const SECRET: Kind = ("", "Secret");
pub const SERVICE: Kind = ("", "Service");
pub const SERVICE_ACCOUNT: Kind = ("", "ServiceAccount");

/// A map with two keys.
type Tree<T> = BTreeMap<String, BTreeMap<String, T>>;

pub struct Catalog {
    objects: Vec<Object>,
    /// By group, kind, namespace and name. The empty namespace stands for none.
    index: Tree<Tree<Node>>,
    /// CRDs, by the group and kind that they define.
    crds: Tree<Node>,
    pods: BTreeMap<Node, PodTemplate>,
    /// The keys of `pods`, in the order of their names.
    workloads: Vec<Node>,
}

impl Catalog {
    pub fn new(items: &Items) -> Self {
        let objects = Vec::from_iter(items.iter());
        let (mut index, mut crds) = (Tree::new(), Tree::new());
        let mut pods = BTreeMap::new();
        for (node, object) in objects.iter().enumerate() {
            let of_kind = entry(&mut index, object.group(), object.kind());
            *entry(of_kind, object.namespace().unwrap_or_default(), object.name()) = node;
            pods.extend(PodTemplate::of(object).map(|pod| (node, pod)));
            if kind_of(object) == CRD
                && let Some(group) = object.get_str("/spec/group")
                && let Some(kind) = object.get_str("/spec/names/kind")
            {
                *entry(&mut crds, &group, &kind) = node;
            }
        }
        let mut catalog = Self { objects, index, crds, pods, workloads: Vec::new() };
        catalog.workloads =
            catalog.nodes().filter(|node| catalog.pods.contains_key(node)).collect();
        catalog
    }

    pub fn len(&self) -> usize {
        self.objects.len()
    }

    /// Every kind in the list, in the order of their names.
    pub fn kinds(&self) -> impl Iterator<Item = Kind<'_>> {
        let groups = self.index.iter();
        groups.flat_map(|(group, kinds)| kinds.keys().map(|kind| (group.as_str(), kind.as_str())))
    }

    /// Every object, in the order of their names. Rules walk the list this way, so that the graph
    /// does not depend on how the list happened to be sorted.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.kinds().flat_map(|kind| self.of_kind(kind))
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = Node> + use<'_> {
        let namespaces = self.namespaces_of(kind).into_iter().flat_map(BTreeMap::values);
        namespaces.flat_map(BTreeMap::values).copied()
    }

    pub fn within(
        &self,
        kind: Kind,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = Node> + use<'_> {
        let names = self.namespaces_of(kind).and_then(|all| all.get(namespace.unwrap_or_default()));
        names.into_iter().flat_map(BTreeMap::values).copied()
    }

    /// The object of this name in `namespace`, or else one that has no namespace: it is either
    /// cluster-scoped or bound for the default namespace, which may well be this one.
    pub fn find(&self, kind: Kind, namespace: Option<&str>, name: &str) -> Option<Node> {
        let namespaces = self.namespaces_of(kind)?;
        let within = |namespace: &str| namespaces.get(namespace)?.get(name).copied();
        namespace.and_then(within).or_else(|| within(""))
    }

    /// The CRD of this kind.
    pub fn crd(&self, (group, kind): Kind) -> Option<Node> {
        self.crds.get(group)?.get(kind).copied()
    }

    /// The pods that this object makes, if it is a workload.
    pub fn pod(&self, node: Node) -> Option<&PodTemplate> {
        self.pods.get(&node)
    }

    pub fn workloads(&self) -> impl Iterator<Item = (Node, &PodTemplate)> {
        self.workloads.iter().map(|node| (*node, &self.pods[node]))
    }

    fn namespaces_of(&self, (group, kind): Kind) -> Option<&Tree<Node>> {
        self.index.get(group)?.get(kind)
    }
}

impl Index<Node> for Catalog {
    type Output = Object;

    fn index(&self, node: Node) -> &Object {
        &self.objects[node]
    }
}

pub fn kind_of(object: &Object) -> Kind<'_> {
    (object.group(), object.kind())
}

/// The items of a list, or none if `value` is anything else.
pub fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn entry<'a, T: Default>(tree: &'a mut Tree<T>, outer: &str, inner: &str) -> &'a mut T {
    tree.entry(outer.into()).or_default().entry(inner.into()).or_default()
}

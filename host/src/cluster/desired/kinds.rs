//! The kinds that the cluster serves, together with those that the list supplies.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::cluster::api::{Discovery, Resource};
use crate::diagnostic::Diagnostic;
use crate::resource::{
    Identity, Node, Object, Scope, Scopes, Text, is_custom_group, present_group,
};
use crate::text::counted;

/// What the list's CRDs define, by group and kind.
pub type Defined = FxHashMap<(Text, Text), Vec<Resource>>;

pub struct Kinds<'a> {
    discovery: &'a Discovery,
    pub defined: Defined,
    /// The groups of the list's APIServices.
    aggregated: FxHashSet<Text>,
    scopes: Scopes,
    default_namespace: &'a Text,
}

impl<'a> Kinds<'a> {
    pub fn new(discovery: &'a Discovery, objects: &[Object], default_namespace: &'a Text) -> Self {
        let all = |group, kind| objects.iter().filter(move |object| object.is(group, kind));
        let services = all("apiregistration.k8s.io", "APIService");
        Self {
            discovery,
            defined: all("apiextensions.k8s.io", "CustomResourceDefinition")
                .filter_map(served_by)
                .collect(),
            aggregated: services
                .filter_map(|s| s.body().find(&["spec", "group"])?.text().map(Text::from))
                .collect(),
            scopes: Scopes::of(objects),
            default_namespace,
        }
    }

    fn versions(&self, group: &str, kind: &str) -> &[Resource] {
        let defined = self.defined.get(&(group.into(), kind.into()));
        defined.map_or_else(|| self.discovery.versions(group, kind), Vec::as_slice)
    }

    pub fn resource(&self, object: &Object) -> Option<&Resource> {
        let mut versions = self.versions(object.group(), object.kind()).iter();
        versions.find(|resource| resource.version == object.version())
    }

    /// The identity that the cluster gives an object that is written as `identity`.
    pub fn place(&self, mut identity: Identity) -> Identity {
        identity.group = present_group(&identity.group, &identity.kind).into();
        let scope = match self.versions(&identity.group, &identity.kind).first() {
            Some(resource) => resource.scope,
            None => self.scopes.scope(&identity.group, &identity.kind),
        };
        identity.namespace = match scope {
            Scope::Cluster => None,
            Scope::Namespaced => {
                identity.namespace.or_else(|| Some(self.default_namespace.clone()))
            }
        };
        identity
    }

    /// Names every kind of `objects` that nothing serves or will serve.
    pub fn check(&self, objects: &[Object]) -> Result<(), Diagnostic> {
        let may_come =
            |group: &str| self.aggregated.contains(group) || self.discovery.is_silent(group);
        let mut unserved: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for object in objects {
            if self.resource(object).is_none() && !may_come(object.group()) {
                unserved.entry((object.api_version(), object.kind())).or_default().push(object);
            }
        }
        let Some(first) = unserved.values().next().map(|objects| objects[0]) else {
            return Ok(());
        };
        let lines = unserved.values().map(|objects| self.describe(objects));
        let hint = match unserved.values().any(|objects| is_removed(objects[0])) {
            true => "add the `api-upgrade` transformer, which moves objects out of removed APIs",
            false => "check `apiVersion` and `kind`, or add the CRD to the config",
        };
        let fault =
            format!("the cluster does not serve {} in the config", counted(unserved.len(), "kind"));
        Err(Diagnostic::new(fault)
            .at(first.origin())
            .cause(Vec::from_iter(lines).join("\n"))
            .hint(hint))
    }

    fn describe(&self, objects: &[&Object]) -> String {
        let first = objects[0];
        let mut line = format!("`{}` has no {}, for {first}", first.api_version(), first.kind());
        if objects.len() > 1 {
            line += &format!(" and {} more", objects.len() - 1);
        }
        let group = present_group(first.group(), first.kind());
        if let Some(served) = self.versions(group, first.kind()).first() {
            let api_version = format!("{group}/{}", served.version);
            line += &format!("; `{}` has", api_version.trim_start_matches('/'));
        }
        line
    }
}

/// Whether `object` is in a beta version of one of Kubernetes' own groups.
fn is_removed(object: &Object) -> bool {
    !is_custom_group(object.group()) && object.version().contains("beta")
}

fn served_by(crd: &Object) -> Option<((Text, Text), Vec<Resource>)> {
    let spec = crd.body().get("spec")?;
    let text = |path: &[&str]| spec.find(path)?.text().map(Text::from);
    let (group, plural) = (text(&["group"])?, text(&["names", "plural"])?);
    let scope = match text(&["scope"]).as_deref() {
        Some("Cluster") => Scope::Cluster,
        _ => Scope::Namespaced,
    };
    let listed = spec.get("versions").map_or(&[][..], Node::items).iter();
    let served = listed.filter(|version| version.get("served") != Some(&false.into()));
    let versions = served.filter_map(|version| version.get("name")).chain(spec.get("version"));
    let resources = versions.filter_map(Node::text).map(|version| Resource {
        group: group.clone(),
        version: version.into(),
        plural: plural.clone(),
        scope,
    });
    let resources = resources.collect();
    Some(((group, text(&["names", "kind"])?), resources))
}

//! The list as the cluster will have it: each object in its namespace, in the form that is sent.

pub mod body;
pub mod controllers;
mod duplicates;
mod kinds;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use sha2::{Digest, Sha256};

use self::kinds::{Defined, Kinds};
use super::api::{Collection, Discovery, Resource};
use super::installation::Installation;
use super::report::ObjectRef;
use super::well_known::{RBAC, crd_of, namespace};
use crate::build::Build;
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::{Dependency, Identity, Node, Object, Redactor, Scope, Text};
use crate::ui::Warnings;

pub struct Item {
    pub identity: Identity,
    pub application: Option<Text>,
    pub needs: Vec<Dependency>,
    pub origin: Origin,
    /// What is sent.
    pub body: Node,
    /// `body` with the nulls that the config has in it.
    pub manifest: Node,
    /// Of `manifest`, and of the config's CRD for its kind.
    pub digest: [u8; 32],
    pub crd_digest: Option<[u8; 32]>,
    /// The group and version in `body`.
    pub group: Text,
    pub version: Text,
    /// Unknown until its APIService answers.
    pub resource: Option<Resource>,
    /// The `--scope` that applies it.
    pub apply_scope: Scope,
    pub is_autoscaled: bool,
    /// A Secret that a transformer has looked up, so that its content may exist nowhere else.
    pub is_generated: bool,
}

impl Item {
    pub fn object_ref(&self) -> ObjectRef {
        ObjectRef { identity: self.identity.clone(), application: self.application.clone() }
    }

    /// Where it is sent, if its kind is served yet.
    pub fn collection(&self) -> Option<Collection> {
        Some(self.resource.as_ref()?.holding(&self.identity))
    }
}

pub struct Desired {
    pub items: Vec<Item>,
    /// Those of KfDefs.
    pub kfdef_namespaces: Vec<String>,
    index: FxHashMap<Identity, usize>,
    left_out: FxHashMap<Identity, ObjectRef>,
    defined: Defined,
}

impl Desired {
    pub fn new(
        build: Build,
        default_namespace: &Text,
        installation: &Installation,
        discovery: &Discovery,
        warnings: &Warnings,
    ) -> Result<Self> {
        let mut objects = build.objects;
        objects.retain(|object| !object.is_local_config());
        let kinds = Kinds::new(discovery, &objects, default_namespace);
        kinds.check(&objects)?;
        duplicates::merge(&mut objects, &kinds, warnings);

        let owner = installation.to_string();
        let prepare = |object: &Object| {
            item(object, &kinds, &owner).map_err(|fault| fault.at(object.origin()))
        };
        let items: Vec<_> = objects.par_iter().map(prepare).collect();
        let left_out = build.left_out.into_iter().map(|object| {
            let identity = kinds.place(object.identity());
            (identity.clone(), ObjectRef { identity, application: object.application })
        });
        let mut desired = Self {
            items: Vec::new(),
            kfdef_namespaces: build.kfdef_namespaces,
            index: FxHashMap::default(),
            left_out: left_out.collect(),
            defined: kinds.defined,
        };
        for item in items {
            desired.add(item?)?;
        }
        if let Some(item) = desired.items.iter().find(|item| installation.reserves(&item.identity))
        {
            let fault = format!("{} would overwrite kfx's own inventory or Lease", item.identity);
            return Err(Diagnostic::new(fault).at(item.origin).hint("give it another name").into());
        }
        desired.mark_bound_accounts();
        desired.mark_autoscaled();
        desired.note_crds();
        Ok(desired)
    }

    pub fn position(&self, identity: &Identity) -> Option<usize> {
        self.index.get(identity).copied()
    }

    /// True as well of an object that has moved to an application that this run leaves out.
    pub fn is_in_config(&self, identity: &Identity) -> bool {
        self.index.contains_key(identity) || self.leaves_out(identity)
    }

    pub fn leaves_out(&self, identity: &Identity) -> bool {
        self.left_out.contains_key(identity)
    }

    pub fn left_out(&self) -> impl Iterator<Item = &ObjectRef> {
        self.left_out.values()
    }

    /// The place of the config's CRD for the kind of `item`.
    pub fn crd_of(&self, item: &Item) -> Option<usize> {
        self.position(&crd_of(item.resource.as_ref()?))
    }

    pub fn mark_generated(&mut self, looked_up: &[Identity]) {
        for secret in looked_up.iter().filter(|object| object.is("", "Secret")) {
            if let Some(place) = self.position(secret) {
                self.items[place].is_generated = true;
            }
        }
    }

    /// Where `object` is once the list is applied, which may retire the version that is `served`.
    pub fn serving<'a>(&'a self, object: &Identity, served: &'a Resource) -> &'a Resource {
        let defined = self.defined.get(&(object.group.clone(), object.kind.clone()));
        defined
            .filter(|versions| !versions.contains(served))
            .and_then(|versions| versions.first())
            .unwrap_or(served)
    }

    pub fn redactor(&self) -> Redactor {
        let secrets = self.items.iter().filter(|item| item.identity.is("", "Secret"));
        Redactor::new(secrets.map(|item| &item.body))
    }

    /// The places of the objects in the list that each object needs.
    pub fn edges(&self) -> Vec<Vec<usize>> {
        let places =
            |item: &Item| item.needs.iter().filter_map(|need| self.position(&need.on)).collect();
        self.items.iter().map(places).collect()
    }

    fn add(&mut self, item: Item) -> Result<(), Diagnostic> {
        match self.index.entry(item.identity.clone()) {
            Entry::Vacant(place) => {
                place.insert(self.items.len());
                self.items.push(item);
            }
            Entry::Occupied(place) => {
                let first = &self.items[*place.get()];
                if first.digest != item.digest {
                    let fault =
                        format!("{} differs from the one at {}", item.identity, first.origin);
                    return Err(Diagnostic::new(fault)
                        .at(item.origin)
                        .hint("the cluster takes both for one object; keep one of them"));
                }
            }
        }
        Ok(())
    }

    /// Whoever may create an account that a ClusterRoleBinding names gets its cluster-wide rights.
    fn mark_bound_accounts(&mut self) {
        let bindings =
            (self.items.iter()).filter(|item| item.identity.is(RBAC, "ClusterRoleBinding"));
        let object_refs =
            bindings.flat_map(|item| item.body.get("subjects").map_or(&[][..], Node::items));
        let accounts = object_refs.filter_map(|object_ref| {
            let text = |key| object_ref.get(key)?.text().map(Text::from);
            self.position(&Identity {
                group: Text::new(),
                kind: text("kind")?,
                namespace: text("namespace"),
                name: text("name")?,
            })
        });
        for place in Vec::from_iter(accounts) {
            self.items[place].apply_scope = Scope::Cluster;
        }
    }

    fn mark_autoscaled(&mut self) {
        let targets = self.items.iter().filter_map(|item| {
            let (kind, name) = controllers::scale_target(&item.identity, &item.body)?;
            Some((kind, item.identity.namespace.clone(), name))
        });
        let targets: FxHashSet<_> = targets.collect();
        for item in &mut self.items {
            let Identity { kind, namespace, name, .. } = item.identity.clone();
            item.is_autoscaled = targets.contains(&(kind, namespace, name));
        }
    }

    fn note_crds(&mut self) {
        for place in 0..self.items.len() {
            let crd = self.crd_of(&self.items[place]);
            self.items[place].crd_digest = crd.map(|crd| self.items[crd].digest);
        }
    }

    /// The labels that kfctl gave a KfDef's namespace, less those that the list gives it.
    pub fn kfdef_namespace_labels(&self, name: &str) -> BTreeMap<String, String> {
        const LABELS: [(&str, &str); 2] =
            [("control-plane", "kubeflow"), ("katib-metricscollector-injection", "enabled")];
        let listed = self.position(&namespace(name)).map(|place| &self.items[place].body);
        let is_listed =
            |key| listed.is_some_and(|body| body.find(&["metadata", "labels", key]).is_some());
        let labels = LABELS.into_iter().filter(|(key, _)| !is_listed(key));
        labels.map(|(key, value)| (key.into(), value.into())).collect()
    }
}

fn item(object: &Object, kinds: &Kinds<'_>, owner: &str) -> Result<Item, Diagnostic> {
    let identity = kinds.place(object.identity());
    let manifest = body::prepare(object.body(), &identity, owner)?;
    let json = manifest.to_json();
    body::check_size(&identity, &manifest, json.len())?;
    let needs = object
        .needs
        .iter()
        .map(|need| Dependency { on: kinds.place(need.on.clone()), until: need.until.clone() });
    Ok(Item {
        application: object.application.clone(),
        needs: needs.filter(|need| need.on != identity).collect(),
        origin: object.origin(),
        body: body::without_nulls(&manifest),
        manifest,
        digest: Sha256::digest(json).into(),
        crd_digest: None,
        group: object.group().into(),
        version: object.version().into(),
        resource: kinds.resource(object).cloned(),
        apply_scope: identity.namespace.as_ref().map_or(Scope::Cluster, |_| Scope::Namespaced),
        is_autoscaled: false,
        is_generated: false,
        identity,
    })
}

//! Refuses an object that the cluster could take for one that the guest may not change.
//!
//! Two objects that are written differently may still be one: a namespace is filled in where it is
//! missing and ignored on a cluster-scoped kind, and some kinds are served in two groups. Where it
//! is not known yet how that will turn out, the worst is assumed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Items, Result};
use crate::config::Capability;
use crate::diagnostic::Diagnostic;
use crate::resource::{Node, Object, Scope, Scopes, is_custom_group, present_group};
use crate::transform::lookup::Destination;

/// An object's group, kind and name: all of its identity but the namespace.
type Name<'a> = (&'a str, String, &'a str);

/// An object with the index of its slot.
type Indexed<'a> = (usize, &'a Object);

impl Items {
    pub(super) fn refuse_replacements(&self, destination: Destination<'_>) -> Result<()> {
        let newcomers = by_name(self.newcomers());
        if newcomers.is_empty() {
            return Ok(());
        }
        let kinds = Kinds::new(self, destination);
        let mut protected = by_name(self.protected());
        for newcomer in self.newcomers() {
            // Each name is checked once, at its first newcomer.
            let name = name_of(newcomer.1);
            if let Some(protected) = protected.remove(&name) {
                self.refuse_among(&newcomers[&name], &protected, kinds.placement(protected[0].1))?;
            }
        }
        Ok(())
    }

    /// The objects that the guest added or renamed.
    fn newcomers(&self) -> impl Iterator<Item = Indexed<'_>> {
        let drafts = self.present().map(|(id, slot)| (id as usize, &slot.draft));
        drafts.filter(|(index, draft)| {
            self.given.get(*index).is_none_or(|given| given.identity() != draft.identity())
        })
    }

    /// The objects that it may not remove. A Secret that it renamed is there under both names.
    fn protected(&self) -> impl Iterator<Item = Indexed<'_>> {
        let pairs = self.given.iter().zip(&self.slots).enumerate();
        pairs
            .filter(|(_, (_, slot))| slot.is_data_hidden || !slot.is_writable)
            .flat_map(|(index, (given, slot))| [(index, given), (index, &slot.draft)])
    }

    /// All of these objects have one [`Name`].
    fn refuse_among(
        &self,
        newcomers: &[Indexed<'_>],
        protected: &[Indexed<'_>],
        placement: Placement<'_>,
    ) -> Result<()> {
        let mut by_namespace: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &(index, object) in protected {
            by_namespace.entry(placement.namespace(object)).or_default().push((index, object));
        }
        let within = |namespace| by_namespace.get(&namespace).map_or(&[][..], Vec::as_slice);
        for &(index, newcomer) in newcomers {
            let namesakes = match placement.namespace(newcomer) {
                None => [protected, &[]],
                named => [within(named), within(None)],
            };
            let is_replaced = |(other, object): &&Indexed<'_>| {
                *other != index && !self.were_renamed_together(index, *other, object, placement)
            };
            if let Some(&(other, object)) = namesakes.into_iter().flatten().find(is_replaced) {
                return Err(self.refusal_to_replace(other, object, newcomer));
            }
        }
        Ok(())
    }

    /// Two objects that could be taken for one when they came may stay so under a new name.
    fn were_renamed_together(
        &self,
        first: usize,
        second: usize,
        second_now: &Object,
        placement: Placement<'_>,
    ) -> bool {
        let (Some(first), second) = (self.given.get(first), &self.given[second]) else {
            return false;
        };
        let namespaces = placement.namespace(first).zip(placement.namespace(second));
        second.identity() != second_now.identity()
            && name_of(first) == name_of(second)
            && namespaces.is_none_or(|(first, second)| first == second)
    }

    fn refusal_to_replace(&self, index: usize, object: &Object, newcomer: &Object) -> Diagnostic {
        let deed = format!("replace {object}");
        let refusal = match self.slots[index].is_writable {
            true => self.grants.refusal(Capability::Secrets, &deed),
            false => Diagnostic::new(format!("it may not {deed}"))
                .cause("the step's `select` and `exclude` leave that object out"),
        };
        if newcomer.identity() == object.identity() {
            return refusal;
        }
        let refusal = refusal.cause(format!(
            "it left {newcomer} of {}, and the cluster could take the two for one object",
            newcomer.api_version()
        ));
        match newcomer.namespace().is_some() == object.namespace().is_some() {
            true => refusal,
            false => {
                refusal.hint("if they belong in different namespaces, give each its namespace")
            }
        }
    }
}

fn by_name<'a>(
    objects: impl Iterator<Item = Indexed<'a>>,
) -> FxHashMap<Name<'a>, Vec<Indexed<'a>>> {
    let mut groups: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (index, object) in objects {
        groups.entry(name_of(object)).or_default().push((index, object));
    }
    groups
}

/// kubectl also finds a kind that is written in lower case.
fn name_of(object: &Object) -> Name<'_> {
    let kind = object.kind().to_ascii_lowercase();
    (group_of(object), kind, object.name())
}

fn group_of(object: &Object) -> &str {
    if object.is_secret() { "" } else { present_group(object.group(), object.kind()) }
}

/// How the objects of one kind get their namespace.
#[derive(Clone, Copy)]
enum Placement<'a> {
    ClusterWide,
    /// In the namespace that they name, or else in `default`, if that is known.
    Namespaced {
        default: Option<&'a str>,
    },
}

impl<'a> Placement<'a> {
    /// None if it could be the same object as one in any namespace.
    fn namespace(self, object: &'a Object) -> Option<&'a str> {
        match self {
            Self::ClusterWide => None,
            Self::Namespaced { default } => object.namespace().or(default),
        }
    }
}

/// What is known of the kinds' scopes. A CRD that the guest wrote can only make a rule stricter.
struct Kinds<'a> {
    scopes: Scopes,
    /// The group and kind of each CRD that the guest was given.
    defined: FxHashSet<(&'a str, &'a str)>,
    destination: Destination<'a>,
}

impl<'a> Kinds<'a> {
    fn new(items: &'a Items, destination: Destination<'a>) -> Self {
        let drafts = items.present().map(|(_, slot)| &slot.draft);
        let scopes = Scopes::of(items.given.iter().chain(drafts));
        Self { scopes, defined: items.given.iter().filter_map(defined_kind).collect(), destination }
    }

    fn placement(&self, object: &Object) -> Placement<'a> {
        let (group, kind) = (group_of(object), object.kind());
        let scope = match self.scopes.scope(group, kind) {
            Scope::Namespaced
                if is_custom_group(group) && !self.defined.contains(&(group, kind)) =>
            {
                self.destination.cluster.scope(group, kind)
            }
            known => Some(known),
        };
        match scope {
            Some(Scope::Cluster) => Placement::ClusterWide,
            Some(Scope::Namespaced) => {
                Placement::Namespaced { default: self.destination.default_namespace }
            }
            _ => Placement::Namespaced { default: None },
        }
    }
}

fn defined_kind(object: &Object) -> Option<(&str, &str)> {
    let is_crd = object.is("apiextensions.k8s.io", "CustomResourceDefinition");
    let spec = object.body().get("spec").filter(|_| is_crd)?;
    let text = |path| spec.find(path).and_then(Node::text);
    text(&["group"]).zip(text(&["names", "kind"]))
}

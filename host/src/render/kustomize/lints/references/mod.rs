//! References that kustomize leaves behind when it renames their object.
//!
//! A name that the build never had is fine: that object may be in the cluster already.

mod fields;

use rustc_hash::{FxHashMap, FxHashSet};

use self::fields::Reference;
use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::Dialect;
use crate::render::kustomize::model::{Resources, Tracked};
use crate::render::kustomize::specs::References;

/// A kind and a name.
type Name<'a> = (&'a str, &'a str);

/// `followed` are the fields in which kustomize has updated what it could.
pub fn left_behind(
    resources: &Resources,
    followed: &[References],
    dialect: Dialect,
) -> Vec<Diagnostic> {
    // Kubeflow for dialect 3 leaves other names behind, and is no longer corrected.
    let checked = resources.iter().filter(|tracked| tracked.wants_hash || dialect == Dialect::V5);
    let former: FxHashSet<Name<'_>> = checked.flat_map(former_names).collect();
    if former.is_empty() {
        return Vec::new();
    }
    let (mut suspects, mut in_use) = (Vec::new(), FxHashSet::default());
    for referrer in resources.iter() {
        fields::visit(referrer, &mut |reference| {
            in_use.insert((reference.kind, reference.name));
            if former.contains(&(reference.kind, reference.name)) {
                suspects.push(Suspect::new(referrer, &reference));
            }
        });
    }
    if suspects.is_empty() {
        return Vec::new();
    }
    let index = Index::new(resources, &in_use);
    let warning = |suspect: &Suspect<'_>| Some(suspect.warning(index.meant_by(suspect)?, followed));
    suspects.iter().filter_map(warning).collect()
}

fn current_name(tracked: &Tracked) -> Name<'_> {
    (&tracked.id().gvk.kind, &tracked.id().name)
}

fn former_names(tracked: &Tracked) -> impl Iterator<Item = Name<'_>> {
    let (kind, current) = current_name(tracked);
    let names = tracked.earlier_ids().map(|id| &id.name).chain([&tracked.name_as_read]);
    names.filter(move |name| *name != current).map(move |name| (kind, name.as_str()))
}

/// None for a cluster-scoped object, and for one that is left to land in any namespace.
fn namespace_of(tracked: &Tracked) -> Option<&str> {
    tracked.object().namespace().filter(|_| !tracked.id().is_cluster_scoped())
}

/// A reference to a name that some object had.
struct Suspect<'a> {
    referrer: &'a Tracked,
    to: Name<'a>,
    namespace: Option<&'a str>,
    path: String,
    origin: Origin,
}

impl<'a> Suspect<'a> {
    fn new(referrer: &'a Tracked, reference: &Reference<'a, '_>) -> Self {
        Self {
            referrer,
            to: (reference.kind, reference.name),
            namespace: reference.namespace.or(namespace_of(referrer)),
            path: reference.path.join("/"),
            origin: reference.field.origin,
        }
    }

    fn warning(&self, meant: &Tracked, followed: &[References]) -> Diagnostic {
        let (referrer, (_, name)) = (self.referrer.object(), self.to);
        let message = format!(
            "as in kustomize, {referrer} still refers to `{name}`, which has become {}",
            meant.object()
        );
        let hint = if !meant.id().is_cluster_scoped() && namespace_of(meant) != self.namespace {
            format!(
                "a reference follows only within a namespace: give {meant} the same `namespace`"
            )
        } else if meant.earlier_ids().all(|id| id.name != name) {
            "references follow a new name only if a prefix, a suffix or `patches` gives it".into()
        } else if !self.is_in(followed, meant) {
            format!("list `{}` under `nameReference`, in a file of `configurations`", self.path)
        } else {
            "write the name that the object has after its prefix or suffix".into()
        };
        Diagnostic::new(message).at(self.origin.or(referrer.origin())).hint(hint)
    }

    fn is_in(&self, followed: &[References], meant: &Tracked) -> bool {
        let to_meant = followed.iter().filter(|fields| fields.to.selects(&meant.id().gvk));
        let mut specs = to_meant.flat_map(|fields| fields.from.selecting(&self.referrer.id().gvk));
        specs.any(|spec| self.path.starts_with(spec.path.as_str()))
    }
}

/// Where a reference has to be, to be about an object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reach<'a> {
    In(&'a str),
    /// In no namespace, so that it may land in the object's.
    Unplaced,
    Anywhere,
}

#[derive(Default)]
struct Index<'a> {
    current: FxHashSet<(Name<'a>, Reach<'a>)>,
    former: FxHashMap<(Name<'a>, Reach<'a>), &'a Tracked>,
}

impl<'a> Index<'a> {
    fn new(resources: &'a Resources, in_use: &FxHashSet<Name<'a>>) -> Self {
        let mut index = Self::default();
        for tracked in resources.iter() {
            let own = namespace_of(tracked).map_or(Reach::Anywhere, Reach::In);
            index
                .current
                .extend([own, Reach::Unplaced].map(|reach| (current_name(tracked), reach)));
            // Nothing outside the build can know a hashed name, so something in it was meant to.
            let is_unused = tracked.wants_hash && !in_use.contains(&current_name(tracked));
            let reaches = [own, Reach::Unplaced, if is_unused { Reach::Anywhere } else { own }];
            for key in former_names(tracked).flat_map(|name| reaches.map(|reach| (name, reach))) {
                index.former.entry(key).or_insert(tracked);
            }
        }
        index
    }

    /// The renamed object that `suspect` was meant for, unless another has that name now.
    fn meant_by(&self, suspect: &Suspect<'a>) -> Option<&'a Tracked> {
        let own = suspect.namespace.map_or(Reach::Unplaced, Reach::In);
        let keys = [own, Reach::Anywhere].map(|reach| (suspect.to, reach));
        if keys.iter().any(|key| self.current.contains(key)) {
            return None;
        }
        keys.iter().find_map(|key| self.former.get(key).copied())
    }
}

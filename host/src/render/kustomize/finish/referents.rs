//! The objects that have an earlier name. Only those can be referred to.
//!
//! Overlays of one base give thousands of objects the same earlier name. They differ in their
//! namespaces or in their affixes, so they are indexed by both.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::render::kustomize::model::Tracked;
use crate::resource::Text;

/// So few namesakes need no index.
const FEW: usize = 8;

/// The namespaces that a referrer can see into. `None` is all.
pub type Reach<'a> = Option<FxHashSet<&'a str>>;

#[derive(Default)]
pub struct Referents<'a> {
    by_name: FxHashMap<&'a str, Namesakes<'a>>,
    /// For each namespace that any object started in, the namespaces where those are now.
    moved_to: FxHashMap<&'a str, FxHashSet<&'a str>>,
}

#[derive(Clone, Copy)]
struct Referent<'a> {
    position: usize,
    /// As written: a subject in `default` does not bring an object that names no namespace within
    /// its binding's reach.
    namespace: &'a str,
    tracked: &'a Tracked,
}

impl<'a> Referents<'a> {
    pub fn new(all: &'a [Tracked]) -> Self {
        let mut referents = Self::default();
        for (position, tracked) in all.iter().enumerate() {
            let namespace = match tracked.id() {
                id if id.is_cluster_scoped() => id.namespace.as_str(),
                _ => tracked.object().namespace().unwrap_or_default(),
            };
            let first_namespace = &tracked.original_id().namespace;
            referents.moved_to.entry(first_namespace).or_default().insert(namespace);
            for id in tracked.earlier_ids() {
                let listed = &mut referents.by_name.entry(&id.name).or_default().all;
                if listed.last().is_none_or(|last| last.position != position) {
                    listed.reserve_exact(usize::from(listed.is_empty()));
                    listed.push(Referent { position, namespace, tracked });
                }
            }
        }
        referents
    }

    pub fn once_named(&self, name: &str) -> Option<&Namesakes<'a>> {
        self.by_name.get(name)
    }

    /// Whether an object that is now within `reach` was first in `namespace`.
    pub fn any_started_in(&self, namespace: &str, reach: &Reach<'_>) -> bool {
        let now_in = self.moved_to.get(namespace);
        now_in.is_some_and(|now| reach.as_ref().is_none_or(|reach| !reach.is_disjoint(now)))
    }
}

/// The objects that once had one name. Each search answers in list order.
#[derive(Default)]
pub struct Namesakes<'a> {
    all: Vec<Referent<'a>>,
    index: OnceLock<Box<Index<'a>>>,
}

impl<'a> Namesakes<'a> {
    pub fn within(&self, reach: &Reach<'_>) -> Vec<&'a Tracked> {
        in_order(&self.by_namespace(reach), reach)
    }

    /// At least those within `reach` whose outer affixes agree with the referrer's. None if the
    /// reach alone leaves no more.
    pub fn with_affixes_of(
        &self,
        referrer: &Tracked,
        reach: &Reach<'_>,
    ) -> Option<Vec<&'a Tracked>> {
        let count = |groups: &[&[Referent<'_>]]| groups.iter().map(|it| it.len()).sum::<usize>();
        let by_affixes = self.index()?.by_affixes.iter().map(|sorted| sorted.agreeing(referrer));
        let fewest = by_affixes.min_by_key(|groups| count(groups))?;
        (count(&fewest) < count(&self.by_namespace(reach))).then(|| in_order(&fewest, reach))
    }

    fn by_namespace(&self, reach: &Reach<'_>) -> Vec<&[Referent<'a>]> {
        match (reach, self.index()) {
            (Some(reach), Some(index)) => {
                reach.iter().filter_map(|it| Some(&index.by_namespace.get(*it)?[..])).collect()
            }
            _ => vec![&self.all],
        }
    }

    fn index(&self) -> Option<&Index<'a>> {
        (self.all.len() > FEW).then(|| &**self.index.get_or_init(|| Index::of(&self.all).into()))
    }
}

fn in_order<'a>(groups: &[&[Referent<'a>]], reach: &Reach<'_>) -> Vec<&'a Tracked> {
    let mut found = groups.concat();
    found.retain(|it| reach.as_ref().is_none_or(|reach| reach.contains(it.namespace)));
    found.sort_by_key(|referent| referent.position);
    found.into_iter().map(|referent| referent.tracked).collect()
}

struct Index<'a> {
    by_namespace: FxHashMap<&'a str, Vec<Referent<'a>>>,
    by_affixes: [ByAffixes<'a>; 2],
}

impl<'a> Index<'a> {
    fn of(all: &[Referent<'a>]) -> Self {
        let mut by_namespace = FxHashMap::<_, Vec<_>>::default();
        for referent in all {
            by_namespace.entry(referent.namespace).or_default().push(*referent);
        }
        let by_prefixes = ByAffixes::new(all, |tracked| &tracked.prefixes);
        let by_suffixes = ByAffixes::new(all, |tracked| &tracked.suffixes);
        Self { by_namespace, by_affixes: [by_prefixes, by_suffixes] }
    }
}

/// Sorted by their prefixes, or by their suffixes, the outermost first.
struct ByAffixes<'a> {
    affixes: fn(&Tracked) -> &[Text],
    sorted: Vec<Referent<'a>>,
}

impl<'a> ByAffixes<'a> {
    fn new(all: &[Referent<'a>], affixes: fn(&Tracked) -> &[Text]) -> Self {
        let mut sorted = all.to_vec();
        sorted.sort_by(|a, b| affixes(a.tracked).iter().rev().cmp(affixes(b.tracked).iter().rev()));
        Self { affixes, sorted }
    }

    /// Those that have only the referrer's outer affixes, and those that have all of them.
    fn agreeing(&self, referrer: &Tracked) -> Vec<&[Referent<'a>]> {
        let (affixes, own) = (self.affixes, (self.affixes)(referrer));
        let group = |left_out: usize| {
            let outer = &own[left_out..];
            let is_before =
                |it: &Referent<'_>| affixes(it.tracked).iter().rev().lt(outer.iter().rev());
            let rest = &self.sorted[self.sorted.partition_point(is_before)..];
            let length = rest.partition_point(|it| match left_out {
                0 => affixes(it.tracked).ends_with(outer),
                _ => affixes(it.tracked) == outer,
            });
            &rest[..length]
        };
        (0..=own.len()).map(group).collect()
    }
}

//! Makes the fields that name an object follow it to its new name and namespace.

use std::cell::OnceCell;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::referents::{Reach, Referents};
use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::Dialect;
use crate::render::kustomize::gvk::Gvk;
use crate::render::kustomize::model::rewrite::{self, Rewritten, source_text};
use crate::render::kustomize::model::{Budget, Resources, Tracked};
use crate::render::kustomize::specs::{References, Spec};
use crate::resource::{Cause, Node, Text, Value};

pub fn update(
    resources: &mut Resources,
    references: &[References],
    dialect: Dialect,
    budget: &Budget,
) -> Result<()> {
    // Referrers change while they look at one another, so they look at a copy.
    let before: Vec<Tracked> = resources.iter().cloned().collect();
    let referents = Referents::new(&before);
    let mut specs: FxHashMap<&Gvk, Vec<(&Gvk, &Spec)>> = FxHashMap::default();
    for tracked in &before {
        specs.entry(&tracked.original_id().gvk).or_insert_with_key(|gvk| {
            references
                .iter()
                .flat_map(|group| group.from.selecting(gvk).map(|spec| (&group.to, spec)))
                .collect()
        });
    }
    resources.edit_all(|tracked| {
        for &(to, spec) in &specs[&tracked.original_id().gvk] {
            let mut search = Search {
                referents: &referents,
                referrer: tracked,
                to,
                spec,
                dialect,
                budget,
                reach: OnceCell::new(),
                followed: Origin::UNKNOWN,
            };
            let body = spec.update(tracked.body(), dialect, &mut |field| search.field(field));
            let followed = search.followed;
            drop(search);
            if !matches!(body, Ok(None)) {
                let cause = Cause::new("name reference", followed);
                tracked.rewrite(&cause, |_| body)?;
            }
        }
        Ok(())
    })
}

/// The search for what one field spec of one object refers to.
struct Search<'a, 'r> {
    referents: &'a Referents<'a>,
    referrer: &'r Tracked,
    to: &'a Gvk,
    spec: &'a Spec,
    dialect: Dialect,
    budget: &'a Budget,
    reach: OnceCell<Reach<'r>>,
    /// Where the name that was last written comes from.
    followed: Origin,
}

impl<'a, 'r> Search<'a, 'r> {
    fn field(&mut self, field: &Node) -> Rewritten {
        match &field.value {
            Value::List(_) => rewrite::items(field, |_, item| self.field(item)),
            Value::Map(_) => self.name_and_namespace(field),
            Value::Scalar(name) => {
                let referent = self
                    .referent(&name.text, None, false)
                    .map_err(|fault| fault.at(field.origin))?;
                referent.map_or(Ok(None), |referent| self.follow(referent, "name", field))
            }
        }
    }

    fn name_and_namespace(&mut self, map: &Node) -> Rewritten {
        let missing = || {
            Diagnostic::new(format!(
                "`{}` refers to a {}, but has no `name`",
                self.spec.path, self.to.kind
            ))
            .at(map.origin)
        };
        let name = source_text(map.get("name").ok_or_else(missing)?);
        let referent = self.referent(
            name,
            map.get("namespace").filter(|node| !node.is_null()).map(source_text),
            true,
        );
        let Some(referent) = referent.map_err(|fault| fault.at(map.origin))? else {
            return Ok(None);
        };
        let mut changed = None;
        for key in ["name", "namespace"] {
            if let Some(value) = self.follow(referent, key, map.get(key).unwrap_or(&Node::NULL))? {
                changed = Some(rewrite::with(changed.as_ref().unwrap_or(map), key, value));
            }
        }
        Ok(changed)
    }

    /// The referent's name or namespace, if it has one and `old` differs.
    fn follow(&mut self, referent: &Tracked, key: &str, old: &Node) -> Rewritten {
        let Some(new) = referent.body().find(&["metadata", key]) else {
            return Ok(None);
        };
        let Some(text) = new.text().filter(|text| !text.is_empty() && old.text() != Some(text))
        else {
            return Ok(None);
        };
        self.followed = new.origin;
        self.budget.string_over(old, text, new.origin).map(Some)
    }

    fn reach(&self) -> Reach<'r> {
        let id = self.referrer.id();
        let mut namespaces = (!id.is_cluster_scoped()).then(|| id.namespaces_in_reach())?;
        if id.gvk.kind == "RoleBinding" && self.dialect == Dialect::V5 {
            let subjects = self.referrer.body().get("subjects").map_or(&[][..], Node::items);
            let accounts = subjects.iter().filter(|subject| {
                subject.get("kind").and_then(Node::text) == Some("ServiceAccount")
            });
            namespaces.extend(accounts.filter_map(|account| account.get("namespace")?.text()));
        }
        Some(namespaces.into_iter().collect())
    }

    fn referent(
        &self,
        name: &str,
        namespace: Option<&str>,
        is_map: bool,
    ) -> Result<Option<&'a Tracked>, Diagnostic> {
        let Some(namesakes) = self.referents.once_named(name) else {
            return Ok(None);
        };
        let reach = self.reach.get_or_init(|| self.reach());
        let possible = |mut candidates: Vec<&'a Tracked>| {
            self.keep_possible(&mut candidates, namespace, reach);
            candidates
        };
        // The affixes decide among several. So if any candidate shares them, the others are out.
        let sharing = namesakes.with_affixes_of(self.referrer, reach).map(|mut candidates| {
            candidates.retain(|candidate| self.shares_affixes(candidate, true));
            possible(candidates)
        });
        let candidates = (sharing.filter(|candidates| !candidates.is_empty()))
            .unwrap_or_else(|| possible(namesakes.within(reach)));
        match self.dialect {
            Dialect::V3 => self.choose_as_3(candidates),
            Dialect::V5 => self.choose_as_5(candidates, is_map),
        }
    }

    /// Keeps those of the right type, in the `namespace` that the reference gives.
    fn keep_possible(
        &self,
        candidates: &mut Vec<&Tracked>,
        namespace: Option<&str>,
        reach: &Reach<'_>,
    ) {
        candidates.retain(|candidate| candidate.earlier_ids().any(|id| self.to.selects(&id.gvk)));
        if let Some(namespace) = namespace {
            let by_original =
                self.referents.any_started_in(namespace, reach) || self.dialect == Dialect::V3;
            let id_of = if by_original { Tracked::original_id } else { Tracked::id };
            candidates.retain(|candidate| id_of(candidate).namespace == namespace);
        }
        if self.dialect == Dialect::V3 {
            return;
        }
        if let Some(role) = self.role_gvk() {
            candidates.retain(|candidate| candidate.earlier_ids().any(|id| role.selects(&id.gvk)));
        }
        let own = self.referrer.id();
        candidates.retain(|candidate| {
            let id = candidate.id();
            own.is_cluster_scoped()
                || id.is_cluster_scoped()
                || id.gvk.kind == "ServiceAccount"
                || id.namespace == own.namespace
        });
    }

    fn choose_as_3(
        &self,
        mut candidates: Vec<&'a Tracked>,
    ) -> Result<Option<&'a Tracked>, Diagnostic> {
        candidates.retain(|candidate| self.shares_affixes(candidate, true));
        let Some((first, others)) = candidates.split_first() else {
            return Ok(None);
        };
        match others.iter().find(|other| other.original_id() == first.original_id()) {
            Some(twin) => Err(ambiguous(first, twin)),
            None => Ok(Some(first)),
        }
    }

    fn choose_as_5(
        &self,
        mut candidates: Vec<&'a Tracked>,
        is_map: bool,
    ) -> Result<Option<&'a Tracked>, Diagnostic> {
        for empty_agrees in [true, false] {
            if candidates.len() > 1 {
                candidates.retain(|candidate| self.shares_affixes(candidate, empty_agrees));
            }
        }
        let Some((first, others)) = candidates.split_first() else {
            return Ok(None);
        };
        let differs = |other: &&&Tracked| {
            other.id().name != first.id().name
                || (is_map && other.object().namespace() != first.object().namespace())
        };
        others.iter().find(differs).map_or(Ok(Some(first)), |other| Err(ambiguous(first, other)))
    }

    /// What a binding says its role is, if this is the search for that role.
    fn role_gvk(&self) -> Option<Gvk> {
        let role = self
            .referrer
            .body()
            .get("roleRef")
            .filter(|_| self.spec.path.ends_with("roleRef/name"))?;
        Some(Gvk::new(role.get("apiGroup")?.text()?, "", role.get("kind")?.text()?))
    }

    /// Whether the two went through the same outer kustomizations, as far as affixes can tell.
    fn shares_affixes(&self, candidate: &Tracked, empty_agrees: bool) -> bool {
        let agree = |a: &[Text], b: &[Text]| {
            (empty_agrees || a.is_empty() == b.is_empty()) && (a.ends_with(b) || b.ends_with(a))
        };
        agree(&candidate.prefixes, &self.referrer.prefixes)
            && agree(&candidate.suffixes, &self.referrer.suffixes)
    }
}

fn ambiguous(first: &Tracked, second: &Tracked) -> Diagnostic {
    Diagnostic::new(format!("this name could refer to {first} or {second}"))
        .hint("write the name that the object has after its prefix or suffix")
}

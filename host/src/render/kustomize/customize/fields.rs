//! The plain changes at field specs: prefixes and suffixes, labels and annotations, and replicas.

use anyhow::Result;

use crate::diagnostic::Diagnostic;
use crate::render::kustomize::Dialect;
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::gvk::Gvk;
use crate::render::kustomize::kustomization::{Pairs, Replicas};
use crate::render::kustomize::lints::{former_names, settings};
use crate::render::kustomize::model::rewrite::{self, Rewritten};
use crate::render::kustomize::model::{Query, Resources, Tracked};
use crate::render::kustomize::specs::Specs;
use crate::resource::{Cause, Located, Node, Text};

/// Runs `change` on each field that `specs` give for the object's type.
pub fn set_all(
    tracked: &mut Tracked,
    specs: &Specs,
    cause: &Cause,
    dialect: Dialect,
    mut change: impl FnMut(&Node) -> Rewritten,
) -> Result<()> {
    let gvk = tracked.id().gvk.clone();
    specs
        .selecting(&gvk)
        .try_for_each(|spec| tracked.rewrite(cause, |body| spec.set(body, dialect, &mut change)))
}

/// The text of a field that is to hold a string, which is empty if it is new.
pub fn text_of(field: &Node) -> Result<&str, Diagnostic> {
    match field.as_scalar() {
        Some(_) => Ok(field.text().unwrap_or_default()),
        None => Err(rewrite::expected("a string", field)),
    }
}

#[derive(Clone, Copy)]
pub enum Affix {
    Prefix,
    Suffix,
}

pub fn add_affix(
    context: KustomizationContext<'_>,
    affix: Affix,
    text: &Located<String>,
    specs: &Specs,
    resources: &mut Resources,
) -> Result<()> {
    let dialect = context.dialect();
    let (field, before, after) = match affix {
        Affix::Prefix => ("namePrefix", text.as_str(), ""),
        Affix::Suffix => ("nameSuffix", "", text.as_str()),
    };
    let (cause, shared) = (Cause::new(field, text.origin), Text::from(text.as_str()));
    let change = |old: &Node| {
        let name = format!("{before}{}{after}", text_of(old)?);
        context.budget.string_over(old, &name, text.origin).map(Some)
    };
    resources.edit_all(move |tracked| {
        let gvk = tracked.original_id().gvk.clone();
        for spec in specs.selecting(&gvk).filter(|_| !keeps_its_name(&gvk, dialect)) {
            if spec.path == "metadata/name" {
                tracked.remember_id();
                match affix {
                    Affix::Prefix => tracked.prefixes.push(shared.clone()),
                    Affix::Suffix => tracked.suffixes.push(shared.clone()),
                }
            }
            if !text.is_empty() {
                tracked.rewrite(&cause, |body| spec.set(body, dialect, &mut { change }))?;
            }
        }
        Ok(())
    })
}

fn keeps_its_name(gvk: &Gvk, dialect: Dialect) -> bool {
    gvk.is_crd()
        || (gvk.kind == "APIService" && gvk.group == "apiregistration.k8s.io")
        || (gvk.kind == "Namespace" && dialect == Dialect::V5)
}

pub fn add_pairs(
    context: KustomizationContext<'_>,
    pairs: &Pairs,
    specs: &Specs,
    cause: &Cause,
    resources: &mut Resources,
) -> Result<()> {
    if pairs.is_empty() {
        return Ok(());
    }
    let bytes: usize = pairs.iter().map(|(key, value)| key.len() + value.len()).sum();
    let add = |old: &Node| {
        if old.as_map().is_none() && !old.is_null() {
            return Err(rewrite::expected("a map", old));
        }
        context.budget.spend(bytes as u64)?;
        let mut map = old.as_map().cloned().unwrap_or_default();
        for (key, value) in pairs {
            map.insert(key, rewrite::string_over(old.get(key), value, value.origin));
        }
        Ok(Some(Node::from(map).at(old.origin.or(cause.origin))))
    };
    resources.edit_all(|tracked| set_all(tracked, specs, cause, context.dialect(), add))
}

pub fn set_replicas(
    context: KustomizationContext<'_>,
    entry: &Located<Replicas>,
    specs: &Specs,
    resources: &mut Resources,
) -> Result<()> {
    let cause = Cause::new("replicas", entry.origin);
    let is_scalable = |tracked: &Tracked| specs.selecting(&tracked.id().gvk).next().is_some();
    let positions = resources.find(&Query::named(&entry.name), |tracked| {
        is_scalable(tracked) && tracked.ids().any(|id| id.name == entry.name.as_str())
    });
    if positions.is_empty() {
        let names = resources
            .iter()
            .filter(|tracked| is_scalable(tracked))
            .map(|tracked| tracked.id().name.as_str());
        let fault = Diagnostic::new(format!("nothing named `{}` has replicas", entry.name));
        return Err(fault
            .at(entry.name.origin)
            .at(entry.origin)
            .suggest(&entry.name, names)
            .into());
    }
    let is_named = |name: &str| name == *entry.name;
    context.lint(former_names::check(&resources.at(&positions), entry.origin, is_named, |_| true));
    context.lint(settings::replicas_without_a_count(entry));
    let count = |old: &Node| text_of(old).map(|_| Some(Node::from(*entry.count).at(entry.origin)));
    positions.into_iter().try_for_each(|position| {
        resources
            .edit(position, |tracked| set_all(tracked, specs, &cause, context.dialect(), count))
    })
}

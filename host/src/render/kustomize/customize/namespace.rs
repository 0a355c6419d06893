//! Moves objects into a namespace.
//!
//! Of a binding's subjects only `default` moves here. The others follow their ServiceAccounts
//! later, as name references.

use anyhow::Result;
use serde::Deserialize;

use super::fields::text_of;
use crate::render::kustomize::Dialect;
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::model::rewrite::{self, Rewritten};
use crate::render::kustomize::model::{Resources, Tracked};
use crate::render::kustomize::specs::{Spec, Specs};
use crate::resource::{Cause, Located, Node};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    unset_only: bool,
    set_role_binding_subjects: Subjects,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Subjects {
    #[default]
    DefaultOnly,
    AllServiceAccounts,
    None,
}

pub fn set(
    context: KustomizationContext<'_>,
    namespace: &Located<String>,
    settings: Settings,
    specs: &Specs,
    resources: &mut Resources,
) -> Result<()> {
    let change = Move::new(context, namespace, settings, specs);
    resources.edit_all(|tracked| {
        // A chart has placed its objects itself.
        if tracked.is_from_helm {
            return Ok(());
        }
        tracked.remember_id();
        change.apply(tracked)
    })?;
    Ok(resources.check_unique(namespace.origin)?)
}

pub struct Move<'a> {
    context: KustomizationContext<'a>,
    namespace: &'a str,
    settings: Settings,
    specs: &'a Specs,
    cause: Cause,
}

impl<'a> Move<'a> {
    pub fn new(
        context: KustomizationContext<'a>,
        namespace: &'a Located<String>,
        settings: Settings,
        specs: &'a Specs,
    ) -> Self {
        Self {
            context,
            namespace,
            settings,
            specs,
            cause: Cause::new("namespace", namespace.origin),
        }
    }

    pub fn apply(&self, tracked: &mut Tracked) -> Result<()> {
        let gvk = tracked.id().gvk.clone();
        if !tracked.id().is_cluster_scoped() {
            tracked.rewrite_metadata("namespace", &self.cause, |old| self.field(old))?;
        }
        let is_binding = gvk.kind == "RoleBinding" || gvk.kind == "ClusterRoleBinding";
        if is_binding {
            tracked.rewrite(&self.cause, |body| self.subjects(body))?;
        }
        let applies = |spec: &&Spec| match spec.path.as_str() {
            "metadata/namespace" => false,
            "metadata/name" => gvk.group.is_empty() && gvk.version == "v1",
            "subjects" | "subjects/namespace" => !is_binding || spec.gvk.kind.is_empty(),
            _ => true,
        };
        for spec in self.specs.selecting(&gvk).filter(applies) {
            tracked.rewrite(&self.cause, |body| {
                spec.set(body, self.context.dialect(), &mut |old| self.field(old))
            })?;
        }
        Ok(())
    }

    fn field(&self, old: &Node) -> Rewritten {
        if self.context.dialect() == Dialect::V3 && old.as_scalar().is_none() {
            return Ok(None);
        }
        if !text_of(old)?.is_empty() && self.settings.unset_only {
            return Ok(None);
        }
        self.context.budget.string_over(old, self.namespace, self.cause.origin).map(Some)
    }

    fn subjects(&self, binding: &Node) -> Rewritten {
        let (key, wanted) = match self.settings.set_role_binding_subjects {
            Subjects::DefaultOnly => ("name", "default"),
            Subjects::AllServiceAccounts => ("kind", "ServiceAccount"),
            Subjects::None => return Ok(None),
        };
        let subjects =
            rewrite::items(binding.get("subjects").unwrap_or(&Node::NULL), |_, subject| {
                if subject.get(key).and_then(Node::text) != Some(wanted) {
                    return Ok(None);
                }
                let namespace = self.field(subject.get("namespace").unwrap_or(&Node::NULL))?;
                Ok(namespace.map(|namespace| rewrite::with(subject, "namespace", namespace)))
            })?;
        Ok(subjects.map(|subjects| rewrite::with(binding, "subjects", subjects)))
    }
}

//! The objects that a patch's `target` picks.

use crate::diagnostic::Diagnostic;
use crate::render::kustomize::Dialect;
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::gvk::Gvk;
use crate::render::kustomize::lints::former_names;
use crate::render::kustomize::model::{Id, Key, Query, Resources, Tracked};
use crate::render::kustomize::schema::Schema;
use crate::resource::{Located, Target};
use crate::ui::Warnings;

/// Warns if there are none.
pub fn select(
    context: KustomizationContext<'_>,
    target: &Located<Target>,
    resources: &Resources,
) -> Result<Vec<usize>, Diagnostic> {
    let dialect = context.dialect();
    let matcher = target.compile().map_err(|fault| fault.at(target.origin))?;
    let exact_gvk = Gvk::new(&target.group, &target.version, &target.kind);
    let picks = |tracked: &Tracked| {
        let ids = [tracked.original_id(), tracked.id()];
        let in_any_namespace = dialect == Dialect::V3 && tracked.object().namespace().is_none();
        matcher.kind.matches(&tracked.id().gvk.kind)
            && ids.iter().any(|id| matcher.name.matches(&id.name))
            && (in_any_namespace || ids.iter().any(|id| matcher.namespace.matches(&id.namespace)))
            && (dialect == Dialect::V5 || exact_gvk.selects(&tracked.id().gvk))
            && matcher.matches_type_and_labels(tracked.object())
    };
    let mut query = Query::name_matching(&target.name, &matcher.name)
        .with_selectors(&matcher.labels, &matcher.annotations)
        .with_exact(&matcher.kind, Key::Kind);
    if dialect == Dialect::V5 {
        query = query.with_exact(&matcher.namespace, Key::Namespace);
    }
    let positions = resources.find(&query, picks);
    if positions.is_empty() {
        warn_unmatched(target, resources, context.warnings());
    }
    context.lint(former_names::check(
        &resources.at(&positions),
        target.origin,
        |name| matcher.name.matches(name),
        |namespace| matcher.namespace.matches(namespace),
    ));
    Ok(positions)
}

/// kustomize says nothing here, so a mistyped name goes unnoticed.
pub fn warn_unmatched(target: &Located<Target>, resources: &Resources, warnings: &Warnings) {
    let warning =
        Diagnostic::new(format!("the target {target} matches no object")).at(target.origin);
    match resources.namesake(&target.name, &target.kind) {
        Some(other) => {
            warning.hint(format!("the nearest is {}, of {}", other.id(), other.id().api_version()))
        }
        None => warning,
    }
    .warn(warnings);
}

/// In dialect 3, a target under `patchesJson6902` is a whole ID.
pub fn exactly(
    target: &Located<Target>,
    resources: &Resources,
    api: &Schema,
) -> Result<usize, Diagnostic> {
    let id = Id::new(
        Gvk::new(&target.group, &target.version, &target.kind),
        &target.namespace,
        &target.name,
        api,
    );
    resources.find_to_patch(&id, api.dialect).map_err(|fault| fault.at(target.origin))
}

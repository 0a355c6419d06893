//! Reads patches, finds their targets, and applies them.

mod conflict;
mod directive;
mod json;
mod keys;
mod kubernetes;
mod merge;
mod object;
mod target;

use std::sync::Arc;

use anyhow::Result;

use super::Dialect;
use super::context::{KustomizationContext, objects_in};
use super::kustomization::{Patch, PatchOptions, PathEntry, is_inline};
use super::lints::patches::operations_without_a_value;
use super::load::{Content, Parsed};
use super::model::{Id, Resources, rewrite};
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::{Cause, Located, Node, Object};
use object::{Merge, with_string_metadata};
pub use target::{select, warn_unmatched};

/// The field that lists a patch.
#[derive(Clone, Copy, PartialEq)]
enum Field {
    Patches,
    Json6902,
    StrategicMerge,
}

impl Field {
    fn cause(self, origin: Origin) -> Cause {
        let name = match self {
            Self::Patches => "patches",
            Self::Json6902 => "patchesJson6902",
            Self::StrategicMerge => "patchesStrategicMerge",
        };
        Cause::new(name, origin)
    }
}

/// All of `patchesStrategicMerge`.
pub fn apply_strategic_merges(
    context: KustomizationContext<'_>,
    entries: &[PathEntry],
    resources: &mut Resources,
) -> Result<()> {
    let mut patches = Vec::new();
    for entry in entries {
        let parsed = if is_inline(entry) {
            Arc::new(Parsed::new(
                entry,
                entry.origin,
                Content::Patch,
                context.dialect(),
                context.build(),
            )?)
        } else {
            context.documents(entry, entry.origin, Content::Patch)?
        };
        patches.extend(objects_in(&parsed, context.build())?);
    }
    if context.dialect() == Dialect::V3 {
        conflict::check(&patches, context.api)?;
    }
    patches.iter().try_for_each(|patch| {
        merge_into_namesake(
            context,
            patch,
            Field::StrategicMerge,
            PatchOptions::default(),
            resources,
        )
    })
}

/// An entry of `patches`.
pub fn apply(
    context: KustomizationContext<'_>,
    entry: &Located<Patch>,
    resources: &mut Resources,
) -> Result<()> {
    let parsed = read(context, entry)?;
    if parsed.first().as_list().is_some() {
        return apply_operations(
            context,
            entry,
            parsed.only(context.warnings()),
            Field::Patches,
            resources,
        );
    }
    match (&objects_in(&parsed, context.build())?[..], &entry.target) {
        ([], _) => Ok(()),
        (patches, None) => patches.iter().try_for_each(|patch| {
            merge_into_namesake(context, patch, Field::Patches, entry.options, resources)
        }),
        ([patch], Some(target)) => {
            let (cause, patch) = (
                Field::Patches.cause(patch.origin()),
                with_string_metadata(patch, context.dialect())?,
            );
            let positions = select(context, target, resources)?;
            let merge = Merge {
                context,
                patch: &patch,
                cause: &cause,
                options: entry.options,
                has_target: true,
                is_shared: positions.len() > 1,
            };
            positions.into_iter().try_for_each(|position| merge.apply(position, resources))
        }
        ([_, second, ..], Some(_)) => {
            Err(Diagnostic::new("a patch that has a `target` is one document")
                .at(second.origin())
                .hint(format!("give each document an entry of its own at {}", entry.origin))
                .into())
        }
    }
}

/// An entry of `patchesJson6902`.
pub fn apply_json_6902(
    context: KustomizationContext<'_>,
    entry: &Located<Patch>,
    resources: &mut Resources,
) -> Result<()> {
    if entry.target.as_ref().is_none_or(|target| target.name.is_empty()) {
        return Err(Diagnostic::new(
            "an entry of `patchesJson6902` needs a `target` with a `name`",
        )
        .at(entry.origin)
        .into());
    }
    let parsed = read(context, entry)?;
    if parsed.first().as_list().is_none() {
        return Err(rewrite::expected("a list of JSON patch operations", parsed.first())
            .at(entry.origin)
            .into());
    }
    apply_operations(context, entry, parsed.only(context.warnings()), Field::Json6902, resources)
}

fn read(context: KustomizationContext<'_>, entry: &Located<Patch>) -> Result<Arc<Parsed>> {
    match (entry.path.as_str(), entry.patch.trim()) {
        ("", "") => Err(Diagnostic::new("this patch has neither a `path` nor a `patch`")
            .at(entry.origin)
            .into()),
        (path, "") => context.documents(path, entry.path.origin, Content::Patch),
        ("", _) => {
            let key = entry.patch.origin.or(entry.origin);
            let start = key.text_below().unwrap_or(key);
            // A block scalar at the very end loses its line break by this.
            let text = if context.dialect() == Dialect::V5 {
                entry.patch.trim_end()
            } else {
                &entry.patch
            };
            Ok(Arc::new(Parsed::new(
                text,
                start,
                Content::Patch,
                context.dialect(),
                context.build(),
            )?))
        }
        _ => Err(Diagnostic::new("a patch takes a `path` or a `patch`, not both")
            .at(entry.origin)
            .into()),
    }
}

fn apply_operations(
    context: KustomizationContext<'_>,
    entry: &Located<Patch>,
    list: &Node,
    field: Field,
    resources: &mut Resources,
) -> Result<()> {
    let target = entry
        .target
        .as_ref()
        .ok_or_else(|| Diagnostic::new("a JSON patch needs a `target`").at(entry.origin))?;
    let operations = json::Operations::read(list)?;
    context.lint(operations_without_a_value(list));
    let positions = if field == Field::Json6902 && context.dialect() == Dialect::V3 {
        vec![target::exactly(target, resources, context.api)?]
    } else {
        select(context, target, resources)?
    };
    let cause = field.cause(list.origin);
    for position in positions {
        resources.edit(position, |tracked| {
            if field == Field::Patches {
                tracked.remember_id();
            }
            let states = operations.apply(tracked.body(), context);
            for (origin, body) in states.map_err(|fault| tracked.while_applying(&cause, fault))? {
                tracked.replace(&field.cause(origin), body);
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn merge_into_namesake(
    context: KustomizationContext<'_>,
    patch: &Object,
    field: Field,
    options: PatchOptions,
    resources: &mut Resources,
) -> Result<()> {
    let (id, cause) = (Id::of(patch, context.api), field.cause(patch.origin()));
    let position =
        resources.find_to_patch(&id, context.dialect()).map_err(|fault| fault.at(cause.origin))?;
    let patch = match field {
        Field::StrategicMerge => &with_string_metadata(patch, context.dialect())?,
        _ => patch.body(),
    };
    Merge { context, patch, cause: &cause, options, has_target: false, is_shared: false }
        .apply(position, resources)
}

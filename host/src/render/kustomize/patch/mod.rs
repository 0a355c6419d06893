//! Reads patches, finds their targets, and applies them.

mod conflict;
mod json;
mod kubernetes;
mod merge;
mod target;

use std::sync::Arc;

use anyhow::Result;

use super::Dialect;
use super::kustomization::{Entry, Patch, PatchOptions, is_inline};
use super::load::{Content, Parsed};
use super::model::{Budget, Id, Resources, Tracked, rewrite};
use super::site::{Site, objects_in};
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::{Cause, Located, Map, Node, Object, ScalarKind};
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
    site: Site<'_>,
    entries: &[Entry],
    resources: &mut Resources,
) -> Result<()> {
    let mut patches = Vec::new();
    for entry in entries {
        let parsed = if is_inline(entry) {
            Arc::new(Parsed::inline(entry, entry.origin, Content::Patch, site.dialect())?)
        } else {
            site.documents(entry, entry.origin, Content::Patch)?
        };
        patches.extend(objects_in(&parsed)?);
    }
    if site.dialect() == Dialect::V3 {
        conflict::check(&patches, site.api)?;
    }
    patches.iter().try_for_each(|patch| {
        merge_into_namesake(site, patch, Field::StrategicMerge, PatchOptions::default(), resources)
    })
}

/// An entry of `patches`.
pub fn apply(site: Site<'_>, entry: &Located<Patch>, resources: &mut Resources) -> Result<()> {
    let parsed = read(site, entry)?;
    if parsed.first().as_list().is_some() {
        return apply_operations(site, entry, parsed.first(), Field::Patches, resources);
    }
    match (&objects_in(&parsed)?[..], &entry.target) {
        ([], _) => Ok(()),
        (patches, None) => patches.iter().try_for_each(|patch| {
            merge_into_namesake(site, patch, Field::Patches, entry.options, resources)
        }),
        ([patch], Some(target)) => {
            let (cause, patch) = (
                Field::Patches.cause(patch.origin()),
                with_string_metadata(patch, site.dialect())?,
            );
            let merge = Merge {
                site,
                patch: &patch,
                cause: &cause,
                options: entry.options,
                has_target: true,
            };
            select(target, resources, site.dialect())?
                .into_iter()
                .try_for_each(|position| merge.apply(position, resources))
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
    site: Site<'_>,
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
    let parsed = read(site, entry)?;
    if parsed.first().as_list().is_none() {
        return Err(rewrite::expected("a list of JSON patch operations", parsed.first())
            .at(entry.origin)
            .into());
    }
    apply_operations(site, entry, parsed.first(), Field::Json6902, resources)
}

fn read(site: Site<'_>, entry: &Located<Patch>) -> Result<Arc<Parsed>> {
    match (entry.path.as_str(), entry.patch.trim()) {
        ("", "") => Err(Diagnostic::new("this patch has neither a `path` nor a `patch`")
            .at(entry.origin)
            .into()),
        (path, "") => site.documents(path, entry.origin, Content::Patch),
        ("", text) => {
            let (text, origin) = (
                if site.dialect() == Dialect::V5 { text } else { &entry.patch },
                entry.patch.origin,
            );
            Ok(Arc::new(Parsed::inline(
                text,
                origin.or(entry.origin),
                Content::Patch,
                site.dialect(),
            )?))
        }
        _ => Err(Diagnostic::new("a patch takes a `path` or a `patch`, not both")
            .at(entry.origin)
            .into()),
    }
}

fn apply_operations(
    site: Site<'_>,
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
    let positions = if field == Field::Json6902 && site.dialect() == Dialect::V3 {
        vec![target::exactly(target, resources, site.api)?]
    } else {
        select(target, resources, site.dialect())?
    };
    let cause = field.cause(list.origin);
    for position in positions {
        resources.edit(position, |tracked| {
            if field == Field::Patches {
                tracked.remember_id(&cause)?;
            }
            tracked.rewrite(&cause, |body| {
                operations.apply(body, site.dialect(), site.budget).map(Some)
            })
        })?;
    }
    Ok(())
}

fn merge_into_namesake(
    site: Site<'_>,
    patch: &Object,
    field: Field,
    options: PatchOptions,
    resources: &mut Resources,
) -> Result<()> {
    let (id, cause) = (Id::of(patch, site.api), field.cause(patch.origin()));
    let found = resources
        .find_id(&id, site.dialect())
        .and_then(|found| found.ok_or_else(|| resources.missing(&id, "patch")));
    let position = found.map_err(|fault| fault.at(cause.origin))?;
    let patch = match field {
        Field::StrategicMerge => &with_string_metadata(patch, site.dialect())?,
        _ => patch.body(),
    };
    Merge { site, patch, cause: &cause, options, has_target: false }.apply(position, resources)
}

/// kustomize 5 makes strings of a patch's labels and annotations. It does so to a null too, and
/// sets `"null"`; here a null deletes.
fn with_string_metadata(patch: &Object, dialect: Dialect) -> Result<Node, Diagnostic> {
    let mut body = patch.body().clone();
    let metadata = body.get_mut("metadata").and_then(Node::as_map_mut);
    let Some(metadata) = metadata.filter(|_| dialect == Dialect::V5) else {
        return Ok(body);
    };
    for key in ["labels", "annotations"] {
        if let Some(pairs) =
            metadata.remove(key).filter(|pairs| pairs.as_map().is_some_and(|map| !map.is_empty()))
        {
            let strings = rewrite::values(&pairs, |_, value| {
                let stays = value.as_scalar().is_some_and(|scalar| {
                    scalar.kind == ScalarKind::String
                        || (value.is_null() && !scalar.text.is_empty())
                });
                Ok((!stays)
                    .then(|| rewrite::string_over(None, rewrite::source_text(value), value.origin)))
            })?;
            metadata.insert(key, strings.unwrap_or(pairs));
        }
    }
    Ok(body)
}

struct Merge<'a> {
    site: Site<'a>,
    patch: &'a Node,
    cause: &'a Cause,
    options: PatchOptions,
    has_target: bool,
}

impl Merge<'_> {
    fn apply(&self, position: usize, resources: &mut Resources) -> Result<()> {
        let mut is_deleted = false;
        resources.edit(position, |tracked| {
            if self.options.allow_name_change || self.options.allow_kind_change {
                tracked.remember_id(self.cause)?;
            }
            is_deleted = !self.apply_to(tracked)?;
            Ok(())
        })?;
        if is_deleted {
            resources.remove(position);
        }
        Ok(())
    }

    /// Answers whether the object remains.
    fn apply_to(&self, tracked: &mut Tracked) -> Result<bool> {
        let mut remains = false;
        tracked.rewrite(self.cause, |old| {
            self.site.budget.spend(Budget::size_of(self.patch))?;
            let merged = match self.site.dialect() {
                Dialect::V3 => kubernetes::merge(old, self.patch, self.site.api)?,
                Dialect::V5 => merge::merge(old, self.patch, self.site.api)?,
            };
            remains = merged.is_some();
            Ok(merged.map(|merged| self.restore_identity(old, merged)))
        })?;
        Ok(remains)
    }

    /// A patch names its target as it once was, or not at all, so those fields are not its to set.
    fn restore_identity(&self, old: &Node, mut merged: Node) -> Node {
        let restore = |into: &mut Map, key, old: Option<&Node>| match old {
            Some(old) => into.insert(key, old.clone()),
            None => drop(into.remove(key)),
        };
        let Some(body) = merged.as_map_mut() else {
            return merged;
        };
        restore(body, "apiVersion", old.get("apiVersion"));
        if !self.options.allow_kind_change {
            restore(body, "kind", old.get("kind"));
        }
        let merged_metadata = body.entry("metadata");
        let mut metadata = merged_metadata.as_map().cloned().unwrap_or_default();
        if !self.options.allow_name_change {
            restore(&mut metadata, "name", old.find(&["metadata", "name"]));
        }
        if self.has_target || self.site.dialect() == Dialect::V5 {
            let namespace = old
                .find(&["metadata", "namespace"])
                .filter(|name| name.text().is_some_and(|text| !text.is_empty()));
            restore(&mut metadata, "namespace", namespace);
        }
        *merged_metadata = Node::from(metadata).at(merged_metadata.origin);
        merged
    }
}

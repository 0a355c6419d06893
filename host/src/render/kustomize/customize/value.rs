//! `ValueAddTransformer`: sets a value, by default the folder's name, or inserts it into a path.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::{fields, namespace};
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::go::clean;
use crate::render::kustomize::gvk::Gvk;
use crate::render::kustomize::model::Resources;
use crate::render::kustomize::patch;
use crate::render::kustomize::specs::{Spec, Specs};
use crate::resource::{Cause, Located, Node, Target};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    value: String,
    targets: Vec<Located<ValueTarget>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ValueTarget {
    selector: Located<Target>,
    field_path: String,
    file_path_position: usize,
}

pub fn add(
    context: KustomizationContext<'_>,
    settings: Settings,
    cause: &Cause,
    resources: &mut Resources,
) -> Result<()> {
    let mut value = Located { value: settings.value, origin: cause.origin };
    if value.is_empty() {
        value.value = context.folder.path.file_name().unwrap_or_default().to_string_lossy().into();
    }
    let no_specs = Specs::default();
    let into_namespace =
        namespace::Move::new(context, &value, namespace::Settings::default(), &no_specs);
    for target in &settings.targets {
        let specs = Specs::from_iter([Spec::new(Gvk::default(), &target.field_path, true)]);
        let insert = |old: &Node| {
            let text = inserted(&value, fields::text_of(old)?, target.file_path_position);
            context.budget.string_over(old, &text, cause.origin).map(Some)
        };
        for position in patch::select(context, &target.selector, resources)? {
            resources.edit(position, |tracked| match target.field_path.as_str() {
                "metadata/namespace" => into_namespace.apply(tracked),
                _ => fields::set_all(tracked, &specs, cause, context.dialect(), insert),
            })?;
        }
    }
    Ok(())
}

/// Positions count from 1. At 0, `value` takes the place of the whole path.
fn inserted(value: &str, path: &str, position: usize) -> String {
    if path.is_empty() || position == 0 {
        return value.to_owned();
    }
    let mut parts: Vec<&str> = path.split('/').collect();
    let index = if path.starts_with('/') { position } else { position - 1 };
    parts.insert(index.min(parts.len()), value);
    clean(Path::new(&parts.join("/"))).display().to_string()
}

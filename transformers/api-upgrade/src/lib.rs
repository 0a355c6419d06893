//! Converts objects from APIs that a Kubernetes release has removed to their successors.
//!
//! A conversion keeps an object's meaning, so wherever a default changed, the old one is written
//! out. Only objects in a removed API are fetched.

mod autoscaling;
mod crd;
mod fields;
mod networking;
mod policy;
mod records;
mod removals;
mod schema;
#[cfg(test)]
mod tests;
mod webhooks;
mod workloads;

use kfx_sdk::prelude::*;

use crate::removals::{Migration, Release};

transformer!(run);

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The cluster's version, such as "1.34". Default: one that has every known removal.
    kubernetes: Option<String>,
}

fn run(settings: Settings, items: &Items) -> Result<()> {
    let target = settings.kubernetes.as_deref().map_or(Ok(Release::NEWEST), Release::parse)?;
    let mut found = false;
    for object in items {
        found |= upgrade(&object, target);
    }
    for autoscaler in items.of_kind("autoscaling", "HorizontalPodAutoscaler") {
        found |= autoscaler.is_writable() && autoscaling::follow_target(&autoscaler, target);
    }
    if !found {
        items.warn("no object is in an API that this version of Kubernetes has removed");
    }
    Ok(())
}

/// Says whether the object was in a removed API. Its successor may have been removed in turn.
fn upgrade(object: &Object, target: Release) -> bool {
    let Some(removal) = removals::find(object.api_version(), object.kind(), target) else {
        return false;
    };
    let gone = format!("Kubernetes {} removed {}", removal.release, object.api_version());
    match removal.migration {
        _ if !object.is_writable() => object.warn(format!("is not selected, but {gone}")),
        Migration::Dropped { advice } => {
            object.warn(format!(
                "is dropped: {gone}, and this kind has no successor\nhint: {advice}"
            ));
            object.remove();
        }
        Migration::Renamed(successor) => object.set("/apiVersion", successor),
        Migration::Converted(successor, convert) => {
            convert(&mut object.edit(), object);
            object.set("/apiVersion", successor);
        }
    }
    if object.is_writable() && removal.migration.successor().is_some() {
        upgrade(object, target);
    }
    true
}

//! The order in which kustomize prints objects: by kind, and then by the bytes of their IDs.

use super::Tracked;
use crate::diagnostic::Diagnostic;
use crate::render::kustomize::Dialect;
use crate::render::kustomize::gvk::Gvk;
use crate::render::kustomize::kustomization::{Order, SortOptions};
use crate::resource::Located;

/// The kinds that go before all others, and those that go after.
struct Kinds<'a> {
    first: &'a [&'a str],
    last: &'a [&'a str],
}

const OF_5: Kinds<'_> = Kinds {
    first: &[
        "Namespace",
        "ResourceQuota",
        "StorageClass",
        "CustomResourceDefinition",
        "ServiceAccount",
        "PodSecurityPolicy",
        "Role",
        "ClusterRole",
        "RoleBinding",
        "ClusterRoleBinding",
        "ConfigMap",
        "Secret",
        "Endpoints",
        "Service",
        "LimitRange",
        "PriorityClass",
        "PersistentVolume",
        "PersistentVolumeClaim",
        "Deployment",
        "StatefulSet",
        "CronJob",
        "PodDisruptionBudget",
    ],
    last: &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
};

const OF_3: Kinds<'_> = Kinds {
    first: &[
        "Namespace",
        "ResourceQuota",
        "StorageClass",
        "CustomResourceDefinition",
        "MutatingWebhookConfiguration",
        "ServiceAccount",
        "PodSecurityPolicy",
        "Role",
        "ClusterRole",
        "RoleBinding",
        "ClusterRoleBinding",
        "ConfigMap",
        "Secret",
        "Service",
        "LimitRange",
        "PriorityClass",
        "Deployment",
        "StatefulSet",
        "CronJob",
        "PodDisruptionBudget",
    ],
    last: &["ValidatingWebhookConfiguration"],
};

impl Kinds<'_> {
    fn key(&self, gvk: &Gvk) -> (usize, String) {
        let place = |kinds: &[&str]| kinds.iter().rposition(|kind| gvk.kind == *kind);
        let last = place(self.last).map(|place| self.first.len() + 1 + place);
        let rank = last.or(place(self.first));
        let group = match gvk.group.as_str() {
            "" if gvk.kind == "Namespace" && rank.is_some() => "",
            group => or(group, "~G"),
        };
        (
            rank.unwrap_or(self.first.len()),
            [group, or(&gvk.version, "~V"), or(&gvk.kind, "~K")].join("_"),
        )
    }
}

fn or<'a>(text: &'a str, if_empty: &'a str) -> &'a str {
    if text.is_empty() { if_empty } else { text }
}

/// Field specs are kept in the same order as objects.
pub fn gvk_key(gvk: &Gvk) -> (usize, String) {
    OF_5.key(gvk)
}

pub fn sort(
    objects: &mut [Tracked],
    options: Option<&Located<SortOptions>>,
    dialect: Dialect,
) -> Result<(), Diagnostic> {
    let mut sort_by = |kinds: &Kinds<'_>| {
        objects.sort_by_cached_key(|tracked| {
            let namespace = tracked.object().namespace().unwrap_or("~X");
            (kinds.key(&tracked.id().gvk), [namespace, or(&tracked.id().name, "~N")].join("|"))
        });
    };
    let Some(options) = options else {
        sort_by(if dialect == Dialect::V3 { &OF_3 } else { &OF_5 });
        return Ok(());
    };
    match (options.order, &options.legacy_sort_options) {
        (Some(Order::Fifo), None) => {}
        (Some(Order::Legacy), None) => sort_by(&OF_5),
        (Some(Order::Legacy), Some(kinds)) => {
            let [first, last] = [&kinds.order_first, &kinds.order_last]
                .map(|kinds| Vec::from_iter(kinds.iter().map(String::as_str)));
            sort_by(&Kinds { first: &first, last: &last });
        }
        (Some(Order::Fifo), Some(_)) => {
            return Err(
                Diagnostic::new("`legacySortOptions` needs `order: legacy`").at(options.origin)
            );
        }
        (None, _) => {
            return Err(Diagnostic::new("`sortOptions` needs an `order`: `legacy` or `fifo`")
                .at(options.origin));
        }
    }
    Ok(())
}

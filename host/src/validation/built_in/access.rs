//! The rules that relate several fields of a role, a binding or an admission webhook.

use crate::resource::{Fields, Node};
use crate::validation::faults::{FaultKind, Faults};
use crate::validation::formats::Format;

pub fn role<'a>(role: &'a Node, faults: &mut Faults<'a>) {
    for rule in role.field("rules").items() {
        if !rule.field("nonResourceURLs").is_set() {
            faults.require(rule, "apiGroups");
            faults.require(rule, "resources");
        } else if role.field("kind").str() == "Role" {
            faults.forbid(rule, "nonResourceURLs", "in a Role");
        } else {
            for key in ["apiGroups", "resourceNames", "resources"] {
                faults.forbid(rule, key, "beside `nonResourceURLs`");
            }
        }
    }
}

pub fn binding<'a>(binding: &'a Node, faults: &mut Faults<'a>) {
    let is_cluster_wide = binding.field("kind").str() == "ClusterRoleBinding";
    if is_cluster_wide {
        faults.one_of(binding.field("roleRef").field("kind"), ["ClusterRole"]);
    }
    for subject in binding.field("subjects").items() {
        if subject.field("kind").str() != "ServiceAccount" {
            faults.one_of(subject.field("apiGroup"), ["rbac.authorization.k8s.io"]);
            continue;
        }
        Format::DnsSubdomain.check(subject.field("name"), faults);
        faults.forbid(subject, "apiGroup", "for a ServiceAccount");
        if is_cluster_wide {
            faults.require(subject, "namespace");
        }
    }
}

pub fn webhook<'a>(webhook: &'a Node, faults: &mut Faults<'a>) {
    let name = webhook.field("name");
    if name.is_set() && name.str().split('.').count() < 3 {
        faults.invalid(name, "must be a domain of at least three parts");
    }
    review_versions(webhook.field("admissionReviewVersions"), faults);
}

/// The versions of its requests that a webhook understands.
pub fn review_versions<'a>(versions: &'a Node, faults: &mut Faults<'a>) {
    let is_known = |version: &Node| matches!(version.str(), "v1" | "v1beta1");
    if versions.is_set() && !versions.items().iter().any(is_known) {
        faults.invalid(versions, "must have `v1` or `v1beta1`");
    }
    let keyed = versions.items().iter().map(|version| (version, version.str()));
    faults.distinct(FaultKind::Invalid, keyed, "the value");
}

pub fn webhook_rule<'a>(rule: &'a Node, faults: &mut Faults<'a>) {
    for list in ["apiGroups", "apiVersions", "operations"].map(|key| rule.field(key)) {
        if list.items().len() > 1 && list.items().iter().any(|item| item.str() == "*") {
            faults.invalid(list, "can have nothing beside `*`");
        }
    }
    let names = ["apiVersions", "operations", "resources"].map(|key| rule.field(key).items());
    names.into_iter().flatten().for_each(|name| faults.not_empty(name));
}

pub fn webhook_client<'a>(client: &'a Node, faults: &mut Faults<'a>) {
    let (url, path) = (client.field("url"), client.field("service").field("path"));
    if url.is_set() && !url.str().to_lowercase().starts_with("https://") {
        faults.invalid(url, "must start with `https://`");
    }
    let is_valid =
        |rest: &str| rest.split_terminator('/').all(|it| Format::DnsSubdomain.accepts(it));
    if path.is_set() && !path.str().strip_prefix('/').is_some_and(is_valid) {
        faults.invalid(
            path,
            "must start with `/`, and have only lowercase DNS names between its slashes",
        );
    }
}

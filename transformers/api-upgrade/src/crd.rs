//! CustomResourceDefinitions. In `v1` each version has its own schema, and must have one.

use std::collections::BTreeSet;

use kfx_sdk::prelude::*;

use crate::fields::{default, each, is_empty, rename, set, take};
use crate::schema;

const APPROVAL: &str = "/metadata/annotations/api-approved.kubernetes.io";
const SCHEMA: &str = "/schema/openAPIV3Schema";
/// What the versions had in common, and its place in each of them.
const SHARED: [(&str, &str); 3] = [
    ("/spec/validation/openAPIV3Schema", SCHEMA),
    ("/spec/subresources", "/subresources"),
    ("/spec/additionalPrinterColumns", "/additionalPrinterColumns"),
];

pub fn convert(crd: &mut Value, object: &Object) {
    take(crd, "/status");
    default(crd, "/spec/scope", "Namespaced");
    if is_kubernetes_group(crd["spec"]["group"].as_str().unwrap_or_default()) {
        default(crd, APPROVAL, "unapproved, converted from apiextensions.k8s.io/v1beta1");
    }
    move_into_versions(crd);
    conversion_webhook(crd);

    // One that asked for pruning has a structural schema already, and goes on pruning.
    if take(crd, "/spec/preserveUnknownFields").is_some_and(|preserves| preserves == false) {
        return;
    }
    let mut loosened = BTreeSet::new();
    for version in each(crd, "/spec/versions") {
        let old = take(version, SCHEMA).unwrap_or_default();
        set(version, SCHEMA, schema::structural(old, &mut loosened));
    }
    if let Some(first) = loosened.first() {
        let more = if loosened.len() > 1 {
            format!(" and {} more", loosened.len() - 1)
        } else {
            String::new()
        };
        object.warn(format!("no longer checks what v1 cannot express: {first}{more}"));
    }
}

fn is_kubernetes_group(group: &str) -> bool {
    let group = format!(".{group}");
    group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io")
}

fn move_into_versions(crd: &mut Value) {
    if let Some(name) = take(crd, "/spec/version")
        && is_empty(&crd["spec"]["versions"])
    {
        set(crd, "/spec/versions", json!([{"name": name, "served": true, "storage": true}]));
    }
    for (from, to) in SHARED {
        let Some(shared) = take(crd, from) else { continue };
        each(crd, "/spec/versions").for_each(|version| default(version, to, shared.clone()));
    }
    take(crd, "/spec/validation");
    let versions = each(crd, "/spec/versions");
    for column in versions.flat_map(|version| each(version, "/additionalPrinterColumns")) {
        rename(column, "/JSONPath", "/jsonPath");
    }
}

fn conversion_webhook(crd: &mut Value) {
    let Some(conversion) = crd.pointer_mut("/spec/conversion") else { return };
    let versions = take(conversion, "/conversionReviewVersions").filter(|list| !is_empty(list));
    rename(conversion, "/webhookClientConfig", "/webhook/clientConfig");
    if conversion["strategy"] == "Webhook" {
        set(
            conversion,
            "/webhook/conversionReviewVersions",
            versions.unwrap_or(json!(["v1beta1"])),
        );
    }
}

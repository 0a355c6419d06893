//! Admission webhooks, whose defaults all became stricter in `v1`.

use std::collections::BTreeSet;

use kfx_sdk::prelude::*;

use crate::fields::{default, each, is_empty, set};

pub fn convert(configuration: &mut Value, object: &Object) {
    let mut names = BTreeSet::new();
    for webhook in each(configuration, "/webhooks") {
        default(webhook, "/failurePolicy", "Ignore");
        default(webhook, "/matchPolicy", "Exact");
        default(webhook, "/timeoutSeconds", 30);
        if is_empty(&webhook["admissionReviewVersions"]) {
            set(webhook, "/admissionReviewVersions", json!(["v1beta1"]));
        }
        let name = webhook["name"].as_str().unwrap_or_default().to_owned();
        // The old values kept dry runs away from the webhook. No value of v1 does.
        match webhook["sideEffects"].as_str() {
            None | Some("Unknown") => set(webhook, "/sideEffects", "None"),
            Some("Some") => {
                object.warn(format!("{name} has side effects, and will now be called in dry runs"));
                set(webhook, "/sideEffects", "NoneOnDryRun");
            }
            Some(_) => {}
        }
        let (mut unique, mut number) = (name.clone(), 1);
        while !names.insert(unique.clone()) {
            number += 1;
            unique = format!("{number}.{name}");
        }
        set(webhook, "/name", unique);
    }
}

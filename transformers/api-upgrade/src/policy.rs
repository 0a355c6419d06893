//! The small conversions: disruption budgets, signing requests and flow control.

use kfx_sdk::prelude::*;

use crate::fields::{default, is_empty, rename, set, take};

/// An empty selector matched no pod, and now matches all of them. A missing one still matches none.
pub fn budget(budget: &mut Value, _: &Object) {
    let selector = budget["spec"]["selector"].as_object();
    if selector.is_some_and(|selector| selector.values().all(is_empty)) {
        take(budget, "/spec/selector");
    }
}

pub fn signing_request(request: &mut Value, object: &Object) {
    if matches!(request["spec"]["signerName"].as_str(), None | Some("kubernetes.io/legacy-unknown"))
    {
        object.error("v1 needs to know who signs it\nhint: set spec.signerName with a patch");
    }
    default(request, "/spec/usages", json!(["digital signature", "key encipherment"]));
    if let Some(Value::Array(usages)) = request.pointer_mut("/spec/usages") {
        usages.sort_by_key(Value::to_string);
        usages.dedup();
    }
}

pub fn flow_control(level: &mut Value, _: &Object) {
    const SHARES: &str = "/spec/limited/nominalConcurrencyShares";
    rename(level, "/spec/limited/assuredConcurrencyShares", SHARES);
    // Zero stood for the default.
    if level.pointer(SHARES).is_some_and(|shares| shares == 0) {
        set(level, SHARES, 30);
    }
}

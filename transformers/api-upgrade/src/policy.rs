//! Disruption budgets and flow control, in which an empty value changed its meaning.

use kfx_sdk::prelude::*;

use crate::fields::{is_empty, rename, set, take};

/// An empty selector matched no pod, and now matches all of them. A missing one still matches none.
pub fn budget(budget: &mut Value, _: &Object) {
    let selector = budget["spec"]["selector"].as_object();
    if selector.is_some_and(|selector| selector.values().all(is_empty)) {
        take(budget, "/spec/selector");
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

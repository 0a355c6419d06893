//! Objects that record or ask something, and that few manifests hold: events, signing requests
//! and access reviews.

use kfx_sdk::prelude::*;

use crate::fields::{default, rename, take};

/// `v1` refuses a new event that has the fields of the core group's, under either of their names.
pub fn event(event: &mut Value, object: &Object) {
    rename(event, "/involvedObject", "/regarding");
    let mut old =
        |core, deprecated| take(event, core).into_iter().chain(take(event, deprecated)).next();
    let first = old("/firstTimestamp", "/deprecatedFirstTimestamp").map(in_microseconds);
    let last = old("/lastTimestamp", "/deprecatedLastTimestamp").map(in_microseconds);
    let count = old("/count", "/deprecatedCount").filter(|count| count.as_u64() > Some(1));
    let source = old("/source", "/deprecatedSource").unwrap_or_default();

    let moved = [
        ("/eventTime", first),
        ("/series", count.map(|count| json!({"count": count, "lastObservedTime": last}))),
        ("/reportingController", source.get("component").cloned()),
        ("/reportingInstance", source.get("host").cloned()),
    ];
    for (at, value) in moved {
        value.into_iter().for_each(|value| default(event, at, value));
    }
    for field in ["action", "reason"].into_iter().filter(|field| event[field].is_null()) {
        object.error(format!("v1 needs its `{field}`\nhint: set it with a patch"));
    }
}

fn in_microseconds(time: Value) -> Value {
    match time.as_str().and_then(|time| time.strip_suffix('Z')) {
        Some(seconds) if !seconds.contains('.') => format!("{seconds}.000000Z").into(),
        _ => time,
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

pub fn access_review(review: &mut Value, _: &Object) {
    rename(review, "/spec/group", "/spec/groups");
}

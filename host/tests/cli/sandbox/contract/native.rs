//! Makes a case's calls under `kfx_sdk::testing`, through the SDK's public API.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use kfx_sdk::prelude::*;
use kfx_sdk::testing::Test;
use kfx_sdk::{Capability, Transformer};

use super::{APPLICATIONS, Case, READ_ONLY, Transcript};

thread_local! {
    /// Kept outside the test's outcome, which is lost when the host refuses.
    static ANSWERS: RefCell<Vec<Value>> = RefCell::default();
}

#[derive(Deserialize, JsonSchema)]
struct Settings {
    calls: Vec<Call>,
}

/// The puppet's calls, as far as the SDK can make them.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Call {
    Entries,
    Get(usize, String),
    Set(usize, String, String),
    Unset(usize, String),
    Add(String, Option<usize>),
    Remove(usize),
    Reorder(Vec<usize>),
    DependsOn(usize, String, String),
    Lookup(String),
    Repeat(u64, Box<Call>),
}

transformer!(make_calls);

pub(super) fn run(case: &Case) -> Transcript {
    let capabilities: &[Capability] = match case.allow {
        [] => &[],
        ["secrets"] => &[Capability::Secrets],
        ["lookup"] => &[Capability::Lookup],
        ["lookup", "secrets"] => &[Capability::Lookup, Capability::Secrets],
        other => panic!("unknown capabilities: {other:?}"),
    };
    let settings = json!({"calls": case.calls}).to_string();
    let mut test = Test::new(Transformer { capabilities, ..TRANSFORMER }).settings(&settings);
    for (index, object) in case.objects.iter().enumerate() {
        test = test.application(APPLICATIONS[index.min(1)]);
        test = match object["metadata"]["labels"].get(READ_ONLY) {
            Some(_) => test.read_only(&object.to_string()),
            None => test.values([object.clone()]),
        };
    }
    if let Some(live) = &case.live {
        test = test.live_values(live.clone());
    }
    let outcome = catch_unwind(AssertUnwindSafe(|| test.try_run().ok())).ok().flatten();
    Transcript { answers: ANSWERS.take(), objects: outcome.map(|outcome| outcome.objects) }
}

fn make_calls(settings: Settings, items: &Items) -> Result<()> {
    let mut by_id = Vec::from_iter(items);
    for call in &settings.calls {
        let answer = make(call, &mut by_id, items)?;
        ANSWERS.with_borrow_mut(|answers| answers.push(answer));
    }
    Ok(())
}

fn make(call: &Call, by_id: &mut Vec<Object>, items: &Items) -> Result<Value> {
    let says = |text| json!({"says": text});
    match call {
        Call::Entries => return Ok(items.iter().map(|object| entry(&object)).collect()),
        Call::Get(id, pointer) => return Ok(by_id[*id].get(pointer).unwrap_or(says("nothing"))),
        Call::Set(id, pointer, value) => by_id[*id].set(pointer, value.parse::<Value>()?),
        Call::Unset(id, pointer) => by_id[*id].unset(pointer),
        Call::Add(object, beside) => {
            let added = items.add(object.parse()?, beside.map(|id| &by_id[id]));
            by_id.push(added);
        }
        Call::Remove(id) => by_id[*id].remove(),
        Call::Reorder(ids) => items.reorder(ids.iter().map(|id| &by_id[*id])),
        Call::DependsOn(id, object, state) => {
            by_id[*id].depends_on(&serde_json::from_str(object)?, until(state));
        }
        Call::Lookup(object) => {
            return Ok(match items.lookup(&serde_json::from_str(object)?) {
                Live::Found(object) => object,
                Live::Absent => says("absent"),
                Live::NoCluster => says("no cluster"),
            });
        }
        Call::Repeat(times, call) => {
            return (0..*times).try_fold(Value::Null, |_, _| make(call, by_id, items));
        }
    }
    Ok(Value::Null)
}

fn until(state: &str) -> Until<'_> {
    match state.split_once('=') {
        Some(("condition", kind)) => Until::Condition(kind),
        Some((_, pointer)) => Until::Field(pointer),
        None if state == "ready" => Until::Ready,
        None => Until::Exists,
    }
}

/// What a transformer knows of `object` without fetching it, as `entries` spells that.
fn entry(object: &Object) -> Value {
    json!({
        "id": object.id(),
        "apiVersion": object.api_version(),
        "kind": object.kind(),
        "namespace": object.namespace(),
        "name": object.name(),
        "labels": object.labels(),
        "annotations": object.annotations(),
        "scope": if object.is_namespaced() { "namespaced" } else { "cluster" },
        "application": object.application(),
        "writable": object.is_writable(),
    })
}

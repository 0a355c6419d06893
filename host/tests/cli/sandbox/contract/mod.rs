//! Holds the SDK's native test host to the rules of the real one.
//!
//! Each case is a list of calls. The puppet guest makes them in kfx, and a transformer makes them
//! under `kfx_sdk::testing`. Both hosts must give the same answers, refuse at the same call or at
//! the end, and otherwise leave the same objects. They may word a refusal differently.

mod generated;
mod native;
mod real;
mod rules;

use kfx_sdk::testing::yaml;
use serde_json::{Value, json};

/// The step excludes the objects that have this label.
const READ_ONLY: &str = "read-only";

/// The first object comes from the first of these applications, and the others from the second.
const APPLICATIONS: [&str; 2] = ["shop", "platform"];

#[derive(Clone, Debug)]
struct Case {
    objects: Vec<Value>,
    /// The capabilities that the step grants.
    allow: &'static [&'static str],
    /// The objects in the cluster, if there is a cluster.
    live: Option<Vec<Value>>,
    /// In the form of the puppet's settings.
    calls: Vec<Value>,
}

#[derive(Debug, PartialEq)]
struct Transcript {
    /// One for each call that returned. It is null for a call that has no answer.
    answers: Vec<Value>,
    /// None if the host refused.
    objects: Option<Vec<Value>>,
}

impl Case {
    /// `objects` is a YAML list.
    fn new(objects: &str) -> Self {
        let objects = serde_json::from_value(yaml(objects)).unwrap();
        Self { objects, allow: &[], live: None, calls: Vec::new() }
    }

    fn allow(&self, allow: &'static [&'static str]) -> Self {
        Self { allow, ..self.clone() }
    }

    fn with_calls(&self, calls: impl IntoIterator<Item = Value>) -> Self {
        Self { calls: Vec::from_iter(calls), ..self.clone() }
    }

    /// Runs the case on both hosts, and returns what they agree on.
    #[track_caller]
    fn compare(&self) -> Transcript {
        let (real, stderr) = real::run(self);
        let native = native::run(self);
        let context = format!("calls: {}\nkfx said:\n{stderr}", json!(self.calls));
        for (call, (real, native)) in
            self.calls.iter().zip(real.answers.iter().zip(&native.answers))
        {
            assert_eq!(real, native, "the answers to {call} differ\n{context}");
        }
        let ending = |run: &Transcript| (run.answers.len(), run.objects.is_some());
        assert_eq!(ending(&real), ending(&native), "(calls answered, accepted)\n{context}");
        assert_eq!(real.objects, native.objects, "the objects differ\n{context}");
        real
    }

    #[track_caller]
    fn accepts(&self, calls: impl IntoIterator<Item = Value>) -> Transcript {
        let case = self.with_calls(calls);
        let transcript = case.compare();
        assert!(transcript.objects.is_some(), "both hosts refused {}", json!(case.calls));
        transcript
    }

    /// Only the last call, or the result, may be refused.
    #[track_caller]
    fn refuses(&self, calls: impl IntoIterator<Item = Value>) {
        let case = self.with_calls(calls);
        let Transcript { answers, objects } = case.compare();
        assert!(objects.is_none(), "both hosts accepted {}", json!(case.calls));
        assert!(answers.len() + 1 >= case.calls.len(), "an earlier call was refused: {case:?}");
    }
}

fn entries() -> Value {
    json!("entries")
}

fn get(id: u32, pointer: &str) -> Value {
    json!({"get": [id, pointer]})
}

fn set(id: u32, pointer: &str, value: impl Into<Value>) -> Value {
    json!({"set": [id, pointer, value.into().to_string()]})
}

fn unset(id: u32, pointer: &str) -> Value {
    json!({"unset": [id, pointer]})
}

fn add(object: &Value, beside: Option<u32>) -> Value {
    json!({"add": [object.to_string(), beside]})
}

fn remove(id: u32) -> Value {
    json!({"remove": id})
}

fn reorder(ids: &[u32]) -> Value {
    json!({"reorder": ids})
}

fn depends_on(id: u32, object: &Value, until: &str) -> Value {
    json!({"dependsOn": [id, reference_to(object), until]})
}

fn lookup(object: &Value) -> Value {
    json!({"lookup": reference_to(object)})
}

fn reference_to(object: &Value) -> String {
    json!(kfx_sdk::Ref::of(object)).to_string()
}

/// `name` is `NAME` or `NAMESPACE:NAME`.
fn object(api_version: &str, kind: &str, name: &str) -> Value {
    let metadata = match name.split_once(':') {
        Some((namespace, name)) => json!({"name": name, "namespace": namespace}),
        None => json!({"name": name}),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

/// `object` with one more field.
fn with(mut object: Value, pointer: &str, value: impl Into<Value>) -> Value {
    kfx_sdk::pointer::set(&mut object, pointer, value).unwrap();
    object
}

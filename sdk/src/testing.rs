//! Runs a transformer natively, under plain `cargo test`: YAML in, objects and messages out.
//!
//! The rules are kfx's. A call that kfx would refuse panics, as a change to a read-only object
//! does, or to a Secret's data without the capability. A result that kfx would refuse is an error,
//! as an invalid object is, or a dependency cycle. A custom kind is namespaced unless its CRD is
//! among the objects.
//!
//! The limits on bytes, memory and time do not apply here, and messages keep the values of Secrets.
//! The objects are not read as kfx reads a manifest: a `List` stays whole, and `yes` is a string.
//!
//! ```
//! use kfx_sdk::prelude::*;
//! use kfx_sdk::testing::Test;
//!
//! fn scale(_: NoSettings, items: &Items) -> Result<()> {
//!     items.writable().for_each(|object| object.set("/spec/replicas", 3));
//!     Ok(())
//! }
//! transformer!(scale);
//!
//! # fn main() {
//! let outcome = Test::new(TRANSFORMER)
//!     .objects("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}")
//!     .run_twice();
//! assert_eq!(outcome.object("Deployment", "web")["spec"]["replicas"], 3);
//! # }
//! ```

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::time::SystemTime;

use crate::host::native::{Host, Input};
use crate::{Document, Items, Level, Ref, Transformer, Value, json};

/// Reads one YAML document. Panics if it is not valid.
#[track_caller]
pub fn yaml(text: &str) -> Value {
    Document::parse(text).expect("valid YAML").value().clone()
}

#[track_caller]
fn documents(text: &str) -> Vec<Value> {
    let documents = Document::parse_all(text).expect("valid YAML");
    documents.iter().map(Document::value).filter(|value| !value.is_null()).cloned().collect()
}

/// A transformer, and what to give it. A method that takes YAML panics if it is not valid.
#[derive(Clone)]
#[must_use]
pub struct Test {
    transformer: Transformer,
    settings: Value,
    objects: Vec<Input>,
    application: Option<String>,
    cluster: Option<Vec<Value>>,
    now: SystemTime,
}

impl Test {
    /// Starts with no settings, no objects and no cluster. Pass it your crate's `TRANSFORMER`.
    pub fn new(transformer: Transformer) -> Self {
        Self {
            transformer,
            settings: json!({}),
            objects: Vec::new(),
            application: None,
            cluster: None,
            now: SystemTime::now(),
        }
    }

    /// Sets the step's `with`, as YAML.
    #[track_caller]
    pub fn settings(mut self, text: &str) -> Self {
        self.settings = Some(yaml(text)).filter(|value| !value.is_null()).unwrap_or(json!({}));
        self
    }

    /// Adds the objects of a YAML stream to the list.
    #[track_caller]
    pub fn objects(self, text: &str) -> Self {
        self.values(documents(text))
    }

    /// Adds objects to the list, such as those of an earlier [`Outcome`].
    pub fn values(self, objects: impl IntoIterator<Item = Value>) -> Self {
        self.add(objects, true)
    }

    /// Adds objects that lie outside the step's `select`.
    #[track_caller]
    pub fn read_only(self, text: &str) -> Self {
        self.add(documents(text), false)
    }

    /// Names the application of the objects that are added from here on.
    pub fn application(mut self, name: &str) -> Self {
        self.application = Some(name.into());
        self
    }

    /// Gives `lookup` a cluster that holds the objects of a YAML stream, which may be empty.
    #[track_caller]
    pub fn live(self, text: &str) -> Self {
        self.live_values(documents(text))
    }

    /// Gives `lookup` a cluster that holds these objects.
    pub fn live_values(mut self, objects: impl IntoIterator<Item = Value>) -> Self {
        self.cluster.get_or_insert_default().extend(objects);
        self
    }

    /// Sets the clock.
    pub fn at(mut self, now: SystemTime) -> Self {
        self.now = now;
        self
    }

    /// Runs the transformer. Panics if it returns an error or logs one.
    #[track_caller]
    pub fn run(&self) -> Outcome {
        match self.try_run() {
            Ok(outcome) => outcome,
            Err(message) => panic!("the transformer failed: {message}"),
        }
    }

    /// As [`Test::run`], and panics too if a second run, on the result, changes anything.
    #[track_caller]
    pub fn run_twice(&self) -> Outcome {
        let (first, objects) = self.execute().expect("the first run succeeds");
        let second = Self { objects, ..self.clone() }.run();
        assert_eq!(second.objects, first.objects, "a second run changed the objects");
        first
    }

    /// Runs the transformer and returns why it failed. Panics if it did not.
    #[track_caller]
    pub fn error(&self) -> String {
        self.try_run().expect_err("the transformer succeeded")
    }

    /// Runs the transformer. It fails with the errors that it logged or returned, a line each.
    pub fn try_run(&self) -> Result<Outcome, String> {
        self.execute().map(|(outcome, _)| outcome)
    }

    fn add(mut self, objects: impl IntoIterator<Item = Value>, is_writable: bool) -> Self {
        let input = |value| Input { value, application: self.application.clone(), is_writable };
        self.objects.extend(objects.into_iter().map(input));
        self
    }

    fn execute(&self) -> Result<(Outcome, Vec<Input>), String> {
        let Transformer { capabilities, run, .. } = self.transformer;
        let host = Host::new(self.objects.clone(), capabilities, self.cluster.clone(), self.now);
        let items = Items::new(host);
        let result = run(&self.settings.to_string(), &items);
        let mut outcome = items.host().take_outcome();
        let mut errors = outcome.messages(Level::Error);
        errors.extend(result.err().map(|error| format!("{error:#}")));
        if !errors.is_empty() {
            return Err(errors.join("\n"));
        }
        let next = items.host().finish(&mut outcome).map_err(|refusal| refusal.to_string())?;
        Ok((outcome, next))
    }
}

/// All that a transformer did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The list afterwards.
    pub objects: Vec<Value>,
    /// Its messages.
    pub logs: Vec<Log>,
    /// The dependencies that it recorded, each once, under the names that the objects end with.
    pub edges: Vec<Edge>,
    /// Its reports, each with its topic.
    pub reports: Vec<(String, Value)>,
    /// The objects whose bodies it read, as `Kind/namespace/name`.
    pub fetched: BTreeSet<String>,
    /// Each field that it set or removed, as `Kind/namespace/name POINTER`.
    pub writes: Vec<String>,
}

impl Outcome {
    /// The first object of this kind and `name`, or `namespace/name`, if there is one.
    pub fn find(&self, kind: &str, name: &str) -> Option<&Value> {
        self.objects.iter().find(|value| {
            let object = Ref::of(value);
            object.kind == kind
                && (object.name == name || object.to_string() == format!("{kind}/{name}"))
        })
    }

    /// As [`Outcome::find`], but panics if there is none.
    #[track_caller]
    pub fn object(&self, kind: &str, name: &str) -> &Value {
        match self.find(kind, name) {
            Some(object) => object,
            None => panic!("no {kind}/{name} among {:?}", self.names()),
        }
    }

    /// Each object as `Kind/namespace/name`, in list order.
    pub fn names(&self) -> Vec<String> {
        self.objects.iter().map(|value| Ref::of(value).to_string()).collect()
    }

    /// The messages of one level, as [`Log`] prints them.
    pub fn messages(&self, level: Level) -> Vec<String> {
        self.logs.iter().filter(|log| log.level == level).map(Log::to_string).collect()
    }

    /// The warnings, as [`Log`] prints them.
    pub fn warnings(&self) -> Vec<String> {
        self.messages(Level::Warning)
    }
}

/// A message. It prints as `Kind/namespace/name: message`, or as the message alone.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Log {
    /// How much it matters.
    pub level: Level,
    /// What it says.
    pub message: String,
    /// The object that it is about.
    pub object: Option<Ref>,
}

impl Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.object {
            Some(object) => write!(f, "{object}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// A dependency. It prints as `FROM -> TO (UNTIL)`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Edge {
    /// The object that waits.
    pub from: Ref,
    /// The object that it waits for.
    pub to: Ref,
    /// The state that it waits for, such as `ready`.
    pub until: String,
}

impl Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {} ({})", self.from, self.to, self.until)
    }
}

//! Makes a script from a seed: an install, and then rounds of changes that each end with a run.
//!
//! Faults show when steps meet on one field, so the generator often returns to those it has used.

use fastrand::Rng;
use serde_json::{Value, json};

use super::catalogue::{self, Field, Template};
use super::config::{APPLICATIONS, Config, Entry};
use super::object::is_cluster_scoped;
use super::script::{Change, Interference, Script, Step};
use super::{hand, path};

const OBJECTS: usize = 4;
const ROUNDS: usize = 3;

/// What an operator makes of an object: handles, each owned by the one before.
const CHAINS: [&str; 6] = ["claim", "db", "db", "secret", "settings claim", "database settings db"];

struct Generator {
    random: Rng,
    objects: Vec<&'static Template>,
    used: Vec<(&'static Template, &'static Field)>,
    config: Config,
    steps: Vec<Step>,
}

pub fn script(seed: u64) -> Script {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        objects: Vec::new(),
        used: Vec::new(),
        config: Config::new(),
        steps: Vec::new(),
    };
    generator.install();
    for _ in 0..ROUNDS {
        generator.round();
    }
    Script(generator.steps)
}

impl Generator {
    fn install(&mut self) {
        while self.objects.len() < OBJECTS {
            let group = *self.pick(catalogue::GROUPS);
            for object in group.iter().filter_map(|handle| catalogue::find(handle)) {
                if !self.objects.contains(&object) {
                    self.objects.push(object);
                    self.change(object, Change::Add);
                    for _ in 0..self.random.usize(..4) {
                        let field = self.pick(&object.fields);
                        self.set(object, field);
                    }
                }
            }
        }
        self.steps.push(Step::Run(Vec::new()));
    }

    fn round(&mut self) {
        for _ in 0..self.random.usize(4..10) {
            let object = self.objects[self.random.usize(..self.objects.len())];
            if self.config.get(object.handle).is_none() {
                self.change(object, Change::Add);
                continue;
            }
            match self.random.u32(..100) {
                0..50 => self.change_field(object),
                50..65 => self.edit_field(object),
                65..75 => self.run_kubectl(object),
                75..83 => self.act_as_controller(object),
                83..93 => self.relocate(object),
                93..98 => self.change(object, Change::Remove),
                _ if object.mistakes.is_empty() => {}
                _ => {
                    let mistake = self.pick(&object.mistakes);
                    self.set(object, mistake);
                }
            }
        }
        self.commands();
    }

    fn commands(&mut self) {
        let words = |line: &str| Vec::from_iter(line.split_whitespace().map(String::from));
        // An application cannot be applied without the CRD that another has.
        let can_select = self.objects.iter().all(|object| object.definition.is_none());
        let selection = format!("--application={}", self.pick(&APPLICATIONS));
        let (run, delete) = match self.random.u32(..100) {
            0..10 if can_select => (selection.as_str(), self.random.bool().then_some(&*selection)),
            10..28 => ("--recreate", None),
            28..31 => ("--force-conflicts", None),
            31..34 => ("--delete-data --yes", None),
            34..44 => ("", Some("")),
            44..46 => ("", Some("--delete-data")),
            _ => ("", None),
        };
        let command = if self.random.u32(..100) < 35 { Step::Plan } else { Step::Run };
        self.perhaps_killed(command(words(run)));
        if self.random.u32(..100) < 35 {
            let flags = *self.pick(&["", "", "--recreate"]);
            self.perhaps_killed(Step::Rollback(words(flags)));
        }
        self.steps.extend(delete.map(|flags| Step::Delete(words(flags))));
    }

    fn perhaps_killed(&mut self, command: Step) {
        if self.random.u32(..100) < 35 {
            self.steps.push(Step::Kill(self.random.usize(1..8)));
        }
        self.steps.push(command);
    }

    fn change_field(&mut self, object: &'static Template) {
        let field = self.field_of(object);
        let path = field.path.clone();
        let is_set = |entry: &Entry| path::get(&entry.manifest, &path).is_some();
        let is_set = self.config.get(object.handle).is_some_and(is_set);
        match (self.random.u32(..100), path::get(&object.manifest, &path)) {
            (0..40, Some(first)) => self.change(object, Change::Set(path, first.clone())),
            (0..40, None) if is_set => self.change(object, Change::Unset(path)),
            (40..52, None) if !path.ends_with(']') => {
                self.change(object, Change::Set(path, Value::Null));
            }
            _ => self.set(object, field),
        }
    }

    fn set(&mut self, object: &'static Template, field: &'static Field) {
        self.used.push((object, field));
        for (path, value) in &field.given {
            self.change(object, Change::Set((*path).to_owned(), value.clone()));
        }
        let value = self.pick(&field.values).clone();
        self.change(object, Change::Set(field.path.clone(), value));
    }

    fn edit_field(&mut self, object: &'static Template) {
        let field = self.field_of(object);
        if field.is_editable {
            self.used.push((object, field));
            let verb = (*self.pick(&hand::VERBS)).to_owned();
            let (path, value) = (field.path.clone(), self.pick(&field.values).clone());
            self.steps.push(Step::Cluster(object, Interference::Hand { verb, path, value }));
        }
    }

    fn run_kubectl(&mut self, object: &'static Template) {
        let line = (*self.pick(&object.commands)).to_owned();
        self.steps.push(Step::Cluster(object, Interference::Kubectl(line)));
    }

    fn act_as_controller(&mut self, object: &'static Template) {
        let interference = match object.kind() {
            "Deployment" | "StatefulSet" => Interference::Autoscale(self.random.u32(2..4)),
            "ConfigMap" | "Database" | "Job" | "Service" => {
                Interference::Own(self.pick(&CHAINS).split(' ').map(String::from).collect())
            }
            _ => return self.run_kubectl(object),
        };
        self.steps.push(Step::Cluster(object, interference));
    }

    fn relocate(&mut self, object: &'static Template) {
        let change = match self.random.u32(..3) {
            0 if !is_cluster_scoped(object.kind()) => {
                let suffix = self.pick(&["", "2", "2", "3"]);
                Change::Set("metadata.name".into(), json!(format!("{object}{suffix}")))
            }
            1 if !is_cluster_scoped(object.kind()) => {
                let namespace = self.pick(&["$NAMESPACE", "$NAMESPACE-other", "$NAMESPACE-other"]);
                Change::Set("metadata.namespace".into(), json!(namespace))
            }
            _ => {
                let now = self.config.get(object.handle).map(|entry| entry.application.as_str());
                Change::Move(APPLICATIONS[usize::from(now == Some(APPLICATIONS[0]))].into())
            }
        };
        self.change(object, change);
    }

    fn field_of(&mut self, object: &'static Template) -> &'static Field {
        let used = self.used.iter().filter(|(owner, _)| *owner == object).map(|(_, field)| *field);
        let again = self.random.choice(Vec::from_iter(used)).filter(|_| self.random.u32(..10) < 6);
        again.unwrap_or_else(|| self.pick(&object.fields))
    }

    fn change(&mut self, object: &'static Template, change: Change) {
        self.config.change(object, &change);
        self.steps.push(Step::Config(object, change));
    }

    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.random.usize(..choices.len())]
    }
}

//! Seeded sequences of calls, drawn from few names so that the calls meet each other.
//!
//! A run ends at its first refusal, and a run of kfx is slow. So a sequence keeps only the calls
//! that the native host accepts. kfx must accept them too, and refuse a sample of the others.

use fastrand::Rng;

use super::*;

const ATTEMPTS: usize = 50;
const REFUSALS_CHECKED: usize = 2;
const READ_ONLY_OBJECTS: usize = 2;

const TYPES: [(&str, &str); 8] = [
    ("v1", "ConfigMap"),
    ("v1", "Namespace"),
    ("apps/v1", "Deployment"),
    ("extensions/v1beta1", "Deployment"),
    ("corp.example/v1", "Issuer"),
    ("corp.example/v1", "Namespace"),
    ("v1", "List"),
    ("v1", "Secret"),
];
const NAMES: [&str; 6] = ["a", "web:a", "shop:a", "b", "web:b", "web:c"];
const FIELDS: [&str; 12] = [
    "",
    "/kind",
    "/type",
    "/data",
    "/spec",
    "/items",
    "/metadata",
    "/metadata/name",
    "/metadata/namespace",
    "/metadata/labels",
    "/metadata/annotations",
    "/metadata/ownerReferences",
];
const KEYS: [&str; 8] = ["-", "0", "1", "00", "k", "", "kfx~1keep", "helm.sh~1hook"];
const STATES: [&str; 5] = ["exists", "ready", "condition=Ready", "condition=", "field=/status"];

#[test]
fn generated_calls_agree_without_capabilities() {
    (0..8).for_each(|seed| check(seed, &[]));
}

#[test]
fn generated_calls_agree_with_capabilities() {
    (100..104).for_each(|seed| check(seed, &["lookup", "secrets"]));
}

fn check(seed: u64, allow: &'static [&'static str]) {
    println!("seed {seed}");
    let reads_secrets = allow.contains(&"secrets");
    let mut generator = Generator { rng: Rng::with_seed(seed), ids: 0, reads_secrets };
    let mut case = Case { objects: generator.list(), allow, live: None, calls: vec![entries()] };
    let mut refused = Vec::new();
    for _ in 0..ATTEMPTS {
        let call = generator.call();
        let is_addition = call.get("add").is_some();
        let longer = case.with_calls(case.calls.iter().cloned().chain([call]));
        if native::run(&longer).objects.is_some() {
            generator.ids += u32::from(is_addition);
            case = longer;
        } else {
            refused.push(longer);
        }
    }
    assert!(case.calls.len() > ATTEMPTS / 5, "too few calls were accepted to prove anything");
    case.compare();
    generator.rng.shuffle(&mut refused);
    refused.iter().take(REFUSALS_CHECKED).for_each(|case| drop(case.compare()));
}

struct Generator {
    rng: Rng,
    /// How many ids have been given out.
    ids: u32,
    /// kfx blots a Secret's long values out of the answers of a guest that can read them.
    reads_secrets: bool,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn id(&mut self) -> u32 {
        self.rng.u32(..self.ids)
    }

    /// One object of each type but `List`, which kfx would unwrap as it reads the files.
    fn list(&mut self) -> Vec<Value> {
        let mut objects = Vec::new();
        let mut types = TYPES;
        self.rng.shuffle(&mut types);
        for (api_version, kind) in types.into_iter().filter(|(_, kind)| *kind != "List") {
            let mut object = with(object(api_version, kind, self.pick(&NAMES)), "/data/k", "eA==");
            if objects.len() < READ_ONLY_OBJECTS {
                object["metadata"]["labels"] = json!({READ_ONLY: ""});
            }
            objects.push(object);
        }
        self.rng.shuffle(&mut objects);
        self.ids = objects.len() as u32;
        objects
    }

    fn object(&mut self) -> Value {
        let (api_version, kind) = self.pick(&TYPES);
        let object = object(api_version, kind, self.pick(&NAMES));
        if kind == "List" { with(object, "/items", json!([self.object()])) } else { object }
    }

    fn pointer(&mut self) -> String {
        let field = self.pick(&FIELDS).to_owned();
        (0..self.rng.u8(..3)).fold(field, |pointer, _| pointer + "/" + self.pick(&KEYS))
    }

    fn value(&mut self) -> Value {
        match self.rng.u8(..9) {
            0 => Value::Null,
            1 => self.pick(&[1.0, 0.5]).into(),
            2 => json!([self.value(), self.value()]),
            3 => json!({"k": self.value()}),
            4 if !self.reads_secrets => self.object(),
            _ => self.pick(&["a", "b", "web", "", "false"]).into(),
        }
    }

    fn call(&mut self) -> Value {
        let id = self.id();
        match self.rng.u8(..16) {
            0..6 => set(id, &self.pointer(), self.value()),
            6..8 => unset(id, &self.pointer()),
            8 => get(id, &self.pointer()),
            9 => get(id, ""),
            10..12 => add(&self.object(), self.rng.bool().then_some(id)),
            12 => remove(id),
            13 => reorder(&[id, self.id(), self.id()]),
            14 => depends_on(id, &self.object(), self.pick(&STATES)),
            _ => lookup(&self.object()),
        }
    }
}

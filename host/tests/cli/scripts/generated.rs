//! Random edits are made by a script and by this test, and both must give the same object.

use fastrand::Rng;
use serde_json::{Value, json};

use super::project;

const KEYS: [&str; 7] = ["name", "a", "b", "a/b", "~1", "-", "0"];

fn value(rng: &mut Rng, depth: usize) -> Value {
    let scalars = [
        json!(null),
        json!(true),
        json!(1),
        json!(0),
        json!(2.5),
        json!(i64::MIN),
        json!(u64::MAX),
        json!("1"),
        json!("1.10"),
        json!("true"),
        json!(""),
        json!("a\nb"),
    ];
    match rng.usize(..if depth == 0 { 1 } else { 3 }) {
        0 => rng.choice(scalars).unwrap(),
        1 => (0..rng.usize(..5)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..5))
            .map(|_| (rng.choice(KEYS).unwrap(), value(rng, depth - 1)))
            .collect(),
    }
}

/// Edits a dict or a list somewhere in `at`, and gives the statement that does the same.
fn edit(rng: &mut Rng, at: &mut Value, path: &str) -> String {
    let inner: Vec<(Value, &mut Value)> = match at {
        Value::Object(map) => map.iter_mut().map(|(key, child)| (json!(key), child)).collect(),
        Value::Array(list) => {
            list.iter_mut().enumerate().map(|(i, child)| (json!(i), child)).collect()
        }
        _ => unreachable!(),
    };
    let inner = Vec::from_iter(inner.into_iter().filter(|(_, it)| it.is_object() || it.is_array()));
    if let Some((key, child)) = rng.choice(inner).filter(|_| rng.usize(..4) > 0) {
        return edit(rng, child, &format!("{path}[{key}]"));
    }
    let (new, key) = (value(rng, 2), rng.choice(KEYS).unwrap());
    let literal = format!("json.decode({})", json!(new.to_string()));
    match (at, rng.usize(..3)) {
        (Value::Object(map), 0) => {
            map.remove(key);
            format!("{path}.pop({key:?}, None)")
        }
        (Value::Object(map), _) => {
            map.insert(key.into(), new);
            format!("{path}[{key:?}] = {literal}")
        }
        (Value::Array(list), choice) if choice == 0 || list.is_empty() => {
            let index = rng.usize(..=list.len());
            list.insert(index, new);
            format!("{path}.insert({index}, {literal})")
        }
        (Value::Array(list), 1) => {
            let index = rng.usize(..list.len());
            list.remove(index);
            format!("{path}.pop({index})")
        }
        (Value::Array(list), _) => {
            list.rotate_left(1);
            format!("{path}.append({path}.pop(0))")
        }
        _ => unreachable!(),
    }
}

#[test]
fn a_script_leaves_the_objects_that_its_edits_make() {
    let mut rng = Rng::with_seed(1);
    let (mut before, mut after, mut script) =
        (Vec::new(), Vec::new(), "all = objects()\n".to_owned());
    for index in 0..500 {
        let mut object = json!({"apiVersion": "a.example/v1", "kind": "A",
            "metadata": {"name": format!("a{index:03}")}, "spec": {"a": value(&mut rng, 4), "b": value(&mut rng, 3)}});
        before.push(object.clone());
        for _ in 0..rng.usize(..6) {
            script +=
                &(edit(&mut rng, &mut object["spec"], &format!("all[{index}]['spec']")) + "\n");
        }
        after.push(object);
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": before});
    let built = project(&script, "").file("objects.yaml", list.to_string()).build(["config.yaml"]);
    assert_eq!(built.len(), after.len());
    built.iter().zip(&after).for_each(|(built, expected)| assert_eq!(built, expected));
}

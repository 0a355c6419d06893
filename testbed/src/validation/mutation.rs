//! The mistakes that people make in a manifest.

use fastrand::Rng;
use serde_json::{Value, json};

/// Gives `object` the form in which kfx would send it, so that the server is asked about the same.
pub fn prepare(object: &mut Value) {
    drop_nulls(object);
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
        if fields.contains_key("aggregationRule") {
            fields.remove("rules");
        }
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|key, value| !value.is_null() && key != "caBundle");
            map.values_mut().for_each(drop_nulls);
        }
        Value::Array(list) => list.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// A copy that is a new object to the server, and that kfx does not take for another.
pub fn renamed(object: &Value, number: usize) -> Value {
    let mut copy = object.clone();
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    copy["metadata"]["name"] = match text("/kind") {
        "CustomResourceDefinition" => {
            let group = format!("m{number}.{}", text("/spec/group"));
            copy["spec"]["group"] = json!(group);
            json!(format!("{}.{group}", text("/spec/names/plural")))
        }
        kind => json!(format!("{}-m{number}", kind.to_lowercase())),
    };
    copy
}

/// Changes one field, and says how.
pub fn mutate(object: &mut Value, random: &mut Rng) -> String {
    let mut pointers = Vec::new();
    collect("", object, &mut pointers);
    loop {
        let pointer = &pointers[random.usize(..pointers.len())];
        // Without these there is no object, and kfx refuses the whole build.
        let is_essential =
            ["/apiVersion", "/kind", "/metadata", "/metadata/name"].contains(&&**pointer);
        let change = match random.u32(..100) {
            0..45 => {
                object.pointer_mut(pointer).and_then(|value| replace(value, is_essential, random))
            }
            _ if is_essential => None,
            45..60 => object.pointer_mut(pointer).and_then(|value| retype(value, random)),
            _ => restructure(object, pointer, random),
        };
        if let Some(change) = change {
            return format!("{pointer} {change}");
        }
    }
}

fn collect(pointer: &str, value: &Value, pointers: &mut Vec<String>) {
    let fields = value.as_object().into_iter().flatten().map(|(key, value)| (escaped(key), value));
    let items =
        value.as_array().into_iter().flatten().enumerate().map(|(i, item)| (i.to_string(), item));
    for (segment, child) in fields.chain(items) {
        let pointer = format!("{pointer}/{segment}");
        collect(&pointer, child, pointers);
        pointers.push(pointer);
    }
}

fn escaped(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// Another value of the same type.
fn replace(value: &mut Value, is_essential: bool, random: &mut Rng) -> Option<String> {
    *value = match &*value {
        Value::String(text) => json!(match random.u32(..7) {
            0 => text.to_uppercase(),
            1 => format!("{text} x"),
            2 => format!("{text}_"),
            3 => format!("{text}{}", "x".repeat(260)),
            4 => format!("-{text}"),
            5 if !is_essential => String::new(),
            _ => misspelt(text, random)?,
        }),
        Value::Number(_) => random.choice([json!(-1), json!(0), json!(1.5), json!(70_000)])?,
        Value::Bool(flag) => json!(!flag),
        Value::Array(_) if !is_essential => json!([]),
        Value::Object(_) if !is_essential => json!({}),
        _ => return None,
    };
    Some(format!("is {:.80}", value.to_string()))
}

fn retype(value: &mut Value, random: &mut Rng) -> Option<String> {
    *value = match &*value {
        Value::String(_) => random.choice([json!(8), json!(true), json!([value])])?,
        Value::Array(list) => list.first()?.clone(),
        Value::Object(_) => random.choice([json!([value]), json!("text")])?,
        scalar => json!(scalar.to_string()),
    };
    Some(format!("is {:.80}", value.to_string()))
}

/// Drops, repeats, misspells or outdents what is at `pointer`.
fn restructure(object: &mut Value, pointer: &str, random: &mut Rng) -> Option<String> {
    let (parent, segment) = pointer.rsplit_once('/')?;
    let key = segment.replace("~1", "/").replace("~0", "~");
    match (object.pointer_mut(parent)?, random.u32(..5)) {
        (Value::Array(list), choice) => {
            let index = key.parse().ok()?;
            match choice {
                0..3 => list.push(list.get(index).cloned()?),
                _ => drop(list.remove(index)),
            }
            Some(if choice < 3 { "is repeated" } else { "is dropped" }.into())
        }
        (Value::Object(map), 0..2) => map.remove(&key).map(|_| "is dropped".into()),
        (Value::Object(map), 2..4) => {
            let typo = misspelt(&key, random)?;
            let value = map.remove(&key)?;
            map.insert(typo.clone(), value);
            Some(format!("is spelt {typo}"))
        }
        _ => {
            let outer = parent.rsplit_once('/')?.0;
            object.pointer(outer)?.as_object().filter(|map| !map.contains_key(&key))?;
            let value = object.pointer_mut(parent)?.as_object_mut()?.remove(&key)?;
            object.pointer_mut(outer)?[&key] = value;
            Some("is outdented".into())
        }
    }
}

/// With a letter missing.
fn misspelt(text: &str, random: &mut Rng) -> Option<String> {
    let (place, _) = random
        .choice(Vec::from_iter(text.char_indices().filter(|(_, c)| c.is_ascii_alphabetic())))?;
    Some([&text[..place], &text[place + 1..]].concat())
}

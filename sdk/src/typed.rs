//! Objects as Rust types, whether from `k8s-openapi` or of one's own.
//!
//! A type knows only some fields, so an edit is never written back whole. What the edit changed
//! is carried over to the object as it really is.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, Object, Result, Value};

impl Object {
    /// Fetches the whole object as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_value(self.value()).with_context(|| format!("cannot read {self}"))
    }

    /// Edits the object as a `T`. The fields that `T` does not have are kept.
    ///
    /// They follow an item of a list when it moves. An item that also changes is recognised by
    /// its `name`, or else by its place.
    pub fn edit_as<T, R>(&self, edit: impl FnOnce(&mut T) -> R) -> Result<R>
    where
        T: Serialize + DeserializeOwned,
    {
        let mut draft = self.edit();
        let mut typed = T::deserialize(&*draft).with_context(|| format!("cannot read {self}"))?;
        let before = serde_json::to_value(&typed)?;
        let result = edit(&mut typed);
        carry(&before, serde_json::to_value(&typed)?, &mut draft);
        Ok(result)
    }
}

#[cfg(feature = "k8s-openapi")]
impl crate::Items {
    /// The objects of a `k8s-openapi` type's kind and API version, writable or not.
    pub fn of_type<T: k8s_openapi::Resource>(&self) -> impl Iterator<Item = Object> {
        self.iter().filter(|o| o.kind() == T::KIND && o.api_version() == T::API_VERSION)
    }
}

/// Makes in `real` the change from `before` to `after`.
fn carry(before: &Value, after: Value, real: &mut Value) {
    match (before, after, real) {
        (before, after, _) if *before == after => {}
        (Value::Object(before), Value::Object(after), Value::Object(real)) => {
            real.retain(|key, _| after.contains_key(key) || !before.contains_key(key));
            for (key, after) in after {
                match before.get(&key) {
                    Some(before) if *before == after => {}
                    Some(before) => carry(before, after, real.entry(key).or_insert(Value::Null)),
                    None => drop(real.insert(key, after)),
                }
            }
        }
        (Value::Array(before), Value::Array(after), Value::Array(real))
            if before.len() == real.len() =>
        {
            let origins = origins(before, &after);
            let carried = after.into_iter().zip(origins).map(|(item, origin)| {
                let Some(index) = origin else { return item };
                carry(&before[index], item, &mut real[index]);
                real[index].take()
            });
            *real = carried.collect();
        }
        (_, after, real) => *real = after,
    }
}

/// For each item of `after`, the index of the one in `before` that it was.
fn origins(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let surest_first: [&dyn Fn(usize, usize) -> bool; 3] = [
        &|old, new| before[old] == after[new],
        &|old, new| before[old]["name"].is_string() && before[old]["name"] == after[new]["name"],
        &|old, new| old == new,
    ];
    let mut origins = vec![None; after.len()];
    let mut unclaimed: Vec<usize> = (0..before.len()).collect();
    for was in surest_first {
        for (new, origin) in origins.iter_mut().enumerate().filter(|(_, found)| found.is_none()) {
            let found = unclaimed.iter().position(|&old| was(old, new));
            *origin = found.map(|index| unclaimed.remove(index));
        }
    }
    origins
}

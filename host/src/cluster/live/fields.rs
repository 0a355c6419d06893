//! Sets of fields, as `managedFields` spells them in `fieldsV1`.
//!
//! A set is a tree of steps: `f:` and a key, `k:` and the keys of a list item, or `v:` and its
//! value. A step is a member itself if nothing is beneath it, or `.` is.

use std::fmt;

use serde_json::{Value, json};

use crate::resource::Node;

/// The steps from an object to one of its fields or list items.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldPath(Vec<String>);

impl FieldPath {
    pub fn of_keys(keys: &[&str]) -> Self {
        Self(keys.iter().map(|key| format!("f:{key}")).collect())
    }

    pub fn child(&self, planned: &str) -> Self {
        Self(self.0.iter().cloned().chain([planned.to_owned()]).collect())
    }

    /// The key of each step, or `None` where it leads into a list.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = Option<&str>> {
        self.0.iter().map(|planned| planned.strip_prefix("f:"))
    }

    pub fn get<'a>(&self, object: &'a Node) -> Option<&'a Node> {
        self.0.iter().try_fold(object, |node, planned| follow(node, planned))
    }

    /// Does nothing unless the path ends in a key, of a map that exists.
    pub fn set(&self, object: &mut Node, value: Node) {
        if let Some((holder, planned)) = self.holder(object)
            && let (Some(map), Some(key)) = (holder.as_map_mut(), planned.strip_prefix("f:"))
        {
            map.insert(key, value);
        }
    }

    pub fn remove(&self, object: &mut Node) {
        if let Some((holder, planned)) = self.holder(object) {
            remove(holder, planned);
        }
    }

    /// Whether `set` has this field, or anything within it.
    pub fn is_in(&self, set: &Value) -> bool {
        self.0.iter().try_fold(set, Value::get).is_some()
    }

    fn holder<'a>(&self, object: &'a mut Node) -> Option<(&'a mut Node, &str)> {
        let (last, steps) = self.0.split_last()?;
        Some((steps.iter().try_fold(object, |node, planned| follow_mut(node, planned))?, last))
    }
}

/// As the server writes it in a conflict: `.spec.containers[name="web"].image`.
impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|planned| match planned.split_once(':').unwrap_or_default() {
            ("f", key) => write!(f, ".{key}"),
            ("k", json) => {
                let keys = Node::from_json(json).unwrap_or_default();
                let pairs = keys.entries().map(|(key, value)| format!("{key}={}", value.to_json()));
                write!(f, "[{}]", Vec::from_iter(pairs).join(","))
            }
            (_, json) => write!(f, "[={json}]"),
        })
    }
}

pub fn without<'a>(object: &Node, paths: impl IntoIterator<Item = &'a FieldPath>) -> Node {
    let mut object = object.clone();
    paths.into_iter().for_each(|path| path.remove(&mut object));
    object
}

pub fn steps(set: &Value) -> impl Iterator<Item = (&String, &Value)> {
    set.as_object().into_iter().flatten()
}

pub fn is_empty(set: &Value) -> bool {
    steps(set).next().is_none()
}

pub fn unite(into: &mut Value, from: &Value) {
    for (planned, below) in steps(from) {
        if let Some(steps) = into.as_object_mut() {
            unite(steps.entry(planned).or_insert(json!({})), below);
        }
    }
}

pub fn difference(set: &Value, minus: &Value) -> Value {
    let rest = steps(set).filter_map(|(planned, below)| match minus.get(planned) {
        None => Some((planned.clone(), below.clone())),
        Some(minus) => {
            Some((planned.clone(), difference(below, minus))).filter(|(_, rest)| !is_empty(rest))
        }
    });
    rest.collect()
}

/// The members with nothing beneath them: scalars, and maps and lists that are empty or atomic.
pub fn leaves(set: &Value) -> Vec<FieldPath> {
    paths(set).into_iter().filter(|(_, below)| is_empty(below)).map(|(path, _)| path).collect()
}

/// Each member and each step on the way to one, with what is beneath it.
pub fn paths(set: &Value) -> Vec<(FieldPath, &Value)> {
    let (mut paths, mut pending) = (Vec::new(), vec![(FieldPath::default(), set)]);
    while let Some((path, set)) = pending.pop() {
        for (planned, below) in steps(set).filter(|(planned, _)| *planned != ".") {
            paths.push((path.child(planned), below));
            pending.push((path.child(planned), below));
        }
    }
    paths
}

/// What `planned` leads to from `node`.
pub fn follow<'a>(node: &'a Node, planned: &str) -> Option<&'a Node> {
    match planned.strip_prefix("f:") {
        Some(key) => node.get(key),
        None => node.items().get(place_of(planned, node)?),
    }
}

pub fn follow_mut<'a>(node: &'a mut Node, planned: &str) -> Option<&'a mut Node> {
    match planned.strip_prefix("f:") {
        Some(key) => node.get_mut(key),
        None => {
            let place = place_of(planned, node)?;
            node.as_list_mut()?.make_mut().get_mut(place)
        }
    }
}

pub fn remove(node: &mut Node, planned: &str) {
    if let (Some(key), Some(map)) = (planned.strip_prefix("f:"), node.as_map_mut()) {
        map.remove(key);
    } else if let (Some(place), Some(list)) = (place_of(planned, node), node.as_list_mut()) {
        list.remove(place);
    }
}

/// Where in `list` the item is that `planned` names.
pub fn place_of(planned: &str, list: &Node) -> Option<usize> {
    let (how, json) = planned.split_once(':').filter(|(how, _)| *how != "f")?;
    let named = Node::from_json(json).ok()?;
    let mut items = list.items().iter();
    if how == "v" {
        return items.position(|item| *item == named);
    }
    // A manifest may leave one of an item's keys to its default, as with a port's protocol.
    let may_be_default = |key: &str, value: &Node| key != "protocol" || value.text() == Some("TCP");
    let has_keys = |item: &Node, with_defaults: bool| {
        named.entries().all(|(key, value)| match item.get(key) {
            Some(own) => own == value,
            None => with_defaults && may_be_default(key, value),
        })
    };
    let exact = items.clone().position(|item| has_keys(item, false));
    exact.or_else(|| items.position(|item| has_keys(item, true)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_without_a_protocol_is_the_tcp_one() {
        let ports = Node::from_json(r#"[{"port":53},{"port":54,"protocol":"UDP"}]"#).unwrap();
        let place = |port, protocol| {
            place_of(&format!("k:{}", json!({"port": port, "protocol": protocol})), &ports)
        };
        assert_eq!(
            [place(53, "TCP"), place(53, "UDP"), place(54, "UDP")],
            [Some(0), None, Some(1)]
        );
    }

    #[test]
    fn a_path_reads_as_the_server_writes_it() {
        let set = json!({"f:env": {r#"k:{"name":"A"}"#: {".": {}, "f:value": {}}}});
        let paths = Vec::from_iter(leaves(&set).iter().map(FieldPath::to_string));
        assert_eq!(paths, [r#".env[name="A"].value"#]);
    }
}

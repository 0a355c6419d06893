//! The fields in which two bodies differ.

use rustc_hash::FxHashSet;

use super::{Field, FieldSegment};
use crate::resource::{Node, Value, align};

pub struct Change<'a> {
    /// Where it is afterwards or, if it was removed, where it was.
    pub field: Field,
    pub before: Option<&'a Node>,
    pub after: Option<&'a Node>,
}

pub fn changes<'a>(before: &'a Node, after: &'a Node) -> Vec<Change<'a>> {
    let mut found = Vec::new();
    collect(Field::default(), Some(before), Some(after), &mut found);
    found
}

fn collect<'a>(
    field: Field,
    before: Option<&'a Node>,
    after: Option<&'a Node>,
    found: &mut Vec<Change<'a>>,
) {
    match (before.map(|node| &node.value), after.map(|node| &node.value)) {
        _ if before == after => {}
        (Some(Value::Map(old)), Some(Value::Map(new))) => {
            for key in new.keys().chain(old.keys().filter(|key| new.get(key).is_none())) {
                collect(
                    field.join(FieldSegment::Key(key.into())),
                    old.get(key),
                    new.get(key),
                    found,
                );
            }
        }
        (Some(Value::List(old)), Some(Value::List(new))) => {
            let earlier = align(old, new);
            for (index, item) in new.iter().enumerate() {
                let was = earlier[index].map(|index| &old[index]);
                collect(field.join(FieldSegment::Index(index)), was, Some(item), found);
            }
            let kept: FxHashSet<usize> = earlier.into_iter().flatten().collect();
            for index in (0..old.len()).filter(|index| !kept.contains(index)) {
                collect(field.join(FieldSegment::Index(index)), Some(&old[index]), None, found);
            }
        }
        _ => found.push(Change { field, before, after }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(before: &str, after: &str) -> Vec<String> {
        let (before, after) = (Node::from_json(before).unwrap(), Node::from_json(after).unwrap());
        let show = |node: Option<&Node>| node.map_or("-".to_owned(), Node::to_json);
        let found = changes(&before, &after);
        found.iter().map(|c| format!("{} {} {}", c.field, show(c.before), show(c.after))).collect()
    }

    #[test]
    fn an_item_that_moved_is_still_itself() {
        let before = r#"{"env":[{"name":"A","value":"1"},{"name":"B"}]}"#;
        let after = r#"{"env":[{"name":"C"},{"name":"A","value":"2"}]}"#;
        assert_eq!(
            changed(before, after),
            [r#"env[0] - {"name":"C"}"#, r#"env[1].value "1" "2""#, r#"env[1] {"name":"B"} -"#]
        );
    }

    #[test]
    fn an_item_with_no_key_is_edited_in_place() {
        assert_eq!(
            changed(r#"{"args":["a","b"],"x":1}"#, r#"{"args":["a","c"]}"#),
            [r#"args[1] "b" "c""#, "x 1 -"]
        );
    }
}

//! The suffix that a generated object's name takes from its content.

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::render::kustomize::Dialect;
use crate::render::kustomize::go::escape_json;
use crate::render::kustomize::model::{Resources, Tracked, rewrite};
use crate::resource::{Cause, Map, Node, Object};

pub fn add_suffixes(resources: &mut Resources, dialect: Dialect) -> Result<()> {
    resources
        .edit_all(|tracked| if tracked.wants_hash { add_suffix(tracked, dialect) } else { Ok(()) })
}

fn add_suffix(tracked: &mut Tracked, dialect: Dialect) -> Result<()> {
    let cause = Cause::new("hash suffix", tracked.object().origin());
    let name = format!("{}-{}", tracked.id().name, suffix(tracked.object(), dialect));
    tracked.remember_id();
    tracked.rewrite_metadata("name", &cause, |old| {
        Ok(Some(rewrite::string_over(Some(old), &name, old.origin)))
    })
}

fn suffix(object: &Object, dialect: Dialect) -> String {
    let digest = Sha256::digest(escape_json(&hashed_part(object, dialect).to_json(), dialect));
    // kustomize swaps out whatever could spell a word.
    let swap = |digit| match digit {
        '0' => 'g',
        '1' => 'h',
        '3' => 'k',
        'a' => 'm',
        'e' => 't',
        other => other,
    };
    hex::encode(&digest[..5]).chars().map(swap).collect()
}

fn hashed_part(object: &Object, dialect: Dialect) -> Node {
    let (name, absent) = match dialect {
        Dialect::V3 => (object.name(), Node::NULL),
        Dialect::V5 => ("", "".into()),
    };
    let field = |key| object.body().get(key).filter(|value| !value.is_null()).cloned();
    let mut part = Map::from_iter([("kind", object.kind()), ("name", name)]);
    part.insert("data", field("data").unwrap_or(absent));
    let extra = match object.kind() {
        "ConfigMap" => Some("binaryData"),
        "Secret" => {
            part.insert("type", field("type").unwrap_or_else(|| "".into()));
            (dialect == Dialect::V5).then_some("stringData")
        }
        _ => return object.body().clone(),
    };
    if let Some(key) = extra
        && let Some(value) = field(key).filter(|value| value.as_map().is_some())
    {
        part.insert(key, value);
    }
    part.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::BuildContext;

    #[test]
    fn suffixes_are_those_that_kustomize_gives() {
        let with_data = r#"{"kind":"ConfigMap","metadata":{"name":"b"},"data":{"k":"v"}}"#;
        for (json, dialect, expected) in [
            (with_data, Dialect::V5, "bdg947hgcc"),
            (with_data, Dialect::V3, "ttt7bfg44f"),
            (r#"{"kind":"ConfigMap","metadata":{"name":"b"}}"#, Dialect::V5, "6ct58987ht"),
            (
                r#"{"kind":"Secret","metadata":{"name":"b"},"data":{},"type":"Opaque"}"#,
                Dialect::V5,
                "46f8b28mk5",
            ),
        ] {
            let objects =
                Object::from_documents([Node::from_json(json).unwrap()], &BuildContext::default())
                    .unwrap();
            assert_eq!(suffix(&objects[0], dialect), expected);
        }
    }
}

//! The `$patch` key of a strategic merge patch.

use crate::diagnostic::Diagnostic;
use crate::render::kustomize::model::rewrite::source_text;
use crate::resource::Node;

pub const DIRECTIVE: &str = "$patch";

#[derive(Clone, Copy, PartialEq)]
pub enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    pub fn of(node: &Node) -> Result<Self, Diagnostic> {
        let Some(directive) = node.get(DIRECTIVE) else {
            return Ok(Self::Merge);
        };
        match source_text(directive) {
            "merge" => Ok(Self::Merge),
            "replace" => Ok(Self::Replace),
            "delete" => Ok(Self::Delete),
            _ => Err(Diagnostic::new("`$patch` takes `merge`, `replace` or `delete`")
                .at(directive.origin)),
        }
    }

    /// Whether `item` is a directive for its list, and nothing else.
    pub fn is_all_of(item: &Node) -> bool {
        item.as_map().is_some_and(|map| map.keys().eq([DIRECTIVE]))
    }
}

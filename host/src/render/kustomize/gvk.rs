//! The group, version and kind of an object, or a pattern for them.

use crate::resource::Text;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gvk {
    pub group: Text,
    pub version: Text,
    pub kind: Text,
}

impl Gvk {
    pub fn new(group: &str, version: &str, kind: &str) -> Self {
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    /// Whether `other` agrees with each part of this that is not empty.
    pub fn selects(&self, other: &Self) -> bool {
        let agrees = |part: &Text, other: &Text| part.is_empty() || part == other;
        agrees(&self.kind, &other.kind)
            && agrees(&self.group, &other.group)
            && agrees(&self.version, &other.version)
    }

    pub fn is_crd(&self) -> bool {
        self.kind == "CustomResourceDefinition"
    }
}

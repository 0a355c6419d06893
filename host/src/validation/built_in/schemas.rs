//! The kinds and types of Kubernetes' own API, for each supported version.
//!
//! `schemas.txt` has three sorts of line:
//!
//! ```text
//! kind API_VERSION KIND PLURAL TYPE_NAME
//! type TYPE_NAME
//!   FIELD TYPE
//! ```
//!
//! A kind or a field may end with `+MINOR`, the release that added it, and `-MINOR`, the one that
//! removed it. A `TYPE` is a type's name, a scalar such as `string`, `{}TYPE` for a map, or
//! `[KEYS]TYPE` for a list whose items must differ in those keys.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::validation::KubernetesVersion;

pub static SCHEMAS: LazyLock<Schemas> = LazyLock::new(|| {
    Schemas::parse(include_str!("schemas.txt")).expect("the embedded schemas are well formed")
});

#[derive(Default)]
pub struct Schemas {
    pub kinds: Vec<Kind>,
    /// The fields of each type, sorted by name.
    pub types: FxHashMap<&'static str, Vec<Field>>,
}

pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    pub type_name: &'static str,
    pub versions: Range<KubernetesVersion>,
}

pub struct Field {
    pub name: &'static str,
    pub notation: &'static str,
    pub versions: Range<KubernetesVersion>,
}

impl Schemas {
    fn parse(text: &'static str) -> Option<Self> {
        let (mut schemas, mut holder) = (Self::default(), "");
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            match Vec::from_iter(line.split(' '))[..] {
                ["kind", api_version, name, plural, type_name, ref changes @ ..] => {
                    let versions = versions(changes)?;
                    schemas.kinds.push(Kind { api_version, name, plural, type_name, versions });
                }
                ["type", name] => holder = name,
                ["", "", name, notation, ref changes @ ..] => {
                    let field = Field { name, notation, versions: versions(changes)? };
                    schemas.types.entry(holder).or_default().push(field);
                }
                _ => return None,
            }
        }
        Some(schemas)
    }
}

fn versions(changes: &[&str]) -> Option<Range<KubernetesVersion>> {
    let mut versions = KubernetesVersion(0)..KubernetesVersion(u32::MAX);
    for change in changes {
        let end = if change.starts_with('+') { &mut versions.start } else { &mut versions.end };
        end.0 = change.get(1..)?.parse().ok()?;
    }
    Some(versions)
}

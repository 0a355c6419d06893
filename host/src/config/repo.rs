//! An entry of `spec.repos`, which a Pipeline and a KfDef write alike.

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostic::Diagnostic;
use crate::resource::Located;

/// A tree of manifests.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Repo {
    /// What sources call it. It replaces a KfDef's repo of the same name.
    pub name: Located<String>,
    /// A folder, a tarball or zip (local or by URL), or a git URL.
    pub uri: Located<String>,
}

pub(super) fn distinct(repos: Vec<Repo>) -> Result<Vec<Repo>, Diagnostic> {
    let mut seen = FxHashSet::default();
    match repos.iter().find(|repo| !seen.insert(repo.name.as_str())) {
        Some(Repo { name, .. }) => Err(Diagnostic::new(format!("two repos are named `{name}`"))
            .at(name.origin)
            .hint("rename one of them")),
        None => Ok(repos),
    }
}

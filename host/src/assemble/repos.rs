//! The repos that a source can name, and which definition of each counts.

use std::path::PathBuf;

use anyhow::Result;

use crate::config::{Location, pipeline};
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::Located;
use crate::source::{Fetcher, Repo};

/// The first definition of a name wins: the command line's, then each Pipeline's from the outside in.
#[derive(Clone, Default)]
pub(super) struct Repos(Vec<Definition>);

#[derive(Clone)]
struct Definition {
    name: String,
    uri: Located<String>,
    /// Where a relative `uri` starts. None for a config that may not read local files.
    base: Option<PathBuf>,
}

impl Repos {
    pub(super) fn from_flags(flags: &[(String, String)]) -> Self {
        let definition = |(name, uri): &(String, String)| Definition {
            name: name.clone(),
            uri: Located { value: uri.clone(), origin: Origin::named(format!("--repo {name}")) },
            base: Some(".".into()),
        };
        Self(flags.iter().rev().map(definition).collect())
    }

    pub(super) fn with(&self, repos: &[pipeline::Repo], config: &Location) -> Self {
        let definition = |repo: &pipeline::Repo| Definition {
            name: repo.name.to_string(),
            uri: repo.uri.clone(),
            base: config.is_trusted().then(|| config.folder().to_owned()),
        };
        Self(self.0.iter().cloned().chain(repos.iter().map(definition)).collect())
    }

    pub(super) fn open(&self, name: &Located<String>, fetcher: &Fetcher) -> Result<Repo> {
        self.open_if_defined(name, fetcher)?.ok_or_else(|| {
            let fault = Diagnostic::new(format!("there is no repo `{name}`")).at(name.origin);
            let fault = fault.hint("define it under `spec.repos`");
            fault.suggest(name, self.0.iter().map(|repo| repo.name.as_str())).into()
        })
    }

    pub(super) fn open_if_defined(&self, name: &str, fetcher: &Fetcher) -> Result<Option<Repo>> {
        let open = |Definition { uri, base, .. }: &Definition| {
            fetcher.repo(uri, base.as_deref(), uri.origin)
        };
        self.0.iter().find(|repo| repo.name == name).map(open).transpose()
    }
}

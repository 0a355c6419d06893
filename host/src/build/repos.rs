//! The repos that a source can name, and which definition of each counts.

use std::sync::Arc;

use anyhow::Result;

use crate::config::{self, Location};
use crate::diagnostic::{Diagnostic, Origin};
use crate::fetch::{Fetcher, Repo};
use crate::resource::Located;

/// The first definition of a name wins: the command line's, then each config's from the outside in.
#[derive(Clone, Default)]
pub(super) struct Repos(Vec<Arc<Definitions>>);

struct Definitions {
    repos: Vec<config::Repo>,
    config: Location,
}

impl Repos {
    pub(super) fn from_flags(flags: &[(String, String)]) -> Self {
        let repo = |(name, uri): &(String, String)| {
            let origin = Origin::named(format!("--repo {name}"));
            let located = |value: &String| Located { value: value.clone(), origin };
            config::Repo { name: located(name), uri: located(uri) }
        };
        // Like a config on standard input, a flag is trusted and starts from the current folder.
        Self::default().with(&Vec::from_iter(flags.iter().rev().map(repo)), &Location::Stdin)
    }

    pub(super) fn with(mut self, repos: &[config::Repo], config: &Location) -> Self {
        self.0.push(Arc::new(Definitions { repos: repos.to_vec(), config: config.clone() }));
        self
    }

    pub(super) fn open(&self, name: &Located<String>, fetcher: &Fetcher) -> Result<Repo> {
        let Some((Definitions { config, .. }, config::Repo { uri, .. })) =
            self.all().find(|(_, repo)| *repo.name == **name)
        else {
            return Err(Diagnostic::new(format!("there is no repo `{name}`"))
                .at(name.origin)
                .hint("define it under `spec.repos`")
                .suggest(name, self.all().map(|(_, repo)| repo.name.as_str()))
                .into());
        };
        Ok(fetcher.repo(uri, config).map_err(|fault| fault.at(uri.origin))?)
    }

    fn all(&self) -> impl Iterator<Item = (&Definitions, &config::Repo)> {
        self.0.iter().flat_map(|among| among.repos.iter().map(move |repo| (&**among, repo)))
    }
}

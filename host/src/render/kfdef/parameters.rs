//! Fills the lines of a `params.env` from an application's parameters.
//!
//! No line is ever added, and a value reaches an object only through the package's own generators
//! and vars. A filled line's origin names the parameter, which is what `kfx explain` shows.

use std::collections::BTreeSet;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::application::{Application, Parameters};
use crate::config::kfdef::{KfDef, Plugin};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::Located;

pub const FILE_NAME: &str = "params.env";

const NAMESPACE: &str = "namespace";

pub struct Filler<'a> {
    kfdef: &'a KfDef,
    build: &'a BuildContext,
    application: &'a str,
    overrides: &'a Parameters,
    /// None is empty: an empty parameter does not clear a default.
    given: Parameters,
    /// What kfctl filled in unasked.
    implied: Parameters,
    keys_seen: BTreeSet<String>,
}

impl<'a> Filler<'a> {
    pub fn for_mixin(
        kfdef: &'a KfDef,
        application: &'a Application,
        build: &'a BuildContext,
    ) -> Self {
        let from_kfdef = |value: &str| Located { value: value.to_owned(), origin: kfdef.origin };
        let project = kfdef.plugins.iter().find_map(|plugin| match &plugin.value {
            Plugin::Gcp(gcp) => Some(gcp.project.clone()),
            _ => None,
        });
        let implied = Parameters::from([
            (
                NAMESPACE.to_owned(),
                Located { origin: kfdef.namespace_origin, ..from_kfdef(&kfdef.namespace) },
            ),
            ("appName".to_owned(), from_kfdef(&kfdef.name)),
            ("project".to_owned(), project.unwrap_or_else(|| from_kfdef(""))),
        ]);
        let mut given = application.parameters.clone();
        given.extend(application.overrides.clone());
        Self::new(kfdef, application, given, implied, build)
    }

    pub fn for_overrides(
        kfdef: &'a KfDef,
        application: &'a Application,
        build: &'a BuildContext,
    ) -> Self {
        Self::new(kfdef, application, application.overrides.clone(), Parameters::new(), build)
    }

    fn new(
        kfdef: &'a KfDef,
        application: &'a Application,
        mut given: Parameters,
        implied: Parameters,
        build: &'a BuildContext,
    ) -> Self {
        given.retain(|_, value| !value.is_empty());
        Self {
            kfdef,
            build,
            application: &application.name,
            overrides: &application.overrides,
            given,
            implied,
            keys_seen: BTreeSet::new(),
        }
    }

    /// The namespace of all the application's objects.
    pub fn namespace(&self) -> Located<String> {
        self.value_of(NAMESPACE).unwrap_or_default()
    }

    fn value_of(&self, key: &str) -> Option<Located<String>> {
        let found = self.given.get(key).or(self.implied.get(key))?;
        Some(Located {
            value: found.value.clone(),
            origin: origin(self.application, key, found.origin),
        })
    }

    /// What `--set` gives for the literal `key`.
    pub fn override_of(&mut self, key: &str) -> Option<Located<String>> {
        self.overrides.get(key).filter(|value| !value.is_empty())?;
        self.keys_seen.insert(key.to_owned());
        self.value_of(key)
    }

    /// The lines of `file`, unless none of them is filled.
    pub fn fill(&mut self, file: &Path) -> Result<Option<Vec<Located<String>>>, Diagnostic> {
        let text = self.build.read_text(file, Origin::UNKNOWN)?;
        let file_origin = Origin::file(file);
        let mut is_changed = false;
        let mut lines = Vec::new();
        for (index, line) in text.lines().enumerate() {
            let filled = self.fill_line(line)?;
            is_changed |= filled.is_some();
            lines.push(filled.unwrap_or_else(|| Located {
                value: line.to_owned(),
                origin: file_origin.at_line(index + 1),
            }));
        }
        Ok(is_changed.then_some(lines))
    }

    fn fill_line(&mut self, line: &str) -> Result<Option<Located<String>>, Diagnostic> {
        let (key, default) = line.split_once('=').unwrap_or((line, ""));
        self.keys_seen.insert(key.to_owned());
        let Some(Located { mut value, origin }) = self.value_of(key) else {
            return Ok(None);
        };
        if value.contains(['\n', '\r']) {
            return Err(Diagnostic::new(format!(
                "the value has a line break, which {FILE_NAME} cannot hold"
            ))
            .at(origin)
            .hint("write it on one line; a `|` block ends with a line break, and `|-` does not"));
        }
        if key == "generateName" && default.is_empty() {
            value += &hex::encode(&seed(self.kfdef, self.application)[..4]);
        }
        Ok(Some(Located { value: format!("{key}={value}"), origin }))
    }

    /// A KfDef writes a parameter's name and its value on two lines.
    fn origin_of_name(&self, key: &str, value: &Located<String>) -> Origin {
        let entries = self.kfdef.entries.iter().filter(|entry| *entry.name == self.application);
        let mut written = entries.flat_map(|entry| &entry.kustomize_config.parameters);
        let parameter = written.find(|it| *it.name == key && it.value.origin == value.origin);
        parameter.map_or(value.origin, |parameter| parameter.name.origin)
    }

    pub fn warn_of_unused(&self) {
        for (key, value) in &self.given {
            let sets_namespace = key == NAMESPACE && self.implied.contains_key(NAMESPACE);
            if !sets_namespace && !self.keys_seen.contains(key) {
                let keys = self.keys_seen.iter().map(String::as_str);
                Diagnostic::new(format!(
                    "`{}.{key}` has no effect, since no {FILE_NAME} has that key",
                    self.application
                ))
                .at(self.origin_of_name(key, value))
                .suggest(key, keys.filter(|key| !key.is_empty() && !key.starts_with('#')))
                .warn(&self.build.warnings);
            }
        }
    }
}

pub fn origin(application: &str, key: &str, given_at: Origin) -> Origin {
    Origin::named(format!("parameter {application}.{key} ({given_at})"))
}

/// Stands in wherever kfctl drew a random number, so that two builds agree.
pub fn seed(kfdef: &KfDef, application: &str) -> [u8; 32] {
    Sha256::digest(format!("{}/{}/{application}", kfdef.namespace, kfdef.name)).into()
}

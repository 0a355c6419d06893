//! Gathers a KfDef's entries into applications, and applies the user's choices to them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::config::kfdef::{ApplicationEntry, KfDef, RepoRef};
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::Located;

/// An application of this name makes every one a stack: a kustomization that is built as it is.
pub const MAIN_STACK: &str = "kubeflow-apps";

pub struct Applications {
    pub list: Vec<Application>,
    pub uses_stacks: bool,
}

/// All the entries of one name.
#[derive(Default)]
pub struct Application {
    pub name: Located<String>,
    /// Each lies over those before it.
    pub folders: Vec<RepoRef>,
    pub overlays: Vec<Located<String>>,
    /// From the KfDef and its plugins.
    pub parameters: Parameters,
    /// From `--set`. They win, and unlike `parameters` they also reach into a stack.
    pub overrides: Parameters,
    /// The KfDef's `parameters` that a plugin has replaced.
    pub displaced: Parameters,
    /// What plugins set in a stack, by the application that it is meant for.
    pub stack_parameters: BTreeMap<&'static str, Parameters>,
}

pub type Parameters = BTreeMap<String, Located<String>>;

impl Applications {
    pub fn of(kfdef: &KfDef) -> Self {
        let mut list: Vec<Application> = Vec::new();
        let mut places = FxHashMap::default();
        for entry in &kfdef.entries {
            let place = *places.entry(entry.name.as_str()).or_insert_with(|| {
                list.push(Application { name: entry.name.clone(), ..Application::default() });
                list.len() - 1
            });
            list[place].add(entry);
        }
        Self { list, uses_stacks: places.contains_key(MAIN_STACK) }
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Application> {
        self.list.iter_mut().find(|application| *application.name == name)
    }

    pub fn set(
        &mut self,
        kfdef: &KfDef,
        settings: &[(String, Located<String>)],
    ) -> Result<(), Diagnostic> {
        for (key, value) in settings {
            let Some((name, parameter)) = kfdef.split_parameter(key) else { continue };
            // A plugin may have dropped it.
            let Some(application) = self.get_mut(name) else {
                return Err(self.unknown(name, value.origin));
            };
            if !value.is_empty() {
                application.overrides.insert(parameter.to_owned(), value.clone());
            }
        }
        Ok(())
    }

    /// Keeps those that are `wanted`, or all if none is.
    pub fn select(&mut self, wanted: &[Located<String>]) -> Result<(), Diagnostic> {
        if let Some(name) =
            wanted.iter().find(|name| self.list.iter().all(|known| *known.name != ***name))
        {
            return Err(self.unknown(name, name.origin));
        }
        self.list
            .retain(|known| wanted.is_empty() || wanted.iter().any(|name| **name == *known.name));
        Ok(())
    }

    fn unknown(&self, name: &str, origin: Origin) -> Diagnostic {
        Diagnostic::new(format!("the KfDef has no application `{name}`"))
            .at(origin)
            .suggest(name, self.list.iter().map(|known| known.name.as_str()))
    }
}

impl Application {
    fn add(&mut self, entry: &ApplicationEntry) {
        let config = &entry.kustomize_config;
        self.folders.push(config.repo_ref.clone());
        self.overlays.retain(|earlier| config.overlays.iter().all(|later| **later != **earlier));
        self.overlays.extend_from_slice(&config.overlays);
        let parameters = config.parameters.iter();
        self.parameters
            .extend(parameters.map(|given| (given.name.value.clone(), given.value.clone())));
    }
}

//! What a kustomization gathers and hands to the one above it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::kustomization::Var;
use super::model::Resources;
use super::specs::Configuration;
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::{Located, Text};

#[derive(Clone, Default)]
pub struct Accumulator {
    pub resources: Resources,
    /// None until a kustomization has brought in the defaults.
    configuration: Option<Arc<Configuration>>,
    pub vars: BTreeMap<String, Located<Var>>,
}

impl Accumulator {
    pub fn new(resources: Resources) -> Self {
        Self { resources, ..Self::default() }
    }

    pub fn configuration(&self) -> Arc<Configuration> {
        self.configuration.clone().unwrap_or_default()
    }

    pub fn configure(
        &mut self,
        incoming: &Arc<Configuration>,
        defaults: &Arc<Configuration>,
    ) -> Result<(), Diagnostic> {
        self.configuration = Some(match &self.configuration {
            Some(known) if Arc::ptr_eq(known, incoming) => return Ok(()),
            None if Arc::ptr_eq(incoming, defaults) => Arc::clone(defaults),
            Some(known) => known.merge(incoming)?.into(),
            // This is where a spec for one kind displaces the default for all.
            None => Configuration::default().merge(incoming)?.into(),
        });
        Ok(())
    }

    /// Takes in a base that the line `named_at` lists.
    pub fn include(
        &mut self,
        base: Self,
        named_at: Origin,
        application: Option<&Text>,
        defaults: &Arc<Configuration>,
    ) -> Result<(), Diagnostic> {
        for mut tracked in base.resources.into_vec() {
            if let Some(name) = application {
                tracked.set_application(name);
            }
            self.resources.push(tracked, named_at)?;
        }
        if let Some(configuration) = &base.configuration {
            self.configure(configuration, defaults).map_err(|fault| fault.at(named_at))?;
        }
        base.vars.values().try_for_each(|var| self.declare(var))
    }

    pub fn declare(&mut self, var: &Located<Var>) -> Result<(), Diagnostic> {
        let Some(first) = self.vars.insert(var.name.clone(), var.clone()) else {
            return Ok(());
        };
        let cause = if first.origin == var.origin {
            "its kustomization is included twice".to_owned()
        } else {
            format!("{} declares it too", first.origin)
        };
        Err(Diagnostic::new(format!("the var `{}` is declared twice", var.name))
            .at(var.origin)
            .cause(cause)
            .hint("a var's name must be unique in the whole build"))
    }
}

//! One step, ready to run: its guest, its typed settings, and what it may touch.

use std::time::Instant;

use anyhow::Result;

use super::grants::Grants;
use super::invocation::Invocation;
use super::items::Items;
use super::lookup::Destination;
use super::{Guest, Transformed, messages, settings};
use crate::config::{Limits, Step};
use crate::context::BuildContext;
use crate::diagnostic::Diagnostic;
use crate::resource::{Matchers, Object};

pub struct Transformer {
    guest: Guest,
    /// As JSON.
    settings: String,
    select: Matchers,
    exclude: Matchers,
    grants: Grants,
    limits: Limits,
    context: BuildContext,
}

impl Transformer {
    pub fn new(guest: Guest, step: &Step, context: &BuildContext) -> Result<Self> {
        let description = guest.describe(step.limits, &context.warnings)?;
        let settings = settings::typed(&step.with, &description.settings)
            .map_err(|fault| fault.prefixed(&guest.cause().what).at(step.module.origin))?;
        if description.settings.is_null() {
            settings::warn_of_respelt_numbers(&settings, &context.warnings);
        }
        Ok(Self {
            guest,
            settings: settings.to_json(),
            select: Matchers::new(&step.select)?,
            exclude: Matchers::new(&step.exclude)?,
            grants: Grants::new(step, &description, &context.warnings),
            limits: step.limits,
            context: context.clone(),
        })
    }

    pub fn run(&self, objects: Vec<Object>, destination: Destination<'_>) -> Result<Transformed> {
        let started = Instant::now();
        let cause = self.guest.cause();
        if !self.select.is_empty() && !objects.iter().any(|object| self.selects(object)) {
            Diagnostic::new(format!("the `select` of {} picks no object", cause.what))
                .at(cause.origin)
                .warn(&self.context.warnings);
        }
        let items = Items::new(
            objects,
            |object| self.selects(object),
            &self.grants,
            cause,
            self.context.history,
        );
        let invocation = Invocation::new(items, self.grants.clone());
        let invocation = self.guest.transform(
            Some(&self.settings),
            invocation,
            self.limits,
            destination.cluster,
            &self.context.warnings,
        )?;
        let transformed =
            invocation.finish(destination).map_err(|fault| messages::blame(cause, fault))?;
        tracing::debug!("{} ran in {:.1?}", cause.what, started.elapsed());
        Ok(transformed)
    }

    fn selects(&self, object: &Object) -> bool {
        (self.select.is_empty() || self.select.any_matches(object))
            && !self.exclude.any_matches(object)
    }
}

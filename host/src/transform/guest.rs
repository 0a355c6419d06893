//! A module, compiled, with the name and the line by which its faults are reported.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::invocation::Invocation;
use super::sandbox::Component;
use super::{Description, Lookup, built_in, messages};
use crate::config::{Limits, Module};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, ErrorKind, Origin};
use crate::fetch::Fetcher;
use crate::limits::{FILE_BYTES, MIB};
use crate::resource::{Cause, Located};
use crate::ui::Warnings;

#[derive(Clone)]
pub struct Guest {
    component: Component,
    cause: Cause,
}

impl Guest {
    pub fn load(
        module: &Located<Module>,
        fetcher: &Fetcher,
        context: &BuildContext,
    ) -> Result<Self> {
        let (name, origin) = (module.to_string(), module.origin);
        let compile = |bytes: &[u8]| Self::compile(&name, bytes, origin);
        match &module.value {
            Module::BuiltIn(name) => {
                Self::built_in(name, built_in::find(name).map_err(|e| e.at(origin))?, origin)
            }
            Module::File(path) => compile(&Self::read(path, origin, context)?),
            Module::Remote(reference) => {
                compile(&fetcher.module(reference).map_err(|e| e.at(origin))?)
            }
        }
    }

    /// The bytes of a module's file, up to the size limit.
    pub fn read(
        path: &Path,
        named_at: Origin,
        context: &BuildContext,
    ) -> Result<Vec<u8>, Diagnostic> {
        if path.metadata().is_ok_and(|file| file.len() > FILE_BYTES) {
            let (name, limit) = (Origin::file(path), FILE_BYTES / MIB);
            return Err(Diagnostic::new(format!("{name} is larger than {limit} MiB"))
                .at(named_at)
                .hint("build it for release, without debug information"));
        }
        context.read_bytes(path, named_at)
    }

    pub fn compile(name: &str, bytes: &[u8], origin: Origin) -> Result<Self> {
        Self::new(name, Component::compile(bytes), origin)
    }

    fn built_in(name: &str, bytes: &'static [u8], origin: Origin) -> Result<Self> {
        Self::new(name, Component::built_in(name, bytes), origin)
    }

    fn new(name: &str, compiled: Result<Component, Diagnostic>, origin: Origin) -> Result<Self> {
        let component = compiled.map_err(|fault| {
            fault
                .prefixed(&format!("cannot load {name}"))
                .at(origin)
                .of_kind(ErrorKind::Transformer)
        })?;
        Ok(Self { component, cause: Cause::new(name, origin) })
    }

    pub fn describe(&self, limits: Limits, warnings: &Warnings) -> Result<Description> {
        let (invocation, ending) = self.component.describe(limits);
        let text = invocation.messages.deliver(ending, &self.cause, warnings, Default::default)?;
        Description::parse(&text).map_err(|fault| messages::blame(&self.cause, fault).into())
    }

    /// The names of the interfaces that it imports, and of those that it exports.
    pub fn interfaces(&self) -> (Vec<String>, Vec<String>) {
        self.component.interfaces()
    }

    pub(super) fn transform(
        &self,
        settings: &str,
        invocation: Invocation,
        limits: Limits,
        lookup: &dyn Lookup,
        warnings: &Warnings,
    ) -> Result<Invocation> {
        let (invocation, ending) = self.component.transform(settings, invocation, limits, lookup);
        invocation.messages.deliver(ending, &self.cause, warnings, || invocation.redactor())?;
        Ok(invocation)
    }

    pub(super) fn cause(&self) -> &Cause {
        &self.cause
    }
}

/// What each built-in says of itself, by name.
pub fn built_ins() -> Result<Vec<Description>> {
    let modules: Vec<_> = built_in::modules().collect();
    let describe = |(name, bytes)| {
        Guest::built_in(name, bytes, Origin::UNKNOWN)?
            .describe(Limits::default(), &Warnings::default())
    };
    modules.into_par_iter().map(describe).collect()
}

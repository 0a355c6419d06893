//! Stands in for `sandbox` when that Cargo feature is off. It refuses every module.

use super::Lookup;
use super::invocation::Invocation;
use super::messages::Failure;
use crate::config::Limits;
use crate::diagnostic::{Diagnostic, ErrorKind};

#[derive(Clone)]
pub enum Component {}

impl Component {
    pub fn compile(_: &[u8]) -> Result<Self, Diagnostic> {
        Err(Diagnostic::new("this program has no sandbox, which every Pipeline needs")
            .hint("turn on kfx's Cargo feature `sandbox`, or build a kustomization or a KfDef")
            .of_kind(ErrorKind::MissingFeature))
    }

    pub fn built_in(_: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        Self::compile(bytes)
    }

    pub fn interfaces(&self) -> (Vec<String>, Vec<String>) {
        match *self {}
    }

    pub fn describe(&self, _: Limits) -> (Invocation, Result<String, Failure>) {
        match *self {}
    }

    pub fn transform(
        &self,
        _: &str,
        _: Invocation,
        _: Limits,
        _: &dyn Lookup,
    ) -> (Invocation, Result<(), Failure>) {
        match *self {}
    }
}

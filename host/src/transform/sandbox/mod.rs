//! Compiles and calls components. Nothing outside this module knows wasmtime.
//!
//! A component is compiled once, and each call gets a new instance that remembers nothing.

mod bindings;
mod cache;
mod compiler;
mod config;
mod refusal;
mod state;
mod supervisor;
#[cfg(test)]
mod tests;
mod world;

use std::sync::LazyLock;

use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker, Resource};

use self::bindings::{Transformer, TransformerPre};
pub use self::compiler::serve_as_compiler;
use self::refusal::Refusal;
use self::state::State;
use super::invocation::Invocation;
use super::messages::Failure;
use super::{Lookup, NoCluster};
use crate::config::Limits;
use crate::diagnostic::Diagnostic;
use crate::files;

static LINKER: LazyLock<Result<Linker<State>, Diagnostic>> = LazyLock::new(|| {
    linker().map_err(|error| Diagnostic::new("WebAssembly cannot run on this machine").cause(error))
});

#[derive(Clone)]
pub struct Component(TransformerPre<State>);

impl Component {
    /// Takes any bytes at all: what compiling them may cost is limited.
    pub fn compile(bytes: &[u8]) -> Result<Self, Diagnostic> {
        check_header(bytes)?;
        let linker = LINKER.as_ref().map_err(Clone::clone)?;
        Self::link(&compiler::compile(linker.engine(), bytes)?, linker)
    }

    /// For a module that ships inside kfx, whose cost is known. If it was not compiled along with
    /// kfx, it is compiled in this process.
    pub fn built_in(name: &str, bytes: &'static [u8]) -> Result<Self, Diagnostic> {
        let linker = LINKER.as_ref().map_err(Clone::clone)?;
        if let Some(code) = compiler::MachineCode::of_built_in(name) {
            return Self::link(&code.load(linker.engine())?, linker);
        }
        let cached = cache::CacheEntry::new(linker.engine(), bytes);
        let compile = || cached.store(&compiler::machine_code(linker.engine(), bytes)?);
        Self::link(&cached.load().map_or_else(compile, Ok)?, linker)
    }

    fn link(
        component: &wasmtime::component::Component,
        linker: &Linker<State>,
    ) -> Result<Self, Diagnostic> {
        let linked = linker.instantiate_pre(component).and_then(TransformerPre::new);
        linked.map(Self).map_err(|error| Refusal::Misfit(format!("{error:#}")).into())
    }

    pub fn interfaces(&self) -> (Vec<String>, Vec<String>) {
        interfaces(self.0.instance_pre().component())
    }

    pub fn describe(&self, limits: Limits) -> (Invocation, Result<String, Failure>) {
        supervisor::call(
            self.0.engine(),
            Invocation::default(),
            limits,
            &NoCluster,
            async |store| {
                let instance = self.0.instantiate_async(&mut *store).await?;
                instance.kfx_transformer_guest().call_describe(store).await.map(Ok)
            },
        )
    }

    pub fn transform(
        &self,
        settings: &str,
        invocation: Invocation,
        limits: Limits,
        lookup: &dyn Lookup,
    ) -> (Invocation, Result<(), Failure>) {
        supervisor::call(self.0.engine(), invocation, limits, lookup, async |store| {
            let instance = self.0.instantiate_async(&mut *store).await?;
            // There is one list, in the store, so the handle need not say which.
            let items = Resource::new_borrow(0);
            instance
                .kfx_transformer_guest()
                .call_transform(store, &settings.to_owned(), items)
                .await
        })
    }
}

fn engine() -> wasmtime::Result<Engine> {
    Engine::new(&config::engine())
}

fn linker() -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(&engine()?);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    Transformer::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    Ok(linker)
}

fn interfaces(component: &wasmtime::component::Component) -> (Vec<String>, Vec<String>) {
    let (world, engine) = (component.component_type(), component.engine());
    let imports = world.imports(engine).map(|(name, _)| name.to_owned()).collect();
    let exports = world.exports(engine).map(|(name, _)| name.to_owned()).collect();
    (imports, exports)
}

fn check_header(bytes: &[u8]) -> Result<(), Diagnostic> {
    files::refuse_lfs_pointer(bytes)?;
    match bytes {
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            Err(Diagnostic::new("it is a core WebAssembly module, not a component")
                .hint("`kfx transformer build` makes a component of it"))
        }
        _ if files::is_wasm(bytes) => Ok(()),
        _ => Err(Diagnostic::new("it is not a WebAssembly component")
            .hint("name the .wasm file that `kfx transformer build` writes, or a .star script")),
    }
}

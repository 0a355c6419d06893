//! Compiles and calls components. Nothing outside this module knows wasmtime.
//!
//! A component is compiled once, and each call gets a new instance that remembers nothing.

mod bindings;
mod cache;
mod state;
mod supervisor;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime::{Config, Engine};

use self::bindings::{Transformer, TransformerPre};
use self::state::State;
use super::messages::Failure;
use super::session::Session;
use super::{Lookup, NoCluster};
use crate::config::Limits;
use crate::diagnostic::Diagnostic;
use crate::files;

/// The interface that a transformer exports, up to its version.
const EXPORT: &str = "kfx:transformer/guest@";

static LINKER: LazyLock<Result<Linker<State>, Diagnostic>> = LazyLock::new(|| {
    linker().map_err(|error| Diagnostic::new("WebAssembly cannot run on this machine").cause(error))
});

#[derive(Clone)]
pub struct Component(TransformerPre<State>);

impl Component {
    pub fn compile(bytes: &[u8]) -> Result<Self, Diagnostic> {
        Self::link(bytes, LINKER.as_ref().map_err(Clone::clone)?)
    }

    fn link(bytes: &[u8], linker: &Linker<State>) -> Result<Self, Diagnostic> {
        check_header(bytes)?;
        let component = cache::compile(linker.engine(), bytes).map_err(|error| {
            Diagnostic::new("it is not a valid WebAssembly component")
                .cause(error.root_cause())
                .hint("the file may be damaged; build or fetch it again")
        })?;
        check_world(&interfaces(&component).1)?;
        let linked = linker.instantiate_pre(&component).and_then(TransformerPre::new);
        linked.map(Self).map_err(|error| {
            Diagnostic::new("it does not fit the interface of this kfx")
                .cause(error)
                .hint("it may need a newer kfx; a guest can import only kfx:transformer and WASI 0.2, without HTTP")
        })
    }

    pub fn interfaces(&self) -> (Vec<String>, Vec<String>) {
        interfaces(self.0.instance_pre().component())
    }

    pub fn describe(&self, limits: Limits) -> (Session, Result<String, Failure>) {
        supervisor::call(self.0.engine(), Session::default(), limits, &NoCluster, async |store| {
            let instance = self.0.instantiate_async(&mut *store).await?;
            instance.kfx_transformer_guest().call_describe(store).await.map(Ok)
        })
    }

    pub fn transform(
        &self,
        settings: &str,
        session: Session,
        limits: Limits,
        lookup: &dyn Lookup,
    ) -> (Session, Result<(), Failure>) {
        supervisor::call(self.0.engine(), session, limits, lookup, async |store| {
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

fn linker() -> wasmtime::Result<Linker<State>> {
    // Only native debuggers read unwind tables, and registering them slows each load and drop.
    let engine = Engine::new(Config::new().epoch_interruption(true).native_unwind_info(false))?;
    let mut linker = Linker::new(&engine);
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
        [0, b'a', b's', b'm', ..] => Ok(()),
        _ => Err(Diagnostic::new("it is not a WebAssembly component")
            .hint("name the .wasm file that `kfx transformer build` writes")),
    }
}

fn check_world(exports: &[String]) -> Result<(), Diagnostic> {
    match exports.iter().find_map(|name| name.strip_prefix(EXPORT)) {
        Some(version) if version.starts_with("1.") => Ok(()),
        Some(version) => Err(Diagnostic::new(format!(
            "it is built for kfx:transformer@{version}, and this kfx has version 1"
        ))
        .hint("upgrade kfx, or run `kfx transformer update` in its project and build it again")),
        None => {
            let exports =
                if exports.is_empty() { "nothing".to_owned() } else { exports.join(", ") };
            Err(Diagnostic::new("it is a component for another world, not a transformer")
                .cause(format!("it exports {exports}, and no {EXPORT}1"))
                .hint("`kfx transformer new` starts a project for the right one"))
        }
    }
}

//! The connection to a cluster, and the installation in it that a command is about.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tokio::runtime::{Builder, Runtime};

use super::api::Api;
use super::interrupt::Interrupts;
use super::{Installation, Selection};
use crate::resource::Text;

/// What the command line says about where to act.
pub struct Target {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub name: Text,
    /// The installation's. By default, the context's.
    pub namespace: Option<Text>,
    /// For an object that names none. By default, the context's.
    pub default_namespace: Option<Text>,
    pub selection: Selection,
}

pub struct Cluster {
    pub(super) runtime: Runtime,
    pub(super) api: Arc<Api>,
    pub(super) interrupts: Interrupts,
    pub installation: Installation,
    pub(super) default_namespace: Text,
    pub(super) selection: Selection,
}

impl Cluster {
    pub fn connect(target: Target) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let api =
            runtime.block_on(Api::new(target.kubeconfig.as_deref(), target.context.as_deref()))?;
        let namespace = target.namespace.unwrap_or_else(|| api.namespace.clone());
        Ok(Self {
            interrupts: runtime.block_on(async { Interrupts::listen() })?,
            runtime,
            default_namespace: target.default_namespace.unwrap_or_else(|| api.namespace.clone()),
            api: Arc::new(api),
            installation: Installation { name: target.name, namespace },
            selection: target.selection,
        })
    }

    pub fn server(&self) -> &str {
        &self.api.server
    }

    /// One task has a future for each object. Were it made to yield, it would poll them all again.
    pub(super) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(tokio::task::coop::unconstrained(work))
    }
}

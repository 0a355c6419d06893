//! The flags of every command that touches a cluster, and the connection that they open.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tokio::runtime::{Builder, Runtime};

use super::{Input, Terminal, signals};
use crate::cluster::{Endpoint, Installation};
use crate::resource::Scope;
use crate::{Cluster, Config, ConnectOptions, Error, ErrorKind};

#[derive(Clone, clap::Args)]
pub struct ClusterFlags {
    /// The kubeconfig [default: those in KUBECONFIG, or else ~/.kube/config]
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::FilePath, help_heading = "Cluster")]
    kubeconfig: Option<OsString>,

    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    context: Option<String>,
}

// For the commands that can act on one scope's part of an installation.
#[derive(Clone, clap::Args)]
pub struct ScopedClusterFlags {
    /// Only the cluster administrator's objects, or only the others
    #[arg(long, value_parser = scope(), help_heading = "Cluster")]
    scope: Option<Scope>,

    #[command(flatten)]
    pub connection: ClusterFlags,
}

impl ScopedClusterFlags {
    pub fn options(&self, terminal: &Terminal) -> ConnectOptions {
        ConnectOptions { scope: self.scope, ..self.connection.options(terminal) }
    }

    pub fn open(&self, input: &Input, terminal: &Terminal) -> Result<(Config, Connection)> {
        Connection::for_config(input, self.options(terminal), terminal)
    }
}

fn scope() -> impl TypedValueParser<Value = Scope> {
    PossibleValuesParser::new(["cluster", "namespaced"]).map(|name| match name.as_str() {
        "cluster" => Scope::Cluster,
        _ => Scope::Namespaced,
    })
}

impl ClusterFlags {
    pub fn options(&self, terminal: &Terminal) -> ConnectOptions {
        ConnectOptions {
            // As for kubectl, `--kubeconfig "$UNSET"` says nothing.
            kubeconfig: self.kubeconfig.clone().filter(|path| !path.is_empty()).map(PathBuf::from),
            context: self.context.clone(),
            scope: None,
            ui: terminal.ui(),
        }
    }
}

/// A cluster, with the runtime that its futures run on.
pub struct Connection {
    pub cluster: Cluster,
    /// The target wants to be asked before any change.
    pub must_confirm: bool,
    runtime: Runtime,
}

impl Connection {
    /// Loads the config, and connects for the installation that it names.
    pub fn for_config(
        input: &Input,
        options: ConnectOptions,
        terminal: &Terminal,
    ) -> Result<(Config, Self)> {
        terminal.hold_notes();
        let config = input.load(terminal)?;
        let (name, applications) = (config.name()?, &config.options.applications);
        let (endpoint, target) = (Endpoint::of_config(&config, options)?, config.target()?);
        let must_confirm =
            target.into_iter().chain(endpoint.other_target(&config)).any(|it| it.confirm);
        let installation = endpoint.installation(name, config.namespace());
        let prefix = target.map(|target| format!("target {}: ", target.name)).unwrap_or_default();
        let connection = Self::sign_in(endpoint, installation, applications, &prefix, terminal)?;
        Ok((config, Self { must_confirm, ..connection }))
    }

    pub fn open(
        (name, namespace): (&str, Option<&str>),
        applications: &[String],
        options: ConnectOptions,
        terminal: &Terminal,
    ) -> Result<Self> {
        terminal.hold_notes();
        let endpoint = Endpoint::find(options)?;
        let installation = endpoint.installation(name, namespace);
        Self::sign_in(endpoint, installation, applications, "", terminal)
    }

    /// The first line on stderr says where to, even before a credential plugin asks anything.
    fn sign_in(
        endpoint: Endpoint,
        installation: Installation,
        applications: &[String],
        prefix: &str,
        terminal: &Terminal,
    ) -> Result<Self> {
        terminal.announce(format_args!("{prefix}installation {installation} in {endpoint}"));
        let runtime = runtime()?;
        let cluster = runtime.block_on(endpoint.connect(installation, applications.to_vec()))?;
        runtime.block_on(async { signals::exit_on_signal(cluster.clone()) })?;
        Ok(Self { cluster, must_confirm: false, runtime })
    }

    /// After a signal this never returns, since the signal decides the exit code.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(async {
            let outcome = work.await;
            if self.cluster.is_cancelled() {
                std::future::pending::<()>().await;
            }
            outcome
        })
    }
}

pub fn runtime() -> Result<Runtime> {
    Ok(Builder::new_multi_thread().worker_threads(2).enable_all().build()?)
}

/// Starts over whenever another run has got in between a plan and its writes.
pub fn replan_if_stale<T>(mut plan_and_apply: impl FnMut() -> Result<T>) -> Result<T> {
    loop {
        match plan_and_apply() {
            Err(error) if Error::kind_of(&error) == ErrorKind::StalePlan => {}
            outcome => return outcome,
        }
    }
}

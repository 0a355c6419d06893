//! The flags of every command that touches a cluster.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::build::{Build, Config};
use crate::cluster::{Cluster, Selection, Target, Wanted};
use crate::resource::Scope;
use crate::transform::Lookup;

#[derive(clap::Args)]
pub struct Connection {
    /// The kubeconfig [default: those in KUBECONFIG, or else ~/.kube/config]
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::FilePath, help_heading = "Cluster")]
    kubeconfig: Option<OsString>,

    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    context: Option<String>,
}

// For the commands that can act on one scope's share of an installation.
#[derive(clap::Args)]
pub struct ScopedConnection {
    /// Only the cluster administrator's objects, or only the others
    #[arg(long, value_parser = scope(), help_heading = "Cluster")]
    scope: Option<Scope>,

    #[command(flatten)]
    connection: Connection,
}

impl ScopedConnection {
    pub fn open(&self, config: &Config) -> Result<Cluster> {
        self.connection.open(config, self.scope)
    }
}

fn scope() -> impl TypedValueParser<Value = Scope> {
    PossibleValuesParser::new(["cluster", "namespaced"]).map(|name| match name.as_str() {
        "cluster" => Scope::Cluster,
        _ => Scope::Namespaced,
    })
}

impl Connection {
    pub fn open(&self, config: &Config, scope: Option<Scope>) -> Result<Cluster> {
        Cluster::connect(Target {
            name: config.name()?.into(),
            namespace: config.namespace().map(Into::into),
            default_namespace: config.default_namespace().map(Into::into),
            // As for kubectl, `--kubeconfig "$UNSET"` says nothing.
            kubeconfig: self.kubeconfig.clone().filter(|path| !path.is_empty()).map(PathBuf::from),
            context: self.context.clone(),
            selection: Selection { scope, applications: config.request.applications.clone() },
        })
    }
}

pub fn wanted(config: &Config, lookup: &dyn Lookup) -> Result<Wanted> {
    let Build { objects, left_out, kfdef_namespaces, .. } = config.assemble(lookup)?;
    Ok(Wanted { objects, left_out, kfdef_namespaces })
}

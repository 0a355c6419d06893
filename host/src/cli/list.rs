use std::fmt;
use std::process::ExitCode;

use anyhow::Result;

use super::connection::{self, ClusterFlags};
use super::table::Table;
use super::{Format, Terminal, history};
use crate::cluster::{Endpoint, Installations, Listed};

/// List the installations in a cluster
#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  kfx list")]
pub struct Args {
    /// Only those of this namespace
    #[arg(short, long)]
    namespace: Option<String>,

    /// A table, or an entry for each installation
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    connection: ClusterFlags,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    terminal.hold_notes();
    let endpoint = Endpoint::find(args.connection.options(terminal))?;
    terminal.announce(format_args!("installations in {endpoint}"));
    let namespace = args.namespace.as_deref().filter(|namespace| !namespace.is_empty());
    args.output.print(&connection::runtime()?.block_on(endpoint.list(namespace))?, terminal)?;
    Ok(ExitCode::SUCCESS)
}

impl fmt::Display for Installations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows =
            self.installations.iter().map(|Listed { installation, objects, kept, latest }| {
                let mut objects = objects.map_or("?".to_owned(), |count| count.to_string());
                objects.extend((*kept > 0).then(|| format!(" and {kept} kept")));
                let [number, state, time] = match latest {
                    Some(it) => [it.number.to_string(), history::state(it).into(), it.time.clone()],
                    None => ["-"; 3].map(String::from),
                };
                [
                    installation.namespace.to_string(),
                    installation.name.to_string(),
                    objects,
                    number,
                    state,
                    time,
                ]
            });
        Table(["NAMESPACE", "NAME", "OBJECTS", "REVISION", "SUCCEEDED", "TIME"], rows.collect())
            .fmt(f)
    }
}

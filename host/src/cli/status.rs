use std::collections::BTreeMap;
use std::fmt;
use std::process::ExitCode;

use anyhow::Result;

use super::connection::ScopedClusterFlags;
use super::input::InstallationInput;
use super::{Format, Terminal};
use crate::cluster::{Diagnosis, Health, ObjectStatus, Status};
use crate::style::{BOLD, DIM, GREEN, RED, YELLOW, styled};
use crate::text::printable;

/// Show whether an installation's objects are ready. Exits with 1 unless all are
#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  kfx status config.yaml\n  kfx status --name kubeflow --namespace kubeflow"
)]
pub struct Args {
    #[command(flatten)]
    pub input: InstallationInput,

    /// A line for each application, or the health of each object
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    pub connection: ScopedClusterFlags,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    let (_, connection) = args.input.connect(args.connection.options(terminal), terminal)?;
    let status = connection.block_on(connection.cluster.status())?;
    args.output.print(&status, terminal)?;
    Ok(if status.ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kept, wanted): (Vec<_>, Vec<_>) =
            self.objects.iter().partition(|object| object.health == Health::Kept);
        let mut applications: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &object in &wanted {
            applications.entry(object.object_ref.application_name()).or_default().push(object);
        }
        let width = applications.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        for (name, objects) in applications {
            let (ready, all) = (count_ready(&objects), objects.len());
            let style = if ready == all { GREEN } else { YELLOW };
            writeln!(f, "{name:width$}  {}", styled(style, format!("{ready}/{all} ready")))?;
            for object in objects.iter().filter(|object| object.health != Health::Ready) {
                writeln!(f, "  {object}")?;
                for line in object.diagnosis.iter().flat_map(Diagnosis::lines) {
                    writeln!(f, "    {}", printable(&line))?;
                }
            }
        }
        for object in kept {
            writeln!(f, "{object}")?;
        }
        let name = styled(BOLD, printable(&self.installation.name));
        writeln!(f, "{name}: {} of {} ready", count_ready(&wanted), wanted.len())
    }
}

impl fmt::Display for ObjectStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let style = match self.health {
            Health::Ready => GREEN,
            Health::Progressing => YELLOW,
            Health::Failed | Health::Missing | Health::Unknown => RED,
            Health::Kept => DIM,
        };
        let health = styled(style, format!("{:?}", self.health).to_lowercase());
        let reason = self.message.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        write!(f, "{health} {}", printable(&format!("{}{reason}", self.object_ref.identity)))
    }
}

fn count_ready(objects: &[&ObjectStatus]) -> usize {
    objects.iter().filter(|object| object.health == Health::Ready).count()
}

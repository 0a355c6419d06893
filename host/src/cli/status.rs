use std::collections::BTreeMap;
use std::fmt;
use std::process::ExitCode;

use anyhow::Result;

use super::connection::{Connection, Share};
use super::{Format, Input};
use crate::cluster::{Health, Status};
use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, printable, styled};

/// Show whether an installation's objects are ready. Exits with 1 unless all are
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kfx status config.yaml")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// A line for each application, or the health of each object
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    share: Share,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let status = args.connection.open(&args.input.load()?, args.share.scope)?.status()?;
    args.output.print(&status)?;
    Ok(if status.ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kept, wanted): (Vec<_>, Vec<_>) =
            self.objects.iter().partition(|f| f.health == Health::Kept);
        let mut applications: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for finding in &wanted {
            applications.entry(finding.subject.application_name()).or_default().push(finding);
        }
        let width = applications.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        let mut all_ready = 0;
        for (name, findings) in applications {
            let (ready, others): (Vec<&&&_>, Vec<_>) =
                findings.iter().partition(|f| f.health == Health::Ready);
            all_ready += ready.len();
            let count = format!("{}/{} ready", ready.len(), findings.len());
            writeln!(
                f,
                "{name:width$}  {}",
                styled(if others.is_empty() { GREEN } else { YELLOW }, count)
            )?;
            for finding in others {
                let style = if finding.health == Health::Progressing { YELLOW } else { RED };
                let health = format!("{:?}", finding.health).to_lowercase();
                let reason =
                    finding.message.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
                let line = format!("{}{reason}", finding.subject.identity);
                writeln!(f, "  {} {}", styled(style, health), printable(&line))?;
            }
        }
        for finding in kept {
            writeln!(
                f,
                "{} {}",
                styled(DIM, "kept"),
                printable(&finding.subject.identity.to_string())
            )?;
        }
        writeln!(
            f,
            "{}: {all_ready} of {} ready",
            styled(BOLD, printable(&self.installation.name)),
            wanted.len()
        )
    }
}

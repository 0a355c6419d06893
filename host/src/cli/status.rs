use std::collections::BTreeMap;
use std::fmt;
use std::process::ExitCode;

use anyhow::Result;

use super::connection::Share;
use super::{Format, Input};
use crate::cluster::{Finding, Health, Status};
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
}

pub fn run(args: Args) -> Result<ExitCode> {
    let status = args.share.open(&args.input.load()?)?.status()?;
    args.output.print(&status)?;
    Ok(if status.ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kept, wanted): (Vec<_>, Vec<_>) =
            self.objects.iter().partition(|finding| finding.health == Health::Kept);
        let mut applications: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &finding in &wanted {
            applications.entry(finding.subject.application_name()).or_default().push(finding);
        }
        let width = applications.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        for (name, findings) in applications {
            let (ready, all) = (count_ready(&findings), findings.len());
            let style = if ready == all { GREEN } else { YELLOW };
            writeln!(f, "{name:width$}  {}", styled(style, format!("{ready}/{all} ready")))?;
            for finding in findings.iter().filter(|finding| finding.health != Health::Ready) {
                writeln!(f, "  {finding}")?;
            }
        }
        for finding in kept {
            writeln!(f, "{finding}")?;
        }
        let name = styled(BOLD, printable(&self.installation.name));
        writeln!(f, "{name}: {} of {} ready", count_ready(&wanted), wanted.len())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let style = match self.health {
            Health::Ready => GREEN,
            Health::Progressing => YELLOW,
            Health::Failed | Health::Missing | Health::Unknown => RED,
            Health::Kept => DIM,
        };
        let health = styled(style, format!("{:?}", self.health).to_lowercase());
        let reason = self.message.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        write!(f, "{health} {}", printable(&format!("{}{reason}", self.subject.identity)))
    }
}

fn count_ready(findings: &[&Finding]) -> usize {
    findings.iter().filter(|finding| finding.health == Health::Ready).count()
}

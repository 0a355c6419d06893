use std::fmt::Write;
use std::process::ExitCode;

use anstyle::Style;
use anyhow::Result;

use super::connection::ScopedClusterFlags;
use super::run::ApplyFlags;
use super::{Format, Input, Terminal, outcomes};
use crate::cluster::{Action, ApplyOptions, Detail};
use crate::style::{BOLD, CYAN, GREEN, RED, styled};
use crate::text::printable;

/// The exit code for any error, since 1 means that there are differences.
pub const EXIT_ERROR: u8 = 2;

/// Show what `run` would change in the cluster. Exits with 0 if nothing, 1 if something, 2 on error
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kfx diff config.yaml")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    apply_flags: ApplyFlags,

    /// Show what `run --delete-data` would do
    #[arg(long)]
    delete_data: bool,

    /// A unified diff, or the action and the diff of each object
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    connection: ScopedClusterFlags,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    let config = args.input.load(terminal)?;
    let connection = args.connection.open(&config, terminal)?;
    let options = args.apply_flags.options(ApplyOptions::default().delete_data(args.delete_data));
    let report = connection.block_on(connection.cluster.diff(&config, options, Detail::Diffs))?;
    match args.output {
        Format::Json => terminal.print_json(&report)?,
        Format::Text => {
            for diff in report.objects.iter().filter_map(|outcome| outcome.diff.as_ref()) {
                terminal.print(&coloured(diff)?)?;
            }
        }
    }
    outcomes::print_failures(&report, terminal);
    terminal.note(outcomes::summary(&report));
    let differs =
        report.summary.keys().any(|action| !matches!(action, Action::Unchanged | Action::Kept));
    Ok(if report.succeeded { u8::from(differs) } else { EXIT_ERROR }.into())
}

fn coloured(diff: &str) -> Result<String> {
    const HEADER_LINES: usize = 2;

    let mut text = String::new();
    for (number, line) in diff.lines().enumerate() {
        let style = match line.chars().next() {
            _ if number < HEADER_LINES => BOLD,
            Some('@') => CYAN,
            Some('+') => GREEN,
            Some('-') => RED,
            _ => Style::new(),
        };
        writeln!(text, "{}", styled(style, printable(line)))?;
    }
    Ok(text)
}

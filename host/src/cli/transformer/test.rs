use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{inspect, project};
use crate::authoring::{Case, Project, Verdict};
use crate::cli::Terminal;
use crate::diagnostic::display_path;
use crate::style::{GREEN, RED, YELLOW, styled};
use crate::text::{counted, printable};

/// Run folders of input, settings and expected output in the sandbox
#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  kfx transformer test\n  kfx transformer test tests/no-labels --update"
)]
pub struct Args {
    /// Cases, or folders of cases [default: the project's tests]
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,

    /// Test this module, in place of the project's, which is built if its source has changed
    #[arg(long)]
    module: Option<String>,

    /// Write what happens as what is expected
    #[arg(long)]
    update: bool,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let context = terminal.build_context();
    let (guest, tests) = match &args.module {
        Some(module) => (inspect::load(module, &context)?, PathBuf::from("tests")),
        None => {
            let project = Project::find()?;
            if !project.is_built() {
                project::build(&project, terminal)?;
            }
            (project.guest()?, project.root.join("tests"))
        }
    };
    let folders = if args.folders.is_empty() { vec![tests] } else { args.folders };
    let cases = folders.iter().map(|folder| Case::find(folder)).collect::<Result<Vec<_>, _>>()?;
    let (mut total, mut failed) = (0, 0);
    for case in cases.iter().flatten() {
        let verdict = case.run(&guest, args.update, &context);
        let word = match verdict {
            Verdict::Passed => styled(GREEN, "ok"),
            Verdict::Updated => styled(YELLOW, "updated"),
            Verdict::Failed(_) => styled(RED, "FAILED"),
        };
        terminal.print(&format!("{word:7} {}\n", printable(&display_path(&case.folder))))?;
        total += 1;
        if let Verdict::Failed(error) = verdict {
            terminal.print_error(error);
            failed += 1;
        }
    }
    ensure!(failed == 0, "{failed} of {} failed", counted(total, "case"));
    Ok(())
}

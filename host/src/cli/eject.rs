use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::Input;
use super::Terminal;
use crate::diagnostic::display_path;
use crate::text::counted;

/// Write a KfDef as plain kustomizations
///
/// `kustomize build DIR` then gives the same objects as `kfx build` of the KfDef.
#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  kfx eject kfctl_istio_dex.v1.2.0.yaml -o kubeflow")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// The folder to write, which must be new or empty
    #[arg(short, long, value_name = "DIR")]
    output_dir: PathBuf,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    let count = args.input.load(terminal)?.eject(&args.output_dir)?;
    terminal.note(format_args!(
        "wrote {} to {}",
        counted(count, "application"),
        display_path(&args.output_dir)
    ));
    Ok(ExitCode::SUCCESS)
}

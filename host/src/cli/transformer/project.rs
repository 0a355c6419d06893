use std::path::PathBuf;

use anyhow::Result;

use crate::authoring::{Language, Project};
use crate::cli::Terminal;
use crate::diagnostic::display_path;

/// Start a transformer's project, from a sample that adds a label
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kfx transformer new cost-centre\n  kfx transformer new cost-centre --lang python"
)]
pub struct NewArgs {
    /// The folder to make, whose name is the transformer's
    name: PathBuf,

    /// The language to write it in
    #[arg(long, default_value = "rust")]
    lang: Language,
}

pub fn new(args: &NewArgs, terminal: &Terminal) -> Result<()> {
    let folder = display_path(&Project::create(&args.name, args.lang)?.root);
    terminal.note(format_args!("made {folder}; in it, run `kfx transformer build`"));
    Ok(())
}

pub fn build(project: &Project, terminal: &Terminal) -> Result<()> {
    let size = project.build()? / 1024;
    terminal.note(format_args!("wrote {} ({size} KiB)", display_path(&project.module())));
    Ok(())
}

pub fn update(terminal: &Terminal) -> Result<()> {
    let folder = display_path(&Project::find()?.update()?);
    terminal.note(format_args!("{folder} is now that of kfx {}", env!("CARGO_PKG_VERSION")));
    Ok(())
}

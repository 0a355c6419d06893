use std::path::PathBuf;

use anyhow::Result;

use crate::authoring::{Language, Project};
use crate::cli::Terminal;
use crate::diagnostic::display_path;

/// Start a transformer's project, from a sample that adds a label
#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  kfx transformer new cost-centre --lang starlark\n  kfx transformer new cost-centre"
)]
pub struct NewArgs {
    /// The folder to make, whose name is the transformer's
    name: PathBuf,

    /// The language to write it in
    #[arg(long, default_value = "rust")]
    lang: Language,
}

pub fn new(args: &NewArgs, terminal: &Terminal) -> Result<()> {
    let project = Project::create(&args.name, args.lang)?;
    let (folder, next) =
        (display_path(&project.root), if project.is_script() { "test" } else { "build" });
    terminal.note(format_args!("made {folder}; in it, run `kfx transformer {next}`"));
    Ok(())
}

pub fn build(project: &Project, terminal: &Terminal) -> Result<()> {
    let module = display_path(&project.module());
    match project.build()? {
        Some(size) => terminal.note(format_args!("wrote {module} ({} KiB)", size / 1024)),
        None => terminal.note(format_args!("{module} is a script, and needs no build")),
    }
    Ok(())
}

pub fn update(terminal: &Terminal) -> Result<()> {
    let project = Project::find()?;
    if project.is_script() {
        terminal.note("a script keeps no copy of kfx, so there is nothing to update");
        return Ok(());
    }
    let folder = display_path(&project.update()?);
    terminal.note(format_args!("{folder} is now that of kfx {}", env!("CARGO_PKG_VERSION")));
    Ok(())
}

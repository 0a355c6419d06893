//! Runs the property test of changing an installation, with many more seeds than CI has time for.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use testbed::Tool;
use testbed::convergence::{Script, Search, replay};

/// Check that runs converge and lose no data, on seeded config changes and hand edits
#[derive(clap::Args)]
pub struct Args {
    /// How many seeds to try
    #[arg(long, default_value_t = 300)]
    seeds: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The kfx to test [default: a debug build of this checkout]
    #[arg(long, value_name = "PATH")]
    kfx: Option<PathBuf>,
    /// How many seeds to try side by side
    #[arg(long, default_value_t = 6)]
    jobs: usize,
    /// How many failures to shrink; the rest are printed whole
    #[arg(long, default_value_t = 3)]
    shrink: usize,
    /// Play the scripts in these files, as a failure prints them, instead of any seed
    #[arg(long, value_name = "FILE", num_args = 1..)]
    replay: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    crate::tools::provide(Tool::KUBERNETES_1_34)?;
    let kfx = args.kfx.clone().map_or_else(|| crate::kfx::build("dev"), Ok)?;
    ensure!(kfx.is_file(), "there is no program at {}", kfx.display());
    if args.replay.is_empty() { search(args, &kfx) } else { replay_files(&args.replay, &kfx) }
}

fn search(args: &Args, kfx: &Path) -> Result<()> {
    let seeds = args.from..args.from.saturating_add(args.seeds);
    let mut failed = Vec::new();
    Search { kfx, seeds, jobs: args.jobs, shrink: args.shrink }.run(
        |seed, failure| match failure {
            None => println!("# seed {seed} passes"),
            Some(failure) => {
                println!("\n# seed {seed} fails\n{failure}");
                failed.push(seed);
            }
        },
    )?;
    failed.sort_unstable();
    ensure!(failed.is_empty(), "{} of {} seeds fail: {failed:?}", failed.len(), args.seeds);
    println!("# all {} seeds pass", args.seeds);
    Ok(())
}

fn replay_files(files: &[PathBuf], kfx: &Path) -> Result<()> {
    let read = |file: &PathBuf| -> Result<Script> { fs::read_to_string(file)?.parse() };
    let scripts = files.iter().map(|file| read(file).with_context(|| file.display().to_string()));
    let endings = replay(kfx, &scripts.collect::<Result<Vec<_>>>()?)?;
    for (file, failure) in files.iter().zip(&endings) {
        match failure {
            None => println!("# {} passes", file.display()),
            Some(failure) => println!("\n# {} fails\n{failure}", file.display()),
        }
    }
    ensure!(endings.iter().all(Option::is_none), "a script fails");
    Ok(())
}

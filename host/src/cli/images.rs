use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Format, Input};
use crate::terminal::{self, printable};
use crate::transform::NoCluster;

/// List every image that the result can pull
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kfx images config.yaml\n  kfx images config.yaml --output json"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// One image a line, or `from` and `to` pairs for a mirroring tool
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Pair {
    from: String,
    to: String,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // With no settings `image-override` changes nothing, and reports every reference that it sees.
    let assembly = args.input.load()?.inspect("image-override", &NoCluster)?;
    let mut steps = assembly.steps.iter().rev().map(|step| {
        let reports = step.reports.iter().filter(|report| report.topic == "image");
        reports
            .filter_map(|report| serde_json::from_str(&report.data.to_json()).ok())
            .collect::<Vec<Pair>>()
    });
    let pulled = steps.next().unwrap_or_default().into_iter().collect();
    let pairs = steps.fold(pulled, |pairs, earlier| trace_back(pairs, &earlier));
    match args.output {
        Format::Json => terminal::print_json(&pairs)?,
        Format::Text => {
            let images: BTreeSet<_> = pairs.iter().map(|pair| printable(&pair.to) + "\n").collect();
            terminal::print_data(&images.into_iter().collect::<String>())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives each pair the `from` that its own had before an `earlier` step rewrote it.
fn trace_back(pairs: BTreeSet<Pair>, earlier: &[Pair]) -> BTreeSet<Pair> {
    let mut traced = BTreeSet::new();
    for pair in pairs {
        let mut sources = earlier.iter().filter(|rewrite| rewrite.to == pair.from).peekable();
        if sources.peek().is_none() {
            traced.insert(pair.clone());
        }
        traced.extend(
            sources.map(|rewrite| Pair { from: rewrite.from.clone(), to: pair.to.clone() }),
        );
    }
    traced
}

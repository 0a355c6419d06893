//! Builds each input at two sizes, the second four times the first.
//!
//! Where an entry of a list stands for an object, both grow together. That is what shows a cost
//! that is the product of the two.

mod edges;
mod files;
mod kustomization;
mod pipeline;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::render::build;
use super::{Bench, measure, trees};

const GROWTH: usize = 4;

/// The first is the config. A path that ends in `/` stands for that folder's kustomization.
type Files = Vec<(String, String)>;

struct Dimension {
    name: &'static str,
    /// The smaller of the two sizes.
    size: usize,
    files: fn(usize) -> Files,
}

const fn dimension(name: &'static str, size: usize, files: fn(usize) -> Files) -> Dimension {
    Dimension { name, size, files }
}

pub fn run(bench: &Bench, only: &str) -> Result<()> {
    println!("\n| What grows | From | Time | Memory | Time, grown | Memory, grown |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    let all =
        [files::DIMENSIONS, kustomization::DIMENSIONS, pipeline::DIMENSIONS, edges::DIMENSIONS];
    for Dimension { name, size, files } in all.into_iter().flatten() {
        if !name.contains(only) {
            continue;
        }
        let folder = tempfile::tempdir_in(&bench.scratch)?;
        let [small, large] = [*size, size * GROWTH]
            .map(|size| write(&folder.path().join(size.to_string()), &files(size)));
        let [small, large] =
            measure::medians(bench.runs, [build(bench, &small?), build(bench, &large?)])?;
        println!(
            "| {name} | {size} | {:.3} s | {:.0} MiB | × {:.1} | × {:.1} |",
            small.seconds,
            small.peak_mib,
            large.seconds / small.seconds,
            large.peak_mib / small.peak_mib
        );
    }
    Ok(())
}

/// Answers with the config.
fn write(folder: &Path, files: &Files) -> Result<PathBuf> {
    for (name, text) in files {
        let file = if name.ends_with('/') { "kustomization.yaml" } else { "" };
        trees::write(&folder.join(format!("{name}{file}")), text)?;
    }
    Ok(folder.join(&files[0].0))
}

fn file(name: impl Into<String>, text: impl Into<String>) -> (String, String) {
    (name.into(), text.into())
}

/// `text` that many times, with each `#` in it replaced by the count.
fn numbered(times: usize, text: &str) -> String {
    (0..times).map(|number| text.replace('#', &number.to_string())).collect()
}

/// Applications of four objects, with the names `app-0` and so on, and a label of their own.
fn applications(count: usize) -> String {
    let labelled = trees::APP.replace("\n  name: APP\n", "\n  name: APP\n  labels: {app: APP}\n");
    numbered(count, &format!("{}---\n", labelled.replace("APP", "app-#")))
}

//! What kfx adds to `helm template`, and whether charts render side by side.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Tool, stdout_of};

use super::transformers::pipeline;
use super::{Bench, measure, trees};

const SEVERAL: usize = 4;

/// The chart of `helm create`, and one that has it as 40 subcharts.
pub fn run(bench: &Bench) -> Result<()> {
    let helm = |line: &str| {
        let mut helm = Command::new(Tool::HELM.program("helm")?);
        helm.args(line.split(' ')).current_dir(&bench.scratch).env("KUBECONFIG", "/dev/null");
        anyhow::Ok(helm)
    };
    let alias =
        |number| json!({"name": "small", "version": "0.1.0", "alias": format!("part{number}")});
    let large = json!({"apiVersion": "v2", "name": "large", "version": "0.1.0", "dependencies": Value::from_iter((0..40).map(alias))});
    trees::write(&bench.scratch.join("large/Chart.yaml"), &large.to_string())?;
    stdout_of(&mut helm("create small")?)?;
    stdout_of(&mut helm("package small --destination=large/charts")?)?;

    for chart in ["small", "large"] {
        let kfx = |count| {
            let sources =
                (0..count).map(|number| json!({"helm": chart, "release": format!("r{number}")}));
            let mut kfx = pipeline(
                bench,
                &format!("{chart}-{count}"),
                &json!({"sources": Value::from_iter(sources)}),
            )?;
            kfx.arg("--helm-command").arg(Tool::HELM.program("helm")?);
            anyhow::Ok(kfx)
        };
        let rows = [
            ("helm template", helm(&format!("template r0 {chart}"))?),
            ("kfx build", kfx(1)?),
            ("kfx build, with four releases", kfx(SEVERAL)?),
        ];
        let [alone, one, several] =
            measure::table(&format!("The {chart} chart"), bench.runs, rows)?;
        println!(
            "kfx adds {:.0}%. Four releases take {:.1} times as long as one.",
            (one.seconds / alone.seconds - 1.0) * 100.0,
            several.seconds / one.seconds
        );
    }
    Ok(())
}

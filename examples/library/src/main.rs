//! Applies one config to several clusters at once: `apply-everywhere CONFIG KUBECONFIG...`

use std::process::ExitCode;

use anyhow::{Context, Result};
use kfx::{Action, ApplyOptions, Cluster, Config, ConnectOptions, ErrorKind, LoadOptions};
use tokio::task::JoinSet;

#[tokio::main]
async fn main() -> Result<ExitCode> {
    // Without this, the config could use only the built-in transformers.
    if let Some(code) = kfx::serve_as_compiler() {
        return Ok(code);
    }
    let mut arguments = std::env::args().skip(1);
    let source = arguments.next().context("usage: apply-everywhere CONFIG KUBECONFIG...")?;
    let config = Config::load(source, LoadOptions::default())?;

    let build = config.build()?;
    build.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    println!("the config has {} objects", build.objects().len());

    let runs = JoinSet::from_iter(arguments.map(|kubeconfig| apply(config.clone(), kubeconfig)));
    let successes = runs.join_all().await.into_iter().collect::<Result<Vec<bool>, _>>()?;
    Ok(if successes.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn apply(config: Config, kubeconfig: String) -> Result<bool, kfx::Error> {
    let cluster =
        Cluster::connect(&config, ConnectOptions::default().kubeconfig(&kubeconfig)).await?;
    let report = loop {
        let plan = cluster.plan(&config, ApplyOptions::default()).await?;
        match plan.apply().await {
            Err(error) if error.kind() == ErrorKind::StalePlan => continue,
            outcome => break outcome?,
        }
    };
    for outcome in report.outcomes().iter().filter(|it| it.action() != Action::Unchanged) {
        println!("{kubeconfig}: {} {}/{}", outcome.action(), outcome.kind(), outcome.name());
    }
    Ok(report.succeeded())
}

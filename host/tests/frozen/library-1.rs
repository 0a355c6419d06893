//! Uses each export of the library's first release. It must compile against every later one.

#![allow(dead_code)]

use std::collections::HashSet;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use kfx::{
    Action, ApplyOptions, Build, Cluster, Config, ConnectOptions, Error, ErrorKind, Event,
    LoadOptions, Object, Outcome, Plan, Report, Ui, Wait, Warning,
};

fn main_of_a_program() -> Option<ExitCode> {
    kfx::serve_as_compiler()
}

fn ui() -> Ui {
    Ui::new(|event: Event<'_>| match event {
        Event::Warning(warning) => println!("{warning} {:?}", warning.hint()),
        Event::Progress(line) => println!("{line}"),
        _ => println!("{event:?}"),
    })
}

fn build(path: &Path) -> Result<String, Error> {
    let options = LoadOptions::default().name("a").namespace("b").repo("c", "d").ui(Ui::default());
    let options = options.trust(true).locked(true).offline(true).enable_helm("helm");
    Config::load("config.yaml", options.clone())?;
    let build: Build = Config::load(path, options)?.build()?;
    let _: &[Warning] = build.warnings();
    let object: &Object = &build.objects()[0];
    let _: [&str; 3] = [object.api_version(), object.kind(), object.name()];
    let _: Option<&str> = object.namespace();
    let _: [String; 4] = [object.to_yaml(), object.to_json(), object.to_string(), format!("{object:?}")];
    Ok(build.to_yaml())
}

async fn apply(config: Config) -> Result<bool, Error> {
    let options = ConnectOptions::default().kubeconfig("a").context("b").ui(ui());
    let cluster: Cluster = Cluster::connect(&config, options).await?;
    let _: [Wait; 3] = [Wait::All, Wait::Dependencies, Wait::None];
    let options = ApplyOptions::default().wait(Wait::default()).timeout(Duration::ZERO);
    let options = options.force_conflicts(true).recreate(true).prune(true).delete_data(true);
    let plan: Plan = cluster.plan(&config, options).await?;
    let report: Report = plan.diff().await?;
    let outcome: &Outcome = &report.outcomes()[0];
    let _: [&str; 2] = [outcome.kind(), outcome.name()];
    let _: [Option<&str>; 3] = [outcome.namespace(), outcome.message(), outcome.diff()];
    let _: (Action, String) = (outcome.action(), outcome.action().to_string());
    let _ = serde_json::to_string(&report);
    cluster.cancel().await;
    Ok(plan.apply().await?.succeeded())
}

fn variants(error: &Error) {
    use Action::*;
    use ErrorKind::*;
    let _ = [Created, Configured, Recreated, Unchanged, Deleted, Kept, Waiting, Skipped, Failed];
    let mut kinds = HashSet::from([InvalidInput, Io, Fetch, Transformer, MissingFeature, Kubeconfig]);
    kinds.extend([Unreachable, Unauthorized, Forbidden, Conflict, StalePlan, Cluster, Cancelled]);
    let _: (bool, Option<&str>) = (kinds.contains(&error.kind()), error.hint());
}

fn traits(config: Config) {
    fn is_shared<T: Send + Sync + 'static>() {}
    fn is_cloned<T: Clone + Send + Sync + 'static>() {}
    fn is_error<T: std::error::Error>() {}
    is_shared::<(Build, Plan)>();
    is_cloned::<(Config, LoadOptions, Object, Warning, Error, Ui)>();
    is_cloned::<(Cluster, ConnectOptions, ApplyOptions, Report, Outcome)>();
    is_error::<Error>();
    tokio::spawn(apply(config));
}

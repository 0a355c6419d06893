//! Plans and applies through the library, on a runtime with one thread.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use kfx::{
    Action, ApplyOptions, Cluster, Config, ConnectOptions, ErrorKind, Event, LoadOptions, Report,
    Ui,
};
use testbed::ControlPlane;
use tokio::sync::Notify;

use super::site::{Site, USERS};

const DEPLOYMENT: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}";

fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata: {{key: {value}}}")
}

async fn connect(site: &Site<'_>, ui: Ui) -> (Config, Cluster) {
    let config = Config::load(site.project.path("config.yaml"), LoadOptions::default()).unwrap();
    let options = ConnectOptions::default().kubeconfig(site.plane.kubeconfig()).ui(ui);
    let cluster = Cluster::connect(&config, options).await.unwrap();
    (config, cluster)
}

fn actions(report: &Report) -> Vec<(&str, Action)> {
    report.outcomes().iter().map(|outcome| (outcome.name(), outcome.action())).collect()
}

#[tokio::test]
#[ignore = "needs a control plane"]
async fn one_runtime_applies_to_two_control_planes_at_once() {
    let second = ControlPlane::start().unwrap();
    let sites = [
        Site::new("two-planes", &[&config_map("first", "a"), DEPLOYMENT]),
        Site::on(&second, "two-planes", &[&config_map("second", "b"), DEPLOYMENT]),
    ];
    let (mut runs, mut logs, waiting) = (Vec::new(), Vec::new(), Arc::new(Notify::new()));
    for site in &sites {
        let log = Arc::new(Mutex::new(Vec::new()));
        let (lines, waiting) = (Arc::clone(&log), Arc::clone(&waiting));
        let ui = Ui::new(move |event| {
            if let Event::Progress(line) = event {
                lines.lock().unwrap().push(line.to_owned());
                waiting.notify_one();
            }
        });
        let (config, cluster) = connect(site, ui).await;
        runs.push(tokio::spawn(async move {
            cluster.plan(&config, ApplyOptions::default()).await?.apply().await
        }));
        logs.push(log);
    }

    // Neither run can end until its Deployment is ready, so both are under way by now.
    let count_created = |log: &Arc<Mutex<Vec<String>>>| {
        log.lock().unwrap().iter().filter(|line| line.starts_with("created")).count()
    };
    while !logs.iter().all(|log| count_created(log) == 2) {
        assert!(!runs.iter().any(tokio::task::JoinHandle::is_finished));
        let _ = tokio::time::timeout(Duration::from_secs(1), waiting.notified()).await;
    }
    sites.iter().for_each(|site| site.make_ready("web"));

    for (index, (own, other)) in [("first", "second"), ("second", "first")].into_iter().enumerate()
    {
        let report = (&mut runs[index]).await.unwrap().unwrap();
        assert!(report.succeeded());
        assert_eq!(actions(&report), [(own, Action::Created), ("web", Action::Created)]);
        let site = &sites[index];
        assert!(site.has(&format!("configmap/{own}")) && !site.has(&format!("configmap/{other}")));
        let log = logs[index].lock().unwrap().join("\n");
        assert!(log.contains(own) && !log.contains(other), "{log}");
        site.assert_settled();
    }
}

#[tokio::test]
#[ignore = "needs a control plane"]
async fn a_plan_writes_nothing_and_is_refused_once_another_run_has_got_in() {
    let site = Site::new("stale-plan", &[&config_map("kept", "a"), &config_map("dropped", "a")]);
    site.run();
    site.want(&[&config_map("kept", "b")]);
    let (config, cluster) = connect(&site, Ui::default()).await;
    let mark = site.plane.mark().unwrap();

    let plan = cluster.plan(&config, ApplyOptions::default()).await.unwrap();
    let diff = plan.diff().await.unwrap();
    assert_eq!(actions(&diff), [("kept", Action::Configured), ("dropped", Action::Deleted)]);
    assert!(diff.outcomes()[0].diff().unwrap().contains("+  key: b"));
    let writes = site.plane.writes_since(mark).unwrap();
    assert!(
        !writes
            .iter()
            .any(|write| write.namespace == site.name && write.user_agent.starts_with("kfx/"))
    );

    site.want(&[&config_map("kept", "c"), &config_map("dropped", "a")]);
    site.run();
    assert_eq!(plan.apply().await.unwrap_err().kind(), ErrorKind::StalePlan);
    assert!(site.has("configmap/dropped"));
    assert_eq!(site.get("configmap/kept")["data"]["key"], "c");
}

#[tokio::test]
#[ignore = "needs a control plane"]
async fn cancelling_a_run_releases_its_lease_and_the_next_run_finishes() {
    let site = Site::new("cancelled", &[DEPLOYMENT]);
    let created = Arc::new(Notify::new());
    let notify = Arc::clone(&created);
    let (config, cluster) = connect(&site, Ui::new(move |_| notify.notify_one())).await;
    let run = tokio::spawn(cluster.plan(&config, ApplyOptions::default()).await.unwrap().apply());
    created.notified().await;
    let holder = || site.kubectl("get leases --output=jsonpath={.items[0].spec.holderIdentity}");
    assert_ne!(holder(), "");

    let (_, second) = connect(&site, Ui::default()).await;
    let impatient = ApplyOptions::default().timeout(Duration::from_millis(1));
    assert_eq!(second.plan(&config, impatient).await.err().unwrap().kind(), ErrorKind::Conflict);

    cluster.cancel().await;
    assert_eq!(holder(), "");
    assert_eq!(run.await.unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    let later = cluster.plan(&config, ApplyOptions::default()).await;
    assert_eq!(later.err().unwrap().kind(), ErrorKind::Cancelled);

    site.make_ready("web");
    let plan = second.plan(&config, ApplyOptions::default()).await.unwrap();
    assert!(plan.apply().await.unwrap().succeeded());
}

#[tokio::test]
#[ignore = "needs a control plane"]
async fn a_user_without_rights_gets_forbidden() {
    let site = Site::new("no-rights", &[&config_map("a", "a")]);
    let config = Config::load(site.project.path("config.yaml"), LoadOptions::default()).unwrap();
    let options = ConnectOptions::default().kubeconfig(site.plane.kubeconfig_for(USERS[2]));
    let cluster = Cluster::connect(&config, options).await.unwrap();
    let error = cluster.plan(&config, ApplyOptions::default()).await.err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Forbidden, "{error}");
}

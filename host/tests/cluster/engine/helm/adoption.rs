//! Taking a release over from Helm.

use super::super::manifests::{CLAIM, CRD, WIDGETS, service, web};
use super::super::site::{Site, assert_says};
use super::{SETTINGS, chart_site, hook, hooks_run, set_value, with_jobs_running};
use crate::support::programs::HELMS;

fn installed_by_helm(name: &'static str, helm: testbed::Tool) -> Site<'static> {
    let login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {a: '{{ randAlpha 20 }}'}}";
    let container =
        "{{ if eq (int .Values.v) 1 }} args: [old], {{ end }} resources: {limits: {cpu: 0.5}}";
    let workload = web(container, "", "")
        .replace("metadata: {labels:", "metadata: {annotations: {a: '{{ randAlpha 9 }}'}, labels:");
    let migrate = hook("migrate", "succeed", "pre-install,pre-upgrade");
    let site = chart_site(
        name,
        helm,
        &[SETTINGS, login, &workload, CLAIM, &service("web", "ports: [port: 80]"), &migrate],
    );
    site.write("chart/crds/a.yaml", &[CRD]);
    with_jobs_running(&site, || {
        site.project
            .shell(&format!("helm install web chart --create-namespace -n {name}"))
            .success()
    });
    site
}

#[test]
#[ignore = "needs an API server and Helm"]
fn a_release_is_taken_over_with_no_restart_and_no_hook_and_helm_can_forget_it() {
    for (name, helm) in ["taken-3", "taken-4"].into_iter().zip(HELMS) {
        let site = installed_by_helm(name, helm);
        let state = || {
            [
                site.get("deployment/web")["spec"].take(),
                site.get("secret/login")["data"].take(),
                site.uid("job/migrate"),
            ]
        };
        let before = state();
        assert!(!site.kfx("diff").stdout.contains("Restarts"));
        let said = site.kfx("run --wait=none --timeout=20s").success().stderr;
        assert_eq!(state(), before);
        site.assert_settled();

        site.kubectl(said.lines().find_map(|line| line.trim().strip_prefix("kubectl ")).unwrap());
        assert_eq!(site.project.shell(&format!("helm list -q -n {name}")).success().stdout, "");
        set_value(&site, 2);
        site.write(
            "chart/crds/a.yaml",
            &[&CRD.replace("type: object", "type: object, description: new")],
        );
        assert_eq!(hooks_run(&site, "run --wait=none"), (0, "pre-upgrade migrate".into()));
        assert!(
            site.get("deployment/web")["spec"]["template"]["spec"]["containers"][0]["args"]
                .is_null()
        );
        assert!(site.get(&format!("crd/{WIDGETS}"))["spec"].to_string().contains("\"new\""));
        assert_eq!(state()[1], before[1]);
    }
}

#[test]
#[ignore = "needs an API server and Helm"]
fn a_takeover_with_changes_is_an_upgrade_and_another_release_is_a_conflict() {
    let site = installed_by_helm("taken-changed", HELMS[1]);
    site.configure("[{helm: chart, release: other, values: {v: 2}}]");
    assert_says(&site.kfx("diff").stderr, &["conflict with \"helm\""]);
    set_value(&site, 2);
    assert_eq!(hooks_run(&site, "run --wait=none"), (0, "pre-upgrade migrate".into()));
}

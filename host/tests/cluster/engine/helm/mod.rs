//! Charts and hooks, beside the real Helm.

mod adoption;
mod hooks;
mod made_up;
mod oracle;

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use testbed::Tool;

use super::site::Site;

/// The release `web` of the folder `chart`.
fn chart_site(name: &'static str, helm: Tool, templates: &[&str]) -> Site<'static> {
    let site = Site::new(name, &[]);
    let site = Site { project: site.project.with_tool(helm), ..site };
    site.write("chart/Chart.yaml", &["{apiVersion: v2, name: web, version: 1.0.0}"]);
    site.write("chart/values.yaml", &["v: 1"]);
    site.write("chart/templates/all.yaml", templates);
    site.configure("[helm: chart]");
    site
}

fn set_value(site: &Site, value: u32) {
    site.configure(&format!("[{{helm: chart, values: {{v: {value}}}}}]"));
}

const SETTINGS: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {v: '{{ .Values.v }}'}}";

/// A Job. Its `image` says how [`with_jobs_running`] ends it: `succeed`, `fail` or `hang`.
fn job(name: &str, image: &str, annotations: &Value) -> String {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "a", "image": image}]});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "annotations": annotations}, "spec": {"template": {"spec": pod}}}).to_string()
}

fn hook(name: &str, image: &str, events: &str) -> String {
    job(name, image, &json!({"helm.sh/hook": events}))
}

/// Does what the Job controller would.
fn end_job(site: &Site, name: &str, succeeds: bool) {
    const TIME: &str = "2020-01-01T00:00:00Z";
    let condition =
        |kind| json!({"type": kind, "status": "True", "reason": "Ended", "message": "by the test"});
    let status = match succeeds {
        true => {
            json!({"startTime": TIME, "completionTime": TIME, "succeeded": 1, "conditions": [condition("SuccessCriteriaMet"), condition("Complete")]})
        }
        false => {
            json!({"startTime": TIME, "failed": 1, "conditions": [condition("FailureTarget"), condition("Failed")]})
        }
    };
    let patch = format!("--patch={}", json!({"status": status}));
    // It may be gone by now.
    let _ = site.plane.kubectl([
        "patch",
        "job",
        name,
        "--namespace",
        site.name,
        "--subresource=status",
        "--type=merge",
        &patch,
    ]);
}

fn with_jobs_running<T>(site: &Site, work: impl FnOnce() -> T) -> T {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                for job in site.get("jobs")["items"].as_array().unwrap() {
                    let image = &job["spec"]["template"]["spec"]["containers"][0]["image"];
                    if image != "hang" && job["status"]["startTime"].is_null() {
                        end_job(
                            site,
                            job["metadata"]["name"].as_str().unwrap(),
                            image == "succeed",
                        );
                    }
                }
                thread::sleep(Duration::from_millis(200));
            }
        });
        let _stop = Stop(&is_over);
        work()
    })
}

/// The exit code, and each hook as `EVENT NAME`, with a `!` if it failed.
fn hooks_run(site: &Site, line: &str) -> (i32, String) {
    let outcome = with_jobs_running(site, || site.kfx(&format!("{line} --output=json")));
    assert!(!outcome.stdout.is_empty(), "{outcome}");
    let hooks = outcome.json()["hooks"].as_array().cloned().unwrap_or_default();
    let shown = |it: &Value| {
        format!("{} {}{}", it["event"], it["name"], if it["state"] == "failed" { "!" } else { "" })
            .replace('"', "")
    };
    (outcome.exit, Vec::from_iter(hooks.iter().map(shown)).join(", "))
}

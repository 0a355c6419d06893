//! One release's Pipeline on one control plane, and what must be true of the result.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testbed::{ControlPlane, Request, corpus, stdout_of};

use crate::support::{Outcome, Project};

const MIRROR: &str = "registry.corp.example/kf";
const PROXY: &str = "http://proxy.corp.example:3128";

#[derive(Clone, Copy)]
pub struct Release {
    /// Its folder in the corpus.
    pub tree: &'static str,
    pub source: &'static str,
}

pub struct Install<'a> {
    plane: &'a ControlPlane,
    project: Project,
}

impl<'a> Install<'a> {
    pub fn new(plane: &'a ControlPlane, Release { tree, source }: Release) -> Self {
        let tree = json!(corpus().unwrap().join(tree));
        let config = format!(
            "
apiVersion: kfx/v1
kind: Pipeline
metadata: {{name: kubeflow, namespace: kubeflow}}
spec:
  repos: [{{name: manifests, uri: {tree}}}]
  sources: [{{{source}, repo: manifests}}]
  transformers:
    - {{use: image-override, with: {{mirror: {MIRROR}}}}}
    - {{use: proxy-env, with: {{httpsProxy: '{PROXY}', noProxy: [10.0.0.0/8]}}}}
    - use: self-signed-cert
    - use: ordering
"
        );
        let project = Project::new().file("config.yaml", config);
        Self { plane, project: project.env("KUBECONFIG", plane.kubeconfig()) }
    }

    fn kfx(&self, args: &str) -> Outcome {
        self.project.kfx(args.split_whitespace())
    }

    /// Runs kfx, which must succeed, and returns the writes that the API server saw.
    #[track_caller]
    pub fn run(&self, wait: &str) -> Vec<Request> {
        let mark = self.plane.mark().unwrap();
        self.kfx(&format!("run config.yaml --wait {wait}")).success();
        self.plane.writes_since(mark).unwrap()
    }

    /// Runs kfx, which must fail, and returns why, for each object that is not in place.
    #[track_caller]
    pub fn failures(&self, flags: &str) -> BTreeMap<String, String> {
        let outcome = self.kfx(&format!("run config.yaml --wait none --output json {flags}"));
        assert_eq!(outcome.exit, 1, "{}", outcome.stderr);
        let report = outcome.json();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let objects = report["objects"].as_array().unwrap().iter();
        let failed =
            objects.filter(|object| object["action"] == "failed" || object["action"] == "skipped");
        failed
            .map(|o| (format!("{}/{}", text(&o["kind"]), text(&o["name"])), text(&o["message"])))
            .collect()
    }

    /// Each of the config's objects, as kubectl reads it from the cluster. All must exist.
    pub fn live_objects(&self) -> Vec<Value> {
        let names = self.project.build(["config.yaml"]).into_iter().map(|object| {
            json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"]})
        });
        let names = Vec::from_iter(names.map(|name| name.to_string())).join("\n");
        self.project.write("names.json", names);
        let names = self.project.path("names.json");
        // Most name their own namespace, which `--namespace` would contradict.
        let kubeconfig = self.project.path("kubectl.kubeconfig");
        std::fs::copy(self.plane.kubeconfig(), &kubeconfig).unwrap();
        let kubeconfig = format!("--kubeconfig={}", kubeconfig.display());
        let default = ["config", "set-context", "--current", "--namespace=kubeflow", &kubeconfig];
        self.plane.kubectl(default).unwrap();
        let mut list = self.plane.get(["-f", names.to_str().unwrap(), &kubeconfig]).unwrap();
        serde_json::from_value(list["items"].take()).unwrap()
    }

    /// The Secret `dex-tls`, once OpenSSL has accepted its certificate for Dex's Service.
    pub fn verified_dex_secret(&self) -> Value {
        let secret = self.plane.get(["secret", "dex-tls", "--namespace=auth"]).unwrap();
        for key in ["ca.crt", "tls.crt"] {
            let pem = BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap()).unwrap();
            self.project.write(key, pem);
        }
        let mut verify = Command::new("openssl");
        verify.args(["verify", "-CAfile", "ca.crt", "-purpose", "sslserver"]);
        verify.args(["-verify_hostname", "dex.auth.svc.cluster.local", "tls.crt"]);
        stdout_of(verify.current_dir(self.project.root())).unwrap();
        secret
    }
}

/// No write was refused, and only kfx's own records were written twice.
#[track_caller]
pub fn assert_one_pass(writes: &[Request]) {
    let mut written = BTreeSet::new();
    let faults = writes.iter().filter(|write| {
        let is_first =
            written.insert((&write.group, &write.resource, &write.namespace, &write.name));
        write.is_refused() || !is_first && !write.name.starts_with("kfx")
    });
    assert_eq!(Vec::from_iter(faults.map(Request::to_string)), [""; 0]);
    assert!(written.len() > 500, "the audit log has only {} objects", written.len());
}

#[track_caller]
pub fn assert_mirrored_and_proxied(live: &[Value]) {
    let mut direct = BTreeSet::new();
    let pods = live.iter().map(|object| &object["spec"]["template"]["spec"]);
    let lists = pods.flat_map(|pod| [&pod["containers"], &pod["initContainers"]]);
    let containers = Vec::from_iter(lists.filter_map(Value::as_array).flatten());
    assert!(containers.len() > 50, "only {} containers", containers.len());
    for container in containers {
        let (name, image) = (container["name"].as_str().unwrap(), &container["image"]);
        assert!(image.as_str().unwrap().starts_with(MIRROR), "{name} pulls {image}");
        let variable = |name: &str| {
            let found =
                container["env"].as_array()?.iter().find(|variable| variable["name"] == name);
            found?["value"].as_str()
        };
        match (variable("HTTPS_PROXY"), variable("NO_PROXY")) {
            (Some(PROXY), Some(exempt)) => assert!(exempt.contains(".cluster.local"), "{name}"),
            _ => drop(direct.insert(name)),
        }
    }
    let must_be_direct = BTreeSet::from(["install-cni", "istio-proxy", "katib-controller"]);
    assert!(direct.is_subset(&must_be_direct), "these have no proxy: {direct:?}");
}

pub fn kind_and_name(object: &Value) -> String {
    let [kind, name] = [&object["kind"], &object["metadata"]["name"]].map(|v| v.as_str().unwrap());
    format!("{kind}/{name}")
}

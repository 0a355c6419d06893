//! Real clients in the example's pods, behind a real proxy that signs with the private CA.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Output;

use serde_json::{Value, json};
use testbed::Tool;
use testbed::kubelet::{Container, Kubelet, Running, loopback_address};

use super::certificate::Certificate;
use super::pod_defaults::{admit, step, trainer};
use super::tree::{Build, PRIVATE_CA, V1_10, V26_03};
use crate::support::web::{Server, response};
use crate::support::{Project, find};

const OUTSIDE: &str = "files.example";
/// The proxy adds it to each request.
const MARK: &str = "x-proxied";

#[derive(Clone, Copy, Debug)]
enum Client {
    Curl,
    Git,
    Requests,
    Urllib,
    Node,
    /// Helm, which downloads with Go's own client.
    Go,
}

const CLIENTS: [Client; 6] =
    [Client::Curl, Client::Git, Client::Requests, Client::Urllib, Client::Node, Client::Go];

impl Client {
    fn get(self, container: &Container, url: &str) -> Output {
        let python = || Tool::MITMPROXY.program("python").unwrap();
        let (program, args): (PathBuf, &[&str]) = match self {
            Self::Curl => ("/usr/bin/curl".into(), &["--fail", "--silent", "--show-error"]),
            Self::Git => ("/usr/bin/git".into(), &["ls-remote"]),
            Self::Requests => (
                python(),
                &["-c", "import requests, sys; requests.get(sys.argv[1]).raise_for_status()"],
            ),
            Self::Urllib => {
                (python(), &["-c", "import sys, urllib.request as r; r.urlopen(sys.argv[1])"])
            }
            Self::Node => {
                const SCRIPT: &str = "fetch(process.argv[1]).then((r) => process.exit(+!r.ok))";
                (Tool::JS.program("node").unwrap(), &["--use-env-proxy", "--eval", SCRIPT])
            }
            Self::Go => (Tool::HELM.program("helm").unwrap(), &["pull", "--destination=/tmp"]),
        };
        container.exec(program).unwrap().args(args).arg(url).output().unwrap()
    }
}

/// Only the proxy can resolve the outside host, and only a pod the cluster's.
struct Network {
    outside: Server,
    proxy_address: Ipv4Addr,
    _proxy: Running,
}

impl Network {
    fn start() -> Self {
        let (address, proxy_address) = (loopback_address(), loopback_address());
        let (outside, public_ca) = (empty_pages(address), Certificate::authority("public"));
        public_ca.issue(OUTSIDE).serve_from(&outside);
        let args = [
            &format!("--listen-host={proxy_address}"),
            "--listen-port=3128",
            "--set=confdir=/proxy",
            "--set=ssl_verify_upstream_trusted_ca=/public-ca.crt",
            &format!("--modify-headers=/~q/{MARK}/yes"),
        ];
        let kubelet = Kubelet::new(&[])
            .host(OUTSIDE, address)
            .image_file("/proxy/mitmproxy-ca.pem", PRIVATE_CA.with_key())
            .image_file("/public-ca.crt", public_ca.pem());
        let pod = json!({"spec": {"containers": [{"name": "proxy", "args": args}]}});
        let container = kubelet.container(&pod, "proxy").unwrap();
        let mut proxy = container.start(Tool::MITMPROXY.program("mitmdump").unwrap()).unwrap();
        proxy.wait_for((proxy_address, 3128)).unwrap();
        Self { outside, proxy_address, _proxy: proxy }
    }

    fn kubelet<'a>(&self, build: &'a Build) -> Kubelet<'a> {
        Kubelet::new(&build.objects).host("proxy.corp.example", self.proxy_address)
    }

    fn outside_url(&self) -> String {
        format!("https://{OUTSIDE}:{}/file.tgz", self.outside.port)
    }
}

/// To git, an empty page is a repository with no branch.
fn empty_pages(address: Ipv4Addr) -> Server {
    Server::start_at((address, 0), |_| response(200, &[], b""))
}

fn dashboard(build: &Build, kubelet: &Kubelet) -> Container {
    let dashboard = find(&build.objects, "Deployment", "centraldashboard");
    kubelet.container(dashboard, "centraldashboard").unwrap()
}

#[track_caller]
fn assert_each_reaches(container: &Container, url: &str, server: &Server, is_proxied: bool) {
    for client in CLIENTS {
        let output = client.get(container, url);
        assert!(output.status.success(), "{client:?} on {url}: {output:?}");
        let marks = Vec::from_iter(server.take_requests().iter().map(|r| r.header(MARK).is_some()));
        assert!(
            marks.contains(&is_proxied) && !marks.contains(&!is_proxied),
            "{client:?} on {url}"
        );
    }
}

#[test]
#[ignore = "needs the corpus, bubblewrap, mitmproxy, Helm and Node"]
fn each_client_reaches_an_outside_host_through_the_proxy() {
    let (network, build) = (Network::start(), V26_03.build());
    let kubelet = network.kubelet(build);
    let step = admit(&build.objects, step(build, &kubelet)).unwrap();
    let web = find(&build.objects, "Deployment", "jupyter-web-app-deployment");
    for container in [
        kubelet.container(web, "jupyter-web-app").unwrap(),
        kubelet.container(&step, "main").unwrap(),
        kubelet.container(&step, "wait").unwrap(),
        kubelet.container(&trainer(build), "node").unwrap(),
    ] {
        assert_each_reaches(&container, &network.outside_url(), &network.outside, true);
    }
}

#[test]
#[ignore = "needs the corpus, bubblewrap, mitmproxy, Helm and Node"]
fn with_either_built_in_left_out_no_client_gets_there() {
    let network = Network::start();
    for left_out in ["proxy-env", "trust-ca"] {
        let build = V1_10.build_without(left_out);
        let container = dashboard(&build, &network.kubelet(&build));
        for client in CLIENTS {
            let output = client.get(&container, &network.outside_url());
            let said = String::from_utf8_lossy(&output.stderr).to_lowercase();
            assert!(!output.status.success(), "{client:?} needs no {left_out}");
            assert_eq!(said.contains("certificate"), left_out == "trust-ca", "{client:?}: {said}");
        }
    }
    assert!(network.outside.take_requests().is_empty());
}

#[test]
#[ignore = "needs the corpus, bubblewrap, mitmproxy, Helm and Node"]
fn each_client_reaches_each_spelling_of_a_cluster_host_directly() {
    let (network, build) = (Network::start(), V1_10.build());
    let address = loopback_address();
    let kubelet = network.kubelet(build).service("kubeflow", "ml-pipeline", address);
    let container = dashboard(build, &kubelet.service("default", "kubernetes", address));
    let (service, sidecar) = (empty_pages(address), empty_pages(Ipv4Addr::LOCALHOST));
    for (host, server) in [
        ("ml-pipeline", &service),
        ("ml-pipeline.kubeflow", &service),
        ("ml-pipeline.kubeflow.svc", &service),
        ("ml-pipeline.kubeflow.svc.cluster.local", &service),
        ("kubernetes.default", &service),
        (&container.env["KUBERNETES_SERVICE_HOST"], &service),
        ("localhost", &sidecar),
        ("127.0.0.1", &sidecar),
    ] {
        let url = format!("http://{host}:{}/file.tgz", server.port);
        assert_each_reaches(&container, &url, server, false);
    }
}

#[test]
#[ignore = "needs bubblewrap, mitmproxy, Helm and Node"]
fn no_client_loses_a_root_that_its_container_was_given() {
    let (address, own_ca) = (loopback_address(), Certificate::authority("own"));
    let server = empty_pages(address);
    own_ca.issue(OUTSIDE).serve_from(&server);
    let url = format!("https://{OUTSIDE}:{}/file.tgz", server.port);
    let mount = |path| json!([{"name": "own", "mountPath": path, "subPath": "ca.crt"}]);
    let variables =
        ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];
    let by_variable = variables.map(
        |name| json!({"volumeMounts": mount("/own"), "env": [{"name": name, "value": "/own"}]}),
    );
    let by_mount = ["/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/own.pem"]
        .map(|path| json!({"volumeMounts": mount(path)}));

    for container in by_variable.into_iter().chain(by_mount) {
        let [before, after] =
            pod_with_and_without_the_ca(container.clone(), &own_ca).map(|objects| {
                let kubelet = Kubelet::new(&objects).host(OUTSIDE, address);
                kubelet.container(find(&objects, "Pod", "web"), "web").unwrap()
            });
        let trusting =
            CLIENTS.into_iter().filter(|client| client.get(&before, &url).status.success());
        let trusting = Vec::from_iter(trusting);
        assert!(!trusting.is_empty(), "no client reads {container}");
        for client in trusting {
            assert!(client.get(&after, &url).status.success(), "{client:?} with {container}");
        }
    }
}

fn pod_with_and_without_the_ca(mut container: Value, own_ca: &Certificate) -> [Vec<Value>; 2] {
    container["name"] = "web".into();
    let spec = json!({"containers": [container], "volumes": [{"name": "own", "configMap": {"name": "own"}}]});
    let objects = vec![
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec}),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "own"}, "data": {"ca.crt": own_ca.pem()}}),
    ];
    let step = json!({"use": "trust-ca", "with": {"bundle": PRIVATE_CA.pem()}});
    let spec = json!({"sources": [{"manifests": "objects.json"}], "transformers": [step]});
    let project = Project::new()
        .file(
            "objects.json",
            json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
        )
        .file(
            "config.yaml",
            json!({"apiVersion": "kfx/v1", "kind": "Pipeline", "spec": spec}).to_string(),
        );
    [objects, project.build(["config.yaml"])]
}

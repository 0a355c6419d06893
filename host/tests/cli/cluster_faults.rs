//! A cluster that is not there, or that answers badly.

use std::net::TcpListener;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::api_server::{ApiServer, Reply, is_write, kubeconfig, list};
use crate::support::{Project, find, repository};

const CONFIG: &str = "{apiVersion: kfx/v1, kind: Pipeline, metadata: {name: shop}, spec: {sources: [{manifests: objects.yaml}]}}";
const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}";
const RUN: [&str; 2] = ["run", "config.yaml"];

fn shop(objects: &str) -> Project {
    Project::new().file("config.yaml", CONFIG).file("objects.yaml", objects)
}

fn shop_on(server: &ApiServer, objects: &str) -> Project {
    shop(objects).file("kubeconfig", kubeconfig("test", &server.url))
}

/// Gives `replies`, in turn, to the requests with this method and part.
fn replying(method: &'static str, part: &'static str, replies: Vec<Reply>) -> ApiServer {
    let mut replies = replies.into_iter();
    ApiServer::start(move |request| request.is(method, part).then(|| replies.next())?)
}

/// Adds a guest that makes `calls`.
fn with_puppet(shop: Project, calls: Value) -> Project {
    let step = json!({
        "use": repository().join("host/tests/puppet/puppet.wasm"),
        "with": {"calls": calls}, "allow": ["lookup"], "limits": {"time": "5s"},
    });
    shop.file(
        "config.yaml",
        CONFIG.replace("spec: {", &format!("spec: {{transformers: [{step}], ")),
    )
}

/// As a guest names it.
fn config_map(name: &str) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": name})
        .to_string()
}

fn closed_port() -> String {
    format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

#[test]
fn an_unreachable_cluster_is_one_message_from_every_command() {
    let url = closed_port();
    let project = shop(SETTINGS).file("kubeconfig", kubeconfig("test", &url));
    for (command, exit) in [("run", 1), ("diff", 2), ("status", 1), ("delete", 1)] {
        let outcome = project.kfx([command, "config.yaml"]);
        assert_eq!(outcome.exit, exit);
        let message = outcome.failure();
        let first = format!("installation default/shop in context test ({url})");
        let second = format!("error: cannot reach the cluster at {url}");
        assert!(message.lines().take(2).eq([first, second]), "{message}");
        assert!(
            message.contains("refused") && message.contains("hint: check that the cluster is up")
        );
        assert_eq!(message.matches("error:").count(), 1);
    }
}

#[test]
fn a_client_dry_run_reads_no_kubeconfig_and_a_broken_one_is_not_quoted() {
    let project = shop(SETTINGS).file("kubeconfig", "users:\n- user: {token: hunter2\n");
    project.kfx(["run", "config.yaml", "--dry-run"]).success();
    let message = project.kfx(RUN).failure();
    assert!(
        message.contains("not a valid kubeconfig") && !message.contains("hunter2"),
        "{message}"
    );
}

#[test]
fn the_kubeconfig_is_found_as_kubectl_finds_it() {
    let server = ApiServer::start(|_| None);
    let project = shop(SETTINGS)
        .file("first", kubeconfig("down", &closed_port()))
        .file("second", kubeconfig("up", &server.url))
        .env("KUBECONFIG", "missing:first:second");
    let run = |flags: &[&str]| project.kfx(RUN.iter().chain(flags));
    assert!(run(&[]).failure().contains("cannot reach"));
    run(&["--context", "up"]).success();
    run(&["--kubeconfig", "second"]).success();
    assert!(run(&["--context", "upp"]).failure().contains("did you mean `up`?"));
    assert!(
        run(&["--kubeconfig", "missing"]).failure().contains("cannot read the kubeconfig missing")
    );
    assert!(shop(SETTINGS).kfx(RUN).failure().contains("no kubeconfig names a cluster"));
}

#[test]
fn a_proxy_variable_spares_loopback_and_a_clusters_own_proxy_beats_no_proxy() {
    let (server, proxy) = (ApiServer::start(|_| None), ApiServer::start(|_| Some(Reply::Hangup)));
    let project = shop_on(&server, SETTINGS).env("HTTPS_PROXY", &proxy.url);
    project.kfx(RUN).success();
    assert!(proxy.requests(|_| true).is_empty());

    let own = format!(r#""proxy-url":"{}","server""#, proxy.url);
    project.write("kubeconfig", project.read("kubeconfig").replace(r#""server""#, &own));
    project.env("NO_PROXY", "127.0.0.1").kfx(RUN).failure();
    assert!(!proxy.requests(|request| request.is("CONNECT", "127.0.0.1")).is_empty());
}

#[test]
fn expired_credentials_are_named_as_the_cause() {
    let server = ApiServer::start(|_| Some(Reply::Status(401, "Unauthorized")));
    assert!(
        shop_on(&server, SETTINGS).kfx(RUN).failure().contains("cannot sign in to the cluster")
    );
}

#[test]
fn a_token_file_is_read_again_when_its_token_is_refused() {
    let project = shop(SETTINGS).file("token", "revoked");
    let (file, mut is_first) = (project.path("token"), true);
    let server = ApiServer::start(move |_| {
        std::fs::write(&file, "rotated").unwrap();
        std::mem::take(&mut is_first).then_some(Reply::Status(401, "Unauthorized"))
    });
    let config = kubeconfig("test", &server.url);
    let config = config.replace(r#""token":"t0ken""#, r#""tokenFile":"token""#);
    project.file("kubeconfig", config).kfx(RUN).success();
}

#[test]
fn a_credential_plugin_is_asked_again_once_its_certificate_has_run_out() {
    let objects = Project::new().with_examples().build(["examples/dex/config.yaml"]);
    let pem = |key: &str| {
        let encoded = find(&objects, "Secret", "dex-tls")["data"][key].as_str().unwrap();
        String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
    };
    let server = ApiServer::start(|_| None);
    let plugin = json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
        "command": "sh", "args": ["-c", "echo >> calls; cat credential"],
    }});
    let calls = |expiry| {
        let status = json!({
            "clientCertificateData": pem("tls.crt"), "clientKeyData": pem("tls.key"),
            "expirationTimestamp": expiry,
        });
        let mut config: Value = kubeconfig("test", &server.url).parse().unwrap();
        config["users"][0]["user"] = plugin.clone();
        let project = shop(SETTINGS).file("kubeconfig", config.to_string());
        project.write("credential", json!({"status": status}).to_string());
        project.kfx(RUN).success();
        project.read("calls").len()
    };
    assert!(calls("2001-01-01T00:00:00Z") > calls("9001-01-01T00:00:00Z"));
}

#[test]
fn diff_shows_an_object_as_it_would_be_sent_if_a_webhook_cannot_dry_run() {
    let refusal = Reply::Status(400, "admission webhook \"guard\" does not support dry run");
    let server = replying("PATCH", "/settings?", vec![refusal]);
    let outcome = shop_on(&server, SETTINGS).kfx(["diff", "config.yaml"]);
    assert!(outcome.exit == 1 && outcome.stdout.contains("+  name: settings"), "{outcome}");
}

#[test]
fn a_guest_that_fails_or_is_refused_a_lookup_leaves_the_cluster_unwritten() {
    let server = ApiServer::start(|request| {
        request.is("GET", "/configmaps/hidden").then_some(Reply::Status(403, "forbidden"))
    });
    let calls = [
        (json!("crash"), "puppet.wasm failed"),
        (json!("spin"), "puppet.wasm failed"),
        (json!({"lookup": config_map("hidden")}), "forbidden"),
    ];
    for (call, phrase) in calls {
        let message = with_puppet(shop_on(&server, SETTINGS), json!([call])).kfx(RUN).failure();
        assert!(message.contains(phrase), "{message}");
    }
    assert!(server.requests(is_write).is_empty());
}

#[test]
fn a_cycle_that_shows_only_in_the_contexts_namespace_is_named_before_any_write() {
    let server = ApiServer::start(|_| None);
    let objects = ["a", "b"].map(|name| SETTINGS.replace("settings", name)).join("\n---\n");
    let calls = json!([
        {"dependsOn": [0, config_map("b"), "exists"]},
        {"dependsOn": [1, config_map("a"), "exists"]},
    ]);
    let message = with_puppet(shop_on(&server, &objects), calls).kfx(RUN).failure();
    assert!(message.contains("ConfigMap/default/a needs ConfigMap/default/b needs"), "{message}");
    assert!(server.requests(is_write).is_empty());
}

#[test]
fn what_may_heal_is_retried_after_the_pause_that_the_server_asks_for() {
    let replies = vec![
        Reply::Throttled,
        Reply::Hangup,
        Reply::Status(500, "etcdserver: leader changed"),
        Reply::Status(503, ""),
        Reply::Status(500, "Internal error occurred: failed calling webhook \"guard\""),
    ];
    let server = replying("PATCH", "/settings?", replies);
    assert_eq!(shop_on(&server, SETTINGS).kfx(RUN).success().stdout, "shop: 1 created\n");
    let tries = server.requests(|request| request.is("PATCH", "/settings?"));
    assert_eq!(tries.len(), 6);
    assert!(tries[1].time - tries[0].time >= Duration::from_secs(1));
}

#[test]
fn a_node_port_that_the_server_drew_by_chance_is_asked_for_again() {
    let clash = Reply::Status(422, "Invalid value: 31390: provided port is already allocated");
    let server = replying("PATCH", "/settings?", vec![clash]);
    assert_eq!(shop_on(&server, SETTINGS).kfx(RUN).success().stdout, "shop: 1 created\n");
}

#[test]
fn what_cannot_heal_is_sent_once() {
    let refusals = [
        (500, "failed to create typed patch object: .date: field not declared in schema"),
        (500, "admission webhook \"guard\" denied the request"),
        (403, "exceeded quota"),
        (422, "metadata.name: Invalid value"),
    ];
    for (code, message) in refusals {
        let server = replying("PATCH", "/settings?", vec![Reply::Status(code, message)]);
        let outcome = shop_on(&server, SETTINGS).kfx(RUN);
        assert!(outcome.exit == 1 && outcome.stderr.contains(message), "{outcome}");
    }
}

#[test]
fn the_servers_words_about_a_secret_are_withheld() {
    let server =
        replying("PATCH", "/secrets/", vec![Reply::Status(400, "bad: []byte{0x70, 0x77}")]);
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {key: pw}}";
    let outcome = shop_on(&server, secret).kfx(RUN).to_string();
    assert!(outcome.contains("400 Bad Request") && !outcome.contains("0x70"), "{outcome}");
}

#[test]
fn a_list_is_read_past_an_empty_page_and_again_when_its_token_expires() {
    let page = |token| Reply::Json(json!({"metadata": {"continue": token}, "items": []}));
    let foreign = json!([{"metadata": {"name": "b", "annotations": {"kfx/owner": "other/one"}}}]);
    let pages = vec![page("x/y"), Reply::Status(410, "too old"), page("z"), list(foreign)];
    let mut pages = pages.into_iter();
    let server = ApiServer::start(move |request| {
        let is_history = request.is("GET", "labelSelector");
        (request.is("GET", "/secrets?") && !is_history).then(|| pages.next())?
    });
    let secrets =
        ["a", "b"].map(|name| SETTINGS.replace("ConfigMap", "Secret").replace("settings", name));
    let message = shop_on(&server, &secrets.join("\n---\n")).kfx(RUN).failure();
    assert!(message.contains("Secret/default/b belongs to other/one"), "{message}");

    let lists = server.requests(|it| it.is("GET", "/secrets?") && !it.is("GET", "labelSelector"));
    let tokens =
        lists.iter().map(|list| list.target.split_once("continue=").map(|(_, token)| token));
    assert_eq!(Vec::from_iter(tokens), [None, Some("x%2Fy"), None, Some("z")]);
    assert!(server.requests(is_write).is_empty());
}

#[test]
fn a_watch_that_expires_or_breaks_starts_again_from_a_new_list() {
    let gauge = |ready| json!({"metadata": {"name": "g"}, "status": {"conditions": [{"type": "Ready", "status": ready}]}});
    let pending = |version| {
        Reply::Json(json!({"metadata": {"resourceVersion": version}, "items": [gauge("False")]}))
    };
    let replies = vec![
        list(json!([])),
        pending("7"),
        Reply::Json(json!({"type": "ERROR", "object": {"kind": "Status", "code": 410}})),
        pending("8"),
        Reply::Hangup,
        pending("9"),
        Reply::Json(json!({"type": "MODIFIED", "object": gauge("True")})),
    ];
    let server = replying("GET", "/gauges?", replies);
    shop_on(&server, GAUGE).kfx(["run", "config.yaml", "--timeout", "1m"]).success();
    let watches = server.requests(|request| request.is("GET", "watch=true"));
    let versions =
        watches.iter().map(|watch| &watch.target.split_once("resourceVersion=").unwrap().1[..1]);
    assert_eq!(Vec::from_iter(versions), ["7", "8", "9"]);
}

const GAUGE: &str = "{apiVersion: metrics.example.com/v1, kind: Gauge, metadata: {name: g}}";

#[test]
fn a_group_that_does_not_answer_holds_up_only_its_own_objects() {
    let server =
        ApiServer::start(|request| request.is("GET", "metrics").then_some(Reply::Status(503, "")));
    let outcome = shop_on(&server, &format!("{SETTINGS}\n---\n{GAUGE}")).kfx([
        "run",
        "config.yaml",
        "--timeout",
        "3s",
    ]);
    assert!(outcome.stdout.ends_with("1 created, 1 failed\n"), "{outcome}");
    assert!(outcome.stderr.contains("metrics.example.com does not serve its kind"), "{outcome}");
}

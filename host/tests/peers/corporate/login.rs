//! The real oauth2-proxy, with the config that kfx wrote, against a stand-in for Dex.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use kfx_sdk::testing::yaml;
use serde_json::{Value, json};
use testbed::kubelet::{Kubelet, Running, loopback_address};
use testbed::{Tool, stdout_of};
use url::form_urlencoded;

use super::certificate::Certificate;
use super::tree::{Checkout, RECENT_TREES, V1_10};
use crate::support::web::{Server, response};
use crate::support::{Project, find};

const CLIENT: &str = "kubeflow-oidc-authservice";
const USER: &str = "ada@corp.example";

/// Its key signs every token.
static SIGNER: LazyLock<Certificate> = LazyLock::new(|| Certificate::authority("tokens"));

fn openssl(args: &[&str], message: &str) -> Project {
    let project = Project::new().file("key", &SIGNER.key).file("message", message);
    stdout_of(Command::new("openssl").args(args).current_dir(project.root())).unwrap();
    project
}

fn token(issuer: &str) -> String {
    let expiry = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 600;
    let claims = json!({"iss": issuer, "aud": CLIENT, "sub": "ada", "email": USER, "exp": expiry});
    let signed = [json!({"alg": "RS256"}), claims].map(|part| BASE64.encode(part.to_string()));
    let signed = signed.join(".");
    let project = openssl(&["dgst", "-sha256", "-sign", "key", "-out", "out", "message"], &signed);
    format!("{signed}.{}", BASE64.encode(std::fs::read(project.path("out")).unwrap()))
}

/// Redeems any code for a token of `issuer`, and gives its keys at any other path.
fn oidc_server(address: Ipv4Addr, port: u16, issuer: &str) -> Server {
    let modulus =
        openssl(&["rsa", "-in", "key", "-noout", "-modulus", "-out", "out"], "").read("out");
    let modulus = hex::decode(modulus.trim().trim_start_matches("Modulus=")).unwrap();
    let keys = json!({"keys": [{"kty": "RSA", "n": BASE64.encode(modulus), "e": "AQAB"}]});
    let tokens = json!({"access_token": "a", "token_type": "bearer", "id_token": token(issuer)});
    let discovery = json!({"issuer": issuer, "jwks_uri": format!("{issuer}/keys")});
    Server::start_at((address, port), move |request| {
        let body = match request.target.rsplit('/').next() {
            Some("token") => &tokens,
            Some("openid-configuration") => &discovery,
            _ => &keys,
        };
        response(200, &[("content-type", "application/json")], body.to_string().as_bytes())
    })
}

struct Dex {
    address: Ipv4Addr,
    server: Server,
}

impl Dex {
    /// With the issuer, the port and the certificate that Dex's container would find.
    fn start(objects: &[Value]) -> Self {
        let (config, address) = (Self::config(objects), loopback_address());
        let port = config["web"]["https"].as_str().unwrap().rsplit(':').next().unwrap();
        let server =
            oidc_server(address, port.parse().unwrap(), config["issuer"].as_str().unwrap());
        Self::certificate(objects).serve_from(&server);
        Self { address, server }
    }

    fn read(objects: &[Value], path: &str) -> String {
        let container = Kubelet::new(objects).container(find(objects, "Deployment", "dex"), "dex");
        container.unwrap().read(path).unwrap()
    }

    fn config(objects: &[Value]) -> Value {
        yaml(&Self::read(objects, "/etc/dex/cfg/config.yaml"))
    }

    fn certificate(objects: &[Value]) -> Certificate {
        let web = Self::config(objects)["web"].take();
        let [certificate, key] =
            ["tlsCert", "tlsKey"].map(|file| Self::read(objects, web[file].as_str().unwrap()));
        Certificate { certificate, key }
    }

    fn node<'a>(&self, objects: &'a [Value]) -> Kubelet<'a> {
        let kubelet = Kubelet::new(objects).service("auth", "dex", self.address);
        kubelet.cluster_ca(SIGNER.pem())
    }
}

struct Oauth2Proxy {
    address: Ipv4Addr,
    running: Running,
}

impl Oauth2Proxy {
    fn start(kubelet: &Kubelet, objects: &[Value]) -> Self {
        let deployment = find(objects, "Deployment", "oauth2-proxy");
        let (mut container, address) =
            (kubelet.container(deployment, "oauth2-proxy").unwrap(), loopback_address());
        container.args.push(format!("--http-address={address}:4180"));
        let mut running =
            container.start(Tool::OAUTH2_PROXY.program("oauth2-proxy").unwrap()).unwrap();
        running.wait_for((address, 4180)).unwrap();
        Self { address, running }
    }

    /// The head of the response.
    fn get(&self, target: &str, header: &str) -> Vec<String> {
        let mut stream = TcpStream::connect((self.address, 4180)).unwrap();
        write!(stream, "GET {target} HTTP/1.0\r\nHost: kubeflow.corp.example\r\n{header}\r\n\r\n")
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response.lines().take_while(|line| !line.is_empty()).map(String::from).collect()
    }

    /// Goes a browser's way, but for Dex's own pages. Returns the user, or else the log.
    fn log_in(&self) -> Result<String, String> {
        let start = self.get("/oauth2/start", "Accept: */*");
        let (_, query) = values(&start, "Location").next().unwrap().split_once('?').unwrap();
        let state = form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name == "state");
        let query =
            form_urlencoded::Serializer::new("code=any".to_owned()).extend_pairs(state).finish();
        let callback = self.get(&format!("/oauth2/callback?{query}"), &cookies(&start));
        self.user(&cookies(&callback))
    }

    fn user(&self, credentials: &str) -> Result<String, String> {
        let head = self.get("/oauth2/auth", credentials);
        let user = values(&head, "X-Auth-Request-Email").next().map(String::from);
        user.ok_or_else(|| self.running.log())
    }
}

fn values<'a>(head: &'a [String], name: &'a str) -> impl Iterator<Item = &'a str> {
    head.iter().filter_map(move |line| line.strip_prefix(name)?.strip_prefix(": "))
}

fn cookies(head: &[String]) -> String {
    let cookies = values(head, "Set-Cookie").filter_map(|cookie| cookie.split(';').next());
    format!("Cookie: {}", Vec::from_iter(cookies).join("; "))
}

#[test]
#[ignore = "needs the corpus, bubblewrap and oauth2-proxy"]
fn a_login_succeeds_on_each_release_and_only_with_dexs_own_certificate() {
    for objects in RECENT_TREES.map(|tree| &tree.build().objects) {
        let dex = Dex::start(objects);
        let proxy = Oauth2Proxy::start(&dex.node(objects), objects);
        assert_eq!(proxy.log_in().as_deref(), Ok(USER));

        let impostor = Certificate::authority("other").issue("dex.auth.svc.cluster.local");
        impostor.serve_from(&dex.server);
        assert!(proxy.log_in().unwrap_err().contains("unknown authority"));
    }
}

#[test]
#[ignore = "needs the corpus, bubblewrap and oauth2-proxy"]
fn with_the_built_in_left_out_a_login_at_that_dex_fails() {
    let dex = Dex::start(&V1_10.build().objects);
    let stock = V1_10.build_without("self-signed-cert").objects;
    let log = Oauth2Proxy::start(&dex.node(&stock), &stock).log_in().unwrap_err();
    assert!(log.contains("Error redeeming code"), "{log}");
}

/// As in a cluster, a folder keeps its CA from one build to the next.
fn build_into_folder(checkout: &Checkout) -> Vec<Value> {
    checkout.kfx("build", &["-o", "out"]).success();
    let config = "{apiVersion: kfx/v1, kind: Pipeline, spec: {sources: [manifests: out]}}";
    checkout.project.write("built.yaml", config);
    checkout.project.build(["built.yaml"])
}

#[test]
#[ignore = "needs the corpus, bubblewrap and oauth2-proxy"]
fn after_a_renewal_a_login_succeeds_in_the_old_pod_and_in_a_new_one() {
    let checkout = V1_10.checkout();
    checkout.set("self-signed-cert", "days", 10.into());
    let before = build_into_folder(&checkout);
    let dex = Dex::start(&before);
    let old_pod = Oauth2Proxy::start(&dex.node(&before), &before);

    // A certificate of a year is renewed in its last 30 days.
    checkout.set("self-signed-cert", "days", 365.into());
    let after = build_into_folder(&checkout);
    let renewed = Dex::certificate(&after);
    assert_ne!(renewed.pem(), Dex::certificate(&before).pem());
    renewed.serve_from(&dex.server);
    assert_eq!(old_pod.log_in().as_deref(), Ok(USER));
    assert_eq!(Oauth2Proxy::start(&dex.node(&after), &after).log_in().as_deref(), Ok(USER));
}

#[test]
#[ignore = "needs the corpus, bubblewrap and oauth2-proxy"]
fn a_token_of_the_clusters_own_issuer_is_still_accepted() {
    const HOST: &str = "kubernetes.default.svc.cluster.local";
    let (address, issuer) = (loopback_address(), format!("https://{HOST}:6443"));
    let cluster_ca = Certificate::authority("cluster");
    let api_server = oidc_server(address, 6443, &issuer);
    cluster_ca.issue(HOST).serve_from(&api_server);

    let mut objects = V1_10.build().objects.clone();
    let mut issuers = objects.iter_mut().filter_map(|o| o.pointer_mut("/data/EXTRA_JWT_ISSUERS"));
    *issuers.next().unwrap() = format!("{issuer}={CLIENT}").into();
    let kubelet = Kubelet::new(&objects).service("default", "kubernetes", address);
    let proxy = Oauth2Proxy::start(&kubelet.cluster_ca(cluster_ca.pem()), &objects);
    let bearer = format!("Authorization: Bearer {}", token(&issuer));
    assert_eq!(proxy.user(&bearer).as_deref(), Ok(USER));
}

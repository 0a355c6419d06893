//! Repos through the real git and over TLS, and a build with no network.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use testbed::stdout_of;

use crate::support::web::{Server, repo_files, response, tarball};
use crate::support::{Project, repository};

/// A git repository, and its URL.
struct Origin(Project, String);

impl Origin {
    fn new() -> Self {
        let folder = Project::new();
        let url = format!("file://{}", folder.root().display());
        let origin = Self(folder, url);
        origin.git(&["init", "--initial-branch=main"]);
        origin
    }

    fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=kfx", "-c", "user.email=kfx@example.com"]).args(args);
        stdout_of(git.current_dir(self.0.root()).env("GIT_CONFIG_GLOBAL", "/dev/null"))
            .unwrap()
            .trim()
            .to_owned()
    }

    fn commit(&self, name: &str) -> String {
        repo_files(name).iter().for_each(|(path, text)| self.0.write(path, text));
        self.git(&["add", "."]);
        self.git(&["commit", "--message", name]);
        self.git(&["rev-parse", "HEAD"])
    }
}

#[test]
#[ignore = "needs git"]
fn a_ref_is_a_branch_a_tag_or_a_commit() {
    let origin = Origin::new();
    let first = origin.commit("one");
    origin.commit("two");
    origin.git(&["tag", "--annotate", "--message=tag", "v2"]);
    origin.commit("three");
    let project = |reference: &str| Project::of_repo(&format!("git::{}?ref={reference}", origin.1));
    for (reference, name) in [(&*first, "one"), ("v2", "two"), ("main", "three"), ("", "three")] {
        assert_eq!(project(reference).built_name(&[]), name);
    }
    let message = project("none").kfx(["build", "kfdef.yaml"]).failure();
    assert!(
        message.contains("kfdef.yaml:5: cannot fetch") && message.contains("remote ref none"),
        "{message}"
    );
}

#[test]
#[ignore = "needs git"]
fn a_branch_moves_until_it_is_locked() {
    let origin = Origin::new();
    let project = Project::of_repo(&format!("git::{}?ref=main", origin.1));
    origin.commit("one");
    assert_eq!(project.built_name(&[]), "one");
    let second = origin.commit("two");
    project.kfx(["lock", "kfdef.yaml"]).success();
    assert!(project.read("kfx.lock").contains(&second));
    origin.commit("three");
    project.empty_cache();
    assert_eq!(project.built_name(&[]), "two");
}

#[test]
#[ignore = "needs git"]
fn git_offers_the_token_of_its_host() {
    let server =
        Server::start(|_| response(401, &[("www-authenticate", "Basic realm=\"r\"")], b""));
    let project =
        Project::of_repo(&server.url("/r.git")).env("KFX_TOKENS", format!("{}=abc", server.host));
    assert!(!project.kfx(["build", "kfdef.yaml"]).failure().contains("abc"));
    // x-access-token:abc
    assert_eq!(
        server.requests().last().unwrap().header("authorization"),
        Some("Basic eC1hY2Nlc3MtdG9rZW46YWJj")
    );
}

#[test]
#[ignore = "needs git and unshare"]
fn what_is_vendored_builds_the_same_with_no_network() {
    let origin = Origin::new();
    origin.commit("base");
    let module = std::fs::read(repository().join("host/builtins/ordering.wasm")).unwrap();
    let server = Server::start(move |request| match &*request.target {
        "/module.wasm" => response(200, &[], &module),
        _ => response(200, &[], &tarball("archived")),
    });
    let config = format!(
        "{{apiVersion: kfx/v1, kind: Pipeline, spec: {{sources: [{{kfdef: kfdef.yaml}}, {{kustomize: overlay}}], \
         transformers: [{{use: '{}'}}]}}}}",
        server.url("/module.wasm")
    );
    let project = Project::of_repo(&server.url("/repo"))
        .file("config.yaml", config)
        .file("overlay/kustomization.yaml", format!("resources: ['{}//app?ref=main']", origin.1));
    let before = project.kfx(["build", "config.yaml"]).success().stdout;
    assert!(
        project
            .kfx(["vendor", "config.yaml"])
            .success()
            .stderr
            .ends_with("vendored 3 inputs in kfx-vendor\n")
    );
    project.empty_cache();
    drop(origin);

    let kfx = project.command(["build", "config.yaml", "--offline"]);
    let mut isolated = Command::new("unshare");
    isolated.args(["--map-root-user", "--net"]).arg(kfx.get_program()).args(kfx.get_args());
    isolated
        .current_dir(project.root())
        .env_clear()
        .envs(kfx.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_eq!(project.run(&mut isolated).success().stdout, before);
}

#[test]
#[ignore = "needs openssl"]
fn a_private_ca_is_trusted_through_ssl_cert_file() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::of_repo(&format!("https://{}/r", listener.local_addr().unwrap()));
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem \
                   -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    stdout_of(Command::new("openssl").args(request.split_whitespace()).current_dir(project.root()))
        .unwrap();
    let chain = vec![CertificateDer::from_pem_file(project.path("ca.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(project.path("key.pem")).unwrap();
    #[expect(deprecated, reason = "it picks ring, the only provider that is built")]
    let config = Arc::new(
        ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap(),
    );
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            if stream.read(&mut [0; 4096]).is_ok() {
                stream.write_all(&response(200, &[], &tarball("secure"))).unwrap();
            }
        }
    });
    assert!(project.kfx(["build", "kfdef.yaml"]).failure().contains("set SSL_CERT_FILE"));
    assert_eq!(project.env("SSL_CERT_FILE", "ca.pem").built_name(&[]), "secure");
}

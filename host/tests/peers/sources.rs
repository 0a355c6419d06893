//! Repos through the real git and over TLS, and a build with no network.

use std::process::Command;

use base64::prelude::*;
use testbed::stdout_of;

use crate::support::repo::{repo_files, tarball};
use crate::support::web::{Server, response};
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

/// The name of the first object of a Pipeline whose one source is `kustomize: URL`.
fn name_built_from(url: &str) -> serde_json::Value {
    let spec = format!("{{sources: [{{kustomize: '{url}'}}]}}");
    let config = format!("{{apiVersion: kfx/v1, kind: Pipeline, spec: {spec}}}");
    Project::new().file("config.yaml", config).build(["config.yaml"])[0]["metadata"]["name"].take()
}

#[test]
#[ignore = "needs git"]
fn a_source_takes_its_ref_from_a_repository_on_this_machine() {
    let origin = Origin::new();
    let first = origin.commit("one");
    origin.commit("two");
    assert_eq!(name_built_from(&format!("{}//app?ref={first}", origin.1)), "one");
}

#[test]
#[ignore = "needs git"]
fn a_source_may_be_the_top_of_a_bare_repository() {
    let origin = Origin::new();
    origin.0.write("kustomization.yaml", "resources: [app]");
    origin.commit("one");
    origin.git(&["clone", "--bare", ".", "bare.git"]);
    assert_eq!(name_built_from(&format!("{}/bare.git", origin.1)), "one");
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
fn git_offers_a_hosts_token_for_a_repo_and_for_a_submodule() {
    let server =
        Server::start(|_| response(401, &[("www-authenticate", "Basic realm=\"r\"")], b""));
    let elsewhere = with_submodule(&server.url("/base.git"), &"1".repeat(40));
    for (uri, path) in
        [(server.url("/r.git"), "/r.git"), (format!("git::{}", elsewhere.1), "/base.git")]
    {
        let project = Project::of_repo(&uri).env("KFX_TOKENS", format!("{}=hunter2", server.host));
        assert!(!project.kfx(["build", "kfdef.yaml"]).failure().contains("hunter2"));
        let last = server.requests().pop().unwrap();
        let login = format!("Basic {}", BASE64_STANDARD.encode("x-access-token:hunter2"));
        assert!(last.target.starts_with(path));
        assert_eq!(last.header("authorization"), Some(&*login));
    }
}

/// A repository whose folder `app` has only what its submodule at `url` gives.
fn with_submodule(url: &str, commit: &str) -> Origin {
    let origin = Origin::new();
    origin.0.write("app/kustomization.yaml", "resources: [../base/app]");
    origin.0.write(".gitmodules", format!("[submodule \"base\"]\npath = base\nurl = {url}\n"));
    origin.git(&["add", "."]);
    origin.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},base")]);
    origin.git(&["commit", "--message=app"]);
    origin
}

#[test]
#[ignore = "needs git"]
fn a_submodule_comes_at_its_recorded_commit_and_is_vendored() {
    let base = Origin::new();
    let recorded = base.commit("one");
    base.commit("two");
    let beside = format!("../{}", base.0.root().file_name().unwrap().display());
    let origin = with_submodule(&beside, &recorded);
    // git takes a submodule from this machine only if its user says so.
    let project = |query: &str| {
        Project::of_repo(&format!("git::{}{query}", origin.1))
            .file(".gitconfig", "[protocol \"file\"]\nallow = always\n")
    };
    let message = project("?submodules=false").kfx(["build", "kfdef.yaml"]).failure();
    assert!(message.contains("base/app"), "{message}");
    let project = project("");
    project.kfx(["vendor", "kfdef.yaml"]).success();
    project.empty_cache();
    assert_eq!(project.built_name(&["--offline"]), "one");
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

/// Writes a CA to `ca.pem`, and what it issues for 127.0.0.1 to `cert.pem` and `key.pem`.
pub fn issue_certificate(project: &Project) {
    for request in [
        "-keyout ca-key.pem -out ca.pem -subj /CN=ca",
        "-keyout key.pem -out cert.pem -subj /CN=server -CA ca.pem -CAkey ca-key.pem \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let line =
            format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {request}");
        stdout_of(
            Command::new("openssl").args(line.split_whitespace()).current_dir(project.root()),
        )
        .unwrap();
    }
}

#[test]
#[ignore = "needs openssl"]
fn a_private_ca_is_trusted_through_ssl_cert_file() {
    let server = Server::start(|_| response(200, &[], &tarball("secure")));
    let project = Project::of_repo(&format!("https://{}/r", server.host));
    issue_certificate(&project);
    server.serve_tls(&project.read("cert.pem"), &project.read("key.pem"));
    assert!(project.kfx(["build", "kfdef.yaml"]).failure().contains("set SSL_CERT_FILE"));
    assert_eq!(project.env("SSL_CERT_FILE", "ca.pem").built_name(&[]), "secure");
}

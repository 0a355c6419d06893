//! Repos and configs from a web server, and the cache.

use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};

use crate::support::Project;
use crate::support::repo::{kfdef, pack, tarball};
use crate::support::web::{Server, response};

fn serve(name: &'static str) -> Server {
    Server::start(move |_| response(200, &[], &tarball(name)))
}

/// `answer` is told how many requests came before.
fn serve_in_turn(answer: impl Fn(usize) -> Vec<u8> + Send + Sync + 'static) -> Server {
    let count = AtomicUsize::new(0);
    Server::start(move |_| answer(count.fetch_add(1, SeqCst)))
}

#[test]
fn a_local_archive_starts_from_the_kfdef_and_may_change() {
    let project = Project::of_repo("my repo.bin").file("my repo.bin", tarball("one"));
    assert_eq!(project.built_name(&["--offline", "--locked"]), "one");
    project.write("my repo.bin", tarball("two"));
    assert_eq!(project.built_name(&[]), "two");
}

#[test]
fn an_unpinned_repo_is_asked_for_on_every_run_and_sent_only_when_it_changed() {
    let count = AtomicUsize::new(0);
    let server = Server::start(move |request| {
        let name = if count.fetch_add(1, SeqCst) < 2 { "one" } else { "two" };
        let etag = format!("\"{name}\"");
        match request.header("if-none-match") {
            Some(known) if known == etag => response(304, &[], b""),
            _ => response(200, &[("etag", &etag)], &tarball(name)),
        }
    });
    let project = Project::of_repo(&server.url("/tarball/main?archive=tar.gz"));
    assert_eq!([(); 3].map(|()| project.built_name(&[])), ["one", "one", "two"]);
    assert_eq!(project.built_name(&["--offline"]), "two");
    let requests = server.requests();
    assert_eq!((requests.len(), &*requests[0].target), (3, "/tarball/main?archive=tar.gz"));
    assert_eq!(requests[1].header("if-none-match"), Some("\"one\""));
}

#[test]
fn a_busy_server_and_a_cut_download_are_tried_again() {
    let server = serve_in_turn(|before| {
        let whole = response(200, &[], &tarball("one"));
        match before {
            0 => response(503, &[("retry-after", "0")], b""),
            1 => whole[..whole.len() - 20].to_vec(),
            _ => whole,
        }
    });
    assert_eq!(Project::of_repo(&server.url("/r")).built_name(&[]), "one");
}

#[test]
fn a_refusal_gives_its_status_at_once_and_no_secret() {
    let server = Server::start(|_| response(404, &[], b"gone"));
    let project = Project::of_repo(&format!("http://me:hunter2@{}/r?token=hunter3", server.host));
    let message = project.kfx(["build", "-v", "kfdef.yaml"]).failure();
    assert!(
        message.contains("kfdef.yaml:5: cannot fetch") && message.contains("404 Not Found"),
        "{message}"
    );
    assert!(!message.contains("hunter"), "{message}");
    let [request] = &server.requests()[..] else { panic!("it asked again") };
    assert_eq!(request.header("authorization"), Some("Basic bWU6aHVudGVyMg=="));
}

#[test]
fn a_silent_server_times_out() {
    let server = Server::start(|_| {
        thread::sleep(Duration::from_secs(60));
        response(200, &[], &tarball("late"))
    });
    let project = Project::of_repo(&server.url("/r")).env("KFX_FETCH_TIMEOUT", "100ms");
    let message = project.kfx(["build", "kfdef.yaml"]).failure();
    assert!(message.contains("timed out"), "{message}");
}

#[test]
fn a_login_page_and_an_oversized_download_are_refused() {
    let server = Server::start(|request| match &*request.target {
        "/page" => response(200, &[("content-type", "text/html")], b"<html>Sign in</html>"),
        _ => b"HTTP/1.1 200 OK\r\ncontent-length: 9999999999\r\n\r\n".to_vec(),
    });
    for (path, reason) in [("/page", "is an HTML page"), ("/huge", "is larger than 512 MiB")] {
        let message =
            Project::of_repo(&server.url(path)).capped().kfx(["build", "kfdef.yaml"]).failure();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn a_token_does_not_follow_a_redirect_to_another_host() {
    let storage = serve("one");
    let location = storage.url("/blob");
    let forge = Server::start(move |_| response(302, &[("location", &location)], b""));
    let project =
        Project::of_repo(&forge.url("/r")).env("KFX_TOKENS", format!("{}=abc", forge.host));
    assert_eq!(project.built_name(&[]), "one");
    assert_eq!(forge.requests()[0].header("authorization"), Some("Bearer abc"));
    assert_eq!(storage.requests()[0].header("authorization"), None);
}

#[test]
fn the_proxy_variables_are_honoured() {
    let (proxy, origin) = (serve("proxied"), serve("direct"));
    let project = Project::of_repo(&origin.url("/r")).env("HTTP_PROXY", proxy.url(""));
    assert_eq!(project.built_name(&[]), "proxied");
    assert_eq!(proxy.requests()[0].target, origin.url("/r"));
    let project = project.env("NO_PROXY", "").env("no_proxy", "127.0.0.1");
    assert_eq!(project.built_name(&[]), "direct");
    assert_eq!(project.env("NO_PROXY", "*").built_name(&[]), "direct");
}

#[test]
fn a_damaged_cache_entry_is_fetched_again() {
    let server = Server::start(|request| match request.header("if-none-match") {
        Some(_) => response(304, &[], b""),
        None => response(200, &[("etag", "\"a\"")], &tarball("one")),
    });
    let project = Project::of_repo(&server.url("/r"));
    project.built_name(&[]);
    let entries = project.path(".cache/kfx/sources-v1").read_dir().unwrap();
    let file =
        entries.map(|entry| entry.unwrap().path().join("app/map.yaml")).find(|file| file.exists());
    fs::write(file.unwrap(), "").unwrap();
    assert_eq!(project.built_name(&[]), "one");
}

#[test]
fn runs_at_the_same_time_share_a_cache() {
    let project = Project::of_repo(&serve("one").url("/r"));
    let start =
        |()| project.command(["build", "kfdef.yaml"]).stdout(Stdio::piped()).spawn().unwrap();
    for run in [(); 4].map(start) {
        let output = run.wait_with_output().unwrap();
        assert!(String::from_utf8(output.stdout).unwrap().contains("name: one"));
    }
}

#[test]
fn a_fetched_kfdef_reads_a_local_repo_only_if_the_user_says_so() {
    let server = Server::start(|_| response(200, &[], kfdef("repo.tgz").as_bytes()));
    let (project, url) =
        (Project::new().with_own_cache().file("repo.tgz", tarball("one")), server.url("/k.yaml"));
    let message = project.kfx(["build", "-f", &url]).failure();
    assert!(message.contains("may not read the local repo repo.tgz"), "{message}");
    assert_eq!(project.build([&url, "--trust"]).len(), 1);
    assert_eq!(project.build([&url, "--repo", "repo=repo.tgz"]).len(), 1);
}

#[test]
fn a_repo_ref_cannot_leave_a_fetched_repo() {
    let project = Project::of_repo("r.tgz").file("r.tgz", tarball("one"));
    project.write("kfdef.yaml", kfdef("r.tgz").replace("path: app", "path: .."));
    let message = project.kfx(["build", "kfdef.yaml"]).failure();
    assert!(message.contains("kfdef.yaml:9: r.tgz//.. leads out of its repo"), "{message}");
}

fn pipeline(spec: &str) -> String {
    format!("{{apiVersion: kfx/v1, kind: Pipeline, spec: {{{spec}}}}}")
}

#[test]
fn a_pipeline_in_a_fetched_repo_has_the_folders_of_that_repo_and_no_others() {
    let inner =
        |uri| format!("repos: [{{name: own, uri: {uri}}}], sources: [{{manifests: ., repo: own}}]");
    let outer = "repos: [{name: r, uri: r.tgz}], sources: [{pipeline: config.yaml, repo: r}]";
    let project = Project::new().with_own_cache().file("config.yaml", pipeline(outer));
    let build = |uri| {
        let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}".to_owned();
        project.write("r.tgz", pack([("config.yaml", pipeline(&inner(uri))), ("app/a.yaml", map)]));
        project.kfx(["build", "config.yaml"])
    };
    assert!(build("app").success().stdout.contains("name: a"));
    assert!(build("..").failure().contains("may not read the local repo .."));
}

#[test]
fn a_fetched_pipeline_reads_no_git_repository_on_this_machine() {
    let project = Project::new().with_own_cache();
    let source = format!("sources: [{{kustomize: 'git::file://{}'}}]", project.root().display());
    let server = Server::start(move |_| response(200, &[], pipeline(&source).as_bytes()));
    let message = project.kfx(["build", &server.url("/config.yaml")]).failure();
    assert!(message.contains("may not read a repository on this machine"), "{message}");
}

#[test]
fn a_module_is_named_without_the_secrets_of_its_url() {
    let server = Server::start(|_| response(200, &[], b"no module"));
    let step =
        format!("transformers: [{{use: 'http://me:hunter2@{}/m?sig=hunter3'}}]", server.host);
    let project = Project::new().with_own_cache().file("config.yaml", pipeline(&step));
    let message = project.kfx(["build", "-v", "config.yaml"]).failure();
    assert!(message.contains("cannot load") && !message.contains("hunter"), "{message}");
}

#[test]
fn sources_share_the_failure_of_their_repo() {
    let server = Server::start(|_| response(404, &[], b""));
    let sources = "sources: [{manifests: a, repo: r}, {manifests: b, repo: r}]";
    let spec = format!("repos: [{{name: r, uri: '{}'}}], {sources}", server.url("/r"));
    let project = Project::new().with_own_cache().file("config.yaml", pipeline(&spec));
    project.kfx(["build", "config.yaml"]).failure();
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn an_endless_file_is_no_repo() {
    let message = Project::of_repo("/dev/zero").kfx(["build", "kfdef.yaml"]).failure();
    assert!(message.contains("neither a folder nor a file"), "{message}");
}

#[test]
fn offline_pulls_no_chart() {
    let chart = "helmCharts: [{name: web, repo: 'http://127.0.0.1:1'}]";
    let project = Project::new().file("kustomization.yaml", chart);
    let message = project.kfx(["build", ".", "--enable-helm", "--offline"]).failure();
    assert!(message.contains("--offline forbids pulling the chart web"), "{message}");
}

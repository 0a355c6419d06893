//! The library, called in this process.

use std::error::Error as _;
use std::net::TcpListener;
use std::sync::{Arc, Barrier, Mutex};
use std::thread;

use kfx::{Build, Cluster, Config, ConnectOptions, Error, ErrorKind, Event, LoadOptions, Ui};

use crate::support::Project;

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n";

/// Has one patch whose target, `missing-NAME`, matches nothing, and one repeated key, `NAME`.
fn with_two_mistakes(name: &str) -> Project {
    let patch =
        format!("{{target: {{name: missing-{name}}}, patch: '[{{op: remove, path: /a}}]'}}");
    let pipeline = "apiVersion: kfx/v1\nkind: Pipeline\nspec: {sources: [kustomize: base, manifests: more.yaml]}";
    let more = CONFIG_MAP.replace("settings", "more") + &format!("data: {{{name}: a, {name}: b}}");
    Project::new()
        .file("config.yaml", pipeline)
        .file("base/kustomization.yaml", format!("resources: [map.yaml]\npatches: [{patch}]"))
        .file("base/map.yaml", CONFIG_MAP)
        .file("more.yaml", more)
}

fn warnings(build: &Build) -> Vec<String> {
    let message = |warning: String| warning.split_once(": ").unwrap().1.to_owned();
    let mut all = Vec::from_iter(build.warnings().iter().map(ToString::to_string).map(message));
    all.sort();
    all
}

fn build(project: &Project, config: &str) -> Result<Build, Error> {
    Config::load(project.path(config), LoadOptions::default())?.build()
}

#[test]
fn two_builds_on_two_threads_each_get_only_their_own_warnings() {
    let start = Barrier::new(2);
    let check = |name: &str| {
        let project = with_two_mistakes(name);
        let heard = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&heard);
        let ui = Ui::new(move |event| {
            if let Event::Warning(warning) = event {
                log.lock().unwrap().push(warning.to_string());
            }
        });
        let config =
            Config::load(project.path("config.yaml"), LoadOptions::default().ui(ui)).unwrap();
        start.wait();
        let builds = Vec::from_iter((0..20).map(|_| config.build().unwrap()));

        for build in &builds {
            let found = warnings(build);
            assert_eq!(found.len(), 2, "{found:?}");
            assert_eq!(found[0], format!("the key `{name}` is repeated"));
            assert!(found[1].contains(&format!("missing-{name}")), "{found:?}");
        }
        let kept = builds.iter().flat_map(Build::warnings).map(ToString::to_string);
        let (mut kept, mut heard) = (Vec::from_iter(kept), heard.lock().unwrap().clone());
        kept.sort();
        heard.sort();
        assert_eq!(heard, kept);
    };
    thread::scope(|scope| {
        scope.spawn(|| check("left"));
        scope.spawn(|| check("right"));
    });
}

#[test]
fn a_second_build_reads_the_files_again_and_drops_a_warning_that_was_put_right() {
    let project = with_two_mistakes("a");
    let config = Config::load(project.path("config.yaml"), LoadOptions::default()).unwrap();
    assert_eq!(config.build().unwrap().warnings().len(), 2);
    project.write("base/kustomization.yaml", "resources: [map.yaml]");
    assert_eq!(warnings(&config.build().unwrap()), ["the key `a` is repeated"]);
}

#[test]
fn a_build_gives_what_the_program_prints() {
    let project = Project::new().with_examples();
    for config in ["examples/dex/manifests/dex/base", "examples/dex/kfdef.yaml"] {
        let printed = project.kfx(["build", config]).success().stdout;
        assert_eq!(build(&project, config).unwrap().to_yaml(), printed);
    }
}

#[test]
fn each_stage_gives_its_own_kind_of_error() {
    // Nothing listens here once the listener is dropped.
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let cases = [
        ("sources: [{manifest: map.yaml}]".to_owned(), ErrorKind::InvalidInput),
        ("sources: [{manifests: gone.yaml}]".to_owned(), ErrorKind::Io),
        (format!("sources: [{{manifests: 'http://{closed}/a.yaml'}}]"), ErrorKind::Fetch),
        ("transformers: [{use: ./map.wasm}]".to_owned(), ErrorKind::Transformer),
        ("sources: [{manifests: cycle.yaml}]".to_owned(), ErrorKind::Transformer),
    ];
    let cycle = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations: {config.kubernetes.io/depends-on: nonsense}";
    for (spec, kind) in cases {
        let project = Project::new()
            .file("config.yaml", format!("apiVersion: kfx/v1\nkind: Pipeline\nspec: {{{spec}}}"))
            .file("map.wasm", CONFIG_MAP)
            .file("cycle.yaml", cycle);
        let error = build(&project, "config.yaml").err().unwrap();
        assert_eq!(error.kind(), kind, "{spec}: {error}");
    }
}

#[test]
fn no_part_of_an_error_has_a_password_or_a_control_character() {
    let project =
        Project::new().file("kustomization.yaml", "namespace: a\n\"ftp://me:hunter2@host/\\e\": b");
    let error = build(&project, ".").err().unwrap();
    let all = format!("{error} {error:?} {:?} {:?}", error.hint(), error.source());
    assert!(!all.contains("hunter2") && !all.contains('\x1b'), "{all}");
}

/// The client that fetches sources panics if it is called on a thread of a runtime.
#[tokio::test]
async fn loading_and_connecting_work_on_a_runtime_with_one_thread() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let error = Config::load(format!("http://{closed}/config.yaml"), LoadOptions::default()).err();
    assert_eq!(error.unwrap().kind(), ErrorKind::Fetch);

    let kubeconfig = format!(
        "current-context: a\ncontexts: [{{name: a, context: {{cluster: a}}}}]\n\
         clusters: [{{name: a, cluster: {{server: 'http://{closed}'}}}}]"
    );
    let project = with_two_mistakes("a").file("kubeconfig", kubeconfig);
    let config = Config::load(project.path("base"), LoadOptions::default().name("a")).unwrap();
    let options = ConnectOptions::default().kubeconfig(project.path("kubeconfig"));

    let error = Cluster::connect(&config, options.clone().context("b")).await.err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Kubeconfig);
    let cluster = Cluster::connect(&config, options).await.unwrap();
    let error = cluster.plan(&config, Default::default()).await.err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Unreachable);
    assert!(error.source().is_some() && error.hint().is_some());

    let other = Config::load(project.path("base"), LoadOptions::default().name("b")).unwrap();
    let error = cluster.plan(&other, Default::default()).await.err().unwrap();
    assert_eq!(error.to_string(), "the config now names another installation");
}

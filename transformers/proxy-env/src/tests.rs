use fastrand::Rng;
use kfx_sdk::testing::{Outcome, Test, yaml};
use kfx_sdk::{Value, decode_base64, json};

use crate::TRANSFORMER;

const PROXY: &str = "http://proxy:3128";
const BOTH: &str =
    "{httpProxy: 'http://proxy:3128', httpsProxy: 'http://proxy:3128', noProxy: [10.0.0.0/8]}";
const WITH_PASSWORD: &str = "{httpsProxy: 'http://me:hunter2@proxy', noProxy: [10.0.0.0/8]}";
const ALWAYS: &str = "localhost,127.0.0.1,::1,.svc,.cluster.local,$(KUBERNETES_SERVICE_HOST)";

fn test(settings: &str, container: &str) -> Test {
    Test::new(TRANSFORMER).settings(settings).objects(&format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web, namespace: shop}},
          spec: {{template: {{spec: {{containers: [{container}]}}}}}}}}"
    ))
}

fn env(outcome: &Outcome) -> Value {
    let container =
        &outcome.object("Deployment", "web")["spec"]["template"]["spec"]["containers"][0];
    let variables = container["env"].as_array().into_iter().flatten();
    let pair = |v: &Value| {
        (v["name"].as_str().unwrap().to_owned(), v.get("value").unwrap_or(&v["valueFrom"]).clone())
    };
    variables.map(pair).collect()
}

#[test]
fn sets_both_cases_and_nothing_else() {
    let outcome = test(BOTH, "{name: web}").run_twice();
    let direct = format!("{ALWAYS},.default,.shop,10.0.0.0/8");
    let expected = json!({
        "HTTP_PROXY": PROXY, "http_proxy": PROXY, "HTTPS_PROXY": PROXY, "https_proxy": PROXY,
        "NO_PROXY": direct, "no_proxy": direct,
    });
    assert_eq!(env(&outcome), expected);
    assert_eq!(outcome.writes, ["Deployment/shop/web /spec/template/spec/containers/0/env"]);
    assert_eq!(outcome.warnings(), [""; 0]);
}

#[test]
fn no_proxy_has_every_namespace_and_the_neighbouring_services() {
    let outcome = test(BOTH, "{name: web}")
        .read_only(
            "{apiVersion: v1, kind: Service, metadata: {name: db, namespace: shop}}\n---\n\
             {apiVersion: v1, kind: Service, metadata: {name: dex, namespace: auth}}\n---\n\
             {apiVersion: v1, kind: Service, metadata: {name: api, namespace: dev}}\n---\n\
             {apiVersion: kubeflow.org/v1, kind: Profile, metadata: {name: alice}}",
        )
        .run();
    let expected = format!("{ALWAYS},.alice,.auth,.default,.shop,api.dev,db,10.0.0.0/8");
    assert_eq!(env(&outcome)["NO_PROXY"], expected);
}

#[test]
fn a_service_with_no_namespace_may_be_a_neighbour() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: db}}";
    let outcome = test(BOTH, "{name: web}").objects(service).run();
    assert_eq!(env(&outcome)["NO_PROXY"], format!("{ALWAYS},.default,.shop,db,10.0.0.0/8"));
}

#[test]
fn stars_are_written_as_every_client_reads_them() {
    let no_proxy = |given: &str| {
        let settings = format!("{{httpsProxy: '{PROXY}', noProxy: ['{given}']}}");
        env(&test(&settings, "{name: web}").run_twice())["no_proxy"].clone()
    };
    assert_eq!(no_proxy("*.corp.example"), format!("{ALWAYS},.default,.shop,.corp.example"));
    assert_eq!(no_proxy("a, *"), "*");
}

#[test]
fn a_value_already_set_wins_in_both_cases() {
    let container =
        "{name: web, env: [{name: https_proxy, value: own}, {name: NO_PROXY, value: x}]}";
    let env = env(&test(BOTH, container).run_twice());
    assert_eq!(
        [&env["HTTPS_PROXY"], &env["https_proxy"], &env["HTTP_PROXY"]],
        ["own", "own", PROXY]
    );
    assert_eq!(env["no_proxy"], format!("x,{ALWAYS},.default,.shop,10.0.0.0/8"));
    assert_eq!(env["no_proxy"], env["NO_PROXY"]);
}

#[test]
fn a_container_with_its_own_proxy_is_untouched() {
    let config = "{apiVersion: v1, kind: ConfigMap, metadata: {name: env, namespace: shop},
                   data: {HTTP_PROXY: own}}";
    let container = "{name: web, envFrom: [configMapRef: {name: env}],
                      env: [{name: HTTPS_PROXY, valueFrom: {secretKeyRef: {name: s, key: k}}}]}";
    let outcome = test(BOTH, container).objects(config).run();
    assert_eq!(outcome.writes, [""; 0]);
    assert_eq!(outcome.warnings(), ["no container needed the proxy variables"]);
}

#[test]
fn a_wget_that_stays_inside_is_kept_from_the_proxy() {
    for (fields, is_inside) in [
        ("readinessProbe: {exec: {command: [wget, 'http://localhost']}}", true),
        ("lifecycle: {postStart: {exec: {command: [sh, -c, 'wget -q $URL']}}}", true),
        ("command: [sh, -c, 'until wget http://db.shop:80/ready; do sleep 1; done']", true),
        ("command: [wget], args: ['http://files.example/a']", false),
    ] {
        let env = env(&test(BOTH, &format!("{{name: web, {fields}}}")).run_twice());
        assert_eq!(env.get("http_proxy").is_none(), is_inside, "{fields}");
        assert_eq!(env["HTTP_PROXY"], PROXY);
    }
}

#[test]
fn containers_that_a_proxy_breaks_are_left_alone() {
    assert_eq!(test(BOTH, "{name: istio-proxy}, {name: katib-controller}").run().writes, [""; 0]);
}

#[test]
fn a_password_is_only_in_the_secret_and_changing_it_rolls_the_pods() {
    let outcome = test(WITH_PASSWORD, "{name: web}").run_twice();
    let reference = json!({"secretKeyRef": {"name": "proxy-env", "key": "HTTPS_PROXY"}});
    assert_eq!(env(&outcome)["https_proxy"], reference);
    let stored = outcome.object("Secret", "shop/proxy-env")["data"]["HTTPS_PROXY"].as_str();
    assert_eq!(decode_base64(stored.unwrap()).unwrap(), b"http://me:hunter2@proxy");
    assert!(!format!("{outcome:?}").contains("hunter2"));

    let changed = test(&WITH_PASSWORD.replace("hunter2", "other"), "{name: web}").run();
    assert_ne!(changed.object("Deployment", "web"), outcome.object("Deployment", "web"));
}

#[test]
fn a_cluster_wide_template_does_not_depend_on_the_secret() {
    let outcome = Test::new(TRANSFORMER)
        .settings(WITH_PASSWORD)
        .objects(
            "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
              metadata: {name: loaders.x.io},
              spec: {group: x.io, scope: Cluster, names: {kind: Loader}}}\n---\n\
             {apiVersion: x.io/v1, kind: Loader, metadata: {name: a}, spec: {container: {image: a}}}",
        )
        .run_twice();
    let variable = &outcome.object("Loader", "a")["spec"]["container"]["env"][0];
    assert_eq!(variable["valueFrom"]["secretKeyRef"]["optional"], true);
    assert!(outcome.warnings()[0].contains("profiles: true"));
    assert_eq!(Vec::from_iter(&outcome.fetched), ["Loader/a"]);
}

#[test]
fn profiles_get_pod_defaults_once_their_namespace_exists() {
    let outcome = Test::new(TRANSFORMER)
        .settings("{httpsProxy: 'http://me:pw@proxy', profiles: true}")
        .objects(
            "{apiVersion: kubeflow.org/v1, kind: Profile, metadata: {name: alice}}\n---\n\
             {apiVersion: v1, kind: ConfigMap, metadata: {name: form}, data: {spawner_ui_config.yaml:
              \"spawnerFormDefaults:\\n  configurations:\\n    value: []\\n\"}}",
        )
        .run_twice();
    let spec = &outcome.object("PodDefault", "alice/proxy-env")["spec"];
    assert_eq!(spec["selector"], yaml("matchLabels: {proxy-env: 'true'}"));
    assert_eq!(spec["env"][1]["name"], "https_proxy");
    assert_eq!(
        Vec::from_iter(outcome.edges.iter().map(ToString::to_string)),
        [
            "Secret/alice/proxy-env-pipelines -> Namespace/alice (exists)",
            "PodDefault/alice/proxy-env-pipelines -> Namespace/alice (exists)",
            "PodDefault/alice/proxy-env -> Namespace/alice (exists)",
            "Secret/alice/proxy-env -> Namespace/alice (exists)",
        ]
    );
    let form = &outcome.object("ConfigMap", "form")["data"]["spawner_ui_config.yaml"];
    assert_eq!(form, "spawnerFormDefaults:\n  configurations:\n    value:\n    - proxy-env\n");
}

fn with_pipelines(settings: &str, version: &str) -> Outcome {
    let settings = settings.replacen('{', "{profiles: true, ", 1);
    let profile = "{apiVersion: kubeflow.org/v1, kind: Profile, metadata: {name: ada}}";
    test(&settings, &format!("{{name: web, image: 'kfp-api-server:{version}'}}"))
        .objects(profile)
        .run_twice()
}

#[test]
fn steps_import_their_variables_with_the_api_servers_address_spelt_out() {
    let outcome = with_pipelines(BOTH, "2.5.0");
    let spec = &outcome.object("PodDefault", "proxy-env-pipelines")["spec"];
    assert_eq!(spec.get("env"), None);
    assert_eq!(spec["envFrom"], yaml("[configMapRef: {name: proxy-env-pipelines}]"));
    let direct =
        "localhost,127.0.0.1,::1,.svc,.cluster.local,.ada,.default,.shop,10.0.0.0/8,10.0.0.1";
    assert_eq!(outcome.object("ConfigMap", "ada/proxy-env-pipelines")["data"]["no_proxy"], direct);
}

#[test]
fn with_no_range_steps_get_a_list_that_the_kubelet_expands_or_that_pipelines_has() {
    let pod_default = |version| {
        let outcome = with_pipelines("{httpsProxy: 'http://p'}", version);
        outcome.find("PodDefault", "proxy-env-pipelines").map(Value::to_string)
    };
    assert!(pod_default("2.4.1").unwrap().contains("$(KUBERNETES_SERVICE_HOST)"));
    assert!(pod_default("1.8.5").unwrap().contains("pipelines.kubeflow.org/cache_enabled"));
    assert_eq!(pod_default("2.5.0"), None);
}

#[test]
fn a_password_that_pipelines_would_copy_into_workflows_is_warned_of() {
    assert_eq!(with_pipelines(WITH_PASSWORD, "2.4.1").warnings(), [""; 0]);
    let outcome = with_pipelines(WITH_PASSWORD, "2.5.0");
    assert!(outcome.warnings()[0].contains("copies the proxy's password into every Workflow"));
    assert!(!format!("{outcome:?}").contains("hunter2"));
}

#[test]
fn settings_that_fall_short_are_warned_of() {
    let warnings = test("{httpsProxy: 'http://p', profiles: true}", "{name: web}").run().warnings();
    assert!(warnings[0].starts_with("`noProxy` has no address range"));
    assert_eq!(warnings[1], "`profiles` is set, but there is no Profile");
}

#[test]
fn a_missing_or_broken_url_is_refused_without_quoting_it() {
    assert!(test("{}", "{name: web}").error().starts_with("no proxy is given\nhint: "));
    let error = test("httpProxy: http://me:hunter 2@proxy", "{name: web}").error();
    assert_eq!(error, "`httpProxy` is not a URL\nhint: write it as http://HOST:PORT");
}

#[test]
fn a_second_step_cannot_replace_the_first_ones_password() {
    let first = test(WITH_PASSWORD, "{name: web}").run();
    let secrets = first.objects.into_iter().filter(|object| object["kind"] == "Secret");
    let second = test(&WITH_PASSWORD.replace("hunter2", "other"), "{name: web}").values(secrets);
    assert!(second.error().contains("another proxy"));
}

#[test]
fn on_any_container_twice_is_once_and_no_variable_is_repeated() {
    const NAMES: [&str; 6] =
        ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"];
    const VALUES: [&str; 4] =
        ["value: own", "value: '*'", "value: ''", "valueFrom: {secretKeyRef: {name: s, key: k}}"];
    const FIELDS: [&str; 3] = [
        "image: web",
        "envFrom: [configMapRef: {name: env}]",
        "livenessProbe: {exec: {command: [wget]}}",
    ];
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(..4);
        let own = rng.choose_multiple(NAMES, count).into_iter();
        let own = own.map(|name| format!("{{name: {name}, {}}}", rng.choice(VALUES).unwrap()));
        let own = Vec::from_iter(own).join(", ");
        let container = format!("{{name: web, env: [{own}], {}}}", rng.choice(FIELDS).unwrap());
        let config = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: env, namespace: shop}}, data: {{{}: x}}}}",
            rng.choice(NAMES).unwrap()
        );
        let settings = rng.choice([BOTH, WITH_PASSWORD]).unwrap();
        let outcome = test(settings, &container).objects(&config).run_twice();
        let listed = &outcome.objects[0]["spec"]["template"]["spec"]["containers"][0]["env"];
        let distinct = env(&outcome).as_object().unwrap().len();
        assert_eq!(listed.as_array().unwrap().len(), distinct, "seed {seed}");
    }
}

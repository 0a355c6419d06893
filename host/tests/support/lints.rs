//! Kustomizations that kustomize builds without a word: mistakes, and innocent ones much like them.

use super::Project;

const WEB: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - name: app
        image: example.org/storefront:1
        env: [{name: LEVEL, value: info}]
        envFrom: [{configMapRef: {name: settings}}]
      volumes: [{name: work, emptyDir: {}}]
";

const ROLLOUT: &str = "apiVersion: example.org/v1
kind: Rollout
metadata: {name: canary}
spec:
  tlsSecretName: tls
  host: $(HOST)
  containers: [{name: app, image: app}]
";

/// The bases that a case may list, each as its folder, its objects and its other fields.
const BASES: [(&str, &str, &str); 9] = [
    ("web", WEB, ""),
    ("shop", WEB, "namespace: shop"),
    ("office", WEB, "namespace: office"),
    ("api", WEB, "nameSuffix: -api"),
    ("worker", WEB, "nameSuffix: -worker"),
    ("mirrored", WEB, "images: [{name: example.org/storefront, newName: m.example/storefront}]"),
    (
        "stale",
        WEB,
        "images: [{name: gone, newTag: '2'}, {name: example.org/storfront, newTag: '2'}]",
    ),
    ("rollout", ROLLOUT, ""),
    ("tls", "", "secretGenerator: [{name: tls, type: kubernetes.io/tls, literals: [a=b]}]"),
];

pub struct Case {
    /// Line 1 of the kustomization lists these, and `fields` follow.
    pub bases: &'static str,
    pub fields: String,
    /// The content of the file that is called `file`.
    pub file: String,
    /// The start of the one warning, and more of its words. Empty if there must be none.
    pub warning: &'static [&'static str],
}

impl Case {
    pub fn project(&self) -> Project {
        let kustomization = format!("resources: [{}]\n{}\n", self.bases, self.fields);
        let project = Project::new().file("kustomization.yaml", kustomization);
        for (folder, objects, fields) in BASES {
            project.write(&format!("{folder}/in.yaml"), objects);
            project.write(
                &format!("{folder}/kustomization.yaml"),
                format!("resources: [in.yaml]\n{fields}"),
            );
        }
        project.file("file", &self.file)
    }
}

type Words = &'static [&'static str];

const QUIET: Words = &[];
const LINE_2: &str = "kustomization.yaml:2: ";

fn case(bases: &'static str, fields: &str, warning: Words) -> Case {
    Case { bases, fields: fields.to_owned(), file: String::new(), warning }
}

pub fn all() -> impl Iterator<Item = Case> {
    [references(), former_names(), patches(), env_files(), images(), settings()]
        .into_iter()
        .flatten()
}

pub fn references() -> Vec<Case> {
    let settings = |fields| format!("configMapGenerator: [{{name: settings, {fields}}}]");
    let plain = |fields, warning| Case {
        file: "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}".into(),
        ..case("web, file", fields, warning)
    };
    let rename =
        "[{target: {name: settings}, patch: '- {op: add, path: /metadata/name, value: new}'}]";
    let (by_json_6902, by_patches) =
        (format!("patchesJson6902: {rename}"), format!("patches: {rename}"));
    let configured = |fields: &str, file: &str| Case {
        file: file.into(),
        ..case("rollout, tls", &format!("{fields}\nconfigurations: [file]"), QUIET)
    };
    let var =
        "vars: [{name: HOST, objref: {apiVersion: example.org/v1, kind: Rollout, name: canary}}]";
    let tls_reference = "nameReference: [{kind: Secret, fieldSpecs: [{path: spec/tlsSecretName}]}]";
    vec![
        case(
            "shop",
            &settings(""),
            &["shop/in.yaml:11: ", "refers to `settings`", "same `namespace`"],
        ),
        case("shop", &settings("namespace: office"), &["shop/in.yaml:11: ", "same `namespace`"]),
        case("web", &settings("namespace: shop"), &["web/in.yaml:11: ", "same `namespace`"]),
        case("shop", &settings("namespace: shop"), QUIET),
        case("shop", &format!("{}\nnamespace: all", settings("")), QUIET),
        case("shop, office", &settings("namespace: shop"), QUIET),
        case("shop", "namePrefix: a-", QUIET),
        case(
            "rollout, tls",
            "",
            &["rollout/in.yaml:5: ", "`spec/tlsSecretName` under `nameReference`"],
        ),
        Case {
            file:
                "{apiVersion: example.org/v1, kind: A, metadata: {name: a}, spec: {secrets: [tls]}}"
                    .into(),
            ..case("file, tls", "", &["file:1: ", "`spec/secrets` under `nameReference`"])
        },
        configured("", tls_reference),
        plain(
            &by_json_6902,
            &["web/in.yaml:11: ", "has become ConfigMap/new", "`patches` gives it"],
        ),
        plain(&by_patches, QUIET),
        case("rollout", var, &["rollout/in.yaml:6: ", "`$(HOST)` is not replaced"]),
        configured(var, &format!("{tls_reference}\nvarReference: [{{path: spec/host}}]")),
    ]
}

pub fn former_names() -> Vec<Case> {
    const BY_NAME: Words = &[LINE_2, "matches Deployment/web-api as well as Deployment/web"];
    let patch = |target: &str| {
        format!(
            "patches: [{{target: {{{target}}}, patch: '- {{op: add, path: /spec/paused, value: true}}'}}]"
        )
    };
    let replacement = |fields: &str| {
        let target = format!("{fields}, fieldPaths: [spec.a], options: {{create: true}}");
        format!("replacements: [{{sourceValue: a, targets: [{{{target}}}]}}]")
    };
    vec![
        case("web, api", &patch("name: web"), BY_NAME),
        case("api, web", &patch("name: web|other"), BY_NAME),
        case("web, api", "replicas: [{name: web, count: 2}]", BY_NAME),
        case("web, api", &replacement("select: {name: web}"), BY_NAME),
        case(
            "web, shop",
            &patch("namespace: default"),
            &[LINE_2, "namespace of Deployment/shop/web"],
        ),
        case(
            "web, api",
            &format!("{}\nnamePrefix: a-", replacement("select: {name: web}")),
            &[LINE_2, "matches Deployment/a-web-api as well as Deployment/a-web"],
        ),
        case("api, worker", &patch("name: web"), QUIET),
        case("web, api", &patch("name: web.*"), QUIET),
        case("web, api", &patch("kind: Deployment"), QUIET),
        case("web, api", &replacement("select: {name: web}, reject: [{name: web-api}]"), QUIET),
    ]
}

pub fn patches() -> Vec<Case> {
    let merge = |bases, spec: &str, warning| Case {
        file: format!("apiVersion: apps/v1\nkind: Any\nmetadata: {{name: any}}\nspec: {spec}"),
        ..case(bases, "patches: [{path: file, target: {}}]", warning)
    };
    let pod = |bases, spec: &str, warning| {
        merge(bases, &format!("{{template: {{spec: {{{spec}}}}}}}"), warning)
    };
    let variable = |fields: &str| format!("containers: [{{name: app, env: [{{{fields}}}]}}]");
    let from_field = "name: LEVEL, valueFrom: {fieldRef: {fieldPath: a}}";
    let json = |fields: &str| {
        format!(
            "patches: [{{target: {{}}, patch: '[{{\"op\": \"add\", \"path\": \"/spec/a\", {fields}}}]'}}]"
        )
    };
    vec![
        pod(
            "web",
            "containers: [{name: ap, tty: true}]",
            &["file:4: ", "`ap` with no image", "mean `app`"],
        ),
        pod("web", "containers: [{name: app, tty: true}, {name: proxy, image: proxy}]", QUIET),
        merge(
            "rollout",
            "{containers: [{name: app, tty: true}]}",
            &["file:4: ", "replaces all of"],
        ),
        merge("rollout", "{containers: [{name: app, image: new}]}", QUIET),
        merge("rollout", "{hosts: [{$patch: replace}]}", &["file:4: ", "`$patch` is copied"]),
        pod("web", "$retainKeys: [containers]", &["file:4: ", "`$retainKeys` is copied"]),
        pod("web", &variable(from_field), &["file:4: ", "add `value: null`"]),
        pod("web", &variable(&format!("{from_field}, value: null")), QUIET),
        pod(
            "web",
            "volumes: [{name: work, hostPath: {path: /a}}]",
            &["file:4: ", "`emptyDir: null`"],
        ),
        pod("web", "volumes: [{name: work, emptyDir: {medium: Memory}}]", QUIET),
        pod(
            "web",
            &variable("name: LEVL, $patch: delete"),
            &["file:4: ", "deletes nothing", "`LEVEL`"],
        ),
        pod("web", &variable("name: LEVEL, $patch: delete"), QUIET),
        pod("web, api", &variable("name: OTHER, $patch: delete"), QUIET),
        case("web", &json(r#""valu": 1"#), &[LINE_2, "no `value`"]),
        case("web", &json(r#""value": null"#), QUIET),
    ]
}

pub fn env_files() -> Vec<Case> {
    let line = |line: &str, warning| Case {
        file: format!("HOST=db\r\n{line}\n"),
        ..case("", "secretGenerator: [{name: s, envs: [file]}]", warning)
    };
    let mistakes: [(&[&str], Words); 6] = [
        (
            &[r#"A="hunter2 b""#, "A='hunter2'", r#"A="""#, r#"A="a \" # b""#, r#"A="a";"#],
            &["file:2: ", "the quotes"],
        ),
        (
            &["A=hunter2 # b", "A=hunter2\t#b", r#"A="a" # b"#, r#"A="a b" #1"#, "A= # b"],
            &["file:2: ", "the comment"],
        ),
        (&["A=hunter2 ", "A= hunter2", "A=a\t"], &["file:2: ", "white space"]),
        (&["A=\"hunter2", "A=hunter2 \\"], &["file:2: ", "ends with its line"]),
        (&["A=$HOST:80", "A=http://${HOST}/", "A=${B}\nB=b"], &["file:2: ", "not expanded"]),
        (&["hunter2"], &["file:2: ", "no `=`"]),
    ];
    let innocent = [
        "A=",
        "A=#fff",
        "A=#red #green",
        "A=see table #12",
        "A=http://a/#b",
        r#"A="a","b""#,
        r#"A={"a": "b"}"#,
        "A=it's",
        "A=$(HOST)",
        "A=${OTHER}",
        "A=$2a$10$abc",
        "A=C:\\",
        "  # A='b'",
    ];
    let mistakes =
        mistakes.into_iter().flat_map(|(lines, words)| lines.iter().map(move |it| line(it, words)));
    mistakes.chain(innocent.map(|it| line(it, QUIET))).collect()
}

pub fn images() -> Vec<Case> {
    let image = |bases, fields, warning| case(bases, &format!("images: [{{{fields}}}]"), warning);
    vec![
        image("web", "name: other, newTag: '2'", &[LINE_2, "`other` matches none"]),
        image("web", "name: storefront, newName: a", &[LINE_2, "`example.org/storefront`"]),
        image(
            "mirrored",
            "name: example.org/storefront, newTag: '2'",
            &[LINE_2, "`m.example/storefront`"],
        ),
        case(
            "stale",
            "",
            &["stale/kustomization.yaml:2: ", "did you mean `example.org/storefront`"],
        ),
        image("web", "name: example.org/storefront, newName: 'a:2'", &[LINE_2, "two tags"]),
        image(
            "web",
            "name: example.org/storefront, newName: 'a:5000/b', newTag: '2@sha256:c'",
            QUIET,
        ),
        image("web", "name: busybox, newName: m.example/busybox", QUIET),
    ]
}

pub fn settings() -> Vec<Case> {
    let merge = |fields| format!("secretGenerator: [{{name: tls, behavior: merge, {fields}}}]");
    let unhashed = "generatorOptions: {disableNameSuffixHash: true}";
    let labels = |fields: &str, warning| Case {
        file: format!(
            "{{apiVersion: builtin, kind: LabelTransformer, metadata: {{name: p}}, labels: {{a: b}}, {fields}}}"
        ),
        ..case("web", "transformers: [file]", warning)
    };
    vec![
        case("web", "replicas: [{name: web}]", &[LINE_2, "scales `web` to 0"]),
        case("web", "replicas: [{name: web, count: 0}]", QUIET),
        case("tls", &merge("literals: [c=d]"), &[LINE_2, "`type: kubernetes.io/tls`"]),
        case("tls", unhashed, &[LINE_2, "still gets a hash suffix"]),
        case("tls", &format!("{unhashed}\n{}", merge("type: kubernetes.io/tls")), QUIET),
        labels("", &["file:1: ", "changes nothing"]),
        labels("fieldSpecs: [{path: metadata/labels, create: true}]", QUIET),
    ]
}

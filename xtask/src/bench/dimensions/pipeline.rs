//! The lists of a Pipeline, of a KfDef, and of the built-ins' settings.

use super::{Dimension, Files, applications, dimension, file, numbered};

const SIZE: usize = 1_000;

const CORPORATE: &str = "
  - {use: image-override, with: {mirror: registry.corp.example/kf}}
  - {use: proxy-env, with: {httpsProxy: 'http://proxy.corp.example:3128'}}
  - {use: trust-ca, with: {bundle: '${file:ca.crt}'}}
  - {use: config-merge, with: {name: dex, namespace: auth, key: config.yaml, merge: {a: b}}}
  - {use: self-signed-cert, with: {issuer: 'https://kubeflow.corp.example/dex'}}";

const DEX: &str = "
apiVersion: v1
kind: ConfigMap
metadata: {name: dex, namespace: auth}
data: {config.yaml: \"issuer: http://dex.auth.svc:5556/dex\\nweb: {http: '0.0.0.0:5556'}\"}
---
apiVersion: v1
kind: Service
metadata: {name: dex, namespace: auth}
spec: {selector: {app: dex}, ports: [{name: dex, port: 5556, targetPort: 5556}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dex, namespace: auth}
spec:
  template:
    metadata: {labels: {app: dex}}
    spec:
      containers: [{name: dex, image: 'dexidp/dex:v2.41.1', volumeMounts: [{name: c, mountPath: /etc/dex/cfg}]}]
      volumes: [{name: c, configMap: {name: dex}}]
";

pub const DIMENSIONS: &[Dimension] = &[
    dimension("Objects in 100 namespaces, through the corporate built-ins", 25_000, |n| {
        let application = |i: usize| {
            let namespace = format!("\n  namespace: team-{}\n  labels", i % 100);
            applications(1).replace("-0", &format!("-{i}")).replace("\n  labels", &namespace)
        };
        let mut files = pipeline((1..n / 4).map(application).collect::<String>() + DEX, CORPORATE);
        files.push(file("ca.crt", include_str!("../../../../examples/corporate/corp-ca.crt")));
        files
    }),
    dimension("A Pipeline's `sources`", SIZE, |n| {
        let sources = numbered(n, "  - {manifests: #.yaml}\n");
        let mut files = vec![file("config.yaml", format!("{HEAD}  sources:\n{sources}"))];
        let one = applications(1);
        files
            .extend((0..n).map(|i| file(format!("{i}.yaml"), one.replace("-0", &format!("-{i}")))));
        files
    }),
    dimension("A Pipeline's `transformers`, on 1,000 objects", 5, |n| {
        let step = "\n  - {use: image-override, with: {images: [{name: registry.example/app-#, newTag: v2}]}}";
        pipeline(applications(250), &numbered(n, step))
    }),
    dimension("A step's `select`", SIZE, |n| {
        let select = numbered(n, "{kind: Deployment, name: app-#}, ");
        pipeline(applications(n), &format!("[{{use: api-upgrade, select: [{select}]}}]"))
    }),
    dimension("`image-override`'s `images`", SIZE, |n| {
        image_override(n, "images", "{name: registry.example/app-#, newName: corp.example/app-#}, ")
    }),
    dimension("`image-override`'s `registries`", SIZE, |n| {
        image_override(n, "registries", "{from: registry.example/app-#, to: corp.example/app-#}, ")
    }),
    dimension("`namespace-scope`'s `namespaces`, which add objects", SIZE, |n| {
        let with =
            format!("operators: [app-0], flag: --watch, namespaces: [{}]", numbered(n, "t#, "));
        let operator =
            applications(1).replace("\n  name: app-0\n", "\n  name: app-0\n  namespace: a\n");
        pipeline(operator, &format!("[{{use: namespace-scope, with: {{{with}}}}}]"))
    }),
    dimension("A KfDef's `applications`", 250, |n| {
        let entry = "  - {name: a#, kustomizeConfig: {repoRef: {name: manifests, path: a#}}}\n";
        let mut files = vec![file("kfdef.yaml", KFDEF.to_owned() + &numbered(n, entry))];
        for i in 0..n {
            files.push(file(format!("repo/a{i}/base/"), "resources: [all.yaml]"));
            let objects = applications(1).replace("-0", &format!("-{i}"));
            files.push(file(format!("repo/a{i}/base/all.yaml"), objects));
        }
        files
    }),
];

const HEAD: &str = "apiVersion: kfx/v1\nkind: Pipeline\nmetadata: {name: bench}\nspec:\n";

const KFDEF: &str = "
apiVersion: kfdef.apps.kubeflow.org/v1
kind: KfDef
metadata: {name: bench, namespace: kubeflow}
spec:
  repos: [{name: manifests, uri: repo}]
  applications:
";

pub fn pipeline(objects: String, steps: &str) -> Files {
    let config = format!("{HEAD}  sources: [{{manifests: all.yaml}}]\n  transformers: {steps}");
    vec![file("config.yaml", config), file("all.yaml", objects)]
}

fn image_override(count: usize, setting: &str, entry: &str) -> Files {
    let with = format!("{setting}: [{}]", numbered(count, entry));
    pipeline(applications(count), &format!("[{{use: image-override, with: {{{with}}}}}]"))
}

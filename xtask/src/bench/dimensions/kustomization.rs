//! The lists of a kustomization, each with an entry for every application of four objects.

use super::{Dimension, Files, applications, dimension, file, numbered};

const SIZE: usize = 1_000;

const PATCH: &str = "patch: '[{op: add, path: /metadata/annotations/a, value: b}]'";
const MERGE: &str =
    "'{apiVersion: apps/v1, kind: Deployment, metadata: {name: app-#}, spec: {replicas: 2}}'";
const SOURCE: &str = "source: {kind: ConfigMap, name: app-0, fieldPath: data.colour}";
const INTO: &str = "fieldPaths: [metadata.annotations.a], options: {create: true}";

pub const DIMENSIONS: &[Dimension] = &[
    dimension("`patches`, by name", SIZE, |n| patches(n, "name: app-#")),
    dimension("`patches`, by regular expression", SIZE, |n| patches(n, "name: 'app-#(-db)?'")),
    dimension("`patches`, by label", SIZE, |n| patches(n, "labelSelector: app=app-#")),
    dimension("`patches`, with `buildMetadata`", SIZE, |n| {
        let mut files = patches(n, "name: app-#");
        files[0].1 += "buildMetadata: [originAnnotations]\n";
        files
    }),
    dimension("`patchesStrategicMerge`", SIZE, |n| list(n, "patchesStrategicMerge", MERGE)),
    dimension("`patchesJson6902`", SIZE, |n| {
        list(n, "patchesJson6902", &format!("{{target: {{kind: Service, name: app-#}}, {PATCH}}}"))
    }),
    dimension("`images`", SIZE, |n| {
        list(n, "images", "{name: registry.example/app-#, newTag: v2}")
    }),
    dimension("`images` that match nothing", SIZE, |n| {
        list(n, "images", "{name: mirror.example/other-#, newName: corp.example/other-#}")
    }),
    dimension("`replicas`", SIZE, |n| list(n, "replicas", "{name: app-#, count: 2}")),
    dimension("`replacements`, by label", SIZE, |n| {
        let target = format!("{{select: {{labelSelector: app=app-#}}, {INTO}}}");
        list(n, "replacements", &format!("{{{SOURCE}, targets: [{target}]}}"))
    }),
    dimension("A replacement's `reject`", SIZE, |n| {
        let reject = numbered(n, "{name: app-#}, ");
        let target = format!("{{select: {{kind: Service}}, reject: [{reject}], {INTO}}}");
        over_applications(n, &format!("replacements: [{{{SOURCE}, targets: [{target}]}}]"))
    }),
    dimension("`vars`", SIZE, |n| {
        list(n, "vars", "{name: V#, objref: {apiVersion: v1, kind: Service, name: app-#}}")
    }),
    dimension("`configMapGenerator`", SIZE, |n| {
        list(n, "configMapGenerator", "{name: app-#, behavior: merge, literals: [a=b]}")
    }),
    dimension("`secretGenerator`", SIZE, |n| {
        list(n, "secretGenerator", "{name: app-#, literals: [a=b]}")
    }),
    dimension("A generator's `literals`", 20_000, |n| {
        let literals = numbered(n, "  - key#=a\n");
        vec![file("./", format!("configMapGenerator:\n- name: a\n  literals:\n{literals}"))]
    }),
    dimension("`transformers`", SIZE, |n| {
        let head = "apiVersion: builtin, kind: PatchTransformer, metadata: {name: t#}";
        let configs = numbered(n, &format!("{{{head}, target: {{name: app-#}}, {PATCH}}}\n---\n"));
        let mut files = over_applications(n, "transformers: [configs.yaml]");
        files.push(file("configs.yaml", configs));
        files
    }),
    dimension("`labels`, on 4,000 objects", 10, |n| {
        over_applications(SIZE, &format!("labels:\n{}", numbered(n, "- pairs: {key#: a}\n")))
    }),
];

fn patches(count: usize, target: &str) -> Files {
    list(count, "patches", &format!("{{target: {{{target}}}, {PATCH}}}"))
}

fn list(count: usize, field: &str, entry: &str) -> Files {
    over_applications(count, &format!("{field}:\n{}", numbered(count, &format!("- {entry}\n"))))
}

fn over_applications(count: usize, fields: &str) -> Files {
    vec![
        file("./", format!("resources: [all.yaml]\n{fields}")),
        file("all.yaml", applications(count)),
    ]
}

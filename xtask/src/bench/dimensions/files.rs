//! The size and the shape of single files, and of the tree of kustomizations.

use super::{Dimension, Files, applications, dimension, file, numbered};

pub const DIMENSIONS: &[Dimension] = &[
    dimension("Objects in one file", 8_000, |n| one_file(applications(n / 4))),
    dimension("Keys of one map", 100_000, |n| one_object(&numbered(n, "  key-#: a\n"))),
    dimension("Items of one list", 200_000, |n| one_object(&numbered(n, "- {a: #}\n"))),
    dimension("KiB of one list in brackets", 15 << 10, |n| {
        one_object(&format!("  [{}0]\n", "0,".repeat(n * 512)))
    }),
    dimension("Files in `resources`", 2_000, |n| {
        let mut files = vec![file("./", format!("resources:\n{}", numbered(n, "- #.yaml\n")))];
        files.extend((0..n).map(|i| file(format!("{i}.yaml"), config_map(&format!("c{i}")))));
        files
    }),
    dimension("Overlays within overlays, on 8,000 objects", 24, |n| {
        let overlay = |level| format!("resources: [../{}]\nnamePrefix: p-\n", level + 1);
        let mut files = Vec::from_iter((0..n).map(|i| file(format!("{i}/"), overlay(i))));
        files.push(file(format!("{n}/"), "resources: [all.yaml]"));
        files.push(file(format!("{n}/all.yaml"), applications(2_000)));
        files
    }),
    dimension("Overlays of one base, each with a prefix", 1_000, |n| tenants(n, "namePrefix: t#-")),
    dimension("Overlays of one base, each with a namespace", 1_000, |n| {
        tenants(n, "namespace: t#")
    }),
    dimension("`components`, each with a patch", 1_000, |n| {
        let top = format!("resources: [all.yaml]\ncomponents:\n{}", numbered(n, "- c#\n"));
        let mut files = vec![file("./", top), file("all.yaml", applications(n))];
        let component = |i| format!("kind: Component\npatches:\n- patch: '{}'", replicas(i));
        files.extend((0..n).map(|i| file(format!("c{i}/"), component(i))));
        files
    }),
];

fn replicas(number: usize) -> String {
    let head = "apiVersion: apps/v1, kind: Deployment";
    format!("{{{head}, metadata: {{name: app-{number}}}, spec: {{replicas: 2}}}}")
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n")
}

fn one_file(text: String) -> Files {
    vec![file("./", "resources: [all.yaml]"), file("all.yaml", text)]
}

fn one_object(spec: &str) -> Files {
    one_file(format!(
        "apiVersion: example.com/v1\nkind: Table\nmetadata: {{name: a}}\nspec:\n{spec}"
    ))
}

fn tenants(count: usize, field: &str) -> Files {
    let mut files = vec![
        file("./", format!("resources:\n{}", numbered(count, "- t#\n"))),
        file("base/", "resources: [all.yaml]"),
        file("base/all.yaml", applications(1)),
    ];
    let overlay =
        |i: usize| format!("resources: [../base]\n{}", field.replace('#', &i.to_string()));
    files.extend((0..count).map(|i| file(format!("t{i}/"), overlay(i))));
    files
}

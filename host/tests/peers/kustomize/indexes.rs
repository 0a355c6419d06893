//! Lists that are long enough for kfx to search them by an index, beside kustomize's plain search.

use fastrand::Rng;
use serde_json::{Value, json};

use super::assert_same;
use crate::support::Project;

const NAMES: [&str; 5] = ["web", "web-1", "web.a", "webxa", "db"];
const PATTERNS: [&str; 7] =
    ["web.*", "web|db", "(?i)WEB", ".*b", "(p-)?web", "we{0,1}b", "moved-.*"];
const SELECTORS: [&str; 7] = ["p=x", "p", "!p", "p in (x,y)", "p notin (x)", "p=x,q=y", "q!=x"];
const IMAGES: [&str; 5] = ["nginx", "a.io/x", "abio/x", "h:5000/y", "moved"];

fn pick(rng: &mut Rng, from: &[&'static str]) -> &'static str {
    from[rng.usize(..from.len())]
}

fn deployment(name: &str, image: &str) -> Value {
    let container =
        json!({"name": "c", "image": image, "envFrom": [{"configMapRef": {"name": "map"}}]});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "annotations": {"a": "b"}},
        "spec": {"template": {"spec": {"serviceAccountName": "account", "containers": [container]}}}})
}

fn stream(objects: impl IntoIterator<Item = Value>) -> String {
    objects.into_iter().map(|object| format!("---\n{object}\n")).collect()
}

/// Patches that mark what they pick, between others that relabel and rename it.
fn overlay(rng: &mut Rng, resource: &str, level: usize) -> Value {
    let patch = |number: usize| {
        let target = match rng.usize(..4) {
            0 => json!({"name": pick(rng, &NAMES)}),
            1 => json!({"name": pick(rng, &PATTERNS)}),
            2 => json!({"labelSelector": pick(rng, &SELECTORS)}),
            _ => json!({"name": pick(rng, &PATTERNS), "labelSelector": pick(rng, &SELECTORS)}),
        };
        let (path, value) = match rng.usize(..6) {
            0 => ("name".to_owned(), json!(format!("moved-{level}-{number}"))),
            1 | 2 => (format!("labels/{}", pick(rng, &["p", "q"])), json!(pick(rng, &["x", "y"]))),
            _ => (format!("annotations/m{level}-{number}"), json!("1")),
        };
        let patch = json!([{"op": "add", "path": format!("/metadata/{path}"), "value": value}]);
        json!({"target": target, "patch": patch.to_string()})
    };
    let patches = Vec::from_iter((0..12).map(patch));
    let image = |_| json!({"name": pick(rng, &IMAGES), "newName": pick(rng, &IMAGES)});
    let images = Vec::from_iter((0..5).map(image));
    json!({"resources": [resource], "patches": patches, "images": images, "namePrefix": pick(rng, &["", "p-"])})
}

#[test]
#[ignore = "needs kustomize"]
fn patches_and_images_pick_the_same_objects_while_names_and_labels_change() {
    for seed in 0..25 {
        let rng = &mut Rng::with_seed(seed);
        let objects = Vec::from_iter((0..30).map(|number| {
            let mut object = deployment(pick(rng, &NAMES), pick(rng, &IMAGES));
            object["metadata"]["namespace"] = format!("n{number}").into();
            object["metadata"]["labels"] = json!({pick(rng, &["p", "q"]): pick(rng, &["x", "y"])});
            object
        }));
        let project = Project::new()
            .file("base/objects.yaml", stream(objects))
            .file("base/kustomization.yaml", overlay(rng, "objects.yaml", 0).to_string())
            .file("kustomization.yaml", overlay(rng, "base", 1).to_string());
        assert_same(&project, &["."]);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_reference_finds_its_own_among_many_objects_that_had_one_name() {
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "account"}});
    for keys in [&["namePrefix"][..], &["nameSuffix"], &["namespace"], &["namePrefix", "namespace"]]
    {
        let project = Project::new()
            .file("base/objects.yaml", stream([deployment("web", "web"), account.clone()]))
            .file(
                "base/kustomization.yaml",
                "{resources: [objects.yaml], configMapGenerator: [{name: map}]}",
            );
        let overlay = |name: String, resources: Vec<String>| {
            let mut overlay = Value::from_iter(keys.iter().map(|key| (*key, json!(name))));
            overlay["resources"] = resources.into();
            if name.len() == 2 {
                overlay.as_object_mut().unwrap().remove("namespace");
            }
            project.write(&format!("{name}/kustomization.yaml"), overlay.to_string());
            name
        };
        let group = |outer| {
            let member = |inner| {
                format!("../{}", overlay(format!("m{outer}{inner}"), vec!["../base".into()]))
            };
            overlay(format!("g{outer}"), (0..3).map(member).collect())
        };
        project.write(
            "kustomization.yaml",
            json!({"resources": Vec::from_iter((0..5).map(group))}).to_string(),
        );
        assert_eq!(assert_same(&project, &["."]).matches("kind: Deployment").count(), 15);
    }
}

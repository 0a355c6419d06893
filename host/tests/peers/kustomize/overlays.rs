//! Random trees of kustomizations, each of them a function of its seed.
//!
//! Values come from small pools, so that patches and references hit as often as they miss. A
//! list's merge keys never repeat, since there kfx means to differ from kustomize.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::Project;

const NAMES: [&str; 3] = ["a", "b", "c"];
const NAMESPACES: [&str; 3] = ["default", "one", "two"];
const RBAC: &str = "rbac.authorization.k8s.io";

/// Stands for a key that is written with no value at all.
const BLANK: &str = "BLANK";

pub struct Dice(Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        from[self.0.usize(..from.len())].clone()
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.0.u8(..odds) == 0
    }

    /// Some of `from`, in any order.
    fn some<T: Clone>(&mut self, from: &[T]) -> Vec<T> {
        let mut all = from.to_vec();
        self.0.shuffle(&mut all);
        all.truncate(self.0.usize(..=from.len()));
        all
    }

    fn scalar(&mut self) -> Value {
        self.pick(&[
            json!("x"),
            json!("5"),
            json!(5),
            json!(true),
            json!("a: b"),
            json!(1.5),
            Value::Null,
            json!(BLANK),
        ])
    }

    /// Adds some fields that no schema knows.
    fn embellish(&mut self, mut map: Value) -> Value {
        for key in self.some(&["p", "q"]) {
            map[key] = self.scalar();
        }
        if self.one_in(3) {
            map["inner"] = self.embellish(json!({}));
        }
        if self.one_in(4) {
            map["plain"] = self.some(&NAMES).into();
        }
        map
    }

    /// Items with distinct values of `key`. Those of a patch may hold directives.
    fn list(
        &mut self,
        key: &str,
        values: &[Value],
        is_patch: bool,
        item: fn(&mut Self, bool) -> Value,
    ) -> Value {
        let mut items = Vec::new();
        for value in self.some(values) {
            let mut item = if is_patch && self.one_in(5) {
                json!({"$patch": "delete"})
            } else {
                item(self, is_patch)
            };
            // Without a protocol, kustomize adds a port that it is told to delete from a new list.
            if key == "containerPort" && item.get("$patch").is_some() {
                item["protocol"] = "TCP".into();
            }
            item[key] = value;
            items.push(item);
        }
        items.into()
    }

    fn named_list(&mut self, is_patch: bool, item: fn(&mut Self, bool) -> Value) -> Value {
        self.list("name", &NAMES.map(Value::from), is_patch, item)
    }

    fn port(&mut self, _: bool) -> Value {
        let port = if self.one_in(3) {
            json!({"protocol": self.pick(&["TCP", "UDP"])})
        } else {
            json!({})
        };
        self.embellish(port)
    }

    fn container(&mut self, is_patch: bool) -> Value {
        let mut container = self.embellish(json!({}));
        if !self.one_in(3) {
            container["env"] = self.named_list(is_patch, |dice, _| dice.embellish(json!({})));
        }
        if self.one_in(2) {
            container["ports"] =
                self.list("containerPort", &[1, 2, 3].map(Value::from), is_patch, Self::port);
        }
        container
    }

    fn workload(&mut self, api_version: &str, name: &str, is_patch: bool) -> Value {
        let mut pod = self.embellish(json!({"containers": null}));
        pod["containers"] = self.named_list(is_patch, Self::container);
        if self.one_in(2) {
            pod["volumes"] = self.named_list(is_patch, |dice, _| dice.embellish(json!({})));
        }
        let mut metadata = json!({"name": name});
        if self.one_in(3) {
            metadata["finalizers"] = self.some(&NAMES).into();
        }
        json!({"apiVersion": api_version, "kind": "Deployment", "metadata": metadata, "spec": {"template": {"spec": pod}}})
    }

    /// Workloads of a known and of an unknown type, and a patch for each.
    pub fn merges(&mut self) -> Project {
        let (mut objects, mut patches) = (Vec::new(), Vec::new());
        for name in (0..8).map(|number| format!("w{number}")) {
            let api_version = if self.one_in(6) { "example.com/v1" } else { "apps/v1" };
            objects.push(self.workload(api_version, &name, false));
            patches.push(self.workload(api_version, &name, true));
        }
        Project::new()
            .file("objects.yaml", self.yaml(&objects))
            .file("patches.yaml", self.yaml(&patches))
            .file(
                "kustomization.yaml",
                "resources: [objects.yaml]\npatches: [{path: patches.yaml}]",
            )
    }

    /// Block YAML, with the quotes of some strings left off.
    fn yaml(&mut self, documents: &[Value]) -> String {
        documents.iter().map(|document| format!("---{}\n", self.block(document, "\n"))).collect()
    }

    fn block(&mut self, value: &Value, line: &str) -> String {
        let inner = format!("{line}  ");
        match value {
            Value::Object(map) if !map.is_empty() => map
                .iter()
                .map(|(key, value)| format!("{line}{key}:{}", self.block(value, &inner)))
                .collect(),
            Value::Array(list) if !list.is_empty() => {
                list.iter().map(|item| format!("{line}-{}", self.block(item, &inner))).collect()
            }
            Value::String(text) if text == BLANK => String::new(),
            Value::String(text) if text == "x" && self.one_in(2) => format!(" {text}"),
            scalar => format!(" {scalar}"),
        }
    }

    fn subject(&mut self) -> Value {
        let mut subject =
            json!({"kind": "ServiceAccount", "name": self.pick(&["a", "b", "c", "default"])});
        if self.one_in(2) {
            subject["namespace"] = self.pick(&NAMESPACES).into();
        }
        subject
    }

    /// An object of `kind` that refers to others, where its kind can.
    fn referrer(&mut self, kind: &str) -> Value {
        let [a, b, c] = [(); 3].map(|()| self.pick(&NAMES));
        match kind {
            "Pod" => json!({"apiVersion": "v1", "spec": {
                "serviceAccountName": a,
                "volumes": [{"name": "m", "configMap": {"name": b}}, {"name": "s", "secret": {"secretName": c}}],
            }}),
            "Role" | "ClusterRole" => {
                json!({"apiVersion": format!("{RBAC}/v1"), "rules": [{"resourceNames": [a]}]})
            }
            "RoleBinding" | "ClusterRoleBinding" => json!({
                "apiVersion": format!("{RBAC}/v1"),
                "roleRef": {"apiGroup": RBAC, "kind": self.pick(&["Role", "ClusterRole"]), "name": a},
                "subjects": [self.subject(), self.subject()],
            }),
            _ => json!({"apiVersion": "v1"}),
        }
    }

    fn renaming(&mut self, resources: &[String], tag: &str) -> Value {
        let mut kustomization = json!({"resources": resources});
        for (field, value) in [
            ("namePrefix", format!("{tag}-")),
            ("nameSuffix", format!("-{tag}")),
            ("namespace", self.pick(&NAMESPACES).into()),
        ] {
            if self.one_in(2) {
                kustomization[field] = value.into();
            }
        }
        kustomization
    }

    /// Two bases under two overlays under a top, each of which may rename and move what it has.
    pub fn references(&mut self) -> Project {
        const KINDS: [&str; 8] = [
            "Pod",
            "ConfigMap",
            "Secret",
            "ServiceAccount",
            "Role",
            "ClusterRole",
            "RoleBinding",
            "ClusterRoleBinding",
        ];

        let project = Project::new();
        let write = |folder: &str, kustomization: &Value| {
            project.write(&format!("{folder}/kustomization.yaml"), kustomization.to_string())
        };
        for base in ["m", "n"] {
            let mut objects = Vec::new();
            for kind in KINDS {
                let mut object = self.referrer(kind);
                object["kind"] = kind.into();
                object["metadata"] = json!({"name": self.pick(&NAMES[..2])});
                if !kind.starts_with("Cluster") && self.one_in(3) {
                    object["metadata"]["namespace"] = self.pick(&NAMESPACES).into();
                }
                objects.push(object);
            }
            project.write(&format!("{base}/objects.yaml"), self.yaml(&objects));
            let mut kustomization = self.renaming(&["objects.yaml".into()], base);
            kustomization[self.pick(&["configMapGenerator", "secretGenerator"])] =
                json!([{"name": "c", "literals": [format!("k={base}")]}]);
            write(base, &kustomization);
        }
        for (overlay, base) in [("o", "m"), ("p", self.pick(&["m", "n"]))] {
            let mut kustomization = self.renaming(&[format!("../{base}")], overlay);
            if overlay == "p" {
                kustomization["namePrefix"] = "p-".into();
            }
            write(overlay, &kustomization);
        }
        write(".", &self.renaming(&["o".into(), "p".into()], "t"));
        project
    }
}

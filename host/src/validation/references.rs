//! Finds the Secrets, ConfigMaps and ServiceAccounts that pods need and that nothing makes.

use rustc_hash::FxHashSet;

use super::Subject;
use crate::diagnostic::Diagnostic;
use crate::resource::{Fields, Identity, Node, pod_path};

/// The key of a reference, the key beneath it that has the name, and the kind that is named.
const REFERENCES: [(&str, &str, &str); 8] = [
    ("configMap", "name", "ConfigMap"),
    ("configMapKeyRef", "name", "ConfigMap"),
    ("configMapRef", "name", "ConfigMap"),
    ("imagePullSecrets", "name", "Secret"),
    ("secret", "name", "Secret"),
    ("secret", "secretName", "Secret"),
    ("secretKeyRef", "name", "Secret"),
    ("secretRef", "name", "Secret"),
];

/// What Kubernetes and Istio put into every namespace.
const EVERYWHERE: [(&str, &str); 3] = [
    ("ConfigMap", "istio-ca-root-cert"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("ServiceAccount", "default"),
];

/// The kinds whose controllers make a Secret, and where they name it. If that field is absent, the
/// Secret has the object's own name.
const SECRET_MAKERS: [(&str, &str, &[&str]); 3] = [
    ("bitnami.com", "SealedSecret", &["spec", "template", "metadata", "name"]),
    ("cert-manager.io", "Certificate", &["spec", "secretName"]),
    ("external-secrets.io", "ExternalSecret", &["spec", "target", "name"]),
];

/// A warning for each name that one of `users` needs, and that none of `all` provides.
pub fn dangling_references<'a>(
    users: impl Iterator<Item = Subject<'a>>,
    all: impl Iterator<Item = Subject<'a>>,
) -> Vec<Diagnostic> {
    let mut known = FxHashSet::from_iter(all.flat_map(provided_by));
    let mut warnings = Vec::new();
    for Subject { identity, body, origin } in users {
        for (kind, name) in needed_by(identity, body) {
            let needed = beside(identity, kind, name.str());
            if name.is_set()
                && !EVERYWHERE.contains(&(kind, name.str()))
                && known.insert(needed.clone())
            {
                let warning = format!("{identity} needs {needed}, which the config does not make");
                let hint = "add it or correct the name, unless something else creates it";
                warnings.push(Diagnostic::new(warning).at(name.origin.or(origin)).hint(hint));
            }
        }
    }
    warnings
}

fn provided_by(Subject { identity, body, .. }: Subject<'_>) -> Option<Identity> {
    if identity.group.is_empty() {
        return Some(identity.clone());
    }
    let (.., path) = SECRET_MAKERS.iter().find(|(group, kind, _)| identity.is(group, kind))?;
    Some(beside(identity, "Secret", body.find(path).and_then(Node::text).unwrap_or(&identity.name)))
}

fn needed_by<'a>(identity: &Identity, body: &'a Node) -> Vec<(&'static str, &'a Node)> {
    let Some(pod) = pod_path(identity, body).and_then(|path| body.find(path)?.get("spec")) else {
        return Vec::new();
    };
    let account = pod.get("serviceAccountName").unwrap_or(pod.field("serviceAccount"));
    let mut needed = vec![("ServiceAccount", account)];
    collect("spec", pod, &mut needed);
    needed
}

fn collect<'a>(key: &str, node: &'a Node, needed: &mut Vec<(&'static str, &'a Node)>) {
    if node.field("optional").boolean() != Some(true) {
        let references = REFERENCES.iter().filter(|(holder, ..)| *holder == key);
        needed.extend(references.map(|&(_, name, kind)| (kind, node.field(name))));
    }
    node.items().iter().for_each(|item| collect(key, item, needed));
    node.entries().for_each(|(key, value)| collect(key, value, needed));
}

fn beside(object: &Identity, kind: &str, name: &str) -> Identity {
    let namespace = object.namespace.clone();
    Identity { group: "".into(), kind: kind.into(), namespace, name: name.into() }
}

//! Where workloads have their pods.

use super::{Identity, Node, is_custom_group};

/// Where one of Kubernetes' own kinds has a pod's `metadata` and `spec`.
pub fn pod_path(object: &Identity, body: &Node) -> Option<&'static [&'static str]> {
    const TEMPLATES: [&[&str]; 3] =
        [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"], &["template"]];
    match object.is("", "Pod") {
        true => Some(&[]),
        false if is_custom_group(&object.group) => None,
        false => TEMPLATES.into_iter().find(|path| body.find(path).is_some()),
    }
}

//! The rules for names, labels, annotations and selectors, which hold for every kind.

use super::check_value;
use crate::resource::{Fields, Identity, Node};
use crate::validation::faults::Faults;
use crate::validation::formats::Format;

pub fn check_metadata<'a>(identity: &Identity, body: &'a Node, faults: &mut Faults<'a>) {
    let metadata = body.field("metadata");
    check_value(metadata, "meta.v1.ObjectMeta", faults);
    let name = metadata.field("name");
    let (format, longest) = name_rule(identity, body, faults);
    format.check(name, faults);
    if name.str().len() > longest {
        faults.invalid(name, format_args!("must have at most {longest} characters"));
    }
    Format::DnsLabel.check(metadata.field("namespace"), faults);
    for finalizer in metadata.field("finalizers").items() {
        Format::QualifiedName.check(finalizer, faults);
    }
    labels_and_annotations(body, faults);
}

fn name_rule(identity: &Identity, body: &Node, faults: &Faults<'_>) -> (Format, usize) {
    let has_own_selector = body.field("spec").field("manualSelector").boolean() == Some(true);
    match (identity.group.as_str(), identity.kind.as_str()) {
        ("", "Namespace") => (Format::DnsLabel, usize::MAX),
        ("", "Service") => (Format::Dns1035Label, usize::MAX),
        ("apps", "StatefulSet") if faults.version.0 >= 27 => (Format::DnsLabel, usize::MAX),
        // A Job's name becomes a label, and a CronJob adds a suffix to make a Job's name.
        ("batch", "Job") if !has_own_selector => (Format::DnsSubdomain, 63),
        ("batch", "CronJob") => (Format::DnsSubdomain, 52),
        ("rbac.authorization.k8s.io" | "certificates.k8s.io" | "apiregistration.k8s.io", _)
        | ("", "Event")
        | ("networking.k8s.io", "IPAddress")
        | ("policy", "PodDisruptionBudget")
        | ("storage.k8s.io", "CSIDriver") => (Format::PathSegment, usize::MAX),
        _ => (Format::DnsSubdomain, usize::MAX),
    }
}

/// Of an object or a pod's template.
pub fn labels_and_annotations<'a>(holder: &'a Node, faults: &mut Faults<'a>) {
    let metadata = holder.field("metadata");
    Format::Labels.check(metadata.field("labels"), faults);
    for (key, value) in metadata.field("annotations").entries() {
        Format::QualifiedName.check_key(&key.to_lowercase(), value, faults);
    }
}

/// An item of `matchExpressions`, for labels or for nodes.
pub fn selector_requirement<'a>(requirement: &'a Node, faults: &mut Faults<'a>) {
    match requirement.field("operator").str() {
        "In" | "NotIn" | "Gt" | "Lt" => faults.require(requirement, "values"),
        "Exists" | "DoesNotExist" => faults.forbid(requirement, "values", "with this operator"),
        _ => {}
    }
}

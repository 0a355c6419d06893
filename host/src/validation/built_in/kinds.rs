//! Finds an object's kind among those that a version of Kubernetes serves.

use super::schemas::{Kind, SCHEMAS};
use crate::diagnostic::Diagnostic;
use crate::resource::{Fields, Node, present_group, split_api_version};
use crate::validation::faults::{FaultKind, Faults};

const API_UPGRADE: &str = "the `api-upgrade` transformer moves objects out of removed APIs";

/// The group and the name of each.
pub fn kinds<'a>() -> impl Iterator<Item = (&'a str, &'a str)> {
    SCHEMAS.kinds.iter().map(|kind| (group_of(kind), kind.name))
}

/// Whether only Kubernetes itself could serve `group`. The group of a CRD has a dot.
pub fn has_group(group: &str) -> bool {
    !group.contains('.') || SCHEMAS.kinds.iter().any(|kind| group_of(kind) == group)
}

pub fn find<'a>(body: &'a Node, faults: &mut Faults<'a>) -> Option<&'static Kind> {
    let (api_version, name) = (body.field("apiVersion"), body.field("kind"));
    let version = faults.version;
    let namesakes = || SCHEMAS.kinds.iter().filter(|kind| kind.name == name.str());
    let exact = namesakes().find(|kind| kind.api_version == api_version.str());
    if let Some(kind) = exact.filter(|kind| kind.versions.contains(&version)) {
        return Some(kind);
    }
    if !api_version.is_set() {
        faults.missing(body, "apiVersion");
        return None;
    }
    if namesakes().next().is_none() {
        let fault = Diagnostic::new(format!("is not a kind of Kubernetes {version}"))
            .suggest(name.str(), SCHEMAS.kinds.iter().map(|kind| kind.name));
        faults.add(FaultKind::Unknown, name, fault);
        return None;
    }

    let group = present_group(split_api_version(api_version.str()).0, name.str());
    let served = namesakes().filter(|kind| kind.versions.contains(&version));
    let best =
        served.max_by_key(|kind| (group_of(kind) == group, is_stable(kind), kind.api_version));
    let instead = best.map(|kind| format!("use `{}`", kind.api_version));
    let (kind, problem) = match exact {
        Some(kind) if kind.versions.end <= version => {
            (FaultKind::Malformed, format!("was removed in Kubernetes {}", kind.versions.end))
        }
        _ => (FaultKind::Unknown, format!("has no {} in Kubernetes {version}", name.str())),
    };
    let upgrade = api_version.str().contains("beta").then(|| API_UPGRADE.to_owned());
    let hint = Vec::from_iter(instead.into_iter().chain(upgrade)).join("; ");
    let mut fault = Diagnostic::new(format!("is {}, which {problem}", api_version.str()));
    fault.hint = Some(hint).filter(|hint| !hint.is_empty());
    faults.add(kind, api_version, fault);
    None
}

fn group_of(kind: &Kind) -> &'static str {
    split_api_version(kind.api_version).0
}

fn is_stable(kind: &Kind) -> bool {
    !kind.api_version.contains("alpha") && !kind.api_version.contains("beta")
}

//! A kind that kfx has no schema for may be one that the cluster has, or it may be a typo.

use super::faults::{FaultKind, Faults};
use super::formats::Format;
use crate::diagnostic::Diagnostic;
use crate::resource::{Fields, Node, split_api_version};

/// `known` has the group and the name of each kind that there is a schema for.
pub fn check<'a, 'k>(
    body: &'a Node,
    known: impl Iterator<Item = (&'k str, &'k str)>,
    faults: &mut Faults<'a>,
) {
    let (api_version, kind) = (body.field("apiVersion"), body.field("kind"));
    let (group, version) = split_api_version(api_version.str());
    let is_near = |a: &str, b: &str| strsim::damerau_levenshtein(a, b) == 1;
    let meant =
        |name| Diagnostic::new("is probably misspelt").hint(format!("did you mean `{name}`?"));
    for (known_group, known_kind) in known {
        if known_kind == kind.str() && is_near(known_group, group) {
            faults.add(FaultKind::Unknown, api_version, meant(format!("{known_group}/{version}")));
        } else if known_group == group && known_kind.eq_ignore_ascii_case(kind.str()) {
            faults.add(FaultKind::Unknown, kind, meant(known_kind.to_owned()));
        } else if known_group == group && is_near(known_kind, kind.str()) && is_name(kind.str()) {
            // One group may well have a `Route` and a `Router`.
            faults.add(FaultKind::Doubtful, kind, meant(known_kind.to_owned()));
        }
    }
    if !Format::DnsSubdomain.accepts(group) || !Format::Dns1035Label.accepts(version) {
        faults.invalid(api_version, "must be a lowercase domain, `/` and a version such as `v1`");
    }
    if !is_name(kind.str()) {
        faults.invalid(kind, "must be up to 63 letters, digits and `-`, starting with a letter");
    }
}

fn is_name(kind: &str) -> bool {
    Format::Dns1035Label.accepts(&kind.to_lowercase())
}

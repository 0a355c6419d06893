//! A target also matches an object by the name and the namespace that it had in a base.
//!
//! Overlays rely on that. It surprises only where another object has kept that name for longer.

use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::model::{Id, Tracked};

/// `matched` are the objects that the target at `origin` matches. The two tests tell whether it
/// matches a name, and a namespace.
pub fn check(
    matched: &[&Tracked],
    origin: Origin,
    matches_name: impl Fn(&str) -> bool,
    matches_namespace: impl Fn(&str) -> bool,
) -> Option<Diagnostic> {
    if matched.len() < 2 {
        return None;
    }
    let by_name = check_part(matched, "name", |id| &id.name, matches_name);
    by_name
        .or_else(|| check_part(matched, "namespace", |id| &id.namespace, matches_namespace))
        .map(|warning| warning.at(origin))
}

fn check_part(
    matched: &[&Tracked],
    part: &str,
    part_of: fn(&Id) -> &str,
    matches: impl Fn(&str) -> bool,
) -> Option<Diagnostic> {
    // The name that it is matched by, and how many others it has had since.
    let history = matched.iter().filter_map(|tracked| {
        let mut parts = Vec::from_iter(tracked.ids().map(part_of));
        parts.dedup();
        let (since, name) = parts.into_iter().rev().enumerate().find(|(_, part)| matches(part))?;
        Some((*tracked, name, since))
    });
    let history = Vec::from_iter(history);
    let mut holders = FxHashMap::default();
    for &(tracked, name, since) in &history {
        let holder = holders.entry(name).or_insert((tracked, since));
        if since < holder.1 {
            *holder = (tracked, since);
        }
    }
    let &(extra, former, _) = history.iter().find(|(_, name, since)| *since > holders[name].1)?;
    let (meant, _) = holders[former];
    let (meant, extra) = (meant.object(), extra.object());
    Some(
        Diagnostic::new(format!("as in kustomize, this matches {extra} as well as {meant}"))
            .cause(format!("the {part} of {extra} was `{former}` in its base"))
            .hint("to change only one, do it in that one's base, or pick it by a label"),
    )
}

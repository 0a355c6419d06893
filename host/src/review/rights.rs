//! Who may do more after a change than before it.
//!
//! It follows bindings to their roles, so a role that is only renamed or split gains nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Change;
use crate::cluster::{Action, Desired, RBAC};
use crate::resource::{Fields, Identity, Node, selects};

const ANY: &str = "*";

#[derive(Serialize)]
pub struct Gain {
    /// An account, a user or a group. For a role that the config binds to nobody, that role.
    pub holder: String,
    /// The most powerful first, each as in `get, list secrets in namespace auth`.
    pub rights: Vec<String>,
}

/// Any part may be [`ANY`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Right<'a> {
    namespace: &'a str,
    group: &'a str,
    resource: &'a str,
    name: &'a str,
    verb: &'a str,
}

/// The verb of the right to a role that the config does not have, such as `cluster-admin`.
const UNKNOWN_ROLE: &str = "all that is allowed by";

type Objects<'a> = BTreeMap<&'a Identity, &'a Node>;
type Rights<'a> = BTreeSet<Right<'a>>;

pub fn gains(changes: &[Change], desired: &Desired) -> Vec<Gain> {
    let changes =
        changes.iter().filter(|it| it.identity().group == RBAC && it.action != Action::Failed);
    let changes = Vec::from_iter(changes);
    if changes.is_empty() {
        return Vec::new();
    }
    let wanted = desired.items.iter().filter(|item| item.identity.group == RBAC);
    let after = Objects::from_iter(wanted.map(|item| (&item.identity, &item.body)));
    let mut before = after.clone();
    for change in changes {
        match &change.forms.before {
            Some(body) => before.insert(change.identity(), body),
            None => before.remove(change.identity()),
        };
    }

    let (old, mut new) = (of_subjects(&before), of_subjects(&after));
    let bound =
        BTreeSet::from_iter(after.iter().filter_map(|(binding, body)| role_of(binding, body)));
    let mut gains = Vec::new();
    let mut compare = |holder: String, old: &Rights<'_>, mut new: Rights<'_>| {
        new.retain(|right| !right.is_within(old));
        gains.extend((!new.is_empty()).then(|| {
            (new.iter().any(Right::is_powerful), Gain { holder, rights: describe(&new) })
        }));
    };
    while let Some((subject, rights)) = new.pop_first() {
        compare(subject.clone(), old.get(&subject).unwrap_or(&Rights::new()), rights);
    }
    // Something else may bind these, as Kubeflow's controller does for each user. A role that is only
    // a part of an aggregated one shows there.
    for (&role, body) in
        after.iter().filter(|(role, _)| role.kind.ends_with("Role") && !bound.contains(**role))
    {
        if !after.values().any(|whole| aggregates(whole, role, body)) {
            let namespace = role.namespace.as_deref().unwrap_or(ANY);
            compare(
                role.to_string(),
                &of_role(role, namespace, &before),
                of_role(role, namespace, &after),
            );
        }
    }
    gains.sort_by_key(|(is_powerful, _)| !is_powerful);
    gains.into_iter().map(|(_, gain)| gain).collect()
}

fn role_of(binding: &Identity, body: &Node) -> Option<Identity> {
    let (kind, name) =
        (body.get("roleRef")?.field("kind").str(), body.field("roleRef").field("name").str());
    let namespace = binding.namespace.clone().filter(|_| kind == "Role");
    Some(Identity { group: RBAC.into(), kind: kind.into(), namespace, name: name.into() })
}

fn of_subjects<'a>(objects: &Objects<'a>) -> BTreeMap<String, Rights<'a>> {
    let mut held: BTreeMap<String, Rights<'a>> = BTreeMap::new();
    for (&binding, &body) in objects {
        let Some(role) = role_of(binding, body) else { continue };
        let namespace = binding.namespace.as_deref().unwrap_or(ANY);
        let mut rights = of_role(&role, namespace, objects);
        if !objects.contains_key(&role) {
            let [resource, name] =
                ["kind", "name"].map(|key| body.field("roleRef").field(key).str());
            rights.insert(Right { namespace, group: "", resource, name, verb: UNKNOWN_ROLE });
        }
        for subject in body.field("subjects").items() {
            let [kind, name] = ["kind", "name"].map(|key| subject.field(key).str());
            let holder = match (kind, subject.field("namespace").str()) {
                ("ServiceAccount", "") => format!("{kind}/{namespace}/{name}"),
                ("ServiceAccount", home) => format!("{kind}/{home}/{name}"),
                _ => format!("{kind}/{name}"),
            };
            held.entry(holder).or_default().extend(&rights);
        }
    }
    held
}

/// With the rights of the roles that it aggregates, at any depth.
fn of_role<'a>(role: &Identity, namespace: &'a str, objects: &Objects<'a>) -> Rights<'a> {
    let (mut rights, mut seen) = (Rights::new(), BTreeSet::new());
    let mut pending = Vec::from_iter(objects.get_key_value(role));
    while let Some((&role, &body)) = pending.pop() {
        if !seen.insert(role) {
            continue;
        }
        if body.get("aggregationRule").is_some() {
            pending.extend(
                objects.iter().filter(|(part, part_body)| aggregates(body, part, part_body)),
            );
        } else {
            rights.extend(
                body.field("rules").items().iter().flat_map(|rule| of_rule(rule, namespace)),
            );
        }
    }
    rights
}

fn aggregates(whole: &Node, part: &Identity, body: &Node) -> bool {
    let mut selectors = whole.field("aggregationRule").field("clusterRoleSelectors").items().iter();
    part.kind == "ClusterRole"
        && selectors.any(|it| selects(it, body.field("metadata").field("labels")))
}

fn of_rule<'a>(rule: &'a Node, namespace: &'a str) -> Vec<Right<'a>> {
    let list = |key, otherwise: &[&'a str]| match rule.field(key).items() {
        [] => otherwise.to_vec(),
        items => items.iter().map(Node::str).collect(),
    };
    let resources = list("resources", &list("nonResourceURLs", &[]));
    let mut rights = Vec::new();
    for group in list("apiGroups", &[""]) {
        for &resource in &resources {
            for name in list("resourceNames", &[ANY]) {
                rights.extend(list("verbs", &[]).into_iter().map(|verb| Right {
                    namespace,
                    group,
                    resource,
                    name,
                    verb,
                }));
            }
        }
    }
    rights
}

impl Right<'_> {
    /// Whether `held` has it, or has it with wildcards in any of its five parts.
    fn is_within(&self, held: &Rights<'_>) -> bool {
        (0..32).any(|wild: u8| {
            let part = |bit: u8, own| if wild & (1 << bit) == 0 { own } else { ANY };
            let Self { namespace, group, resource, name, verb } = *self;
            held.contains(&Right {
                namespace: part(0, namespace),
                group: part(1, group),
                resource: part(2, resource),
                name: part(3, name),
                verb: part(4, verb),
            })
        })
    }

    fn is_powerful(&self) -> bool {
        [ANY, "secrets", "pods/exec"].contains(&self.resource)
            || [UNKNOWN_ROLE, "bind", "escalate", "impersonate"].contains(&self.verb)
    }
}

fn describe(rights: &Rights<'_>) -> Vec<String> {
    let mut verbs: BTreeMap<Right<'_>, Vec<&Right<'_>>> = BTreeMap::new();
    rights
        .iter()
        .for_each(|right| verbs.entry(Right { verb: "", ..*right }).or_default().push(right));
    let mut lines = Vec::from_iter(verbs.into_iter().map(
        |(Right { namespace, group, resource, name, .. }, rights)| {
            let mut line = Vec::from_iter(rights.iter().map(|right| right.verb)).join(", ");
            line += format!(" {resource}.{group}").trim_end_matches('.');
            line.extend((name != ANY).then(|| format!("/{name}")));
            line.extend((namespace != ANY).then(|| format!(" in namespace {namespace}")));
            (!rights.iter().any(|right| right.is_powerful()), line)
        },
    ));
    lines.sort_by_key(|(is_ordinary, _)| *is_ordinary);
    lines.into_iter().map(|(_, line)| line).collect()
}

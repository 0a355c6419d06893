//! The dependencies that a manifest's author wrote down.

use kfx_sdk::Ref;

use crate::catalog::{Catalog, Node};
use crate::dependency::{Dependency, State};

pub const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

/// Each object that the annotation names is waited for until it is ready, in the list or not.
pub fn dependencies(catalog: &Catalog, node: Node) -> Vec<Dependency> {
    let object = &catalog[node];
    let entries = object.annotation(DEPENDS_ON).unwrap_or_default().split(',').map(str::trim);
    let dependencies = entries.filter(|entry| !entry.is_empty()).filter_map(|entry| {
        let Some(named) = parse(entry) else {
            object.error(format!(
                "cannot read `{entry}` in {DEPENDS_ON}\n\
                 hint: write GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME; \
                 the core group is empty, as in /namespaces/db/Secret/password"
            ));
            return None;
        };
        let listed =
            catalog.find((named.group(), &named.kind), named.namespace.as_deref(), &named.name);
        Some(listed.map_or_else(|| Dependency::external(named, State::Ready), Dependency::ready))
    });
    dependencies.collect()
}

fn parse(entry: &str) -> Option<Ref> {
    let parts = Vec::from_iter(entry.split('/'));
    if parts[1..].contains(&"") {
        return None;
    }
    let (group, namespace, kind, name) = match parts[..] {
        [group, kind, name] => (group, None, kind, name),
        [group, "namespaces", namespace, kind, name] => (group, Some(namespace), kind, name),
        _ => return None,
    };
    // A reference needs a version, though only its group counts.
    let api_version = if group.is_empty() { "v1".into() } else { format!("{group}/v1") };
    Some(Ref::new(&api_version, kind, name).within(namespace))
}

//! Works out what each object must wait for, and sorts the list to match.
//!
//! All of kfx's knowledge of order is here: the engine only follows the recorded edges.

mod catalog;
mod graph;
mod kinds;
mod pod;
mod products;
mod rules;
mod selector;
#[cfg(test)]
mod tests;

use kfx_sdk::prelude::*;

use crate::catalog::{Catalog, Node};
use crate::graph::{Graph, Target};

transformer!(run);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    /// How the order is found. All but `dependencies` apply one object at a time, in list order.
    strategy: Strategy,
    /// Kinds to put first, in this order.
    kinds: Vec<String>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Strategy {
    #[default]
    Dependencies,
    Kind,
    Legacy,
    AsIs,
}

fn run(settings: Settings, items: &Items) -> Result<()> {
    let mut list = Vec::from_iter(items.writable());
    match settings.strategy {
        Strategy::Dependencies => list.sort_by_cached_key(kinds::kustomize_rank),
        Strategy::Kind => list.sort_by_cached_key(kinds::kfctl_key),
        Strategy::Legacy => list.sort_by_cached_key(kinds::kustomize_key),
        Strategy::AsIs => {}
    }
    for kind in settings.kinds.iter().filter(|kind| list.iter().all(|o| o.kind() != *kind)) {
        items.warn(format!("`kinds` names {kind}, but no selected object is of that kind"));
    }
    list.sort_by_cached_key(|object| kinds::rank(&settings.kinds, object));
    items.reorder(&list);

    let catalog = Catalog::new(items);
    let graph = match settings.strategy {
        Strategy::Dependencies => rules::dependencies(&catalog),
        Strategy::Kind | Strategy::Legacy | Strategy::AsIs => rules::list_order(&catalog),
    };
    let order = graph.order().map_err(|cycle| cycle_error(&cycle, &catalog))?;
    let order = Vec::from_iter(order.into_iter().filter(|&node| catalog[node].is_writable()));
    items.reorder(order.iter().map(|&node| &catalog[node]));
    for node in order {
        record(node, &graph, &catalog);
    }
    Ok(())
}

fn record(node: Node, graph: &Graph, catalog: &Catalog) {
    for need in graph.needs(node) {
        let target = match &need.target {
            Target::Listed(other) => catalog[*other].reference(),
            Target::Outside(reference) => reference,
        };
        catalog[node].depends_on(target, need.state.until());
    }
}

fn cycle_error(cycle: &[Node], catalog: &Catalog) -> kfx_sdk::Error {
    let objects = || cycle.iter().map(|&node| &catalog[node]);
    let chain = Vec::from_iter(objects().chain(objects().take(1)).map(Object::to_string));
    let error = anyhow!("these objects wait for each other: {}", chain.join(" -> "));
    match objects().find(|object| object.annotation(rules::DEPENDS_ON).is_some()) {
        Some(object) => error.hint(format!("check the {} of {object}", rules::DEPENDS_ON)),
        None => error,
    }
}

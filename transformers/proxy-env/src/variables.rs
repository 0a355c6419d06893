//! Sets the variables on one container.
//!
//! Clients disagree on which letter case wins, so the two must be equal. Where a container already
//! has one of them, the other copies it.

use kfx_sdk::prelude::*;
use products::environment;

use crate::no_proxy::{self, NoProxy};
use crate::programs;
use crate::proxy::Proxies;

const NO_PROXY: &str = "NO_PROXY";

/// The `env` of a container that has none of its own.
pub fn all(proxies: &Proxies, no_proxy: &str) -> Vec<Value> {
    let definitions = proxies.iter().map(|proxy| (proxy.variable, proxy.definition(true)));
    let definitions = definitions.chain([(NO_PROXY, json!({"value": no_proxy}))]);
    let pairs = definitions.flat_map(|(name, value)| cases(name).map(|name| named(&name, &value)));
    pairs.collect()
}

/// The same as names and values, for `envFrom`.
pub fn literal<'a>(proxies: &'a Proxies, no_proxy: &'a str) -> Vec<(String, &'a str)> {
    let values = proxies.iter().map(|proxy| (proxy.variable, &*proxy.url));
    let values = values.chain([(NO_PROXY, no_proxy)]);
    values.flat_map(|(name, value)| cases(name).map(|name| (name, value))).collect()
}

/// Says whether the container was given a proxy. One that has all its own is left alone.
pub fn set(
    container: &mut Container,
    owner: &Object,
    proxies: &Proxies,
    no_proxy: &NoProxy,
    items: &Items,
) -> bool {
    let own = |container: &Container, variable| own_definition(container, variable, owner, items);
    if proxies.iter().all(|proxy| own(container, proxy.variable).is_some()) {
        return false;
    }
    let mut derived = no_proxy.in_namespace(owner.namespace());
    if let Some(address) = programs::dialled_address(container) {
        derived = no_proxy::extend(&derived, address);
    }
    // BusyBox's wget obeys `http_proxy` and ignores `no_proxy`.
    let omitted = programs::wgets_inside(container, &derived).then_some("http_proxy");
    for proxy in proxies.iter() {
        let ours = || proxy.definition(owner.is_namespaced());
        let definition = own(container, proxy.variable).unwrap_or_else(ours);
        add_missing(container, proxy.variable, &definition, omitted);
    }

    let definition = own(container, NO_PROXY).unwrap_or(json!({"value": ""}));
    add_missing(container, NO_PROXY, &definition, None);
    for name in cases(NO_PROXY) {
        let Some(variable) = container.env(&name) else { continue };
        if variable["valueFrom"].is_null() {
            let list = no_proxy::extend(variable["value"].as_str().unwrap_or_default(), &derived);
            container.set_env(&name, &list);
        } else if name == NO_PROXY {
            owner.warn(format!(
                "{} takes {NO_PROXY} from elsewhere, so it may lack the cluster's names",
                container.name()
            ));
        }
    }
    true
}

fn add_missing(
    container: &mut Container,
    variable: &str,
    definition: &Value,
    omitted: Option<&str>,
) {
    for name in cases(variable) {
        if container.env(&name).is_none() && omitted != Some(&name) {
            match definition.get("valueFrom") {
                Some(source) => container.set_env_from(&name, source.clone()),
                None => container.set_env(&name, definition["value"].as_str().unwrap_or_default()),
            }
        }
    }
}

/// How the container itself defines the variable, in either case.
fn own_definition(
    container: &Container,
    variable: &str,
    owner: &Object,
    items: &Items,
) -> Option<Value> {
    let names = cases(variable);
    let in_env = names.iter().find_map(|name| container.env(name).cloned());
    in_env.or_else(|| {
        let is_imported = |name| environment::imported(container, name, owner, items).is_some();
        let name = names.iter().find(|name| is_imported(name.as_str()))?;
        Some(json!({"value": format!("$({name})")}))
    })
}

fn cases(variable: &str) -> [String; 2] {
    [variable.into(), variable.to_ascii_lowercase()]
}

fn named(name: &str, definition: &Value) -> Value {
    let mut variable = definition.clone();
    variable["name"] = name.into();
    variable
}

//! Sends containers' outside traffic through a proxy, and keeps the cluster's own away from it.

mod no_proxy;
mod profiles;
mod programs;
mod proxy;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::BTreeSet;

use kfx_sdk::prelude::*;
use products::kserve;
use products::pipelines::PIPELINES;

use crate::no_proxy::NoProxy;
use crate::proxy::Proxies;

transformer!(run, capabilities: [Secrets]);

/// The name of the Secret and of the PodDefault.
const NAME: &str = "proxy-env";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    /// The proxy for http:// URLs. One with a password is kept in a Secret.
    http_proxy: String,
    /// The proxy for https:// URLs. One with a password is kept in a Secret.
    https_proxy: String,
    /// Hosts, domains and address ranges to reach directly, beside the cluster's own names.
    no_proxy: Vec<String>,
    /// Also reach users' notebooks and pipelines, by PodDefaults in each Profile's namespace.
    profiles: bool,
}

fn run(settings: Settings, items: &Items) -> Result<()> {
    let proxies = Proxies::new(&settings.http_proxy, &settings.https_proxy)?;
    let no_proxy = NoProxy::new(&settings.no_proxy, items);
    if !no_proxy.covers_addresses() {
        items.warn(
            "`noProxy` has no address range, so a client that dials a Service or a pod by its \
             address will go to the proxy\n\
             hint: add the cluster's service and pod ranges, such as 10.96.0.0/12",
        );
    }

    let mut changed = Vec::from_iter(items.writable());
    changed.retain(|object| give_proxy(object, &proxies, &no_proxy, items));
    warn_of_model_downloads(items);
    if changed.is_empty() && !settings.profiles {
        items.warn("no container needed the proxy variables");
    }
    if let Some(secret) = proxies.secret() {
        put_secrets(&secret, &changed, &settings, items);
    }
    if settings.profiles {
        profiles::reach(&proxies, &no_proxy, items)?;
    }
    Ok(())
}

/// Says whether any of the object's containers was given a proxy.
fn give_proxy(object: &Object, proxies: &Proxies, no_proxy: &NoProxy, items: &Items) -> bool {
    let mut given = false;
    for mut container in object.edit().containers() {
        if let Some(reason) = programs::exemption(container.name()) {
            object.debug(format!("{} gets no proxy: {reason}", container.name()));
        } else if variables::set(&mut container, object, proxies, no_proxy, items) {
            given = true;
            let pipelines = PIPELINES.rule_in(&container, items);
            if pipelines.is_some_and(|rule| rule.copies_proxy_variables) && proxies.have_password()
            {
                object.warn(
                    "copies the proxy's password into every Workflow, where a profile's editors \
                     can read it\nhint: use a proxy account that they may share, or one with no \
                     password",
                );
            }
        }
    }
    given
}

/// KServe makes the container that downloads a model, and takes variables for it from one kind only.
fn warn_of_model_downloads(items: &Items) {
    let (group, kind) = kserve::STORAGE_CONTAINER;
    if let Some(config) = items.writable().find(kserve::is_config)
        && items.of_kind(group, kind).next().is_none()
    {
        config.warn(format!("models are downloaded with no proxy, since there is no {kind}"));
    }
}

fn put_secrets(secret: &Value, users: &[Object], settings: &Settings, items: &Items) {
    let mut namespaces = BTreeSet::new();
    for user in users.iter().filter(|user| user.is_namespaced()) {
        if namespaces.insert(user.namespace()) {
            let mut secret = secret.clone();
            if let Some(namespace) = user.namespace() {
                secret["metadata"]["namespace"] = namespace.into();
            }
            if let Some(other) = items.find(&Ref::of(&secret))
                && other.get("/data").as_ref() != Some(&secret["data"])
            {
                other.error("already holds another proxy\nhint: use one step for each namespace");
                continue;
            }
            items.roll(&items.put(secret, Some(user)));
        }
    }
    if let Some(template) = users.iter().find(|user| !user.is_namespaced())
        && !settings.profiles
    {
        template.warn(format!(
            "pods made from cluster-wide templates such as this one have no proxy unless their \
             namespace has the Secret `{NAME}`\nhint: set `profiles: true`"
        ));
    }
}

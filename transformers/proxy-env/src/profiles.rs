//! The proxy for the notebooks and the pipeline steps in each Profile's namespace.
//!
//! Kubeflow refuses a pod that has a variable of a PodDefault's `env` with another value, and steps
//! often have proxy variables of their own. So steps get theirs through `envFrom`.

use kfx_sdk::prelude::*;
use kfx_sdk::{encode_base64, kubeflow};
use products::pipelines;

use crate::no_proxy::NoProxy;
use crate::proxy::Proxies;
use crate::{NAME, variables};

/// The name of the steps' PodDefault, and of what it takes their variables from.
const FOR_STEPS: &str = "proxy-env-pipelines";

pub fn reach(proxies: &Proxies, no_proxy: &NoProxy, items: &Items) -> Result<()> {
    let profiles = kubeflow::profiles(items);
    if profiles.is_empty() {
        items.warn("`profiles` is set, but there is no Profile");
        return Ok(());
    }
    let rule = pipelines::rule(items);
    let has_server = pipelines::api_server(items).is_some();

    for profile in &profiles {
        let env = variables::all(proxies, &no_proxy.in_namespace(Some(profile.name())));
        // With no range, only `env` can keep Argo's containers from the proxy on their way to the
        // API server. Where that would conflict, the steps have Pipelines' own variables.
        let for_steps = match has_server && !no_proxy.covers_addresses() {
            false => Some(json!({"envFrom": [put_variables(profile, proxies, no_proxy)]})),
            true if rule.copies_proxy_variables => None,
            true => Some(json!({"env": env})),
        };
        if let Some(spec) = for_steps {
            let description = "Use the proxy (pipelines)";
            kubeflow::put_pod_default(profile, FOR_STEPS, rule.step_label, description, &spec);
        }
        kubeflow::put_pod_default(profile, NAME, NAME, "Use the proxy", &json!({"env": env}));
        if let Some(secret) = proxies.secret() {
            kubeflow::put_in_profile(profile, secret);
        }
    }
    kubeflow::tick_in_notebook_form(items, NAME)
}

/// Returns the entry of `envFrom`.
fn put_variables(profile: &Object, proxies: &Proxies, no_proxy: &NoProxy) -> Value {
    let (kind, reference, encode): (_, _, fn(&str) -> String) = match proxies.have_password() {
        true => ("Secret", "secretRef", |value| encode_base64(value)),
        false => ("ConfigMap", "configMapRef", str::to_owned),
    };
    let direct = no_proxy.unexpanded(profile.name());
    let variables = variables::literal(proxies, &direct).into_iter();
    let data = Value::from_iter(variables.map(|(name, value)| (name, encode(value))));
    let metadata = json!({"name": FOR_STEPS});
    let manifest = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": data});
    kubeflow::put_in_profile(profile, manifest);
    json!({reference: {"name": FOR_STEPS}})
}

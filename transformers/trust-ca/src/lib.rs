//! Makes workloads trust a private CA, with no new image and no loss of the public roots.
//!
//! The certificates are mounted in a folder of their own, and variables point each kind of client
//! there. Most of those variables replace the image's roots, so their file has Mozilla's as well.

mod bundle;
mod kserve;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::BTreeMap;

use kfx_sdk::kubeflow;
use kfx_sdk::prelude::*;

transformer!(run);

/// The name of the ConfigMap and of the PodDefault.
const NAME: &str = "trust-ca";
const VOLUME: &str = "kfx-trust-ca";
const DIR: &str = "/etc/kfx/trust-ca";
/// The private certificates alone.
const PRIVATE: &str = "ca.crt";
/// The private certificates and the public roots. KServe looks for this name.
const ALL: &str = "cabundle.crt";

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The CA's certificate, or several, in PEM.
    bundle: String,
    /// Also reach users' notebooks and pipelines, by PodDefaults in each Profile's namespace.
    #[serde(default)]
    profiles: bool,
}

fn run(settings: Settings, items: &Items) -> Result<()> {
    let private = bundle::normalise(&settings.bundle)?;
    let config = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": NAME},
        "data": {PRIVATE: private, ALL: bundle::with_public_roots(&private)},
    });

    // A cluster-wide template makes pods in namespaces where the ConfigMap may be missing.
    let mut users = Vec::from_iter(items.writable().filter(Object::is_namespaced));
    users.retain(|object| give_trust(object, items));
    users.extend(kserve::configure(items)?);
    if users.is_empty() && !settings.profiles {
        items.warn("found no workload to give the CA to");
    }
    let one_in_each = BTreeMap::from_iter(users.iter().rev().map(|user| (user.namespace(), user)));
    for (namespace, user) in one_in_each {
        let mut config = config.clone();
        if let Some(namespace) = namespace {
            config["metadata"]["namespace"] = namespace.into();
        }
        if let Some(other) = items.find(&Ref::of(&config))
            && other.data(PRIVATE)?.as_ref() != Some(&private)
        {
            other
                .error("already holds another bundle\nhint: give all the certificates to one step");
            continue;
        }
        items.roll(&items.put(config, Some(user)));
    }
    if settings.profiles {
        reach_profiles(&config, items)?;
    }
    Ok(())
}

fn volume() -> Value {
    json!({"name": VOLUME, "configMap": {"name": NAME}})
}

/// Says whether the object has a pod.
fn give_trust(object: &Object, items: &Items) -> bool {
    let mut draft = object.edit();
    let mut pods = draft.pods();
    for pod in &mut pods {
        pod.set_volume(volume());
        for mut container in pod.containers() {
            container.mount(VOLUME, DIR);
            variables::set(&mut container, object, items);
        }
    }
    !pods.is_empty()
}

fn reach_profiles(config: &Value, items: &Items) -> Result<()> {
    let profiles = kubeflow::profiles(items);
    if profiles.is_empty() {
        items.warn("`profiles` is set, but there is no Profile");
        return Ok(());
    }
    let spec = json!({
        "env": variables::all(),
        "volumes": [volume()],
        "volumeMounts": [{"name": VOLUME, "mountPath": DIR, "readOnly": true}],
    });
    for profile in &profiles {
        kubeflow::put_pod_defaults(profile, NAME, "Trust the private CA", &spec);
        kubeflow::put_in_profile(profile, config.clone());
    }
    kubeflow::tick_in_notebook_form(items, NAME)
}

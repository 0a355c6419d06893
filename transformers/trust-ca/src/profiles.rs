//! The CA for the notebooks and the pipeline steps in each Profile's namespace.

use kfx_sdk::kubeflow;
use kfx_sdk::prelude::*;
use products::pipelines;

use crate::{DIR, NAME, VOLUME, containers, variables};

pub fn reach(bundle: &Value, items: &Items) -> Result<()> {
    let profiles = kubeflow::profiles(items);
    if profiles.is_empty() {
        items.warn("`profiles` is set, but there is no Profile");
        return Ok(());
    }
    // Kubeflow would refuse a pod that sets one of these variables itself, if they were in `env`.
    let spec = json!({
        "envFrom": [{"configMapRef": {"name": variables::CONFIG_MAP}}],
        "volumes": [containers::optional_volume()],
        "volumeMounts": [{"name": VOLUME, "mountPath": DIR, "readOnly": true}],
    });
    let step_label = pipelines::rule(items).step_label;
    let pod_defaults = [
        ("trust-ca-pipelines", step_label, "Trust the private CA (pipelines)"),
        (NAME, NAME, "Trust the private CA"),
    ];
    for profile in &profiles {
        for (name, label, description) in pod_defaults {
            kubeflow::put_pod_default(profile, name, label, description, &spec);
        }
        let bundle = kubeflow::put_in_profile(profile, bundle.clone());
        let variables = kubeflow::put_in_profile(profile, variables::config_map());
        variables.depends_on(bundle.reference(), Until::Exists);
    }
    kubeflow::tick_in_notebook_form(items, NAME)
}

//! What the rules need to know of a workload's pods.

use kfx_sdk::prelude::*;

use crate::catalog::{CONFIG_MAP, Kind, SECRET, items_of, kind_of};
use crate::selector::Labels;

pub struct PodTemplate {
    pub labels: Labels,
    pub service_account: String,
    pub images: Vec<String>,
    /// The objects that the pod spec names.
    pub references: Vec<Reference>,
}

pub struct Reference {
    pub kind: Kind<'static>,
    pub name: String,
    /// The pod starts without it.
    pub optional: bool,
}

impl PodTemplate {
    /// Custom resources count too, if they keep a template where a Deployment does.
    pub fn of(object: &Object) -> Option<Self> {
        let template = object.get(match kind_of(object) {
            _ if !object.may_hold_pods() => return None,
            ("", "Pod") => "",
            ("batch", "CronJob") => "/spec/jobTemplate/spec/template",
            _ => "/spec/template",
        })?;
        let spec = &template["spec"];
        let containers = spec["containers"].as_array()?;
        let labels = template["metadata"]["labels"].as_object().into_iter().flatten();
        let accounts = ["serviceAccountName", "serviceAccount"].map(|key| spec[key].as_str());
        let account = accounts.into_iter().flatten().find(|name| !name.is_empty());
        Some(Self {
            labels: labels.filter_map(|(k, v)| Some((k.clone(), v.as_str()?.into()))).collect(),
            service_account: account.unwrap_or("default").into(),
            images: containers.iter().filter_map(|c| Some(c["image"].as_str()?.into())).collect(),
            references: references(spec),
        })
    }
}

fn references(spec: &Value) -> Vec<Reference> {
    let mut found = Vec::new();
    let mut add = |kind, name: &Value, optional| {
        found.extend(name.as_str().map(|name| Reference { kind, name: name.into(), optional }));
    };
    add(("scheduling.k8s.io", "PriorityClass"), &spec["priorityClassName"], false);
    add(("node.k8s.io", "RuntimeClass"), &spec["runtimeClassName"], false);
    for secret in items_of(&spec["imagePullSecrets"]) {
        add(SECRET, &secret["name"], true);
    }
    let mut configs = Vec::new();
    for volume in items_of(&spec["volumes"]) {
        add(("", "PersistentVolumeClaim"), &volume["persistentVolumeClaim"]["claimName"], false);
        for source in items_of(&volume["projected"]["sources"]).iter().chain([volume]) {
            configs.push([&source["configMap"], &source["secret"]]);
        }
    }
    for container in ["initContainers", "containers"].iter().flat_map(|key| items_of(&spec[key])) {
        for source in items_of(&container["envFrom"]) {
            configs.push([&source["configMapRef"], &source["secretRef"]]);
        }
        for source in items_of(&container["env"]).iter().map(|variable| &variable["valueFrom"]) {
            configs.push([&source["configMapKeyRef"], &source["secretKeyRef"]]);
        }
    }
    for (kind, config) in
        configs.into_iter().flat_map(|pair| [CONFIG_MAP, SECRET].into_iter().zip(pair))
    {
        add(kind, config.get("secretName").unwrap_or(&config["name"]), config["optional"] == true);
    }
    found
}

//! The server's hand-written rules for each type: the table in `rules.yaml`, and the functions for
//! what a table cannot say.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{access, crds, data, metadata, networking, pods, quotas, workloads};
use crate::diagnostic::Origin;
use crate::resource::{Decoding, Fields, Node, Text, decode, yaml};
use crate::validation::faults::Faults;
use crate::validation::formats::Format;

static TABLE: LazyLock<FxHashMap<Text, Rules>> = LazyLock::new(|| {
    let table = yaml::read_config(include_str!("rules.yaml"), Origin::UNKNOWN);
    table.and_then(|table| decode(&table, Decoding::STRICT)).expect("the table is well formed")
});

/// A rule about a field holds only if that is set. For a list, it holds for each item.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rules {
    required: Vec<Text>,
    not_empty: Vec<Text>,
    formats: BTreeMap<Text, Format>,
    choices: BTreeMap<Text, Vec<Text>>,
    min: BTreeMap<Text, i64>,
    max: BTreeMap<Text, i64>,
    exactly_one: Vec<Text>,
    at_most_one: Vec<Text>,
}

pub fn check<'a>(node: &'a Node, type_name: &str, faults: &mut Faults<'a>) {
    if let Some(rules) = TABLE.get(type_name) {
        rules.check(node, faults);
    }
    let rule = match type_name {
        "admissionregistration.v1.MutatingWebhook"
        | "admissionregistration.v1.ValidatingWebhook" => access::webhook,
        "admissionregistration.v1.RuleWithOperations" => access::webhook_rule,
        "admissionregistration.v1.WebhookClientConfig" | "apiextensions.v1.WebhookClientConfig" => {
            access::webhook_client
        }
        "apiextensions.v1.CustomResourceDefinition" => crds::definition,
        "apps.v1.DaemonSetSpec" | "apps.v1.ReplicaSetSpec" => workloads::replicated,
        "apps.v1.DeploymentSpec" => workloads::deployment,
        "apps.v1.StatefulSetSpec" => workloads::stateful_set,
        "autoscaling.v1.HorizontalPodAutoscalerSpec"
        | "autoscaling.v2.HorizontalPodAutoscalerSpec" => workloads::autoscaler,
        "autoscaling.v2.MetricSpec" => workloads::metric,
        "batch.v1.CronJobSpec" => workloads::cron_job,
        "batch.v1.JobSpec" => workloads::job,
        "core.v1.ConfigMap" => data::config_map,
        "core.v1.Container" => pods::container,
        "core.v1.EnvVar" => pods::variable,
        "core.v1.LimitRangeItem" => quotas::limit_range,
        "core.v1.Namespace" => quotas::namespace,
        "core.v1.NodeSelectorRequirement" | "meta.v1.LabelSelectorRequirement" => {
            metadata::selector_requirement
        }
        "core.v1.ObjectFieldSelector" => pods::field_reference,
        "core.v1.PersistentVolumeClaim" => data::claim,
        "core.v1.PersistentVolumeSpec" => data::volume,
        "core.v1.Pod" => pods::pod,
        "core.v1.PodSpec" => pods::spec,
        "core.v1.PodTemplateSpec" => metadata::labels_and_annotations,
        "core.v1.ResourceQuotaSpec" => quotas::quota,
        "core.v1.ResourceRequirements" => pods::resources,
        "core.v1.SeccompProfile" => pods::seccomp_profile,
        "core.v1.Secret" => data::secret,
        "core.v1.SecurityContext" => pods::security_context,
        "core.v1.Service" => networking::service,
        "core.v1.Toleration" => pods::toleration,
        "core.v1.Volume" => pods::volume,
        "networking.v1.HTTPIngressPath" => networking::ingress_path,
        "networking.v1.IngressSpec" => networking::ingress,
        "networking.v1.NetworkPolicyPeer" => networking::policy_peer,
        "rbac.v1.ClusterRole" | "rbac.v1.Role" => access::role,
        "rbac.v1.ClusterRoleBinding" | "rbac.v1.RoleBinding" => access::binding,
        "storage.v1.StorageClass" => data::storage_class,
        _ => return,
    };
    rule(node, faults);
}

impl Rules {
    fn check<'a>(&self, node: &'a Node, faults: &mut Faults<'a>) {
        let values = |key: &str| match node.field(key) {
            list if list.as_list().is_some() => list.items(),
            value if value.is_set() => std::slice::from_ref(value),
            _ => &[],
        };
        self.required.iter().for_each(|key| faults.require(node, key));
        self.not_empty.iter().for_each(|key| faults.not_empty(node.field(key)));
        for (key, format) in &self.formats {
            values(key).iter().for_each(|value| format.check(value, faults));
        }
        for (key, choices) in &self.choices {
            for value in values(key) {
                faults.one_of(value, choices.iter().map(Text::as_str));
            }
        }
        for (key, &min) in &self.min {
            for value in values(key).iter().filter(|it| it.integer().is_some_and(|it| it < min)) {
                faults.invalid(value, format_args!("must be at least {min}"));
            }
        }
        for (key, &max) in &self.max {
            for value in values(key).iter().filter(|it| it.integer().is_some_and(|it| it > max)) {
                faults.invalid(value, format_args!("must be at most {max}"));
            }
        }
        let count = |keys: &[Text]| keys.iter().filter(|key| node.field(key).is_set()).count();
        if !self.exactly_one.is_empty() && count(&self.exactly_one) != 1 {
            let keys = self.exactly_one.join("`, `");
            faults.invalid(node, format_args!("must have exactly one of `{keys}`"));
        }
        if count(&self.at_most_one) > 1 {
            let keys = self.at_most_one.join("`, `");
            faults.invalid(node, format_args!("may have only one of `{keys}`"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::schemas::SCHEMAS;
    use super::*;

    #[test]
    fn every_rule_is_about_a_field_that_exists() {
        for (name, rules) in TABLE.iter() {
            let fields = SCHEMAS.types.get(name.as_str()).unwrap_or_else(|| panic!("no {name}"));
            let lists = [&rules.required, &rules.not_empty, &rules.exactly_one, &rules.at_most_one];
            let maps = rules.formats.keys().chain(rules.choices.keys());
            let bounds = rules.min.keys().chain(rules.max.keys());
            for key in lists.into_iter().flatten().chain(maps).chain(bounds) {
                assert!(fields.iter().any(|field| field.name == key), "{name} has no {key}");
            }
        }
    }
}

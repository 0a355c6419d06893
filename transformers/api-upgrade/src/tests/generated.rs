//! Seeded objects, with their fields in the right places and the wrong ones.

use fastrand::Rng;
use kfx_sdk::pointer;

use super::*;
use crate::removals::{self, Release};

const KINDS: [(&str, &str); 9] = [
    ("admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration"),
    ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition"),
    ("apps/v1beta1", "StatefulSet"),
    ("autoscaling/v2beta1", "HorizontalPodAutoscaler"),
    ("events.k8s.io/v1beta1", "Event"),
    ("extensions/v1beta1", "Deployment"),
    ("extensions/v1beta1", "Ingress"),
    ("flowcontrol.apiserver.k8s.io/v1beta1", "PriorityLevelConfiguration"),
    ("policy/v1beta1", "PodDisruptionBudget"),
];
const PLACES: &str = "/webhooks /deprecatedSource /spec/selector /spec/strategy /spec/versions \
    /spec/metrics /spec/backend /spec/limited /spec/conversion /spec/scaleTargetRef \
    /spec/validation/openAPIV3Schema /spec/validation/openAPIV3Schema/properties/metadata";
const VALUES: &str = "[null, 0, x, {}, [], [1], [{name: a}, {name: a}], [pods: {targetValue: 1}],
    {servicePort: 80}, {strategy: Webhook}, {assuredConcurrencyShares: 0}, {items: [1], not: 1},
    {properties: {kind: 1}}, {apiVersion: apps/v1beta2, kind: Deployment}]";

#[test]
fn twice_is_once_and_no_removed_api_is_left() {
    let (places, values) = (Vec::from_iter(PLACES.split(' ')), yaml(VALUES));
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let (api_version, kind) = rng.choice(KINDS).unwrap();
        let mut object = yaml(&format!(
            "{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: it}}, action: a, reason: r,
              spec: {{version: v1, template: {{metadata: {{labels: {{app: a}}}}}}}}}}"
        ));
        for _ in 0..8 {
            let value = rng.choice(values.as_array().unwrap()).unwrap().clone();
            pointer::set(&mut object, rng.choice(&places).unwrap(), value).ok();
        }
        let release = format!("1.{}", rng.u8(15..35));
        let test = Test::new(TRANSFORMER).settings(&format!("kubernetes: '{release}'"));
        let upgraded = test.values([object]).run_twice().objects.remove(0);
        let api_version = upgraded["apiVersion"].as_str().unwrap();
        let removal = removals::find(api_version, kind, Release::parse(&release).unwrap());
        assert!(removal.is_none(), "seed {seed}: {api_version} on {release}");
    }
}

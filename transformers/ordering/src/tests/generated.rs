//! Seeded lists, dense with webhooks that see each other's parts.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

const NAMESPACES: [&str; 2] = ["a", "b"];
const APPS: [&str; 4] = ["x", "y", "z", "cert-manager-controller"];
const SEEN: [&str; 7] =
    ["*/*", "/pods", "/configmaps", "/services", "/namespaces", "apps/*", "cert-manager.io/*"];

pub fn generate(rng: &mut Rng) -> Vec<Value> {
    let mut objects = vec![crd("cert-manager.io", "Certificate", "certificates", "Namespaced")];
    for namespace in NAMESPACES {
        objects.push(core("Namespace", namespace));
        for app in APPS {
            let name = format!("{namespace}/{app}");
            let [config, secret] = [(); 2].map(|()| rng.choice(APPS).unwrap());
            let pod = format!(
                "serviceAccountName: {app}, volumes: [{{secret: {{secretName: {secret}}}}}, \
                 {{configMap: {{name: {config}, optional: {}}}}}]",
                rng.bool()
            );
            objects.extend([
                deployment(&name, &pod),
                service(&name),
                certificate(&name, app),
                core("ConfigMap", &name),
                core("ServiceAccount", &name),
                webhook(&format!("{namespace}-{app}"), &name, rng.choice(SEEN).unwrap()),
            ]);
        }
    }
    objects.retain(|_| rng.u8(..4) > 0);
    rng.shuffle(&mut objects);
    objects
}

fn edges(outcome: &Outcome) -> BTreeSet<String> {
    outcome.edges.iter().map(ToString::to_string).collect()
}

/// [`order`] checks the order against each edge, and that twice is once.
#[test]
fn there_is_no_false_cycle_and_the_graph_is_the_same_from_any_order() {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let mut objects = generate(&mut rng);
        let first = order(objects.clone());
        rng.shuffle(&mut objects);
        assert_eq!(edges(&test(objects).run()), edges(&first), "seed {seed}");
    }
}

#[test]
fn under_any_settings_twice_is_once_and_the_order_respects_every_edge() {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let strategy = rng.choice(["dependencies", "kind", "legacy", "as-is"]).unwrap();
        let kinds = rng.choice(["", "Deployment", "Certificate, Service"]).unwrap();
        let settings = format!("{{strategy: {strategy}, kinds: [{kinds}]}}");
        assert!(!order_by(&settings, generate(&mut rng)).edges.is_empty(), "seed {seed}");
    }
}

#[test]
fn a_config_map_never_races_a_webhook_that_sees_it() {
    let mut pairs = 0;
    for seed in 0..100 {
        let outcome = test(generate(&mut Rng::with_seed(seed))).run();
        let links =
            |from: &Ref, to: &Ref| outcome.edges.iter().any(|e| e.from == *from && e.to == *to);
        let sees_them = |object: &&Value| {
            let resource = &object["webhooks"][0]["rules"][0];
            resource["resources"][0] == "configmaps" || resource["apiGroups"][0] == "*"
        };
        for guard in outcome.objects.iter().filter(sees_them).map(Ref::of) {
            for config in outcome.objects.iter().map(Ref::of).filter(|o| o.kind == "ConfigMap") {
                assert!(links(&guard, &config) || links(&config, &guard), "seed {seed}: {config}");
                pairs += 1;
            }
        }
    }
    assert!(pairs > 500, "only {pairs} pairs were checked");
}

//! Graphs that have more edges than kfx accepts. The tests lower that limit to nothing.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::generated::generate;
use super::*;

mod past_the_limit {
    use kfx_sdk::prelude::*;

    fn run(settings: crate::Settings, items: &Items) -> Result<()> {
        crate::order(&settings, items, 0)
    }

    transformer!(run);
}

fn with_leaders() -> Test {
    Test::new(past_the_limit::TRANSFORMER)
}

/// Webhooks for ConfigMaps, each with its backend.
fn webhooks(count: usize) -> impl Iterator<Item = Value> {
    (0..count).flat_map(|index| {
        let backend = format!("hooks/w{index}");
        let configuration = webhook(&format!("w{index}"), &backend, "/configmaps");
        [deployment(&backend, ""), service(&backend), configuration]
    })
}

/// The edges of `object`, and of all that it waits for, as `OTHER UNTIL`.
fn all_awaited(outcome: &Outcome, object: &Ref) -> BTreeSet<String> {
    let (mut awaited, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = vec![object];
    while let Some(from) = pending.pop() {
        for edge in outcome.edges.iter().filter(|edge| edge.from == *from) {
            awaited.extend([format!("{} {}", edge.to, edge.until), format!("{} exists", edge.to)]);
            pending.extend(seen.insert(&edge.to).then_some(&edge.to));
        }
    }
    awaited
}

#[test]
fn edges_grow_with_the_sum_of_objects_and_webhooks_and_not_their_product() {
    let configs = (0..100).map(|index| core("ConfigMap", &format!("a/c{index}")));
    let objects = Vec::from_iter(webhooks(10).chain(configs));
    assert_eq!(test(objects.clone()).run().edges.len(), 100 * 30);
    assert_eq!(with_leaders().values(objects).run().edges.len(), 30 + 99);
}

#[test]
fn the_order_is_the_same_and_every_wait_is_still_implied() {
    for seed in 0..30 {
        let objects = generate(&mut Rng::with_seed(seed));
        let (full, short) = (test(objects.clone()).run(), with_leaders().values(objects).run());
        assert_eq!(short.names(), full.names(), "seed {seed}");
        for object in full.objects.iter().map(Ref::of) {
            let awaited = all_awaited(&short, &object);
            for edge in full.edges.iter().filter(|edge| edge.from == object) {
                assert!(awaited.contains(&format!("{} {}", edge.to, edge.until)), "{seed}: {edge}");
            }
        }
    }
}

#[test]
fn a_leader_waits_for_nothing_slow_and_is_in_the_same_application() {
    let slow = core("ConfigMap", "a/slow").after("apps/namespaces/a/Deployment/db");
    let test = with_leaders().values(webhooks(1)).values([slow]);
    let test = test.values(["a/first", "a/second"].map(|name| core("ConfigMap", name)));
    let outcome = test.application("other").values([core("ConfigMap", "a/other")]).run();
    assert_eq!(needs(&outcome, "ConfigMap/a/second"), ["ConfigMap/a/first exists"]);
    assert_eq!(needs(&outcome, "ConfigMap/a/other"), needs(&outcome, "ConfigMap/a/first"));
}

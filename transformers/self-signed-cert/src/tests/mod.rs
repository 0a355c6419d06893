mod certificates;
mod wiring;

use kfx_sdk::Value;
use kfx_sdk::testing::{Outcome, Test};

use crate::TRANSFORMER;

const DEX: &str = include_str!("dex.yaml");

/// Dex alone, with an empty cluster.
fn dex() -> Test {
    Test::new(TRANSFORMER).objects(DEX).live("")
}

fn template<'a>(outcome: &'a Outcome, deployment: &str) -> &'a Value {
    &outcome.object("Deployment", deployment)["spec"]["template"]
}

//! A part of the comparison of `check` with the real server. `cargo xtask validation` runs more.

use std::path::Path;

use testbed::validation::Comparison;

#[test]
#[ignore = "needs an API server and the corpus"]
fn check_refuses_nothing_that_the_server_takes_and_most_of_what_it_refuses() {
    let kfx = Path::new(env!("CARGO_BIN_EXE_kfx"));
    let tally = Comparison { kfx, seed: 0, mutants: 1500 }.run().unwrap();
    assert!(tally.false_alarms.is_empty() && tally.share_caught() >= 95.0, "{tally}");
    assert!(tally.accepted > 200, "{tally}");
}

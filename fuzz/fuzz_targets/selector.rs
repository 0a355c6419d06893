//! Two selectors joined by a comma match just what both of them match.

#![no_main]

use kfx::__fuzzing::{Map, Selector};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (first, second) = text.split_once('\n').unwrap_or((text, "a"));
    let (Ok(a), Ok(b)) = (first.parse::<Selector>(), second.parse::<Selector>()) else { return };
    if !a.is_empty() && !b.is_empty() {
        let both: Selector = format!("{first},{second}").parse().unwrap();
        let labels = Map::from_iter([("a", "b"), ("c", "1")]);
        let labels = Some(&labels);
        assert_eq!(both.matches(labels), a.matches(labels) && b.matches(labels));
    }
});

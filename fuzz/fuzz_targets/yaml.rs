//! Whatever is read is written, as YAML and as JSON, in a form that reads back the same.

#![no_main]

use kfx::__fuzzing::yaml::{self, Rules};
use kfx::__fuzzing::{Node, Origin, Warnings};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let warnings = Warnings::default();
    for rules in [Rules::CONFIG, Rules::KUSTOMIZE_5] {
        for node in yaml::read(text, Origin::UNKNOWN, rules, &warnings).unwrap_or_default() {
            assert_eq!(Node::from_json(&node.to_json()).unwrap(), node);
            if node.as_scalar().is_none() {
                let written = yaml::write(&node);
                assert_eq!(
                    yaml::read_one(&written, Origin::UNKNOWN, rules, &warnings),
                    Ok(node),
                    "{written}"
                );
            }
        }
    }
});

//! A path or a pointer that parses is printed in a form that parses to the same steps.

#![no_main]

use kfx::__fuzzing::{Field, Node, Pointer};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(field) = text.parse::<Field>() {
        assert_eq!(field.to_string().parse(), Ok(field));
    }
    if let Ok(pointer) = text.parse::<Pointer>() {
        let mut node = Node::from_json(r#"{"a": [1, {"b": null}]}"#).unwrap();
        if pointer.set(&mut node, true.into()).is_ok() && !text.contains("/-") {
            assert_eq!(pointer.get(&node), Some(&true.into()));
        }
        pointer.remove(&mut node);
        assert_eq!(pointer.to_string().parse(), Ok(pointer));
    }
});

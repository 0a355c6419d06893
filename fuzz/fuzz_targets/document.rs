//! After an edit of YAML inside a string, the text says what was asked for and nothing else.

#![no_main]

use kfx_sdk::Document;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (value, text) = text.split_once('\0').unwrap_or(("x", text));
    let Ok(mut document) = Document::parse(text) else { return };
    let Some((pointer, _)) = document.scalars().pop() else { return };
    let mut expected = document.value().clone();
    *expected.pointer_mut(&pointer).unwrap() = value.into();
    if document.set(&pointer, value).is_ok() {
        assert_eq!(Document::parse(document.as_str()).unwrap().value(), &expected);
        if document.unset(&pointer).is_ok() {
            Document::parse(document.as_str()).unwrap();
        }
    }
});

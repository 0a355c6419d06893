//! A reference prints as it was written, and spelling out its name twice adds nothing.

#![no_main]

use image_override::image::{Image, full_prefix};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(image) = Image::parse(text) {
        assert_eq!(image.to_string(), text);
        let name = image.full_name();
        assert_eq!(Image { name: name.clone(), ..image }.full_name(), name);
    }
    if let Some(prefix) = full_prefix(text) {
        assert_eq!(full_prefix(&prefix), Some(prefix));
    }
});

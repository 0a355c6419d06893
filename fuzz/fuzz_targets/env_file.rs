//! An env file gives the same pairs as Windows saves it, and each pair is the text of its line.

#![no_main]

use kfx::__fuzzing::{Origin, into_text, parse_env_line};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = into_text(bytes.to_vec(), Origin::UNKNOWN) else { return };
    for line in text.lines() {
        if let Some((key, value)) = parse_env_line(line) {
            let written = value.map_or(key.to_owned(), |value| format!("{key}={value}"));
            assert!(!key.contains('=') && line.trim_start() == written);
        }
    }
    if !text.contains('\r') {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let windows = into_text(windows.into_bytes(), Origin::UNKNOWN).unwrap();
        assert!(windows.lines().map(parse_env_line).eq(text.lines().map(parse_env_line)));
    }
});

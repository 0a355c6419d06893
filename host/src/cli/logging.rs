//! `--verbose`: kfx's own `tracing` events, on stderr.

use std::io;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use super::Terminal;

pub fn start(terminal: Terminal) {
    let lines = fmt::layer()
        .with_writer(move || Stderr(terminal.clone()))
        .with_timer(fmt::time::uptime())
        .with_target(false);
    // Libraries log requests, and those may hold credentials.
    let only_kfx = Targets::new().with_target("kfx", Level::DEBUG);
    tracing_subscriber::registry().with(lines).with(only_kfx).init();
}

/// The subscriber writes one whole event at a time.
struct Stderr(Terminal);

impl io::Write for Stderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.0.note(String::from_utf8_lossy(event).trim_end());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

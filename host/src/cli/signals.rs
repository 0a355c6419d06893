//! Ctrl-C and SIGTERM end kfx at once, unless it holds a Lease: then it releases that first.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use crate::Cluster;

const GRACE_PERIOD: Duration = Duration::from_secs(10);

/// Spawns a task on the current runtime. A second Ctrl-C cuts the grace period short.
pub fn exit_on_signal(cluster: Cluster) -> io::Result<()> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::spawn(async move {
        let received = tokio::select! {
            _ = interrupt.recv() => SignalKind::interrupt(),
            _ = terminate.recv() => SignalKind::terminate(),
        };
        tokio::select! {
            () = cluster.cancel() => {}
            _ = interrupt.recv() => {}
            () = tokio::time::sleep(GRACE_PERIOD) => {}
        }
        std::process::exit(128 + received.as_raw_value());
    });
    Ok(())
}

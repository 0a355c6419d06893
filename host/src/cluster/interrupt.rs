//! Ctrl-C and SIGTERM end kfx at once, unless it holds a Lease: then it lets go first.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

const GRACE: Duration = Duration::from_secs(10);

pub struct Interrupts(watch::Sender<()>);

/// Puts off the end of the process for as long as it lives.
pub struct Reprieve(watch::Receiver<()>);

impl Interrupts {
    pub fn listen() -> io::Result<Self> {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let sender = watch::Sender::new(());
        let reprieves = sender.clone();
        tokio::spawn(async move {
            let received = tokio::select! {
                _ = interrupt.recv() => SignalKind::interrupt(),
                _ = terminate.recv() => SignalKind::terminate(),
            };
            reprieves.send_replace(());
            tokio::select! {
                () = reprieves.closed() => {}
                _ = interrupt.recv() => {}
                () = tokio::time::sleep(GRACE) => {}
            }
            std::process::exit(128 + received.as_raw_value());
        });
        Ok(Self(sender))
    }

    pub fn reprieve(&self) -> Reprieve {
        Reprieve(self.0.subscribe())
    }
}

impl Reprieve {
    /// Runs `work`, unless a signal comes first.
    pub async fn run<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            _ = self.0.changed() => None,
            outcome = work => Some(outcome),
        }
    }

    /// After a signal: lets the process end.
    pub async fn give_up<T>(self) -> T {
        drop(self);
        std::future::pending().await
    }
}

//! Carries out a plan: the only code that writes or deletes the objects of a config.

mod claims;
mod gate;
mod progress;
pub mod rehearsal;
pub mod rollout;
pub mod teardown;
mod wait;
pub mod write;

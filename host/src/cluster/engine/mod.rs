//! Carries out a plan: the only code that writes or deletes the objects of a config.

pub mod applier;
mod defaults;
pub mod deleter;
pub mod dry_run;
mod exclusive_fields;
mod gate;
pub mod hooks;
mod orphan;
mod probe;
mod progress;
mod recreate;
mod takeover;
pub mod uninstall;
mod update;
mod wait;
pub mod write;

//! The apply engine, on small configs.

mod admission;
mod adoption;
mod cascade;
mod deletion;
mod hand_edits;
mod interruptions;
mod legacy;
mod library;
mod manifests;
mod preview;
mod recreate;
mod reruns;
mod roles;
mod rollout;
mod sharing;
mod site;
mod terminal;
mod updates;
mod upgrade;
mod watch;

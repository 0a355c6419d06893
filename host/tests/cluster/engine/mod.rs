//! The apply engine, on small configs.

mod admission;
mod adoption;
mod cascade;
mod checking;
mod deletion;
mod diagnosis;
mod hand_edits;
mod helm;
mod history;
mod interruptions;
mod legacy;
mod library;
mod manifests;
mod plans;
mod preview;
mod recreate;
mod reruns;
mod roles;
mod rollout;
mod sharing;
mod site;
mod targets;
mod terminal;
mod updates;
mod upgrade;
mod watch;

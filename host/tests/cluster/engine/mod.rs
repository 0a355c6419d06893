//! The apply engine, on small configs.

mod adoption;
mod deletion;
mod interruptions;
mod legacy;
mod manifests;
mod preview;
mod reruns;
mod roles;
mod rollout;
mod site;
mod terminal;
mod watch;

//! The real binary, with nothing else: no cluster, no network and no other program.

mod api_server;
mod cluster_faults;
mod authoring;
mod function;
mod rust_examples;
mod sandbox;
#[path = "../support/mod.rs"]
mod support;

mod kfdef;
mod lock;
mod registry;
mod rust_examples;
mod sources;
mod stored_inventory;
#[path = "../support/mod.rs"]
mod support;

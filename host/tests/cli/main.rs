//! The real binary, with nothing else: no cluster, no network and no other program.

mod api_server;
mod authoring;
mod cluster_faults;
mod function;
mod kfdef;
mod lock;
mod registry;
mod rust_examples;
mod sandbox;
mod sources;
mod stored_inventory;
#[path = "../support/mod.rs"]
mod support;

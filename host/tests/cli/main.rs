//! The real binary, with nothing else: no cluster, no network and no other program.

mod api_server;
mod authoring;
mod certificates;
mod cluster_faults;
mod function;
mod kfdef;
mod kustomize;
mod kustomize_faults;
mod lock;
mod registry;
mod rust_examples;
mod stored_inventory;
#[path = "../support/mod.rs"]
mod support;

mod architecture;
mod config;
mod explain;
mod feel;
mod kfdef;
mod lock;
mod manual;
mod output_folder;
mod registry;
mod sandbox;
mod sources;

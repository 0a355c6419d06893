//! Turns sources into objects.

pub mod kfdef;
pub mod kustomize;
pub mod manifests;

//! Turns sources into objects.

pub mod helm;
pub mod kfdef;
pub mod kustomize;
pub mod manifests;

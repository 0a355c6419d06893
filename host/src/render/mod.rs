//! Turns sources into objects.

pub mod kustomize;

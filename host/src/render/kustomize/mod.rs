//! A native kustomize, in the dialects of its versions 5 and 3.

mod builder;
pub mod kustomization;
mod options;
mod view;

pub use builder::Builder;
pub use kustomization::Kustomization;
pub use options::{Dialect, LoadRestrictor, Options};
pub use view::View;

//! The configs that users write, as typed values. Nothing that they name is opened here, except
//! by `${file:…}`.

mod interpolate;
pub mod kfdef;
mod location;
pub mod pipeline;
mod step;

pub use location::{Location, Place, is_inside};
pub use pipeline::Pipeline;
pub use step::{Capability, Limits, Module, Step};

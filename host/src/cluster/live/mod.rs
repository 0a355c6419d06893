//! What can be told from a live object.

pub mod adoption;
pub mod current;
mod fields;
pub mod ownership;
pub mod readiness;
pub mod seal;
pub mod survey;
pub mod transition;
mod untracked;

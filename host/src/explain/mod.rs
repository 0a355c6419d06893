//! Says what happened to objects on their way through the stages, from their revisions.
//!
//! Nothing here shows a Secret's values: bodies pass through [`Mask`] first.

mod blame;
mod changes;
mod field;
mod graph;
mod mask;
mod report;

pub use blame::History;
pub use changes::{Change, changes};
pub use field::{Field, FieldSegment};
pub use graph::{mermaid, waves, waves_of};
pub use mask::Mask;
pub use report::{FieldReport, ObjectReport};

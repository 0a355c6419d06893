//! What the transformers did. Bodies are shared, so keeping both sides of a change costs little.

use crate::diagnostic::Origin;
use crate::resource::{Identity, Node, Object, Text};

pub struct Transformed {
    pub objects: Vec<Object>,
    /// For each object, its index in the input. None if a transformer added it.
    pub positions: Vec<Option<usize>>,
    pub steps: Vec<StepOutcome>,
}

#[derive(Clone, Default)]
pub struct StepOutcome {
    /// As the step's `use` has it.
    pub name: Text,
    pub origin: Origin,
    pub added: Vec<Object>,
    pub changed: Vec<Change>,
    pub removed: Vec<Object>,
    /// The dependencies that it recorded: who waits, and for what.
    pub edges: Vec<(Identity, Identity)>,
    pub reports: Vec<GuestReport>,
}

#[derive(Clone)]
pub struct Change {
    pub before: Object,
    pub after: Object,
}

#[derive(Clone)]
pub struct GuestReport {
    pub topic: String,
    pub data: Node,
}

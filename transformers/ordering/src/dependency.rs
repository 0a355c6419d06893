//! Something that an object waits for: another object, and the state that it must reach.

use kfx_sdk::{Ref, Until};

use crate::catalog::Node;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub target: Target,
    pub state: State,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Listed(Node),
    /// An object that a controller will make, or that is there already.
    External(Box<Ref>),
}

/// An [`Until`] that owns its text. `Exists` sorts first, and the others imply it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Exists,
    Ready,
    Condition(&'static str),
    Field(Box<str>),
}

impl State {
    pub fn until(&self) -> Until<'_> {
        match self {
            Self::Exists => Until::Exists,
            Self::Ready => Until::Ready,
            Self::Condition(kind) => Until::Condition(kind),
            Self::Field(pointer) => Until::Field(pointer),
        }
    }
}

impl Dependency {
    pub fn new(node: Node, state: State) -> Self {
        Self { target: Target::Listed(node), state }
    }

    pub fn exists(node: Node) -> Self {
        Self::new(node, State::Exists)
    }

    pub fn ready(node: Node) -> Self {
        Self::new(node, State::Ready)
    }

    pub fn external(reference: Ref, state: State) -> Self {
        Self { target: Target::External(reference.into()), state }
    }

    pub fn node(&self) -> Option<Node> {
        match self.target {
            Target::Listed(node) => Some(node),
            Target::External(_) => None,
        }
    }
}

//! An edge of the install graph. Transformers record them, and the apply engine follows them.

use std::fmt;
use std::str::FromStr;

use super::{Identity, Pointer, Text};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dependency {
    /// Not always in the list: a controller may make it.
    pub on: Identity,
    pub until: Until,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Until {
    Exists,
    Ready,
    /// The condition of this type is `True`.
    Condition(Text),
    /// This field is not empty.
    Field(Pointer),
}

impl FromStr for Until {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        match text.split_once('=') {
            None if text == "exists" => Ok(Self::Exists),
            None if text == "ready" => Ok(Self::Ready),
            Some(("condition", name)) if !name.is_empty() => Ok(Self::Condition(name.into())),
            Some(("field", pointer)) => Ok(Self::Field(pointer.parse()?)),
            _ => Err(Diagnostic::new(format!("cannot wait until `{text}`"))
                .hint("use `exists`, `ready`, `condition=TYPE` or `field=POINTER`")),
        }
    }
}

impl fmt::Display for Until {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exists => f.write_str("exists"),
            Self::Ready => f.write_str("ready"),
            Self::Condition(name) => write!(f, "condition={name}"),
            Self::Field(pointer) => write!(f, "field={pointer}"),
        }
    }
}

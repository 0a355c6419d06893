//! Errors and warnings as users read them: what is wrong, where, and what to do.
//!
//! Inside the crate a [`Diagnostic`] travels in `anyhow`, and callers add context on the way up,
//! such as the chain of kustomizations. A caller of the library gets an [`Error`] or a [`Warning`].

mod error;
mod origin;
mod warning;

use std::fmt;

pub use error::{Error, ErrorKind};
pub use origin::{Origin, display_path, name_folder};
pub use warning::Warning;

use crate::text::{printable, without_passwords};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Diagnostic {
    pub message: String,
    pub origin: Origin,
    pub cause: Option<String>,
    pub hint: Option<String>,
    /// Until some stage has said, it is taken to be [`ErrorKind::InvalidInput`].
    kind: Option<ErrorKind>,
    /// The line at `origin` may hold a Secret's data.
    pub is_about_secret: bool,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            origin: Origin::UNKNOWN,
            cause: None,
            hint: None,
            kind: None,
            is_about_secret: false,
        }
    }

    /// Says what kind of error this is, unless that is known already.
    pub fn of_kind(mut self, kind: ErrorKind) -> Self {
        self.kind.get_or_insert(kind);
        self
    }

    /// Says where the fault is, unless that is known already.
    pub fn at(mut self, origin: Origin) -> Self {
        self.origin = self.origin.or(origin);
        self
    }

    /// Adds what a library or another program said.
    pub fn cause(mut self, cause: impl fmt::Display) -> Self {
        self.cause = Some(format!("{cause:#}"));
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Starts the message with what it is about.
    pub fn prefixed(mut self, subject: &str) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// The message and its cause, without the place.
    pub fn text(&self) -> String {
        self.cause.iter().fold(self.message.clone(), |message, cause| message + "\n" + cause)
    }

    /// Passes the message, its cause and its hint through `rewrite`.
    pub fn map_text(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        self.message = rewrite(&self.message);
        self.hint = self.hint.as_deref().map(&rewrite);
        self.cause = self.cause.as_deref().map(rewrite);
        self
    }

    /// Hints at the one of `valid` that was probably meant, or else lists the first of them.
    pub fn suggest<'a>(self, typed: &str, valid: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 12;
        const ALIKE: f64 = 0.75;

        let valid: Vec<&str> = valid.into_iter().collect();
        let typed = typed.to_lowercase();
        let nearest = valid
            .iter()
            .map(|name| (strsim::jaro(&typed, &name.to_lowercase()), name))
            .max_by(|a, b| a.0.total_cmp(&b.0));
        match nearest {
            None => self,
            Some((likeness, name)) if likeness >= ALIKE => {
                self.hint(format!("did you mean `{name}`?"))
            }
            Some(_) if valid.len() > LISTED => {
                self.hint(format!("expected one of: {}, …", valid[..LISTED].join(", ")))
            }
            Some(_) => self.hint(format!("expected one of: {}", valid.join(", "))),
        }
    }

    /// The place and the message, with no password and no control character.
    pub fn headline(&self) -> String {
        sanitized(&self.to_string())
    }

    fn sanitized(self) -> Self {
        self.map_text(sanitized)
    }
}

fn sanitized(text: &str) -> String {
    printable(&without_passwords(text)).into_owned()
}

/// Adds `note` to an error that came of the line `origin`, unless the error is on that very line.
pub fn note_origin(error: anyhow::Error, origin: Origin, note: String) -> anyhow::Error {
    match error.downcast_ref::<Diagnostic>() {
        Some(diagnostic) if diagnostic.origin == origin => error,
        _ => error.context(note),
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.origin != Origin::UNKNOWN {
            write!(f, "{}: ", self.origin)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

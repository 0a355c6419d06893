//! The error that the library returns, and the kinds by which a caller tells errors apart.

use std::error::Error as StdError;
use std::{fmt, io};

use super::{Diagnostic, Origin, sanitized};

/// What went wrong, as far as a program can act on it. Later releases may add kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A config, a kustomization or a manifest is wrong, or is past one of kfx's limits.
    InvalidInput,
    /// A local file does not exist, or cannot be read or written.
    Io,
    /// A remote input cannot be fetched, or is not what `kfx.lock` pins.
    Fetch,
    /// A transformer cannot be loaded, or has failed, or has broken a rule of the sandbox.
    Transformer,
    /// The config needs a Cargo feature that this program was built without.
    MissingFeature,
    /// The kubeconfig cannot be used, or gives no credential.
    Kubeconfig,
    /// The API server does not answer.
    Unreachable,
    /// The API server does not accept the credential.
    Unauthorized,
    /// The user lacks a permission.
    Forbidden,
    /// Another installation owns one of the objects, another run holds the Lease, or an object
    /// changed while kfx was writing it.
    Conflict,
    /// Another run of the installation has got in since the plan was made. Plan again.
    StalePlan,
    /// The cluster has refused a request for some other reason, or its inventory is unreadable.
    Cluster,
    /// The caller has cancelled the work. The next run finishes it.
    Cancelled,
}

/// Why a call failed. Match on [`kind`](Self::kind): the text may change in any release.
///
/// It displays as `FILE:LINE: MESSAGE`. What a server or another program said is its
/// [`source`](StdError::source). No part of it quotes a Secret's data or a URL's password.
#[derive(Clone, Debug)]
pub struct Error {
    pub(crate) diagnostic: Box<Diagnostic>,
    /// What was being done, innermost first.
    pub(crate) notes: Vec<String>,
    cause: Option<Cause>,
}

impl Error {
    pub(crate) fn new(error: impl Into<anyhow::Error>) -> Self {
        Self::from_chain(&error.into())
    }

    pub(crate) fn kind_of(error: &anyhow::Error) -> ErrorKind {
        Self::from_chain(error).kind()
    }

    fn from_chain(error: &anyhow::Error) -> Self {
        let mut notes = Vec::new();
        for link in error.chain() {
            if let Some(inner) = link.downcast_ref::<Self>() {
                return inner.clone().with_notes(&notes);
            }
            if let Some(diagnostic) = link.downcast_ref::<Diagnostic>() {
                return Self::of(diagnostic.clone()).with_notes(&notes);
            }
            notes.push(link.to_string());
        }
        // Some libraries quote their source in their own message.
        notes.dedup_by(|inner, outer| outer.contains(inner.as_str()));
        let mut diagnostic = Diagnostic::new(notes.remove(0));
        if !notes.is_empty() {
            diagnostic = diagnostic.cause(notes.join(": "));
        }
        if error.chain().any(<dyn StdError>::is::<io::Error>) {
            diagnostic = diagnostic.of_kind(ErrorKind::Io);
        }
        Self::of(diagnostic)
    }

    fn of(diagnostic: Diagnostic) -> Self {
        let diagnostic = Box::new(diagnostic.sanitized());
        Self { cause: diagnostic.cause.clone().map(Cause), diagnostic, notes: Vec::new() }
    }

    fn with_notes(mut self, outermost_first: &[String]) -> Self {
        self.notes.extend(outermost_first.iter().rev().map(|note| sanitized(note)));
        self
    }

    /// Says where the fault is, unless that is known already.
    pub(crate) fn at(mut self, origin: Origin) -> Self {
        self.diagnostic.origin = self.diagnostic.origin.or(origin);
        self
    }

    pub(crate) fn map_text(self, rewrite: impl Fn(&str) -> String) -> Self {
        let notes = self.notes.iter().map(|note| rewrite(note)).collect();
        Self { notes, ..Self::of(self.diagnostic.map_text(rewrite)) }
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.diagnostic.kind.unwrap_or(ErrorKind::InvalidInput)
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<&str> {
        self.diagnostic.hint.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostic.headline())
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.cause.as_ref()?)
    }
}

#[derive(Clone, Debug)]
struct Cause(String);

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl StdError for Cause {}

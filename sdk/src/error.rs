//! Errors that say what to do next.

use std::fmt::Display;

use crate::{Error, Result, anyhow};

/// Adds advice to an error, which kfx prints on a line of its own.
///
/// ```
/// # use kfx_sdk::prelude::*;
/// let port = "http".parse::<u16>().context("cannot read `port`").hint("write a number");
/// assert!(port.unwrap_err().to_string().ends_with("\nhint: write a number"));
/// ```
pub trait Hint {
    /// The error, or the result that holds it.
    type Output;

    /// Appends `hint` to the error's message.
    fn hint(self, hint: impl Display) -> Self::Output;
}

impl Hint for Error {
    type Output = Self;

    fn hint(self, hint: impl Display) -> Self {
        anyhow!("{self:#}\nhint: {hint}")
    }
}

impl<T, E: Into<Error>> Hint for Result<T, E> {
    type Output = Result<T>;

    fn hint(self, hint: impl Display) -> Result<T> {
        self.map_err(|error| error.into().hint(hint))
    }
}

//! What a guest says, and how its run ended.
//!
//! Messages are held until the guest stops. Only then is it known which Secrets it has seen, and a
//! flood never reaches the terminal.

use anyhow::Result;

use crate::diagnostic::{Diagnostic, ErrorKind, Warning};
use crate::limits::{GUEST_LOG_BYTES, MIB};
use crate::resource::{Cause, Identity, Redactor};
use crate::text::{counted, printable, without_passwords};
use crate::ui::Warnings;

/// What a message counts towards the limit, beside its text.
const MESSAGE_BYTES: u64 = 128;

/// How many of a guest's errors are listed.
const ERRORS_SHOWN: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
    /// What a policy denies. Unlike errors, these are all listed.
    Violation,
}

/// Why a call gave no result.
pub enum Failure {
    /// The guest returned an error.
    Returned(String),
    /// The guest crashed. It may have said why first.
    Trapped(String),
    /// The guest broke a rule or passed a limit.
    Stopped(Diagnostic),
    /// The cluster did not answer.
    Lookup(anyhow::Error),
}

#[derive(Default)]
pub struct Messages {
    logged: Vec<(Level, String)>,
    bytes: u64,
    /// What it wrote to its standard output and error, as an interpreter does when it crashes.
    pub printed: String,
}

impl Messages {
    pub fn log(
        &mut self,
        level: Level,
        text: String,
        about: Option<Identity>,
    ) -> Result<(), Diagnostic> {
        let text = match about {
            Some(object) => format!("{object}: {text}"),
            None => text,
        };
        self.bytes += text.len() as u64 + MESSAGE_BYTES;
        if self.bytes > GUEST_LOG_BYTES {
            self.logged.clear();
            return Err(flood());
        }
        self.logged.push((level, text));
        Ok(())
    }

    /// Shows the messages, and turns a bad ending or a logged error into one that names the guest.
    pub fn deliver<T>(
        &self,
        ending: Result<T, Failure>,
        guest: &Cause,
        warnings: &Warnings,
        redactor: impl FnOnce() -> Redactor,
    ) -> Result<T> {
        let redactor = std::cell::LazyCell::new(redactor);
        let clean = |text: &str| {
            printable(&without_passwords(&warnings.conceal(&redactor.redact(truncated(text)))))
                .into_owned()
        };
        let (mut errors, mut violations) = (Vec::new(), Vec::new());
        let printed = self.printed.lines().map(|line| (Level::Debug, line));
        for (level, text) in
            self.logged.iter().map(|(level, text)| (*level, &**text)).chain(printed)
        {
            match level {
                Level::Debug => tracing::debug!("{}: {}", guest.what, clean(text)),
                Level::Info => {
                    warnings.ui().progress(format_args!("{}: {}", guest.what, clean(text)))
                }
                Level::Warning => {
                    warnings.push(Warning::of_transformer(&guest.what, with_hint(&clean(text))))
                }
                Level::Error => errors.push(text),
                Level::Violation => violations.push(text),
            }
        }
        let fault = match ending {
            Ok(_) if !violations.is_empty() => {
                Diagnostic::new(counted(violations.len(), "violation"))
                    .cause(clean(&violations.join("\n")))
            }
            Ok(result) if errors.is_empty() => return Ok(result),
            Ok(_) => with_hint(&clean(&list(&errors))),
            Err(Failure::Returned(error)) => {
                errors.push(truncated(&error));
                with_hint(&clean(&list(&errors)))
            }
            Err(Failure::Trapped(_)) if !errors.is_empty() => with_hint(&clean(&list(&errors))),
            Err(Failure::Trapped(trap)) => crash(&trap, &clean(&self.printed)),
            Err(Failure::Stopped(fault)) => fault.map_text(clean),
            Err(Failure::Lookup(error)) => {
                return Err(error.context(format!("{} could not look up an object", guest.what)));
            }
        };
        Err(blame(guest, fault).into())
    }
}

pub fn blame(guest: &Cause, fault: Diagnostic) -> Diagnostic {
    let fault = fault.map_text(|text| truncated(text).to_owned());
    fault
        .prefixed(&format!("{} failed", guest.what))
        .at(guest.origin)
        .of_kind(ErrorKind::Transformer)
}

pub fn flood() -> Diagnostic {
    Diagnostic::new(format!("it logged more than {} MiB", GUEST_LOG_BYTES / MIB))
}

/// What a guest returns, and what a fault quotes of it, has passed no limit yet.
fn truncated(text: &str) -> &str {
    &text[..text.floor_char_boundary(GUEST_LOG_BYTES as usize)]
}

fn list(errors: &[&str]) -> String {
    if let [only] = errors {
        return (*only).to_owned();
    }
    let more = (errors.len() > ERRORS_SHOWN).then_some("…");
    let shown: Vec<&str> = errors.iter().copied().take(ERRORS_SHOWN).chain(more).collect();
    format!("{} errors\n{}", errors.len(), shown.join("\n"))
}

/// Splits a guest's text into what is wrong, more about that, and the lines that start `hint: `.
fn with_hint(text: &str) -> Diagnostic {
    let mut lines = text.lines();
    let mut fault = Diagnostic::new(lines.next().unwrap_or("it gave no reason"));
    let (mut details, mut hints) = (Vec::new(), Vec::new());
    for line in lines {
        match line.strip_prefix("hint: ") {
            Some(hint) => hints.push(hint),
            None => details.push(line),
        }
    }
    hints.dedup();
    if !details.is_empty() {
        fault = fault.cause(details.join("\n"));
    }
    if !hints.is_empty() {
        fault = fault.hint(hints.join("\n"));
    }
    fault
}

fn crash(trap: &str, printed: &str) -> Diagnostic {
    let lines: Vec<&str> = printed.lines().collect();
    let last = &lines[lines.len().saturating_sub(ERRORS_SHOWN)..];
    Diagnostic::new("it crashed")
        .cause([&[trap], last].concat().join("\n"))
        .hint("this is a bug in the transformer; tell its author")
}

//! The two output streams: results go to stdout, and everything else to stderr.
//!
//! Text may carry styles anywhere. They are dropped here for a pipe, and under `NO_COLOR`.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use indicatif::MultiProgress;

use super::diagnostics;
use crate::context::BuildContext;
use crate::diagnostic::Diagnostic;
use crate::style::{BOLD, styled};
use crate::text::printable;
use crate::ui::Warnings;
use crate::{Error, Event, Ui, Warning};

#[derive(Clone, Default)]
pub struct Terminal {
    bars: MultiProgress,
    /// The notes that wait for the line that must come first.
    held_notes: Arc<Mutex<Option<Vec<String>>>>,
    printed_warnings: Arc<Mutex<HashSet<Diagnostic>>>,
    /// While a command runs for one of several targets.
    target: Arc<Mutex<Option<TargetOutput>>>,
}

#[derive(Default)]
struct TargetOutput {
    /// Until some text has been printed.
    heading: Option<String>,
    json: Option<serde_json::Value>,
}

impl Terminal {
    /// What the library says through this goes to stderr.
    pub fn ui(&self) -> Ui {
        let terminal = self.clone();
        let ui = Ui::new(move |event| match event {
            Event::Warning(warning) => terminal.print_warning(warning),
            Event::Progress(line) => terminal.note(line),
        });
        let can_redraw = io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        if can_redraw { ui.with_progress_bars(self.bars.clone()) } else { ui }
    }

    pub fn warnings(&self) -> Warnings {
        Warnings::passed_to(self.ui())
    }

    /// For a command that uses a stage without a config.
    pub fn build_context(&self) -> BuildContext {
        BuildContext { warnings: self.warnings(), ..BuildContext::default() }
    }

    /// Writes a result that may have styles. A reader that has gone, as `head` does, is no failure.
    pub fn print(&self, text: &str) -> Result<()> {
        let heading =
            self.target().as_mut().and_then(|it| it.heading.take_if(|_| !text.is_empty()));
        self.write_result(anstream::stdout().lock(), &(heading.unwrap_or_default() + text))
    }

    /// Writes a result byte for byte.
    pub fn print_data(&self, text: &str) -> Result<()> {
        self.write_result(io::stdout().lock(), text)
    }

    pub fn print_json(&self, value: &impl serde::Serialize) -> Result<()> {
        if let Some(target) = self.target().as_mut() {
            target.json = Some(serde_json::to_value(value)?);
            return Ok(());
        }
        self.print_data(&(serde_json::to_string_pretty(value)? + "\n"))
    }

    /// The text that `command` prints gets a heading. Its JSON is returned, to be joined with the others'.
    pub fn for_target<T>(
        &self,
        name: &str,
        command: impl FnOnce() -> T,
    ) -> (T, Option<serde_json::Value>) {
        let heading = format!("{}\n", styled(BOLD, format_args!("== {} ==", printable(name))));
        *self.target() = Some(TargetOutput { heading: Some(heading), json: None });
        self.forget_warnings();
        let outcome = command();
        (outcome, self.target().take().and_then(|target| target.json))
    }

    fn target(&self) -> MutexGuard<'_, Option<TargetOutput>> {
        self.target.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_result(&self, mut stdout: impl Write, text: &str) -> Result<()> {
        match self.bars.suspend(|| stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
        {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to standard output"),
        }
    }

    /// Writes one line to stderr, above any progress bars.
    pub fn note(&self, line: impl Display) {
        if let Some(held) = self.held_notes().as_mut() {
            return held.push(line.to_string());
        }
        // If stderr is gone, there is nowhere left to say so.
        let _ = self.bars.suspend(|| writeln!(anstream::stderr().lock(), "{line}"));
    }

    /// Keeps every note back until [`announce`](Self::announce).
    pub fn hold_notes(&self) {
        self.held_notes().get_or_insert_default();
    }

    /// Writes the first line of a cluster command, and then the notes that were held for it.
    pub fn announce(&self, line: impl Display) {
        self.held_notes().get_or_insert_default().insert(0, printable(&line.to_string()).into());
        self.release_notes();
    }

    pub fn release_notes(&self) {
        let held = self.held_notes().take();
        held.into_iter().flatten().for_each(|line| self.note(line));
    }

    fn held_notes(&self) -> MutexGuard<'_, Option<Vec<String>>> {
        self.held_notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn print_error(&self, error: impl Into<anyhow::Error>) {
        self.note(diagnostics::error(&Error::new(error)));
    }

    /// Prints it once, however many builds of one command raise it.
    fn print_warning(&self, warning: &Warning) {
        let is_new = self.printed_warnings().insert(warning.key.clone());
        if is_new {
            self.note(diagnostics::warning(warning));
        }
    }

    /// Lets each warning be printed once more.
    pub fn forget_warnings(&self) {
        self.printed_warnings().clear();
    }

    fn printed_warnings(&self) -> MutexGuard<'_, HashSet<Diagnostic>> {
        self.printed_warnings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether someone is there to answer a question.
    pub fn is_interactive(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }
}

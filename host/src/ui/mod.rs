//! How the library tells its caller what is going on. Nothing in the library prints.

mod warnings;

use std::fmt::{self, Display};
use std::sync::Arc;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget};

pub use self::warnings::Warnings;
use crate::diagnostic::Warning;
use crate::text::printable;

/// Something that kfx has to say while it works. Later releases may add variants.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A warning, as soon as it is found.
    Warning(&'a Warning),
    /// A line for a log, such as `created Deployment/auth/dex`. The text may change in any release.
    Progress(&'a str),
}

type Listener = dyn Fn(Event<'_>) + Send + Sync;

/// Where kfx sends its [`Event`]s. The default drops them.
#[derive(Clone, Default)]
pub struct Ui {
    listener: Option<Arc<Listener>>,
    bars: Option<MultiProgress>,
}

impl Ui {
    /// Calls `listener` with each event, from any thread. It should return quickly.
    pub fn new(listener: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), bars: None }
    }

    pub(crate) fn with_progress_bars(self, bars: MultiProgress) -> Self {
        Self { bars: Some(bars), ..self }
    }

    fn send(&self, event: Event<'_>) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    pub(crate) fn progress(&self, line: impl Display) {
        self.send(Event::Progress(&printable(&line.to_string())));
    }

    pub(crate) fn has_progress_bars(&self) -> bool {
        self.bars.is_some()
    }

    /// Shows a bar that was made hidden, if the caller has somewhere to draw it.
    pub(crate) fn show(&self, bar: ProgressBar) -> ProgressBar {
        match &self.bars {
            Some(bars) => bars.add(bar),
            None => bar,
        }
    }

    /// Leaves stderr to another program, until the result is dropped.
    pub(crate) fn hide_progress_bars(&self) -> HiddenBars<'_> {
        if let Some(bars) = &self.bars {
            let _ = bars.clear();
            bars.set_draw_target(ProgressDrawTarget::hidden());
        }
        HiddenBars(self)
    }
}

impl fmt::Debug for Ui {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ui").finish_non_exhaustive()
    }
}

pub struct HiddenBars<'a>(&'a Ui);

impl Drop for HiddenBars<'_> {
    fn drop(&mut self) {
        if let Some(bars) = &self.0.bars {
            bars.set_draw_target(ProgressDrawTarget::stderr());
        }
    }
}

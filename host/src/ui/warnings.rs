//! Takes the warnings of one build, or of one connection to a cluster.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashSet;

use super::{Event, Ui};
use crate::diagnostic::{Diagnostic, Warning};

/// Passes each warning to a [`Ui`], and may keep it too. The default drops them.
#[derive(Clone, Default)]
pub struct Warnings {
    ui: Ui,
    kept: Option<Arc<Mutex<Kept>>>,
    concealer: Option<Arc<Concealer>>,
}

type Concealer = dyn Fn(&str) -> String + Send + Sync;

#[derive(Default)]
struct Kept {
    list: Vec<Warning>,
    keys: FxHashSet<Diagnostic>,
}

impl Warnings {
    /// For what may live long, such as a connection. A warning that arises twice is passed on twice.
    pub fn passed_to(ui: Ui) -> Self {
        Self { ui, kept: None, concealer: None }
    }

    /// For a build, which often meets the same mistake many times. Each is passed on once.
    pub fn kept_and_passed_to(ui: Ui) -> Self {
        Self { ui, kept: Some(Arc::default()), concealer: None }
    }

    pub fn ui(&self) -> &Ui {
        &self.ui
    }

    /// Each warning's text then passes through `concealer`.
    pub fn concealing(self, concealer: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self { concealer: Some(Arc::new(concealer)), ..self }
    }

    pub fn conceal(&self, text: &str) -> String {
        self.concealer.as_ref().map_or_else(|| text.to_owned(), |conceal| conceal(text))
    }

    pub fn push(&self, mut warning: Warning) {
        warning.diagnostic = warning.diagnostic.map_text(|text| self.conceal(text));
        if let Some(kept) = &self.kept {
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            if !kept.keys.insert(warning.key.clone()) {
                return;
            }
            kept.list.push(warning.clone());
        }
        self.ui.send(Event::Warning(&warning));
    }

    pub fn to_vec(&self) -> Vec<Warning> {
        let kept =
            self.kept.as_ref().map(|kept| kept.lock().unwrap_or_else(PoisonError::into_inner));
        kept.map(|kept| kept.list.clone()).unwrap_or_default()
    }
}

impl Diagnostic {
    pub fn warn(self, warnings: &Warnings) {
        warnings.push(Warning::new(self));
    }
}

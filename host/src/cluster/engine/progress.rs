//! Shows a run as it goes: on a terminal, a bar for each application that is under way; in a log,
//! a line for each change, and for each long wait.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::time::{Instant, sleep, sleep_until};

use crate::cluster::report::{Action, ObjectRef};
use crate::text::printable;
use crate::ui::Ui;

const LOG_WAIT_AFTER: Duration = Duration::from_secs(2);
const LOG_WAIT_EVERY: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub struct Progress {
    ui: Ui,
    /// Absent in a log.
    total: Option<ProgressBar>,
    applications: Mutex<BTreeMap<String, Application>>,
    name_width: usize,
}

#[derive(Default)]
struct Application {
    objects: u64,
    done: u64,
    bar: Option<ProgressBar>,
}

/// The latest reason why some work is not done.
#[derive(Default)]
pub struct Delay(Mutex<Option<String>>);

impl Delay {
    pub fn because(&self, reason: impl Into<String>) {
        *lock(&self.0) = Some(reason.into());
    }
}

impl Progress {
    pub fn new(title: &str, object_refs: impl IntoIterator<Item = ObjectRef>, ui: &Ui) -> Self {
        let mut applications: BTreeMap<_, Application> = BTreeMap::new();
        for object_ref in object_refs {
            applications.entry(object_ref.application_name()).or_default().objects += 1;
        }
        let widths = applications.keys().map(|name| name.chars().count());
        let name_width = widths.fold(title.len(), usize::max).min(32);
        let objects = applications.values().map(|application| application.objects).sum();
        let total = (ui.has_progress_bars() && objects > 0).then(|| {
            let template =
                format!("{{spinner:.cyan}} {{prefix:{name_width}!.bold}} {BAR} {{elapsed:.dim}}");
            let total = ui.show(bar(title, objects, &template));
            total.enable_steady_tick(Duration::from_millis(100));
            total
        });
        Self { ui: ui.clone(), total, applications: applications.into(), name_width }
    }

    pub fn acted(&self, object_ref: &ObjectRef, action: Action) {
        let line = format!("{action} {}", object_ref.identity);
        match action {
            Action::Unchanged => tracing::debug!("{line}"),
            _ if self.total.is_some() => self.show(object_ref, &line),
            _ => self.ui.progress(line),
        }
    }

    /// Nothing more will happen to `object_ref`.
    pub fn finished(&self, object_ref: &ObjectRef) {
        let Some(total) = &self.total else { return };
        total.inc(1);
        if let Some(application) = lock(&self.applications).get_mut(&object_ref.application_name())
        {
            application.done += 1;
            application.bar.take_if(|bar| {
                bar.set_position(application.done);
                application.done == application.objects
            });
        }
    }

    /// Runs `work`, and meanwhile shows `activity` and its delay on behalf of `object_ref`. If
    /// `deadline` comes first, the error is that delay.
    pub async fn during<T>(
        &self,
        object_ref: &ObjectRef,
        activity: &str,
        deadline: Instant,
        work: impl AsyncFnOnce(&Delay) -> T,
    ) -> Result<T, String> {
        let delay = Delay::default();
        let (mut work, mut deadline) = (pin!(work(&delay)), pin!(sleep_until(deadline)));
        let (mut pause, later) = match self.total {
            Some(_) => (LOOK_EVERY, 4 * LOOK_EVERY),
            None => (LOG_WAIT_AFTER, LOG_WAIT_EVERY),
        };
        loop {
            tokio::select! {
                biased;
                () = &mut deadline => break,
                outcome = &mut work => return Ok(outcome),
                () = sleep(pause) => pause = later,
            }
            match lock(&delay.0).as_ref().map(|reason| format!("{activity}: {reason}")) {
                Some(status) if self.total.is_some() => self.show(object_ref, &status),
                Some(status) => self.ui.progress(status),
                None => {}
            }
        }
        Err(lock(&delay.0).take().unwrap_or_else(|| "the server has not answered".into()))
    }

    fn show(&self, object_ref: &ObjectRef, line: &str) {
        let name = object_ref.application_name();
        if let Some(application) = lock(&self.applications).get_mut(&name) {
            let bar = application.bar.get_or_insert_with(|| {
                let template = format!("  {{prefix:{}!}} {BAR} {{wide_msg:.dim}}", self.name_width);
                self.ui
                    .show(bar(&name, application.objects, &template))
                    .with_position(application.done)
            });
            bar.set_message(printable(line).replace('\n', " "));
        }
    }
}

const BAR: &str = "{bar:16.cyan/dim} {pos:>3}/{len:3}";

fn bar(name: &str, length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::hidden().with_style(style.progress_chars("━╸─"));
    bar.set_length(length);
    bar.with_prefix(name.to_owned()).with_finish(ProgressFinish::AndClear)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

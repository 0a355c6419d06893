//! The steps that call kfx, with the checks that belong around each call.

use anyhow::Result;

use super::checks::{self, Call};
use super::config::Wanted;
use super::fresh::{self, Install};
use super::hints::{self, Remedy};
use super::object::is_installed;
use super::report::Report;
use super::routes::Route;
use super::snapshot::Snapshot;
use super::trial::Trial;

/// One for each flag and each object that a config has, with some to spare.
const MAX_ATTEMPTS: usize = 8;

impl Trial<'_> {
    /// Runs kfx as a user would: again and again, doing what its hints say.
    pub fn run(&mut self, mut route: Route, mut flags: Vec<String>) -> Result<()> {
        let mut before = self.without_strays()?;
        for attempt in 1..=MAX_ATTEMPTS {
            let wanted = self.prepare()?;
            let fresh = fresh::install(self.site.cluster, &self.config)?;
            let is_plain = flags == selection(&flags)
                && self.kill.is_none()
                && before.values().any(is_installed);
            let preview = is_plain.then(|| self.site.kfx("diff", &flags)).transpose()?;
            let report = self.apply(route, &flags, &wanted)?;
            let after = self.settled()?;

            let call = Call::new(self, &flags, &report, [&before, &after], &wanted);
            checks::run(&call, &fresh)?;
            // What a rollback cannot undo, a run of the same config has a hint for.
            if matches!(route, Route::Rollback(_)) && checks::names_what_stays(&call)? {
                self.remember(&wanted, &report, &after);
                (route, before) = (Route::Config, after);
                continue;
            }
            let refused = call.refused(&fresh);
            let remedies = hints::remedies(&report, &flags);
            if report.succeeded() {
                preview.map(|preview| checks::agreement(&preview, &report)).transpose()?;
                checks::idleness(&self.site, &selection(&flags))?;
            } else if refused.is_empty() {
                checks::advice(&call, &fresh, !remedies.is_empty() && attempt < MAX_ATTEMPTS)?;
            }
            self.remember(&wanted, &report, &after);
            if report.succeeded() {
                self.remember_revision(&report, selection(&flags).is_empty())?;
            }

            if report.succeeded() || remedies.is_empty() || attempt == MAX_ATTEMPTS {
                self.take_back_refused(&wanted, &fresh);
                break;
            }
            before = self.follow(remedies, &wanted, after, &mut flags)?;
        }
        Ok(())
    }

    pub fn delete(&mut self, flags: &[String]) -> Result<()> {
        let before = self.settled()?;
        if !before.values().any(is_installed) {
            return Ok(());
        }
        // The history may go with it.
        (self.revisions, self.planned_revision) = Default::default();
        let flags = [flags, &["--yes".into()]].concat();
        let report = self.site.kfx("delete", &flags)?;
        let after = self.settled()?;
        checks::delete(&Call::new(self, &flags, &report, [&before, &after], &[]))?;
        self.edits.retain_standing(&after);
        Ok(())
    }

    /// A Service that only kubectl has written, and that the config has dropped, is not kfx's to
    /// prune. It could hold the fixed port or address for ever.
    fn without_strays(&self) -> Result<Snapshot> {
        let (live, wanted) = (self.settled()?, self.config.wanted(&self.site.names));
        let mut strays = live.iter().filter(|(id, object)| {
            id.kind == "Service" && !is_installed(object) && wanted.iter().all(|w| w.id != **id)
        });
        match strays.next() {
            None => Ok(live.clone()),
            Some((_, stray)) => {
                self.site.cluster.api.delete(stray)?;
                self.without_strays()
            }
        }
    }

    /// Writes the config, and notes what kfx may take from it even in a run that fails.
    fn prepare(&mut self) -> Result<Vec<Wanted>> {
        let wanted = self.config.wanted(&self.site.names);
        self.site.write_manifests(&wanted)?;
        for Wanted { id, application, manifest, .. } in &wanted {
            self.edits.claim(id, manifest);
            self.applications.entry(id.clone()).or_default().insert(application.clone());
        }
        Ok(wanted)
    }

    fn remember(&mut self, wanted: &[Wanted], report: &Report, live: &Snapshot) {
        self.edits.retain_standing(live);
        let changed = report.changed();
        for Wanted { id, application, template, .. } in wanted {
            if changed.contains(id) {
                self.applied.copy(template.handle, &self.config);
            }
            if report.succeeded() {
                self.applications.insert(id.clone(), [application.clone()].into());
            }
        }
    }

    /// Otherwise the rest of the script would never get past a manifest that the server refuses.
    fn take_back_refused(&mut self, wanted: &[Wanted], fresh: &Install) {
        for Wanted { template, .. } in wanted {
            if fresh[template.handle].is_err() {
                for handle in template.definition.into_iter().chain([template.handle]) {
                    self.config.restore(handle, &self.valid);
                }
            }
        }
        self.valid = self.config.clone();
    }

    /// Returns the objects as the next attempt finds them.
    fn follow(
        &mut self,
        remedies: Vec<Remedy>,
        wanted: &[Wanted],
        live: Snapshot,
        flags: &mut Vec<String>,
    ) -> Result<Snapshot> {
        for remedy in remedies {
            match remedy {
                Remedy::Pass(flag) => flags.push(flag.into()),
                Remedy::Restore(id) => {
                    for object in wanted.iter().filter(|object| object.id == id) {
                        self.config.restore(object.template.handle, &self.applied);
                    }
                }
                Remedy::Delete(id) => {
                    live.get(&id).map(|object| self.site.cluster.api.delete(object)).transpose()?;
                }
            }
        }
        let live = self.settled()?;
        self.edits.retain_standing(&live);
        Ok(live)
    }
}

/// Those of `flags` that say what a command is about.
fn selection(flags: &[String]) -> Vec<String> {
    flags.iter().filter(|flag| flag.starts_with("--application=")).cloned().collect()
}

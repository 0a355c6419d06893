//! The ways to bring a cluster to a config: a run, a saved plan, and a rollback. Each may be killed
//! on the way, and must then be finished by the same command.

use anyhow::Result;

use super::checks;
use super::config::Wanted;
use super::report::Report;
use super::site::{CONFIG, PLAN};
use super::trial::Trial;

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Config,
    Plan,
    /// To this revision, whose config the trial has again.
    Rollback(u64),
}

impl Trial<'_> {
    pub fn apply(&mut self, route: Route, flags: &[String], wanted: &[Wanted]) -> Result<Report> {
        let (command, subject, flags) = match route {
            // A plan that would fail is not saved, and a run then shows what that failure does.
            Route::Plan if self.save_plan(flags)? => ("run", PLAN, flags.to_vec()),
            Route::Config | Route::Plan => return self.finish("run", CONFIG, flags),
            Route::Rollback(revision) => {
                ("rollback", CONFIG, [flags, &[revision.to_string()]].concat())
            }
        };
        // Neither may read the manifests.
        self.site.write_manifests(&[])?;
        let report = self.finish(command, subject, &flags)?;
        self.site.write_manifests(wanted)?;
        if subject == PLAN {
            self.planned_revision = report.revision;
        }
        Ok(report)
    }

    fn save_plan(&mut self, flags: &[String]) -> Result<bool> {
        let flags = flags.iter().filter(|flag| *flag != "--yes").cloned();
        let flags = Vec::from_iter(flags.chain([format!("--output-file={PLAN}")]));
        let (report, writes) = self.site.recording(|| self.site.kfx("plan", &flags))?;
        checks::wrote_nothing(&report, &writes)?;
        Ok(report.succeeded())
    }

    fn finish(&mut self, command: &str, subject: &str, flags: &[String]) -> Result<Report> {
        if let Some(writes) = self.kill.take() {
            self.site.kill_after(writes, self.site.command(command, subject, flags))?;
        }
        self.site.kfx_on(command, subject, flags)
    }

    /// Notes a run that has succeeded, which overtakes any plan of an earlier revision.
    pub fn remember_revision(&mut self, report: &Report, is_whole: bool) -> Result<()> {
        let Some(revision) = report.revision else { return Ok(()) };
        if is_whole {
            self.revisions.insert(revision, self.config.clone());
        }
        if self.planned_revision.take_if(|planned| *planned < revision).is_some() {
            let (report, writes) = self.site.recording(|| self.site.kfx_on("run", PLAN, &[]))?;
            checks::is_overtaken(&report)?;
            checks::wrote_nothing(&report, &writes)?;
        }
        Ok(())
    }

    pub fn roll_back(&mut self, flags: Vec<String>) -> Result<()> {
        let Some((&revision, config)) = self.revisions.iter().nth_back(1) else { return Ok(()) };
        self.config = config.clone();
        self.run(Route::Rollback(revision), flags)
    }
}

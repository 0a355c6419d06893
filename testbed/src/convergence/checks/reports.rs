//! Whether what kfx says is true, and of use.

use anyhow::Result;

use super::{Call, Install, fail};
use crate::Request;
use crate::convergence::fields;
use crate::convergence::object::{Id, holds_data};
use crate::convergence::report::{Outcome, Report};
use crate::convergence::site::Site;

/// `preview` is the `diff` from just before a `run` that succeeded.
pub fn agreement(preview: &Report, run: &Report) -> Result<()> {
    let (foreseen, changed) = (preview.changed(), run.changed());
    // No dry run shows the defaults that a resource will get from its changed CRD.
    let has_new_schema = changed.iter().any(|id| id.kind == "CustomResourceDefinition");
    let is_foreseeable = |id: &&Id| !(has_new_schema && id.kind == "Widget");
    let disputed = foreseen.symmetric_difference(&changed).copied().find(is_foreseeable);
    if disputed.is_some() || preview.exit != Some(i32::from(!changed.is_empty())) {
        return fail("diff and run disagree", disputed, format!("{preview}{run}"));
    }
    Ok(())
}

/// After a run that succeeded there is nothing left to do.
pub fn idleness(site: &Site<'_>, selection: &[String]) -> Result<()> {
    let diff = site.kfx("diff", selection)?;
    if !diff.succeeded() || !diff.changed().is_empty() {
        return fail("diff is not empty after a run", diff.changed().first().copied(), &diff);
    }
    let (run, mut writes) = site.recording(|| site.kfx("run", selection))?;
    writes.retain(|write| write.resource != "leases");
    if !run.succeeded() || !run.changed().is_empty() || !writes.is_empty() {
        let writes = String::from_iter(writes.iter().map(|write| format!("{write}\n")));
        let object = run.changed().first().copied();
        return fail("the next run is not idle", object, format!("{writes}{run}"));
    }
    Ok(())
}

pub fn wrote_nothing(report: &Report, writes: &[Request]) -> Result<()> {
    match writes.first() {
        Some(write) => fail("a command wrote that should not", None, format!("{write}\n{report}")),
        None => Ok(()),
    }
}

pub fn is_overtaken(report: &Report) -> Result<()> {
    match report.exit == Some(1) && report.stderr.contains("has overtaken") {
        true => Ok(()),
        false => fail("a plan was not refused after a later run", None, report),
    }
}

/// Whether a rollback has left any object as it was. Only one that holds data may be.
pub fn names_what_stays(call: &Call<'_>) -> Result<bool> {
    let mut staying =
        call.report.failures().filter(|it| it.message.contains("cannot be rolled back")).peekable();
    let has_any = staying.peek().is_some();
    for Outcome { id, .. } in staying.filter(|it| it.id.kind != "Widget") {
        if !call.before.get(id).is_some_and(holds_data) {
            fail("a rollback left an object that holds no data", Some(id), call.report)?;
        }
    }
    Ok(has_any)
}

/// A run that fails on a valid config names a field that is in the way, and a way on.
pub fn advice(call: &Call<'_>, fresh: &Install, has_remedy: bool) -> Result<()> {
    if !has_remedy {
        let object = call.report.failures().next().map(|failure| &failure.id);
        return fail("a valid config fails, and no hint helps", object, call.report);
    }
    for failure in call.report.failures().filter(|failure| !failure.hint.is_empty()) {
        let object = call.wanted.iter().find(|object| object.id == failure.id);
        let Some(Ok(fresh)) = object.map(|object| &fresh[object.template.handle]) else { continue };
        let live = call.before.get(&failure.id).map(fields::of).unwrap_or_default();
        let differences = fields::differences(&live, fresh);
        let said = format!("{} {}", failure.message, failure.hint).to_lowercase();
        let mut names = differences.iter().flat_map(|path| field_names(path));
        if !names.any(|name| said.contains(&name.to_lowercase())) {
            let detail = format!("these differ: {differences:?}\n{}", call.report);
            return fail("a failure names no field that differs", Some(&failure.id), detail);
        }
    }
    Ok(())
}

/// The parts of `path` that would tell a reader where to look.
fn field_names(path: &str) -> impl Iterator<Item = &str> {
    let names = path.split('.').map(|part| part.split_once('[').map_or(part, |(list, _)| list));
    names.filter(|name| name.len() > 3 && !matches!(*name, "spec" | "metadata"))
}

//! Prints what `run`, `diff` and `delete` did to each object.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::Format;
use crate::cluster::{Action, Outcome, Report};
use crate::diagnostic::{Diagnostic, print_error};
use crate::terminal::{self, BOLD, counted, printable, styled};

/// Each failure goes to stderr as an error, and the rest to stdout.
pub fn print(report: &Report, format: Format) -> Result<ExitCode> {
    print_failures(report);
    match format {
        Format::Json => terminal::print_json(report)?,
        Format::Text => terminal::print(&text(report)?)?,
    }
    Ok(if report.succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn print_failures(report: &Report) {
    let failures = report.objects.iter().filter(|outcome| outcome.is_failure());
    let (mut skipped, mut causes): (Vec<_>, Vec<_>) =
        failures.partition(|o| o.action == Action::Skipped);
    // What they waited for is then no object of this run, and has no error of its own.
    if causes.is_empty() {
        let mut reasons = BTreeSet::new();
        skipped.retain(|outcome| reasons.insert(outcome.trouble.as_ref().map(|t| &t.message)));
        causes = skipped;
    }
    let mut unready = Vec::new();
    for outcome in causes {
        let Some(trouble) = &outcome.trouble else { continue };
        let line = format!("{}: {}", outcome.subject.identity, trouble.message);
        match outcome.action.is_applied() {
            true => unready.push((line, &trouble.hint)),
            false => print_error(
                &trouble
                    .hint
                    .iter()
                    .fold(Diagnostic::new(line).at(outcome.origin), Diagnostic::hint)
                    .into(),
            ),
        }
    }
    if !unready.is_empty() {
        let lines = Vec::from_iter(unready.iter().map(|(line, _)| line.as_str()));
        let error =
            Diagnostic::new(format!("{} did not become ready", counted(lines.len(), "object")))
                .cause(lines.join("\n"));
        print_error(
            &unready
                .iter()
                .filter_map(|(_, hint)| hint.as_ref())
                .fold(error, Diagnostic::hint)
                .into(),
        );
    }
}

fn text(report: &Report) -> Result<String, fmt::Error> {
    let mut text = String::new();
    let mut groups: BTreeMap<(Action, &str), Vec<&Outcome>> = BTreeMap::new();
    for outcome in &report.objects {
        match (&outcome.trouble, outcome.action) {
            (Some(trouble), Action::Kept | Action::Waiting | Action::Skipped) => {
                groups.entry((outcome.action, &trouble.message)).or_default().push(outcome);
            }
            (Some(_), _) => groups.entry((outcome.action, "")).or_default().push(outcome),
            (None, action) if report.dry_run && action != Action::Unchanged => {
                writeln!(text, "{} {}", styled(action.style(), action), name(outcome))?;
            }
            (None, _) => {}
        }
    }
    for ((action, reason), outcomes) in groups {
        let title = styled(action.style(), action);
        match reason {
            "" if action.is_applied() => writeln!(text, "{title}, but not ready:")?,
            "" => writeln!(text, "{title}:")?,
            _ => writeln!(text, "{title} ({}):", printable(reason))?,
        }
        for outcome in outcomes {
            writeln!(text, "  {}", name(outcome))?;
        }
    }
    writeln!(text, "{}", summary(report))?;
    Ok(text)
}

/// As in `kubeflow: 3 created, 608 unchanged`.
pub fn summary(report: &Report) -> String {
    let counts = report
        .summary
        .iter()
        .map(|(action, count)| styled(action.style(), format!("{count} {action}")).to_string());
    let mut counts = Vec::from_iter(counts).join(", ");
    if counts.is_empty() {
        counts = "nothing to do".into();
    }
    let unready = report.objects.iter().filter(|o| o.is_failure() && o.action.is_applied()).count();
    if unready > 0 {
        counts += &format!("; {unready} not ready");
    }
    let mode = if report.dry_run { " (dry run)" } else { "" };
    format!("{}{mode}: {counts}", styled(BOLD, printable(&report.installation.name)))
}

fn name(outcome: &Outcome) -> String {
    printable(&outcome.subject.identity.to_string()).into_owned()
}

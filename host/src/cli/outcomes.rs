//! Prints what `run`, `diff` and `delete` did to each object.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use std::process::ExitCode;

use anstyle::Style;
use anyhow::Result;

use super::Format;
use super::Terminal;
use crate::cluster::{Action, Diagnosis, HookState, NOTHING_WRITTEN, Outcome, Problem, Report};
use crate::diagnostic::Diagnostic;
use crate::style::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, styled};
use crate::text::{counted, printable};

/// Each failure goes to stderr as an error, and the rest to stdout.
pub fn print(report: &Report, format: Format, terminal: &Terminal) -> Result<ExitCode> {
    print_failures(report, terminal);
    match format {
        Format::Json => terminal.print_json(report)?,
        Format::Text => terminal.print(&text(report)?)?,
    }
    Ok(exit_code(report))
}

pub fn exit_code(report: &Report) -> ExitCode {
    if report.succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub fn print_failures(report: &Report, terminal: &Terminal) {
    let (unready, unapplied): (Vec<_>, Vec<_>) =
        first_causes(report).into_iter().partition(|(outcome, _)| outcome.action.is_applied());
    let line = |(outcome, problem): &Failure<'_>| {
        format!("{}: {}{}", outcome.object_ref.identity, problem.message, diagnosis(outcome))
    };
    let print = |error: Diagnostic, hint: Option<&String>| {
        terminal.print_error(hint.into_iter().fold(error, Diagnostic::hint));
    };
    for failure @ (outcome, problem) in &unapplied {
        problem.faults.iter().for_each(|fault| print(fault.clone(), None));
        if problem.faults.is_empty() {
            print(Diagnostic::new(line(failure)).at(outcome.origin), problem.hint.as_ref());
        }
    }
    // These have not failed themselves: the run waited for them only on behalf of others.
    for awaited in report.objects.iter().filter(|it| it.diagnosis.is_some() && it.problem.is_none())
    {
        let text = format!("{} is not ready{}", awaited.object_ref.identity, diagnosis(awaited));
        terminal.note(printable(&text));
    }
    if !unready.is_empty() {
        let count = counted(unready.len(), "object");
        let lines = Vec::from_iter(unready.iter().map(line)).join("\n");
        let hint = unready.iter().find_map(|(_, problem)| problem.hint.as_ref());
        print(Diagnostic::new(format!("{count} did not become ready")).cause(lines), hint);
    }
}

fn diagnosis(outcome: &Outcome) -> String {
    outcome.diagnosis.iter().flat_map(Diagnosis::lines).map(|line| format!("\n  {line}")).collect()
}

type Failure<'a> = (&'a Outcome, &'a Problem);

/// The failures that others follow from. If all objects were skipped, what they waited for is no
/// object of this run, and one of them stands for each reason.
fn first_causes(report: &Report) -> Vec<Failure<'_>> {
    let failures = report.objects.iter().filter(|outcome| outcome.is_failure());
    let (mut skipped, failed): (Vec<_>, Vec<_>) = failures
        .filter_map(|outcome| Some((outcome, outcome.problem.as_ref()?)))
        .partition(|(outcome, _)| outcome.action == Action::Skipped);
    let mut reasons = BTreeSet::new();
    skipped.retain(|(_, problem)| reasons.insert(&problem.message));
    if failed.is_empty() { skipped } else { failed }
}

fn text(report: &Report) -> Result<String, fmt::Error> {
    let mut text = String::new();
    let mut groups: BTreeMap<(Action, &str), Vec<&Outcome>> = BTreeMap::new();
    for outcome in &report.objects {
        match (&outcome.problem, outcome.action) {
            (Some(problem), Action::Kept | Action::Waiting | Action::Skipped) => {
                groups.entry((outcome.action, &problem.message)).or_default().push(outcome);
            }
            (Some(_), _) => groups.entry((outcome.action, "")).or_default().push(outcome),
            (None, action) if report.dry_run && action != Action::Unchanged => {
                writeln!(
                    text,
                    "{} {}",
                    styled(style(action), phrase(report, action)),
                    name(outcome)
                )?;
            }
            (None, _) => {}
        }
    }
    for hook in report.hooks.iter().filter(|hook| hook.state == HookState::Planned) {
        let object = printable(&hook.object_ref.identity.to_string()).into_owned();
        writeln!(text, "{} the {} hook {object}", styled(CYAN, "would run"), hook.event)?;
    }
    for ((action, reason), outcomes) in groups {
        let title = styled(style(action), phrase(report, action));
        match reason {
            // On a first install, that is every object.
            NOTHING_WRITTEN => {
                writeln!(text, "{reason}")?;
                continue;
            }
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
        .map(|(action, count)| styled(style(*action), format!("{count} {action}")).to_string());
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

/// A dry run has done nothing, and says so.
fn phrase(report: &Report, action: Action) -> String {
    let verb = match action {
        Action::Created => "create",
        Action::Configured => "configure",
        Action::Recreated => "recreate",
        Action::Unchanged => "leave",
        Action::Deleted => "delete",
        Action::Kept => "keep",
        Action::Waiting => "wait",
        Action::Skipped => "skip",
        Action::Failed => "fail",
    };
    if report.dry_run { format!("would {verb}") } else { action.to_string() }
}

fn style(action: Action) -> Style {
    match action {
        Action::Created => GREEN,
        Action::Configured | Action::Recreated => CYAN,
        Action::Unchanged | Action::Kept => DIM,
        Action::Waiting | Action::Skipped => YELLOW,
        Action::Deleted | Action::Failed => RED,
    }
}

fn name(outcome: &Outcome) -> String {
    printable(&outcome.object_ref.identity.to_string()).into_owned()
}

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::{Format, Input, Terminal};
use crate::Error;
use crate::build::LoadOptions;
use crate::cluster::{self, Check, Finding, ObjectRef};
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::Identity;
use crate::style::{BOLD, styled};
use crate::text::{counted, printable};
use crate::validation::KubernetesVersion;

/// Find what Kubernetes would refuse in a config, with no cluster. Exits with 1 on an error
#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  kfx check config.yaml\n  kfx check config.yaml --kubernetes 1.31 --strict"
)]
pub struct Args {
    #[command(flatten)]
    pub input: Input,

    /// The version of Kubernetes to check for
    #[arg(long, value_name = "VERSION", default_value_t = KubernetesVersion::NEWEST)]
    kubernetes: KubernetesVersion,

    /// A line for the whole config, or each error and warning
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    kubernetes: String,
    succeeded: bool,
    objects: usize,
    errors: Vec<Entry<'a>>,
    warnings: Vec<Entry<'a>>,
    unchecked: &'a [ObjectRef],
    skipped_rules: usize,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<&'a Identity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<String>,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    // Under --strict too, all faults are listed before the check fails.
    let options = args.input.options(terminal);
    let is_strict = options.strict;
    let config = args.input.load_with(LoadOptions { strict: false, ..options })?;
    let check = cluster::check(&config, args.kubernetes)?;
    check.warnings.iter().for_each(|it| terminal.warnings().push(it.found.clone()));
    check.errors.iter().for_each(|it| terminal.print_error(it.found.clone()));
    let succeeded = check.errors.is_empty() && (!is_strict || check.warnings.is_empty());
    match args.output {
        Format::Text => terminal.print(&summary(&check, args.kubernetes, is_strict))?,
        Format::Json => terminal.print_json(&Report {
            kubernetes: args.kubernetes.to_string(),
            succeeded,
            objects: check.objects,
            errors: check
                .errors
                .iter()
                .map(|it| Entry::new(it, &Error::new(it.found.clone()).diagnostic))
                .collect(),
            warnings: check
                .warnings
                .iter()
                .map(|it| Entry::new(it, &it.found.diagnostic))
                .collect(),
            unchecked: &check.unchecked,
            skipped_rules: check.skipped_rules,
        })?,
    }
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl<'a> Entry<'a> {
    fn new<T>(finding: &'a Finding<T>, diagnostic: &Diagnostic) -> Self {
        Self {
            object: finding.object.as_ref(),
            at: (diagnostic.origin != Origin::UNKNOWN).then(|| diagnostic.origin.to_string()),
            message: diagnostic.text(),
            hint: diagnostic.hint.clone(),
        }
    }
}

fn summary(check: &Check, version: KubernetesVersion, is_strict: bool) -> String {
    let mut text = String::new();
    let mut kinds: BTreeMap<String, usize> = BTreeMap::new();
    for ObjectRef { identity, .. } in &check.unchecked {
        *kinds.entry(format!("{}.{}", identity.kind, identity.group)).or_default() += 1;
    }
    for (kind, count) in kinds {
        text += &format!(
            "unchecked: {count} of {}, for which the config has no schema\n",
            printable(&kind)
        );
    }
    if check.skipped_rules > 0 {
        text += &format!(
            "unchecked: {} in CEL that kfx cannot evaluate\n",
            counted(check.skipped_rules, "rule")
        );
    }
    if version > KubernetesVersion::NEWEST {
        text += &format!(
            "kfx knows Kubernetes up to {}, so an unknown kind or field is only a warning\n",
            KubernetesVersion::NEWEST
        );
    }
    let checked = format!("{} for Kubernetes {version}", counted(check.objects, "object"));
    let (errors, warnings) =
        (counted(check.errors.len(), "error"), counted(check.warnings.len(), "warning"));
    let strictness =
        if is_strict && !check.warnings.is_empty() { " (--strict allows none)" } else { "" };
    let unchecked = check.unchecked.len();
    text + &format!(
        "{}: {errors}, {warnings}{strictness}, {unchecked} unchecked\n",
        styled(BOLD, checked)
    )
}

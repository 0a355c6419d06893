//! `run --watch`: applies again on drift, on a changed file, and now and then regardless.
//!
//! A failure is reported and tried again, since a config that is being edited is often broken.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Format, outcomes};
use crate::assemble::Loaded;
use crate::cluster::{Action, Cluster, Reconciled};
use crate::diagnostic::{Diagnostic, display_path, print_error};
use crate::{files, terminal};

/// Remote sources and certificates change without a sign.
const RESYNC: Duration = Duration::from_secs(300);
const FIRST_RETRY: Duration = Duration::from_secs(5);
/// Lets an editor, or whoever caused the drift, finish.
const SETTLE: Duration = Duration::from_millis(300);

pub fn keep_up(
    cluster: &Cluster,
    first: Reconciled,
    format: Format,
    apply: impl Fn() -> Result<Reconciled>,
) -> Result<ExitCode> {
    let (mut last, mut retry) = (Some(first), FIRST_RETRY);
    loop {
        let inputs = Inputs::read_so_far();
        match (&last, format) {
            (Some(last), Format::Text) => drop(outcomes::print(&last.report, format)?),
            (Some(last), Format::Json) => {
                terminal::print_data(&(serde_json::to_string(&last.report)? + "\n"))?
            }
            (None, _) => {}
        }
        let is_done = last.as_ref().is_some_and(|last| {
            last.report.succeeded && !last.report.summary.contains_key(&Action::Waiting)
        });
        let due = Instant::now() + if is_done { RESYNC } else { retry };
        retry = if is_done { FIRST_RETRY } else { RESYNC.min(2 * retry) };

        let drifted = cluster
            .await_drift(last.as_ref(), || Instant::now() >= due || inputs.changed().is_some());
        let changed =
            drifted.map(|object| object.to_string()).or_else(|| inputs.changed().map(display_path));
        if let Some(changed) = changed {
            terminal::note(format_args!("{} has changed", terminal::printable(&changed)));
        }
        std::thread::sleep(SETTLE);
        last = apply().inspect_err(print_error).ok();
    }
}

pub fn check_same_installation(first: &Loaded, now: &Loaded) -> Result<(), Diagnostic> {
    if (first.name()?, first.namespace()) == (now.name()?, now.namespace()) {
        return Ok(());
    }
    Err(Diagnostic::new("the config now names another installation")
        .hint("restore its name and namespace, or start kfx again"))
}

/// The files that the last round read, and the manifests that lay beside them.
struct Inputs {
    files: files::Stamps,
    folders: BTreeMap<PathBuf, Vec<OsString>>,
}

impl Inputs {
    fn read_so_far() -> Self {
        let files = files::take_stamps();
        let mut folders = BTreeMap::new();
        for folder in files.keys().filter_map(|file| file.parent()) {
            folders.entry(folder.to_owned()).or_insert_with(|| manifests_in(folder));
        }
        Self { files, folders }
    }

    fn changed(&self) -> Option<&Path> {
        let files = self.files.iter().filter(|(file, stamp)| files::stamp(file) != **stamp);
        let folders = self.folders.iter().filter(|(folder, names)| manifests_in(folder) != **names);
        files
            .map(|(file, _)| file.as_path())
            .chain(folders.map(|(folder, _)| folder.as_path()))
            .next()
    }
}

fn manifests_in(folder: &Path) -> Vec<OsString> {
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let is_manifest = |name: &OsString| {
        Path::new(name)
            .extension()
            .is_some_and(|end| end == "yaml" || end == "yml" || end == "json")
    };
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).filter(is_manifest).collect();
    names.sort();
    names
}

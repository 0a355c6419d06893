//! The config's files, and how sure kfx is that nobody is still writing them.
//!
//! They are *quiet* when none has just changed or is open for writing. They have *settled* when
//! that has lasted, and there is no other sign of unfinished work.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use humantime::format_duration;

use super::writers;
use crate::cli::Terminal;
use crate::diagnostic::display_path;
use crate::stamps::{FilesRead, Stamp, Stamps};
use crate::text::printable;

const QUIET: Duration = Duration::from_secs(1);
const SETTLED: Duration = Duration::from_secs(20);
/// `command > file` leaves the file empty for as long as the command takes, and if it fails.
const SETTLED_IF_EMPTY: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(250);

pub struct Inputs {
    /// Where each load and build of the config notes the files that it reads.
    pub files_read: FilesRead,
    files: Stamps,
    /// The manifests that lie beside the files.
    folders: BTreeMap<PathBuf, Vec<OsString>>,
    /// The files that the config needed when it was last read.
    read: BTreeSet<PathBuf>,
    last_change: Option<Instant>,
    /// A file that was removed just before kfx started has left no trace.
    started: Instant,
}

impl Inputs {
    pub fn new(files_read: FilesRead) -> Self {
        let (files, folders, read) = Default::default();
        Self { files_read, files, folders, read, last_change: None, started: Instant::now() }
    }

    pub fn begin_reading(&mut self) {
        self.read.clear();
    }

    pub fn add_read_files(&mut self) {
        for (file, stamp) in self.files_read.take() {
            if let Some(folder) = file.parent() {
                self.folders.entry(folder.to_owned()).or_insert_with(|| manifests_in(folder));
            }
            self.read.insert(file.clone());
            match self.files.insert(file, stamp) {
                Some(known) if known != stamp => self.note_change(),
                Some(_) => {}
                None => self.last_change = self.last_change.max(stamp.and_then(changed_at)),
            }
        }
    }

    /// Of the files that the config needed.
    pub fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let regular = self.read.iter().filter(|file| file.is_file());
        regular.filter_map(|file| Some((file.clone(), fs::read(file).ok()?))).collect()
    }

    pub fn forget_unread(&mut self) {
        self.files.retain(|file, _| self.read.contains(file));
        let folders = BTreeSet::from_iter(self.files.keys().filter_map(|file| file.parent()));
        self.folders.retain(|folder, _| folders.contains(folder.as_path()));
    }

    pub fn note_change(&mut self) {
        self.last_change = Some(Instant::now());
    }

    /// A file or folder that has changed since the last look.
    pub fn poll(&mut self) -> Option<PathBuf> {
        let file = refresh(&mut self.files, Stamp::of);
        let folder = refresh(&mut self.folders, manifests_in);
        file.or(folder).inspect(|_| self.note_change())
    }

    pub fn is_quiet(&mut self) -> bool {
        self.poll();
        !self.has_changed_within(QUIET) && writers::find(&self.files).is_none()
    }

    pub fn await_quiet(&mut self, terminal: &Terminal) {
        let mut has_said_why = false;
        while !self.is_quiet() {
            if !has_said_why
                && !self.has_changed_within(QUIET)
                && let Some(writer) = writers::find(&self.files)
            {
                terminal.note(printable(&format!("waiting until {}", closed(&writer))));
                has_said_why = true;
            }
            sleep(POLL);
        }
    }

    pub fn await_change_or_settling(&mut self) {
        while self.poll().is_none() && self.unsettled().is_some() {
            sleep(POLL);
        }
    }

    pub fn has_changed_lately(&self) -> bool {
        self.has_changed_within(SETTLED)
    }

    /// What must still happen for the files to have settled, as it reads after "until".
    pub fn unsettled(&self) -> Option<String> {
        let is_newly_empty = |stamp: Stamp| stamp.is_empty() && stamp.age() < SETTLED_IF_EMPTY;
        if let Some((file, _)) = self.files.iter().find(|(_, it)| it.is_some_and(is_newly_empty)) {
            let (name, time) = (display_path(file), format_duration(SETTLED_IF_EMPTY));
            return Some(format!("{name} is written or removed, or has been empty for {time}"));
        }
        if let Some(lock) = writers::git_lock(self.folders.keys()) {
            return Some(format!("git has finished, and {} is gone", display_path(&lock)));
        }
        if self.has_changed_lately() || self.started.elapsed() < SETTLED {
            return Some(format!("no file has changed for {}", format_duration(SETTLED)));
        }
        writers::find(&self.files).as_ref().map(closed)
    }

    fn has_changed_within(&self, time: Duration) -> bool {
        self.last_change.is_some_and(|change| change.elapsed() < time)
    }
}

fn changed_at(stamp: Stamp) -> Option<Instant> {
    Instant::now().checked_sub(stamp.age())
}

fn closed(writer: &writers::Writer<'_>) -> String {
    format!("process {} has finished writing {}", writer.process, display_path(writer.file))
}

/// Looks at each path again, and returns the first that differs.
fn refresh<T: PartialEq>(
    known: &mut BTreeMap<PathBuf, T>,
    look: fn(&Path) -> T,
) -> Option<PathBuf> {
    let mut changed = None;
    for (path, state) in known {
        let now = look(path);
        if now != *state {
            *state = now;
            changed.get_or_insert_with(|| path.clone());
        }
    }
    changed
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

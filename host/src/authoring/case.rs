//! A test case: a folder with a transformer's input, and the objects or the error expected of it.
//!
//! It runs in the real sandbox, and is granted what the module asks for.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use similar::TextDiff;

use super::scaffold::write;
use crate::config::{Module, Step};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin, Warning, display_path};
use crate::files;
use crate::resource::yaml::{self, Rules};
use crate::resource::{Identity, Object, Redactor};
use crate::transform::{Guest, Live, Lookup, NoCluster, Transformers};
use crate::ui::Warnings;

const INPUT: &str = "input.yaml";
const SETTINGS: &str = "settings.yaml";
/// What `lookup` finds. Without it there is no cluster.
const LIVE: &str = "live.yaml";
const EXPECTED: &str = "expected.yaml";
/// Part of the message with which the case must fail.
const ERROR: &str = "error.txt";
/// Part of each warning that the case must give, one to a line.
const WARNINGS: &str = "warnings.txt";

pub struct Case {
    pub folder: PathBuf,
}

pub enum Verdict {
    Passed,
    Updated,
    /// With a diff, or what else went wrong.
    Failed(anyhow::Error),
}

impl Case {
    /// `folder` if it is a case, or else the cases directly inside it.
    pub fn find(folder: &Path) -> Result<Vec<Self>, Diagnostic> {
        let is_case =
            |folder: &Path| [INPUT, EXPECTED, ERROR].iter().any(|f| folder.join(f).exists());
        let inside = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut folders: Vec<PathBuf> =
            inside.chain([folder.to_owned()]).filter(|f| is_case(f)).collect();
        if folders.is_empty() {
            return Err(Diagnostic::new(format!(
                "there is no test case in {}",
                display_path(folder)
            ))
            .hint(format!("a case is a folder with {INPUT}, {EXPECTED} and perhaps {SETTINGS}")));
        }
        folders.sort();
        Ok(folders.into_iter().map(|folder| Self { folder }).collect())
    }

    /// With `update`, what happened becomes what is expected.
    pub fn run(&self, guest: &Guest, update: bool, context: &BuildContext) -> Verdict {
        let warnings = Warnings::kept_and_passed_to(context.warnings.ui().clone());
        let watched = BuildContext { warnings, ..context.clone() };
        let verdict = self.prepare(guest, &watched).and_then(|run| match self.existing(ERROR) {
            Some(path) => check_error(run(), &path, update),
            None => self.check_objects(&run()?, update, context),
        });
        let verdict = verdict.and_then(|verdict| match self.existing(WARNINGS) {
            Some(path) => check_warnings(&watched.warnings.to_vec(), &path).map(|()| verdict),
            None => Ok(verdict),
        });
        verdict.unwrap_or_else(Verdict::Failed)
    }

    /// Reads the case first, so that a broken case is not taken for the error that it expects.
    fn prepare(
        &self,
        guest: &Guest,
        context: &BuildContext,
    ) -> Result<impl FnOnce() -> Result<Vec<Object>>> {
        let mut step = Step::new(Module::File(self.folder.clone()), Origin::UNKNOWN);
        step.allow = guest.describe(step.limits, &context.warnings)?.asked();
        if let Some(path) = self.existing(SETTINGS) {
            let text = files::read_text(&path, Origin::UNKNOWN)?;
            let settings = yaml::read_config(&text, Origin::file(&path))?;
            step.with = if settings.is_null() { step.with } else { settings };
        }
        let input = read_objects(&self.folder.join(INPUT), context)?;
        let lookup: Box<dyn Lookup> = match self.existing(LIVE) {
            Some(path) => Box::new(Cluster(read_objects(&path, context)?)),
            None => Box::new(NoCluster),
        };
        Ok(move || {
            Ok(Transformers::single(guest.clone(), &step, context)?.run(input, &*lookup)?.objects)
        })
    }

    fn check_objects(
        &self,
        actual: &[Object],
        update: bool,
        context: &BuildContext,
    ) -> Result<Verdict> {
        let path = self.folder.join(EXPECTED);
        let text = |objects: &[Object]| yaml::write_stream(objects.iter().map(Object::body));
        let expected = match read_objects(&path, context) {
            Ok(expected) if text(&expected) == text(actual) => return Ok(Verdict::Passed),
            _ if update => return write(&path, text(actual)).map(|()| Verdict::Updated),
            Err(fault) if !path.exists() => return Err(fault.hint("--update writes it").into()),
            expected => expected?,
        };
        let secrets = expected.iter().chain(actual).filter(|object| object.is_secret());
        let (old, new) = (text(&expected), text(actual));
        let diff = TextDiff::from_lines(&old, &new)
            .unified_diff()
            .header("expected", "actual")
            .to_string();
        Err(Diagnostic::new("the objects are not those expected")
            .at(Origin::file(&path))
            .cause(Redactor::new(secrets.map(Object::body)).redact(&diff).trim_end())
            .hint("if they are right, pass --update")
            .into())
    }

    fn existing(&self, file: &str) -> Option<PathBuf> {
        Some(self.folder.join(file)).filter(|path| path.exists())
    }
}

fn check_error(outcome: Result<Vec<Object>>, path: &Path, update: bool) -> Result<Verdict> {
    let fault = |message| Diagnostic::new(message).at(Origin::file(path));
    let Err(error) = outcome else {
        return Err(fault("an error is expected, but the transformer succeeded").into());
    };
    let actual = match error.downcast_ref::<Diagnostic>() {
        Some(diagnostic) => diagnostic.text(),
        None => format!("{error:#}"),
    };
    let expected = files::read_text(path, Origin::UNKNOWN)?.replace("\r\n", "\n");
    if !expected.trim().is_empty() && actual.contains(expected.trim()) {
        Ok(Verdict::Passed)
    } else if update {
        write(path, actual + "\n").map(|()| Verdict::Updated)
    } else {
        Err(fault("the error is not the one expected")
            .cause(format!("expected: {}\nactual: {actual}", expected.trim()))
            .hint("if it is right, pass --update")
            .into())
    }
}

fn check_warnings(actual: &[Warning], path: &Path) -> Result<()> {
    let text = files::read_text(path, Origin::UNKNOWN)?;
    let expected = Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty()));
    let actual = Vec::from_iter(actual.iter().map(Warning::to_string));
    if expected.len() == actual.len() && actual.iter().zip(expected).all(|(a, e)| a.contains(e)) {
        return Ok(());
    }
    Err(Diagnostic::new("the warnings are not those expected")
        .at(Origin::file(path))
        .cause(if actual.is_empty() { "there were none".to_owned() } else { actual.join("\n") })
        .hint("write a part of each warning on a line, in order")
        .into())
}

fn read_objects(path: &Path, context: &BuildContext) -> Result<Vec<Object>, Diagnostic> {
    let text = files::read_text(path, Origin::UNKNOWN)?;
    Object::from_documents(
        yaml::read(&text, Origin::file(path), Rules::KUBECTL, &context.warnings)?,
        context,
    )
}

struct Cluster(Vec<Object>);

impl Lookup for Cluster {
    fn get(&self, _: &str, identity: &Identity) -> Result<Live> {
        let found = self.0.iter().find(|object| object.identity() == *identity);
        Ok(found.map(Object::body).cloned().map_or(Live::Absent, Live::Found))
    }
}

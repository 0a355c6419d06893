//! A chart on this machine, with the dependencies that its folder lacks.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::config::is_inside;
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin, display_path};
use crate::fetch::{self, ChartAddress, Fetcher, VENDOR_FOLDER};
use crate::files;
use crate::limits::CHART_DEPTH;
use crate::resource::yaml::{self, Rules};
use crate::resource::{Fields, Located, Node};

pub struct Chart {
    pub name: String,
    version: String,
    /// A folder or a `.tgz`.
    pub(super) path: PathBuf,
    /// Folders of links that add dependencies to a chart, so that nothing is written to the user's.
    _scratch: Vec<TempDir>,
}

struct Assembler<'a> {
    fetcher: &'a Fetcher,
    context: &'a BuildContext,
    repo_root: Option<&'a Path>,
    scratch: Vec<TempDir>,
}

impl Chart {
    /// For a caller that knows the name, and fetches no dependencies.
    pub fn as_it_is(name: &str, path: PathBuf) -> Self {
        Self { name: name.to_owned(), version: String::new(), path, _scratch: Vec::new() }
    }

    /// With a `repo_root`, no dependency may lie outside that folder.
    pub fn open(
        path: &Path,
        repo_root: Option<&Path>,
        fetcher: &Fetcher,
        context: &BuildContext,
    ) -> Result<Self> {
        let mut assembler = Assembler { fetcher, context, repo_root, scratch: Vec::new() };
        let metadata = assembler.metadata(path)?;
        let [name, version] = ["name", "version"]
            .map(|key| metadata.field(key).text().unwrap_or_default().to_owned());
        Ok(Self { name, version, path: assembler.complete(path, 0)?, _scratch: assembler.scratch })
    }

    pub fn check_version(&self, wanted: Option<&Located<String>>) -> Result<(), Diagnostic> {
        match wanted.filter(|range| !fetch::is_in_range(&self.version, range)) {
            Some(range) => Err(Diagnostic::new(format!(
                "this chart has the version {}, not {range}",
                self.version
            ))
            .at(range.origin)
            .hint("a folder or a .tgz needs no `version`")),
            None => Ok(()),
        }
    }

    /// Tells `context` of the chart's files, and gives each by its name in the chart and by its path.
    pub(super) fn note_files(&self, context: &BuildContext) -> Result<Vec<(PathBuf, PathBuf)>> {
        let (mut files, mut pending, mut seen) =
            (Vec::new(), vec![(PathBuf::new(), self.path.clone())], HashSet::new());
        while let Some((name, path)) = pending.pop() {
            // Helm reports a link that leads nowhere, unless `.helmignore` has it.
            let Ok(path) = path.canonicalize() else { continue };
            if path.is_file() {
                context.files_read.add(&path);
                files.push((name, path));
            } else if path.is_dir() && seen.insert(path.clone()) {
                let children = entries(&path)?.into_iter().filter(|child| {
                    ![".git", VENDOR_FOLDER].iter().any(|it| child.as_os_str() == *it)
                });
                pending.extend(children.map(|child| (name.join(&child), path.join(child))));
            }
        }
        Ok(files)
    }
}

impl Assembler<'_> {
    fn metadata(&self, chart: &Path) -> Result<Node> {
        let name = display_path(chart);
        let found = match chart.is_file() {
            true => {
                let content = fetch::read_file_in(chart, "Chart.yaml").map_err(|error| {
                    Diagnostic::new(format!("cannot unpack {name}")).cause(error)
                })?;
                let origin = Origin::named(format!("{name}//Chart.yaml"));
                content
                    .map(|content| self.parse(&files::into_text(content, origin)?, origin))
                    .transpose()?
            }
            false => self.read(chart, &["Chart.yaml"])?,
        };
        found.ok_or_else(|| {
            let fault = if chart.exists() { "has no Chart.yaml" } else { "does not exist" };
            Diagnostic::new(format!("{name} {fault}"))
                .hint("name a chart's folder or .tgz, or give its name and its `chartRepo`")
                .into()
        })
    }

    /// The first of these files that `folder` has.
    fn read(&self, folder: &Path, names: &[&str]) -> Result<Option<Node>, Diagnostic> {
        let file = names.iter().map(|name| folder.join(name)).find(|file| file.is_file());
        file.map(|file| {
            self.parse(&self.context.read_text(&file, Origin::UNKNOWN)?, Origin::file(&file))
        })
        .transpose()
    }

    fn parse(&self, text: &str, file: Origin) -> Result<Node, Diagnostic> {
        yaml::read_one(text, file, Rules::KUBECTL, &self.context.warnings)
    }

    /// `chart` itself if it has all its dependencies, as a packaged one does.
    fn complete(&mut self, chart: &Path, depth: usize) -> Result<PathBuf> {
        let listed = self.read(chart, &["requirements.yaml", "Chart.yaml"])?.unwrap_or_default();
        let (subcharts, mut added) = (chart.join("charts"), Vec::new());
        let present = if subcharts.is_dir() { entries(&subcharts)? } else { Vec::new() };
        for dependency in listed.field("dependencies").items() {
            let name = dependency.field("name").str();
            let is_it = |entry: &PathBuf| {
                let entry = entry.to_string_lossy();
                let version = entry.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
                entry == name
                    || version.is_some_and(|it| {
                        it.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
                    })
            };
            if !present.iter().any(is_it) && dependency.field("repository").is_set() {
                let found = self.find(chart, dependency, depth);
                added.push(
                    found
                        .with_context(|| format!("for the dependency at {}", dependency.origin))?,
                );
            }
        }
        if added.is_empty() {
            return Ok(chart.to_owned());
        }
        // One chart may be listed under several aliases.
        added.sort();
        added.dedup();
        let scratch = tempfile::tempdir().context("cannot make a temporary folder for Helm")?;
        let (original, copy) = (chart.canonicalize()?, scratch.path().to_owned());
        fs::create_dir(copy.join("charts"))?;
        let own = entries(chart)?.into_iter().filter(|entry| entry != "charts");
        for entry in own.chain(present.iter().map(|entry| Path::new("charts").join(entry))) {
            symlink(original.join(&entry), copy.join(entry))?;
        }
        for (number, path) in added.iter().enumerate() {
            let extension = if path.is_dir() { "" } else { ".tgz" };
            symlink(path, copy.join(format!("charts/dependency-{number}{extension}")))?;
        }
        self.scratch.push(scratch);
        Ok(copy)
    }

    fn find(&mut self, chart: &Path, dependency: &Node, depth: usize) -> Result<PathBuf> {
        let text = |node: &Node, key| node.field(key).text().unwrap_or_default().to_owned();
        let (name, repository) = (text(dependency, "name"), text(dependency, "repository"));
        let Some(relative) = repository.strip_prefix("file://") else {
            let lock = self.read(chart, &["Chart.lock", "requirements.lock"])?.unwrap_or_default();
            let mut locked =
                lock.field("dependencies").items().iter().filter(|it| text(it, "name") == name);
            let range = text(dependency, "version");
            // An entry that the range no longer admits is out of date.
            let locked = locked.find(|it| fetch::is_in_range(&text(it, "version"), &range));
            let version = locked.map_or(range.clone(), |it| text(it, "version"));
            return Ok(self.fetcher.chart(&ChartAddress::in_repository(
                &repository,
                &name,
                &version,
            )?)?);
        };
        let folder = chart.join(relative);
        if self.repo_root.is_some_and(|root| !is_inside(&folder, root)) {
            return Err(Diagnostic::new(format!("`{repository}` leads out of its repo")).into());
        }
        if depth == CHART_DEPTH {
            return Err(Diagnostic::new(format!(
                "charts depend on each other more than {CHART_DEPTH} deep"
            ))
            .hint("look for a chart that depends on itself")
            .into());
        }
        self.metadata(&folder)?;
        Ok(self.complete(&folder, depth + 1)?.canonicalize()?)
    }
}

/// Sorted, and by name alone.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let names = fs::read_dir(folder)
        .and_then(|all| all.map(|entry| Ok(entry?.file_name().into())).collect());
    let mut names: Vec<PathBuf> =
        names.with_context(|| format!("cannot read {}", display_path(folder)))?;
    names.sort();
    Ok(names)
}

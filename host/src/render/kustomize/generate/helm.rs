//! Renders a chart with the user's `helm`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::diagnostic::{Diagnostic, Origin};
use crate::files;
use crate::render::kustomize::Kustomization;
use crate::render::kustomize::context::{KustomizationContext, objects_in};
use crate::render::kustomize::go::clean;
use crate::render::kustomize::kustomization::{HelmChart, HelmGlobals, OldHelmChart, ValuesMerge};
use crate::render::kustomize::load::{Content, Found, Parsed};
use crate::render::kustomize::model::{Resources, Tracked};
use crate::render::kustomize::provenance::Provenance;
use crate::resource::{Located, yaml};

/// The charts of `helmCharts`, and then those of the field that it replaced.
pub fn charts_of(
    kustomization: &Kustomization,
) -> impl Iterator<Item = (HelmGlobals, Located<HelmChart>)> {
    let charts = kustomization
        .helm_charts
        .iter()
        .map(|chart| (kustomization.helm_globals.clone(), chart.clone()));
    charts.chain(kustomization.helm_chart_inflation_generator.iter().map(modernise))
}

fn modernise(old: &Located<OldHelmChart>) -> (HelmGlobals, Located<HelmChart>) {
    let Located { value: old, origin } = old.clone();
    let value = HelmChart {
        name: old.chart_name,
        version: old.chart_version,
        repo: old.chart_repo_url,
        values_file: old.values,
        values_inline: old.values_local,
        values_merge: old.values_merge,
        release_name: old.release_name,
        namespace: old.release_namespace,
        ..HelmChart::default()
    };
    (
        HelmGlobals { chart_home: old.chart_home, config_home: old.helm_home },
        Located { value, origin },
    )
}

pub fn run(
    context: KustomizationContext<'_>,
    globals: &HelmGlobals,
    chart: &Located<HelmChart>,
    source: Option<Arc<Provenance>>,
    resources: &mut Resources,
) -> Result<()> {
    let program = context.loader.options.helm.as_deref().ok_or_else(|| {
        Diagnostic::new("this chart needs Helm")
            .at(chart.origin)
            .hint("pass `--enable-helm` to let kfx run it")
    })?;
    if chart.name.is_empty() {
        return Err(Diagnostic::new("this chart has no `name`").at(chart.origin).into());
    }
    // Values often hold passwords.
    let scratch = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .context("cannot make a temporary folder for Helm")?;
    let helm = Helm { context, program, globals, chart, scratch: scratch.path() };
    let output = Origin::named(format!("the output of the chart {}", chart.name));
    let text = files::into_text(helm.template(&helm.find_chart()?)?, output)?;
    let parsed = Parsed::new(&text, output, Content::Objects, context.dialect(), context.build())?;
    for object in objects_in(&parsed, context.build())? {
        let mut tracked =
            Tracked::new(object, parsed.bytes / parsed.documents.len() as u64, context.api);
        tracked.is_from_helm = true;
        tracked.source.clone_from(&source);
        resources.push(tracked, chart.origin)?;
    }
    Ok(())
}

struct Helm<'a> {
    context: KustomizationContext<'a>,
    program: &'a Path,
    globals: &'a HelmGlobals,
    chart: &'a Located<HelmChart>,
    scratch: &'a Path,
}

impl Helm<'_> {
    fn is_trusted(&self) -> bool {
        self.context.loader.is_trusted(self.context.folder, self.chart.origin)
    }

    /// The chart's folder. One that is not there yet is pulled.
    fn find_chart(&self) -> Result<PathBuf> {
        let HelmChart { name, version, repo, .. } = &self.chart.value;
        let mut home = PathBuf::from(match self.globals.chart_home.as_str() {
            "" => "charts",
            home => home,
        });
        if !repo.is_empty() && !version.is_empty() {
            home.push(format!("{name}-{version}"));
        }
        let own_home = clean(&self.context.folder.path.join(&home));
        if self.is_trusted() && own_home.join(name).is_dir() {
            return Ok(own_home.join(name));
        }
        let entry = home.join(name);
        match self.context.loader.find(
            self.context.folder,
            &entry.to_string_lossy(),
            self.chart.origin,
        ) {
            Ok(Found::Folder(path) | Found::File(path)) => Ok(path),
            Err(fault) if repo.is_empty() => {
                Err(fault.hint("put the chart there, or give its `repo`").into())
            }
            Err(_) if self.is_trusted() => self.pull(&own_home),
            // Nothing is written into a fetched repo, nor where one asks.
            Err(_) => self.pull(&self.scratch.join("charts")),
        }
    }

    /// Unpacks the chart into a folder below `home`, and answers with that.
    fn pull(&self, home: &Path) -> Result<PathBuf> {
        let HelmChart { name, version, repo, .. } = &self.chart.value;
        if self.context.loader.fetcher.is_offline() {
            return Err(Diagnostic::new(format!("--offline forbids pulling the chart {name}"))
                .at(self.chart.origin)
                .hint("build once where there is a network, and bring the `charts` folder along")
                .into());
        }
        let mut arguments = vec!["pull".into(), "--untar".into(), flag("untardir", home)];
        arguments
            .extend(given(&[("version", version)]).chain(switches(&[("devel", self.chart.devel)])));
        if repo.starts_with("oci://") {
            arguments
                .extend(["--".into(), format!("{}/{name}", repo.trim_end_matches('/')).into()]);
        } else {
            arguments.extend([flag("repo", repo), "--".into(), name.into()]);
        }
        self.execute(&arguments)?;
        Ok(home.join(Path::new(name).file_name().unwrap_or_default()))
    }

    fn template(&self, folder: &Path) -> Result<Vec<u8>> {
        let chart = &self.chart.value;
        let namespace =
            if chart.namespace.is_empty() { self.context.namespace } else { &chart.namespace };
        let mut arguments = vec![OsString::from("template")];
        for (index, values) in self.values(folder)?.iter().enumerate() {
            let file = self.scratch.join(format!("values-{index}.yaml"));
            fs::write(&file, values).context("cannot write a values file for Helm")?;
            arguments.push(flag("values", &file));
        }
        arguments.extend(given(&[
            ("namespace", namespace),
            ("name-template", &chart.name_template),
            ("kube-version", &chart.kube_version),
        ]));
        arguments.extend(chart.api_versions.iter().map(|version| flag("api-versions", version)));
        arguments.extend(switches(&[
            ("generate-name", chart.release_name.is_empty() && chart.name_template.is_empty()),
            ("include-crds", chart.include_crds),
            ("skip-tests", chart.skip_tests),
            ("no-hooks", chart.skip_hooks),
            ("debug", chart.debug),
            ("devel", chart.devel),
        ]));
        arguments.push("--".into());
        arguments.extend((!chart.release_name.is_empty()).then(|| (&chart.release_name).into()));
        arguments.push(folder.into());
        self.execute(&arguments)
    }

    /// The values files. Helm lets a later one win.
    fn values(&self, folder: &Path) -> Result<Vec<Vec<u8>>> {
        let read = |entry: &Located<String>| {
            Ok(self.context.loader.bytes(self.context.folder, entry, entry.origin)?.0)
        };
        let own = folder.join("values.yaml");
        let file = match &self.chart.values_file {
            Some(entry) => Some(read(entry)?),
            None if own.is_file() && !own.is_symlink() => {
                Some(self.context.build().read_bytes(&own, self.chart.origin)?)
            }
            None => None,
        };
        let inline = &self.chart.values_inline;
        let inline = inline.entries().next().is_some().then(|| yaml::write(inline).into_bytes());
        let first = match self.chart.values_merge {
            ValuesMerge::Override => [file, inline],
            ValuesMerge::Merge => [inline, file],
            ValuesMerge::Replace => [inline.or(file), None],
        };
        first
            .into_iter()
            .flatten()
            .map(Ok)
            .chain(self.chart.additional_values_files.iter().map(read))
            .collect()
    }

    fn execute(&self, arguments: &[OsString]) -> Result<Vec<u8>> {
        // A config home can hold plugins, so a fetched file does not get to choose it.
        let home = match self.globals.config_home.as_str() {
            home if !home.is_empty() && self.is_trusted() => PathBuf::from(home),
            _ => self.scratch.join("helm"),
        };
        let output = Command::new(self.program)
            .args(arguments)
            .env("HELM_CONFIG_HOME", &home)
            .env("HELM_CACHE_HOME", home.join(".cache"))
            .env("HELM_DATA_HOME", home.join(".data"))
            .stdin(Stdio::null())
            .output()
            .map_err(|error| {
                Diagnostic::new(format!("cannot run {}: {error}", self.program.display()))
                    .at(self.chart.origin)
                    .hint("install Helm, or name it with `--helm-command`")
            })?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(Diagnostic::new(format!("Helm failed on the chart {}", self.chart.name))
            .at(self.chart.origin)
            .cause(String::from_utf8_lossy(&output.stderr).trim())
            .into())
    }
}

/// One word, so that a value cannot become an option.
fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut flag = OsString::from(format!("--{name}="));
    flag.push(value);
    flag
}

fn given(flags: &[(&str, &str)]) -> impl Iterator<Item = OsString> {
    flags.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| flag(name, value))
}

fn switches(flags: &[(&str, bool)]) -> impl Iterator<Item = OsString> {
    flags.iter().filter(|(_, is_on)| *is_on).map(|(name, _)| format!("--{name}").into())
}

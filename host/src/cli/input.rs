//! The flags of every command that takes a config.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::connection::Connection;
use super::{Terminal, usage_error};
use crate::build::{Config, LoadOptions};
use crate::cluster::{ConnectOptions, is_plan_file};
use crate::diagnostic::{Diagnostic, display_path};
use crate::render::kustomize::{Dialect, LoadRestrictor};

/// What kfctl took before its flags, to say which half of an install was meant.
const KFCTL_HALVES: [&str; 2] = ["all", "k8s"];

#[derive(Clone, clap::Args)]
pub struct Input {
    /// A Pipeline, a KfDef or a folder with a kustomization: a path, a URL, or `-` for stdin
    #[arg(value_name = "CONFIG", required_unless_present = "file")]
    config: Option<String>,

    /// The same as CONFIG
    #[arg(short, long, value_name = "CONFIG")]
    file: Option<String>,

    /// Take a repo from this folder or archive, and do not fetch it
    #[arg(long, value_name = "NAME=PATH", value_parser = assignment, help_heading = "Config")]
    repo: Vec<(String, String)>,

    /// Only this application; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Config")]
    application: Vec<String>,

    /// Set a parameter of a KfDef's application
    #[arg(long, value_name = "APP.PARAM=VALUE", value_parser = assignment, help_heading = "Config")]
    set: Vec<(String, String)>,

    /// The installation's name, in place of the config's
    #[arg(long, help_heading = "Config")]
    name: Option<String>,

    /// The installation's namespace, in place of the config's
    #[arg(short, long, help_heading = "Config")]
    namespace: Option<String>,

    /// Let a fetched config read local files and variables, and grant capabilities
    #[arg(long, help_heading = "Config")]
    trust: bool,

    /// Refuse a remote input that kfx.lock does not pin
    #[arg(long, help_heading = "Config")]
    locked: bool,

    /// Open no connection, except to the cluster
    #[arg(long, help_heading = "Config")]
    offline: bool,

    /// Fail if the config gives a warning
    #[arg(long, help_heading = "Config")]
    strict: bool,

    /// The dialect [default: 3 under a KfDef, otherwise 5]
    #[arg(long, value_name = "VERSION", help_heading = "Kustomize")]
    kustomize_version: Option<Dialect>,

    /// Whether a kustomization may read files outside its folder
    #[arg(long, value_name = "RULE", help_heading = "Kustomize")]
    load_restrictor: Option<LoadRestrictor>,

    /// Let `helmCharts` run helm
    #[arg(long, help_heading = "Kustomize")]
    enable_helm: bool,

    /// The helm program
    #[arg(long, value_name = "PATH", default_value = "helm", help_heading = "Kustomize")]
    helm_command: PathBuf,

    #[command(flatten)]
    _kfctl: KfctlFlags,
}

// For the commands that need only an installation's name.
#[derive(clap::Args)]
#[command(mut_arg("config", |config| {
    config.required_unless_present("name").help("The installation's config. With --name, there need be none")
}))]
pub struct InstallationInput {
    #[command(flatten)]
    input: Input,
}

impl InstallationInput {
    pub fn first_word(&mut self) -> &mut Option<String> {
        &mut self.input.config
    }

    pub fn connect(
        &self,
        options: ConnectOptions,
        terminal: &Terminal,
    ) -> Result<(Option<Config>, Connection)> {
        let Input { config, file, name, namespace, application, .. } = &self.input;
        if config.is_some() || file.is_some() {
            let (config, connection) = Connection::for_config(&self.input, options, terminal)?;
            return Ok((Some(config), connection));
        }
        let Some(name) = name.as_deref().filter(|name| !name.is_empty()) else {
            usage_error("name the installation: give its config, or --name and --namespace");
        };
        let namespace = namespace.as_deref().filter(|namespace| !namespace.is_empty());
        Ok((None, Connection::open((name, namespace), application, options, terminal)?))
    }
}

// Accepted so that scripts written for kfctl keep working. kfx needs none of them.
#[derive(Clone, clap::Args)]
struct KfctlFlags {
    #[arg(short, long, hide = true, require_equals = true)]
    dump: Option<Option<bool>>,

    #[arg(long, hide = true, require_equals = true)]
    force_deletion: Option<Option<bool>>,

    #[arg(long, alias = "delete_storage", hide = true, require_equals = true)]
    delete_storage: Option<Option<bool>>,
}

impl Input {
    pub fn load(&self, terminal: &Terminal) -> Result<Config> {
        self.load_with(self.options(terminal))
    }

    pub fn load_with(&self, options: LoadOptions) -> Result<Config> {
        if let Some(path) = self.plan_file() {
            let fault = format!("{} is a plan, not a config", display_path(path));
            return Err(Diagnostic::new(fault).hint("only `kfx run` takes a plan").into());
        }
        Ok(Config::load(self.source(), options)?)
    }

    pub fn plan_file(&self) -> Option<&Path> {
        Some(Path::new(self.source())).filter(|path| is_plan_file(path))
    }

    /// After `-f`, the first bare word is no config: it is the command's own first argument.
    pub fn take_first_argument(&mut self) -> Option<String> {
        self.config.take_if(|_| self.file.is_some())
    }

    pub fn source(&self) -> &str {
        match (self.file.as_deref(), self.config.as_deref()) {
            (Some(_), Some(other)) if !KFCTL_HALVES.contains(&other) => usage_error(format_args!(
                "`{other}` and --file both name a config; give one of them"
            )),
            (file, config) => file.or(config).unwrap_or_default(),
        }
    }

    pub fn options(&self, terminal: &Terminal) -> LoadOptions {
        let input = self.clone();
        LoadOptions {
            repos: input.repo,
            applications: input.application,
            set: input.set,
            name: input.name,
            namespace: input.namespace,
            trust: input.trust,
            locked: input.locked,
            offline: input.offline,
            strict: input.strict,
            dialect: input.kustomize_version,
            load_restrictor: input.load_restrictor,
            helm: input.enable_helm.then_some(input.helm_command),
            ui: terminal.ui(),
            ..LoadOptions::default()
        }
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected a name, `=` and a value"),
    }
}

//! Runs one command for several of a Pipeline's targets, in the order of the file.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Input, Terminal, usage_error};
use crate::build::{Config, ConfigText, LoadOptions, thread};
use crate::cluster::{ConnectOptions, Endpoint};
use crate::config::unknown_target;
use crate::diagnostic::Diagnostic;
use crate::ui::Ui;

pub struct EachTarget<'a> {
    pub input: &'a Input,
    /// None if the command needs no cluster.
    pub cluster: Option<ConnectOptions>,
    /// Whether an exit code of 1 is a finding, such as a difference, and no failure.
    pub only_reports: bool,
}

impl EachTarget<'_> {
    pub fn run(
        self,
        command: impl Fn(Input) -> Result<ExitCode>,
        terminal: &Terminal,
    ) -> Result<ExitCode> {
        let names = thread::run(|| self.checked_names())?;
        let (mut documents, mut outcome) = (Vec::new(), Ok(ExitCode::SUCCESS));
        for (place, name) in names.iter().enumerate() {
            let (result, document) =
                terminal.for_target(name, || command(self.input.with_target(Some(name))));
            documents.extend(document.map(|mut document: Value| {
                document["target"] = json!(name);
                document
            }));
            match result {
                Ok(ExitCode::SUCCESS) => {}
                Ok(ExitCode::FAILURE) if self.only_reports => outcome = result,
                _ => {
                    if let rest @ [_, ..] = &names[place + 1..] {
                        terminal
                            .note(format_args!("stopping at {name}, before {}", rest.join(", ")));
                    }
                    outcome = result;
                    break;
                }
            }
        }
        if !documents.is_empty() {
            terminal.print_json(&json!({"targets": documents}))?;
        }
        outcome
    }

    /// A fault in the last target's settings must not show only once the first has been applied.
    fn checked_names(&self) -> Result<Vec<String>> {
        let input = self.input;
        if !input.has_config() || input.source() == "-" || input.plan_file().is_some() {
            usage_error("several targets need a config in a file or at a URL");
        }
        if self
            .cluster
            .as_ref()
            .is_some_and(|it| it.context.as_ref().is_some_and(|name| !name.is_empty()))
        {
            usage_error(
                "--context would send every target to one cluster; give one target, or leave it out",
            );
        }
        let options = LoadOptions {
            ui: Ui::default(),
            ..input.with_target(None).options(&Terminal::default())
        };
        let text = ConfigText::read(input.source().as_ref(), options)?;
        let mut names = text.target_names();
        if names.is_empty() {
            text.config(None)?;
            return Err(Diagnostic::new("the config has no targets")
                .hint("list them under `spec.targets`")
                .into());
        }
        if let Some(name) = input.target.iter().find(|name| !names.contains(name)) {
            return Err(unknown_target(name, names.iter().map(String::as_str)).into());
        }
        names.retain(|name| input.all_targets || input.target.contains(name));
        let mut places = BTreeMap::new();
        for name in &names {
            let Some(place) = self.place(&text.config(Some(name.clone()))?)? else { continue };
            if let Some(other) = places.insert(place.clone(), name) {
                return Err(Diagnostic::new(format!(
                    "the targets {other} and {name} are both {place}"
                ))
                .hint("give each a `context` or a `namespace` of its own")
                .into());
            }
        }
        Ok(names)
    }

    fn place(&self, config: &Config) -> Result<Option<String>> {
        let Some(options) = self.cluster.clone() else { return Ok(None) };
        let endpoint = Endpoint::of_config(config, options.ui(Ui::default()))?;
        let installation = endpoint.installation(config.name()?, config.namespace());
        Ok(Some(format!("the installation {installation} at {}", endpoint.server())))
    }
}

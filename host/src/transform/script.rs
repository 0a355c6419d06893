//! A Starlark script, and what passes between kfx and the built-in that interprets it.
//!
//! The interpreter is a guest like any other. It gets the script in place of settings, and answers
//! in reports. Its source is in `transformers/script`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Description;
use super::invocation::Invocation;
use super::items::Id;
use super::messages::Level;
use crate::config::Capability;
use crate::diagnostic::{Diagnostic, Origin};
use crate::files;
use crate::resource::Node;

pub struct Script {
    /// After as many empty lines as come before it in its file, so that line numbers are the file's.
    source: String,
    file: Origin,
}

/// What `warn` or `deny` was told.
#[derive(Deserialize)]
struct Violation {
    object: Option<Id>,
    #[serde(default)]
    pointer: String,
    text: String,
    line: Option<usize>,
}

impl Script {
    /// `key` is the line of `script` in a config.
    pub fn inline(text: &str, key: Origin) -> Self {
        match key.text_below() {
            Some(start) => Self::new(text, start),
            // In quotes, as in a JSON config, its lines are not the file's.
            None if text.trim_end().contains('\n') => {
                Self::new(text, Origin::named(format!("{key}: script")))
            }
            None => Self::new(text, key),
        }
    }

    /// If `origin` has a line, `text` starts there.
    fn new(text: &str, origin: Origin) -> Self {
        let before = "\n".repeat(origin.line().map_or(0, |line| line - 1));
        Self { source: before + &text.replace("\r\n", "\n"), file: origin.at_line(0) }
    }

    pub fn decode(content: &[u8], file: Origin) -> Result<Self, Diagnostic> {
        files::refuse_lfs_pointer(content)?;
        Ok(Self::new(&files::into_text(content.to_vec(), file)?, file))
    }

    /// The interpreter's settings. Without the script's own, it describes the script.
    pub(super) fn request(&self, settings: Option<&str>, invocation: &Invocation) -> String {
        let (file, source) = (json!(self.file.to_string()), json!(self.source));
        let (settings, secrets) =
            (settings.unwrap_or("null"), invocation.is_granted(Capability::Secrets));
        format!(
            r#"{{"file":{file},"source":{source},"settings":{settings},"seesSecrets":{secrets}}}"#
        )
    }

    /// Where the script made the mistake that ended it.
    pub(super) fn mistake(&self, invocation: &mut Invocation) -> Option<Origin> {
        let line = invocation.take_reports("line").next()?;
        Some(self.file.at_line(line.text()?.parse().ok()?))
    }

    /// Logs each `warn` and `deny`, with the line of the manifest and the line of the script.
    pub(super) fn log_violations(&self, invocation: &mut Invocation) -> Result<(), Diagnostic> {
        for (topic, level) in [("warn", Level::Warning), ("deny", Level::Violation)] {
            for report in Vec::from_iter(invocation.take_reports(topic)) {
                let Violation { object, pointer, text, line } = decode(&report)?;
                let subject = object.map(|id| invocation.items.locate(id, &pointer)).transpose()?;
                let subject = match subject {
                    Some((identity, Origin::UNKNOWN)) => format!("{identity}: "),
                    Some((identity, origin)) => format!("{origin}: {identity}: "),
                    None => String::new(),
                };
                let call = self.file.at_line(line.unwrap_or_default());
                invocation.log(level, format!("{subject}{text} ({call})"), None)?;
            }
        }
        Ok(())
    }
}

/// What the interpreter found in the script that `module` names.
pub(super) fn description(
    module: &str,
    invocation: &mut Invocation,
) -> Result<Description, Diagnostic> {
    let report = invocation.take_reports("description").next().unwrap_or_default();
    let mut description: Value = decode(&report)?;
    let last = module.rsplit('/').next().unwrap_or(module);
    description["name"] = last.split(['.', ':', '@']).next().into();
    Description::parse(&description.to_string())
}

fn decode<T: for<'a> Deserialize<'a>>(report: &Node) -> Result<T, Diagnostic> {
    serde_json::from_str(&report.to_json())
        .map_err(|error| Diagnostic::new("its interpreter's report cannot be read").cause(error))
}

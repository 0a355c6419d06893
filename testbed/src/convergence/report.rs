//! What one call of kfx said.

use std::collections::BTreeSet;
use std::fmt;
use std::process::Output;

use anyhow::Result;
use serde_json::Value;

use super::object::{Id, items, text};

pub struct Report {
    command: String,
    pub exit: Option<i32>,
    /// Empty if kfx stopped before it had a plan.
    pub outcomes: Vec<Outcome>,
    pub revision: Option<u64>,
    pub stderr: String,
}

pub struct Outcome {
    pub id: Id,
    pub action: String,
    pub message: String,
    pub hint: String,
    diff: String,
}

impl Report {
    pub fn new(command: String, output: &Output) -> Result<Self> {
        let json = match output.stdout.as_slice() {
            [] => Value::Null,
            stdout => serde_json::from_slice(stdout)?,
        };
        let outcomes = items(&json["objects"]).iter().map(|object| {
            let [action, message, hint, diff] =
                ["action", "message", "hint", "diff"].map(|key| text(&object[key]).to_owned());
            Outcome { id: Id::new(&object["kind"], object), action, message, hint, diff }
        });
        Ok(Self {
            command,
            exit: output.status.code(),
            outcomes: outcomes.collect(),
            revision: json["revision"].as_u64(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        })
    }

    pub fn succeeded(&self) -> bool {
        self.exit == Some(0)
    }

    pub fn failures(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().filter(|outcome| outcome.action == "failed")
    }

    pub fn changed(&self) -> BTreeSet<&Id> {
        let actions = ["created", "configured", "recreated", "deleted"];
        let changed = self.outcomes.iter().filter(|o| actions.contains(&o.action.as_str()));
        changed.map(|outcome| &outcome.id).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exit = self.exit.map_or("a signal".into(), |code| code.to_string());
        writeln!(f, "`{}` exits with {exit}", self.command.trim_end())?;
        for outcome in self.outcomes.iter().filter(|outcome| outcome.action != "unchanged") {
            writeln!(f, "  {} {} {:.600}", outcome.action, outcome.id, outcome.message)?;
            if !outcome.hint.is_empty() {
                writeln!(f, "    hint: {}", outcome.hint)?;
            }
            let mut changes = outcome.diff.lines().filter(|line| line.starts_with(['+', '-']));
            if outcome.action == "configured" {
                changes.try_for_each(|line| writeln!(f, "    {line}"))?;
            }
        }
        if self.outcomes.is_empty() {
            self.stderr.lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        Ok(())
    }
}

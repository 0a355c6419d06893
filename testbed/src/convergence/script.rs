//! The steps of a trial, and their text: one to a line, with `#` before a comment.
//!
//! A step names an object by its handle in the catalogue, whatever the object is called by then. A
//! step on an object that is not there does nothing, so any part of a script is a script.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};
use serde_json::Value;

use super::catalogue::{self, Template};

#[derive(Clone, Debug, PartialEq)]
pub struct Script(pub(super) Vec<Step>);

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `add web`, and so on: changes the config.
    Config(&'static Template, Change),
    /// Changes the cluster behind kfx's back.
    Cluster(&'static Template, Interference),
    /// `run --recreate`: runs kfx, and follows its hints until it succeeds.
    Run(Vec<String>),
    /// `plan --recreate`: the same through `kfx plan` and `kfx run FILE`.
    Plan(Vec<String>),
    /// `rollback`: goes back to the config of an earlier run that succeeded, if there is one.
    Rollback(Vec<String>),
    /// `kill 3`: the next of those three is first started, and killed after this many writes.
    Kill(usize),
    /// `delete --application=a`
    Delete(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// `add web`: its manifest from the catalogue, in the application `a`.
    Add,
    /// `remove web`
    Remove,
    /// `move web b`: to another application.
    Move(String),
    /// `set web spec.replicas 2`
    Set(String, Value),
    /// `unset web spec.replicas`
    Unset(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Interference {
    /// `kubectl web set env @ A=1`, where `@` stands for the object.
    Kubectl(String),
    /// `hand web patch spec.replicas 2`: sets a field with one of `hand::VERBS`.
    Hand { verb: String, path: String, value: Value },
    /// `autoscale web 3`
    Autoscale(u32),
    /// `own database statefulset claim`: an operator makes objects, each owned by the one before.
    Own(Vec<String>),
}

impl Step {
    pub fn object(&self) -> Option<&'static Template> {
        match self {
            Self::Config(object, _) | Self::Cluster(object, _) => Some(object),
            _ => None,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spaced = |words: &[String]| String::from_iter(words.iter().map(|w| format!(" {w}")));
        match self {
            Self::Config(object, change) => match change {
                Change::Add => write!(f, "add {object}"),
                Change::Remove => write!(f, "remove {object}"),
                Change::Move(application) => write!(f, "move {object} {application}"),
                Change::Set(path, value) => write!(f, "set {object} {path} {value}"),
                Change::Unset(path) => write!(f, "unset {object} {path}"),
            },
            Self::Cluster(object, interference) => match interference {
                Interference::Kubectl(line) => write!(f, "kubectl {object} {line}"),
                Interference::Hand { verb, path, value } => {
                    write!(f, "hand {object} {verb} {path} {value}")
                }
                Interference::Autoscale(replicas) => write!(f, "autoscale {object} {replicas}"),
                Interference::Own(kinds) => write!(f, "own {object}{}", spaced(kinds)),
            },
            Self::Run(flags) => write!(f, "run{}", spaced(flags)),
            Self::Plan(flags) => write!(f, "plan{}", spaced(flags)),
            Self::Rollback(flags) => write!(f, "rollback{}", spaced(flags)),
            Self::Kill(writes) => write!(f, "kill {writes}"),
            Self::Delete(flags) => write!(f, "delete{}", spaced(flags)),
        }
    }
}

impl FromStr for Step {
    type Err = Error;

    fn from_str(mut line: &str) -> Result<Self> {
        let rest = &mut line;
        let words = |text: &str| text.split_whitespace().map(String::from).collect();
        let keyword = word(rest);
        let object = match keyword.as_str() {
            "run" => return Ok(Self::Run(words(rest))),
            "plan" => return Ok(Self::Plan(words(rest))),
            "rollback" => return Ok(Self::Rollback(words(rest))),
            "kill" => return Ok(Self::Kill(rest.parse()?)),
            "delete" => return Ok(Self::Delete(words(rest))),
            _ => catalogue::find(&word(rest)).context("the catalogue has no such object")?,
        };
        Ok(match keyword.as_str() {
            "add" => Self::Config(object, Change::Add),
            "remove" => Self::Config(object, Change::Remove),
            "move" => Self::Config(object, Change::Move(word(rest))),
            "set" => Self::Config(object, Change::Set(word(rest), rest.parse()?)),
            "unset" => Self::Config(object, Change::Unset(word(rest))),
            "kubectl" => Self::Cluster(object, Interference::Kubectl((*rest).to_owned())),
            "hand" => {
                let (verb, path) = (word(rest), word(rest));
                Self::Cluster(object, Interference::Hand { verb, path, value: rest.parse()? })
            }
            "autoscale" => Self::Cluster(object, Interference::Autoscale(rest.parse()?)),
            "own" => Self::Cluster(object, Interference::Own(words(rest))),
            _ => bail!("there is no step `{keyword}`"),
        })
    }
}

/// Takes the first word off `text`.
fn word(text: &mut &str) -> String {
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    *text = rest;
    first.to_owned()
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|step| writeln!(f, "{step}"))
    }
}

impl FromStr for Script {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lines = text.lines().map(str::trim);
        let steps = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        let steps = steps.map(|line| line.parse().with_context(|| format!("cannot read `{line}`")));
        steps.collect::<Result<_>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::Script;
    use crate::convergence::generator;

    #[test]
    fn a_printed_script_reads_back_the_same() {
        for script in (0..200).map(generator::script) {
            assert_eq!(script.to_string().parse::<Script>().unwrap(), script);
        }
    }
}

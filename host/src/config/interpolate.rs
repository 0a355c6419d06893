//! Fills `${env:NAME}`, `${env:NAME:-default}`, `${file:PATH}` and `${var:NAME}` in a Pipeline's strings.
//!
//! It works on parsed values and never looks at its own output, so what it fills in stays text.

use std::env::{self, VarError};
use std::path::Path;

use super::Location;
use super::variables::{self, VariableUse, Variables};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin};
use crate::limits::{FILLED_BYTES, MIB};
use crate::resource::yaml::{self, Rules};
use crate::resource::{Fields, Map, Node, Scalar, Text, Value};

pub(super) struct Filler<'a> {
    config: &'a Location,
    context: &'a BuildContext,
    /// Without any, `${var:…}` stays as it is.
    variables: Option<Variables>,
    /// The variables that the current entry has used.
    used: Vec<(Text, Node)>,
    bytes_read: u64,
}

impl<'a> Filler<'a> {
    pub fn new(config: &'a Location, context: &'a BuildContext) -> Self {
        Self { config, context, variables: None, used: Vec::new(), bytes_read: 0 }
    }

    /// For what defines the variables.
    pub fn fill_without_variables(&mut self, node: &mut Node) -> Result<(), Diagnostic> {
        if let Some(user) = scalars(node).find(|it| it.str().replace("$${", "").contains("${var:"))
        {
            return Err(Diagnostic::new("`vars` and `targets` cannot use a variable")
                .at(user.origin)
                .hint("write the value out, or join the variables where they are used"));
        }
        self.visit(node, &[])
    }

    /// Also drops the entries whose `when` is false. Nothing else in those is read.
    pub fn fill_pipeline(
        mut self,
        pipeline: &mut Node,
        variables: Option<Variables>,
    ) -> Result<Vec<VariableUse>, Diagnostic> {
        self.variables = variables;
        let mut uses = Vec::new();
        for (key, part) in pipeline.as_map_mut().into_iter().flat_map(Map::iter_mut) {
            match part.as_map_mut().filter(|_| key == "spec") {
                Some(spec) => spec
                    .iter_mut()
                    .try_for_each(|(key, list)| self.entries(key, list, &mut uses))?,
                None => self.visit(part, &[key])?,
            }
        }
        Ok(uses)
    }

    fn entries(
        &mut self,
        key: &str,
        node: &mut Node,
        uses: &mut Vec<VariableUse>,
    ) -> Result<(), Diagnostic> {
        let Some(list) = node.as_list_mut() else { return self.visit(node, &["spec", key]) };
        let mut wanted = Vec::new();
        for mut entry in list.iter().cloned() {
            if matches!(key, "sources" | "transformers") && !self.is_wanted(&mut entry)? {
                continue;
            }
            let end =
                |it: &Node| it.origin.line().map(|line| line + it.str().matches('\n').count());
            let lines = entry.origin.line().unwrap_or(0)
                ..=scalars(&entry).filter_map(end).max().unwrap_or(0);
            self.used.clear();
            self.visit(&mut entry, &["spec", key])?;
            let file = entry.origin;
            uses.extend(self.used.drain(..).map(|(name, value)| VariableUse {
                name,
                value,
                file,
                lines: lines.clone(),
            }));
            wanted.push(entry);
        }
        *list = wanted.into_iter().collect();
        Ok(())
    }

    fn is_wanted(&mut self, entry: &mut Node) -> Result<bool, Diagnostic> {
        let Some(mut when) = entry.as_map_mut().and_then(|entry| entry.remove("when")) else {
            return Ok(true);
        };
        self.visit(&mut when, &[])?;
        when.boolean().or(when.str().parse().ok()).ok_or_else(|| {
            Diagnostic::new(format!("`when` takes a boolean, not {}", when.describe()))
                .at(when.origin)
                .hint("write `${var:NAME}`, and give that variable a default of true or false under `spec.vars`")
        })
    }

    /// `keys` lead from the top to `node`.
    fn visit(&mut self, node: &mut Node, keys: &[&str]) -> Result<(), Diagnostic> {
        let origin = node.origin;
        // A value could close a string there, and go on as code.
        if keys == ["spec", "transformers", "script"] {
            return Ok(());
        }
        let name = node.str().strip_prefix("${var:").and_then(|rest| rest.strip_suffix('}'));
        if let Some(name) =
            name.filter(|name| self.variables.is_some() && !name.contains(['{', '}']))
        {
            *node = variables::as_value(
                &self.variable(name).map_err(|fault| fault.at(origin))?,
                origin,
            );
            return Ok(());
        }
        match &mut node.value {
            Value::Map(map) => map
                .iter_mut()
                .try_for_each(|(key, value)| self.visit(value, &[keys, &[key]].concat())),
            Value::List(list) => {
                list.make_mut().iter_mut().try_for_each(|item| self.visit(item, keys))
            }
            Value::Scalar(scalar) if scalar.text.contains("${") => {
                let filled = match keys {
                    ["spec", "patches", "patch"] => self.patch(&scalar.text, origin),
                    ["spec", "configMapGenerator" | "secretGenerator", "literals"] => {
                        self.literal(&scalar.text, origin)
                    }
                    _ => self.text(&scalar.text, origin),
                };
                let filled = filled.map_err(|fault| fault.at(origin))?;
                *scalar = Scalar { quoted: true, ..Scalar::string(filled) };
                Ok(())
            }
            Value::Scalar(_) => Ok(()),
        }
    }

    /// An inline patch is YAML itself, so it too is parsed before it is filled.
    fn patch(&mut self, text: &str, origin: Origin) -> Result<String, Diagnostic> {
        let origin = origin.text_below().unwrap_or(origin);
        let mut documents = yaml::read(text, origin, Rules::CONFIG, &self.context.warnings)?;
        documents.iter_mut().try_for_each(|document| self.visit(document, &["patch"]))?;
        Ok(documents.iter().map(|document| format!("---\n{}\n", as_written(document))).collect())
    }

    /// A generator takes a pair of quotes off the value of `KEY=VALUE`, so it is given a spare one.
    fn literal(&mut self, text: &str, origin: Origin) -> Result<String, Diagnostic> {
        let is_closed =
            |key: &str| key.rsplit_once("${").is_none_or(|(_, rest)| rest.contains('}'));
        let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let Some((key, value)) = splits.find(|(key, _)| is_closed(key)) else {
            return self.text(text, origin);
        };
        let unquoted = ['"', '\''].iter().find_map(|&q| value.strip_prefix(q)?.strip_suffix(q));
        let value = self.text(unquoted.unwrap_or(value), origin)?;
        Ok(format!("{}=\"{value}\"", self.text(key, origin)?))
    }

    fn text(&mut self, text: &str, origin: Origin) -> Result<String, Diagnostic> {
        fill(text, self.variables.is_some(), |source, argument| {
            let value = match source {
                Source::Env => environment_variable(argument, self.config)?,
                Source::File => file(argument, self.config, origin, self.context)?,
                Source::Var => return variables::as_text(argument, &self.variable(argument)?),
            };
            self.count(value.len() as u64)?;
            Ok(value)
        })
    }

    fn variable(&mut self, name: &str) -> Result<Node, Diagnostic> {
        let value = self.variables.get_or_insert_default().get(name)?.clone();
        self.count(value.weight())?;
        self.used.push((name.into(), value.clone()));
        Ok(value)
    }

    fn count(&mut self, bytes: u64) -> Result<(), Diagnostic> {
        self.bytes_read += bytes;
        if self.bytes_read > FILLED_BYTES {
            return Err(Diagnostic::new(format!(
                "variables and files add more than {} MiB to the Pipeline",
                FILLED_BYTES / MIB
            )));
        }
        Ok(())
    }
}

fn scalars(node: &Node) -> impl Iterator<Item = &Node> {
    node.descendants().filter(|node| node.as_scalar().is_some())
}

/// One line of YAML in which numbers and booleans keep their spelling, for kustomize to type.
fn as_written(node: &Node) -> String {
    let entry = |(key, value): (&Text, &Node)| format!("{}: {}", quoted(key), as_written(value));
    match &node.value {
        Value::Map(map) => format!("{{{}}}", Vec::from_iter(map.iter().map(entry)).join(", ")),
        Value::List(list) => {
            format!("[{}]", Vec::from_iter(list.iter().map(as_written)).join(", "))
        }
        Value::Scalar(_) if node.is_null() => "null".to_owned(),
        Value::Scalar(scalar) if scalar.is_string() => quoted(&scalar.text),
        Value::Scalar(scalar) => scalar.text.to_string(),
    }
}

/// Not as JSON, which leaves bare some characters that YAML refuses or takes for a line break.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        ' '..='~' if c != '"' && c != '\\' => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

#[derive(Debug)]
enum Source {
    Env,
    File,
    Var,
}

/// Any other `${…}` is left for whoever it is meant for, such as a shell.
fn fill(
    mut text: &str,
    has_variables: bool,
    mut read: impl FnMut(Source, &str) -> Result<String, Diagnostic>,
) -> Result<String, Diagnostic> {
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once("${") {
        let escaped = before.strip_suffix('$');
        filled.push_str(escaped.unwrap_or(before));
        let (source, rest) = match after.split_once(':') {
            Some(("env", rest)) if escaped.is_none() => (Source::Env, rest),
            Some(("file", rest)) if escaped.is_none() => (Source::File, rest),
            Some(("var", rest)) if escaped.is_none() && has_variables => (Source::Var, rest),
            _ => {
                filled.push_str("${");
                text = after;
                continue;
            }
        };
        let (argument, rest) = rest.split_once('}').ok_or_else(|| {
            Diagnostic::new("this `${` is not closed")
                .hint("add `}`, or write `$${` to keep it as text")
        })?;
        if argument.contains('{') {
            return Err(Diagnostic::new("a `${…}` cannot hold another, or any `{`")
                .hint("give a default with no braces"));
        }
        filled.push_str(&read(source, argument)?);
        text = rest;
    }
    Ok(filled + text)
}

fn environment_variable(argument: &str, config: &Location) -> Result<String, Diagnostic> {
    let (name, default) = argument.split_once(":-").map_or((argument, None), |(n, d)| (n, Some(d)));
    config.require_trust(&format!("read the variable {name}"))?;
    match (env::var(name), default) {
        (Ok(value), None) => Ok(value),
        (Ok(value), Some(_)) if !value.is_empty() => Ok(value),
        (Err(VarError::NotUnicode(_)), _) => {
            Err(Diagnostic::new(format!("the variable {name} is not UTF-8")))
        }
        (_, Some(default)) => Ok(default.to_owned()),
        (Err(VarError::NotPresent), None) => {
            Err(Diagnostic::new(format!("the variable {name} is not set"))
                .hint(format!("set it, or give a default: ${{env:{name}:-VALUE}}")))
        }
    }
}

/// As in a shell's `$(cat …)`, a one-line file loses the line break that an editor adds.
fn file(
    path: &str,
    config: &Location,
    named_at: Origin,
    context: &BuildContext,
) -> Result<String, Diagnostic> {
    let text =
        context.read_text(&config.local_path(Path::new(path))?, named_at)?.replace("\r\n", "\n");
    Ok(text.strip_suffix('\n').filter(|line| !line.contains('\n')).unwrap_or(&text).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(text: &str) -> Result<String, Diagnostic> {
        fill(text, false, |source, argument| Ok(format!("<{source:?} {argument} ${{env:AGAIN}}>")))
    }

    #[test]
    fn each_reference_is_filled_once() {
        let expected = "a<Env A:-x ${env:AGAIN}>b<File c/d ${env:AGAIN}>";
        assert_eq!(filled("a${env:A:-x}b${file:c/d}").unwrap(), expected);
    }

    #[test]
    fn escapes_and_other_programs_variables_stay() {
        assert_eq!(
            filled("$${env:A} ${HOME} ${X:-y} $$ ${").unwrap(),
            "${env:A} ${HOME} ${X:-y} $$ ${"
        );
    }

    #[test]
    fn an_open_reference_is_refused() {
        assert_eq!(filled("${env:A").unwrap_err().to_string(), "this `${` is not closed");
    }

    #[test]
    fn a_reference_inside_a_default_is_refused() {
        assert!(
            filled("${env:A:-${env:B}}").unwrap_err().to_string().contains("cannot hold another")
        );
    }
}

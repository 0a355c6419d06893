//! What `kfx explain` prints, as text and as JSON.

use std::fmt;

use serde::Serialize;

use super::blame::{Blame, Event};
use super::{Field, FieldSegment, History};
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::{Cause, Identity, Node, Object, yaml};
use crate::style::{BOLD, CYAN, DIM, RED, styled};
use crate::text::printable;

/// Who did something to a field.
#[derive(Serialize)]
struct Author {
    /// `manifest`, a kustomization's field, or a transformer.
    by: String,
    /// The line that asked for it.
    at: Option<String>,
    /// Where the value was written, if that is somewhere else.
    from: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    variables: Vec<Variable>,
}

#[derive(Serialize)]
struct Variable {
    name: String,
    /// Where it was set.
    at: String,
}

impl Author {
    fn new(cause: &Cause, source: Option<Origin>) -> Self {
        let known = |origin: Origin| (origin != Origin::UNKNOWN).then(|| origin.to_string());
        let (at, from) = match source {
            Some(source) if source.is_beside(cause.origin) => (source, None),
            source => (cause.origin, source),
        };
        Self {
            by: cause.what.to_string(),
            at: known(at),
            from: from.and_then(known),
            variables: Vec::new(),
        }
    }

    fn of(event: &Event<'_>, history: &History) -> Self {
        let variables = history.variables(event).into_iter();
        let variables = variables
            .map(|it| Variable { name: it.name.to_string(), at: it.value.origin.to_string() });
        Self { variables: variables.collect(), ..Self::new(event.cause, event.source) }
    }

    fn text(&self) -> String {
        let at = self.at.as_deref().unwrap_or_default();
        let mut from = self.from.as_ref().map(|from| format!(", from {from}")).unwrap_or_default();
        from.extend(
            self.variables
                .iter()
                .map(|it| format!(", with the variable {} from {}", it.name, it.at)),
        );
        let text = if self.by == Cause::MANIFEST {
            format!("{at}{from}")
        } else {
            format!("{}: {at}{from}", self.by)
        };
        printable(&text).into_owned()
    }
}

/// An object with the last author of each field.
#[derive(Serialize)]
pub struct ObjectReport<'a> {
    object: Identity,
    fields: Vec<Line<'a>>,
    removed: Vec<Line<'a>>,
}

#[derive(Serialize)]
struct Line<'a> {
    field: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'a Node>,
    #[serde(flatten)]
    author: Author,
    /// The YAML that leads up to the value: the lines of any parents, and its own key or dash.
    #[serde(skip)]
    lead: String,
}

impl<'a> ObjectReport<'a> {
    pub fn new(object: &Object, history: &'a History) -> Self {
        let removal = |(field, cause): (Field, &Cause)| Line {
            field: field.to_string(),
            value: None,
            author: Author::new(cause, None),
            lead: String::new(),
        };
        let removed = history.removals().into_iter().map(removal).collect();
        let mut report = Self { object: object.identity(), fields: Vec::new(), removed };
        report.add_leaves(history, &history.blame(), &Field::default(), 0, String::new());
        report
    }

    fn add_leaves(
        &mut self,
        history: &History,
        blame: &Blame<'a>,
        field: &Field,
        indent: usize,
        mut lead: String,
    ) {
        let children = blame.children();
        if children.is_empty() {
            let last = blame.events().next_back();
            let author = last.as_ref().map(|event| Author::of(event, history));
            let line = |author| Line {
                field: field.to_string(),
                value: Some(blame.value()),
                author,
                lead,
            };
            return self.fields.extend(author.map(line));
        }
        for (step, child) in children {
            let mut lead = std::mem::take(&mut lead);
            if !lead.ends_with("- ") {
                lead += if lead.is_empty() { "" } else { "\n" };
                lead += &" ".repeat(indent);
            }
            let is_list = child.value().as_list().is_some();
            let (lead, indent) = match &step {
                FieldSegment::Key(key) => (
                    format!("{lead}{}: ", printable(key)),
                    if is_list { indent } else { indent + 2 },
                ),
                _ => (lead + "- ", indent + 2),
            };
            self.add_leaves(history, &child, &field.join(step), indent, lead);
        }
    }
}

impl fmt::Display for ObjectReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// The authors line up here, unless the YAML is wider.
        const WIDTH: usize = 60;

        for Line { lead, value, author, .. } in &self.fields {
            let (parents, own) = lead.rsplit_once('\n').unwrap_or(("", lead));
            parents.lines().try_for_each(|line| writeln!(f, "{}", line.trim_end()))?;
            let value = value.map(yaml::write).unwrap_or_default();
            let (first, rest) = value.split_once('\n').unwrap_or_default();
            let style = if author.by == Cause::MANIFEST { DIM } else { CYAN };
            let comment = styled(style, format!("# {}", author.text()));
            writeln!(f, "{:WIDTH$} {comment}", format!("{own}{first}"))?;
            let indent = own.len() - own.trim_start_matches([' ', '-']).len();
            rest.lines().try_for_each(|line| {
                writeln!(f, "{}", format!("{:indent$}{line}", "").trim_end())
            })?;
        }
        self.removed.iter().try_for_each(|Line { field, author, .. }| {
            writeln!(f, "{}", styled(RED, format!("# {field} was removed by {}", author.text())))
        })
    }
}

/// One field, with its value after each change.
#[derive(Serialize)]
pub struct FieldReport<'a> {
    object: Identity,
    field: String,
    history: Vec<HistoryRow<'a>>,
}

#[derive(Serialize)]
struct HistoryRow<'a> {
    #[serde(flatten)]
    author: Author,
    removed: bool,
    value: Option<&'a Node>,
}

impl<'a> FieldReport<'a> {
    pub fn new(object: &Object, history: &'a History, field: &Field) -> Result<Self, Diagnostic> {
        let entry = |event: Event<'a>| HistoryRow {
            author: Author::of(&event, history),
            removed: event.value.is_none(),
            value: event.value,
        };
        let entries: Vec<_> = history.events(field).into_iter().map(entry).collect();
        if entries.is_empty() {
            let fields = ObjectReport::new(object, history).fields;
            return Err(Diagnostic::new(format!("{object} never had the field {field}"))
                .suggest(&field.to_string(), fields.iter().map(|line| line.field.as_str())));
        }
        Ok(Self { object: object.identity(), field: field.to_string(), history: entries })
    }
}

impl fmt::Display for FieldReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {}", styled(BOLD, printable(&self.object.to_string())), self.field)?;
        for (number, HistoryRow { author, value, .. }) in (1..).zip(&self.history) {
            writeln!(f, "{number:>3}. {}", styled(CYAN, author.text()))?;
            match value {
                Some(value) => {
                    yaml::write(value).lines().try_for_each(|line| writeln!(f, "     {line}"))?
                }
                None => writeln!(f, "     {}", styled(RED, "(removed)"))?,
            }
        }
        Ok(())
    }
}

//! What `run --dry-run` prints: what each transformer changed, and the order of the install.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use super::{Format, Terminal};
use crate::build::Build;
use crate::diagnostic::Origin;
use crate::explain::{Change, Mask, changes, waves};
use crate::resource::{Identity, Node, Object, Until, Value};
use crate::style::{BOLD, DIM, GREEN, RED, YELLOW, styled};
use crate::text::{counted, printable, shortened};
use crate::transform::StepOutcome;

/// How much of a change the text shows. JSON has it all.
const FIELDS_SHOWN: usize = 8;
const VALUE_WIDTH: usize = 60;

pub fn print(build: &Build, format: Format, terminal: &Terminal) -> Result<()> {
    let transformers =
        build.steps.iter().map(|step| Transformer::new(step, &build.steps)).collect();
    let waves = waves(&build.objects)
        .into_iter()
        .map(|wave| wave.into_iter().map(OrderedObject::new).collect());
    format.print(&DryRun { transformers, waves: waves.collect() }, terminal)
}

#[derive(Serialize)]
struct DryRun<'a> {
    transformers: Vec<Transformer<'a>>,
    waves: Vec<Vec<OrderedObject<'a>>>,
}

#[derive(Serialize)]
struct Transformer<'a> {
    name: &'a str,
    /// Its line, if another step has the same name, as every inline script does.
    #[serde(skip)]
    origin: Option<Origin>,
    added: Vec<Identity>,
    changed: Vec<Changed>,
    removed: Vec<Identity>,
}

#[derive(Serialize)]
struct Changed {
    object: Identity,
    fields: Vec<FieldChange>,
}

#[derive(Serialize)]
struct FieldChange {
    field: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Node>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Node>,
}

#[derive(Serialize)]
struct OrderedObject<'a> {
    object: Identity,
    application: Option<&'a str>,
    needs: Vec<Need<'a>>,
}

#[derive(Serialize)]
struct Need<'a> {
    object: &'a Identity,
    until: String,
}

impl<'a> Transformer<'a> {
    fn new(step: &'a StepOutcome, all: &[StepOutcome]) -> Self {
        let has_namesake = all.iter().any(|it| it.name == step.name && it.origin != step.origin);
        Self {
            name: &step.name,
            origin: has_namesake.then_some(step.origin),
            added: step.added.iter().map(Object::identity).collect(),
            changed: step
                .changed
                .iter()
                .map(|change| Changed::new(&change.before, &change.after))
                .collect(),
            removed: step.removed.iter().map(Object::identity).collect(),
        }
    }
}

impl Changed {
    fn new(before: &Object, after: &Object) -> Self {
        let mut mask = Mask::default();
        let (old, new) = (mask.apply(before.body()), mask.apply(after.body()));
        let field = |Change { field, before, after }: Change<'_>| FieldChange {
            field: field.to_string(),
            before: before.cloned(),
            after: after.cloned(),
        };
        Self {
            object: after.identity(),
            fields: changes(&old, &new).into_iter().map(field).collect(),
        }
    }
}

impl<'a> OrderedObject<'a> {
    fn new(object: &'a Object) -> Self {
        let needs = object
            .needs
            .iter()
            .map(|need| Need { object: &need.on, until: need.until.to_string() });
        Self {
            object: object.identity(),
            application: object.application.as_deref(),
            needs: needs.collect(),
        }
    }
}

impl fmt::Display for DryRun<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.transformers.iter().try_for_each(|transformer| writeln!(f, "{transformer}"))?;
        let total = counted(self.waves.iter().map(Vec::len).sum(), "object");
        writeln!(
            f,
            "{}: {total}, each sent once what it needs is in place",
            styled(BOLD, "install order")
        )?;
        for (number, wave) in (1..).zip(&self.waves) {
            for (place, ordered) in wave.iter().enumerate() {
                let number = if place == 0 { format!("{number}.") } else { String::new() };
                writeln!(f, "{number:>4} {ordered}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Transformer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            (self.added.len(), "added"),
            (self.changed.len(), "changed"),
            (self.removed.len(), "removed"),
        ];
        let done: Vec<_> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, verb)| format!("{count} {verb}"))
            .collect();
        let summary =
            if done.is_empty() { "no object changed".to_owned() } else { done.join(", ") };
        let line = self.origin.map(|origin| format!(" ({})", safe(&origin))).unwrap_or_default();
        writeln!(f, "{}{line}: {summary}", styled(BOLD, printable(self.name)))?;
        for object in &self.added {
            writeln!(f, "  {} {}", styled(GREEN, "+"), safe(object))?;
        }
        for Changed { object, fields } in &self.changed {
            writeln!(f, "  {} {}", styled(YELLOW, "~"), safe(object))?;
            for field in fields.iter().take(FIELDS_SHOWN) {
                writeln!(f, "      {}", safe(field))?;
            }
            if let more @ 1.. = fields.len().saturating_sub(FIELDS_SHOWN) {
                writeln!(f, "      {}", styled(DIM, format!("and {more} more")))?;
            }
        }
        for object in &self.removed {
            writeln!(f, "  {} {}", styled(RED, "-"), safe(object))?;
        }
        Ok(())
    }
}

impl fmt::Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = &self.field;
        let is_long = |node: &Node| node.text().is_some_and(|text| text.contains('\n'));
        match (&self.before, &self.after) {
            (Some(before), Some(after)) if is_long(before) || is_long(after) => {
                write!(f, "{field}: edited")
            }
            (Some(before), Some(after)) => {
                write!(f, "{field}: {} -> {}", brief(before), brief(after))
            }
            (None, Some(after)) => write!(f, "{field}: + {}", brief(after)),
            (_, None) => write!(f, "{field}: removed"),
        }
    }
}

impl fmt::Display for OrderedObject<'_> {
    /// That an object comes after those that must exist shows in the order. Longer waits are named.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&safe(&self.object))?;
        let exists = Until::Exists.to_string();
        let waits = self.needs.iter().filter(|need| need.until != exists);
        let waits: Vec<_> =
            waits.map(|need| format!("{} {}", safe(need.object), safe(&need.until))).collect();
        if waits.is_empty() {
            Ok(())
        } else {
            write!(f, "  {}", styled(DIM, format!("(after {})", waits.join(", "))))
        }
    }
}

/// A value in a few words: what has a name goes by it.
fn brief(node: &Node) -> String {
    let text = match (&node.value, node.get("name")) {
        (Value::Scalar(scalar), _) if !scalar.text.contains('\n') => scalar.canonical().into(),
        (Value::List(list), _) if !list.is_empty() => {
            list.iter().map(brief).collect::<Vec<_>>().join(", ")
        }
        (_, Some(name)) => brief(name),
        _ => node.to_json(),
    };
    shortened(&text, VALUE_WIDTH)
}

fn safe(text: &impl fmt::Display) -> String {
    printable(&text.to_string()).into_owned()
}

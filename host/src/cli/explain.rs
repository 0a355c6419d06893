use std::process::ExitCode;

use anyhow::Result;

use super::{Format, Input, Terminal, usage_error};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Field, FieldReport, History, ObjectReport};
use crate::resource::{Object, history};
use crate::transform::NoCluster;
use crate::{LoadOptions, context};

/// Show which file, patch, parameter or transformer set each field
#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:
  kfx explain config.yaml Deployment/dex
  kfx explain config.yaml Deployment/dex 'spec.template.spec.containers[0].image'
  kfx explain config.yaml --graph")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// The object. If several have that name, KIND/NAMESPACE/NAME or KIND.GROUP/NAME
    #[arg(value_name = "KIND/NAME")]
    object: Option<String>,

    /// Show this field's whole history. `[name=dex]` picks a list item, and `[a.b/c]` is a key
    field: Option<String>,

    /// Print the install graph, by application, as Mermaid
    #[arg(long, conflicts_with_all = ["object", "output"])]
    graph: bool,

    /// How to print the answer
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub fn run(mut args: Args, terminal: &Terminal) -> Result<ExitCode> {
    let words: Vec<String> =
        [args.input.take_first_argument(), args.object, args.field].into_iter().flatten().collect();
    let (wanted, field) = match (words.as_slice(), args.graph) {
        ([], true) => {
            terminal.print_data(&explain::mermaid(
                &args.input.load(terminal)?.build_to_apply(&NoCluster)?.objects,
            ))?;
            return Ok(ExitCode::SUCCESS);
        }
        ([wanted], false) if wanted.contains('/') => (wanted, None),
        ([wanted, field], false) if wanted.contains('/') => (wanted, Some(field.parse::<Field>()?)),
        _ => usage_error("expected KIND/NAME and perhaps a field, or else --graph"),
    };
    let options = LoadOptions { history: context::History::Keep, ..args.input.options(terminal) };
    let config = args.input.load_with(options)?;
    let build = config.build()?;
    let object =
        find(&build.objects, wanted).map_err(|fault| match &config.options.applications[..] {
            [] => fault,
            names => fault.prefixed(&format!("with only {}", names.join(", "))),
        })?;
    let history = History::of(object, &build);
    match field {
        Some(field) => args.output.print(&FieldReport::new(object, &history, &field)?, terminal)?,
        None => args.output.print(&ObjectReport::new(object, &history), terminal)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// By its name now or, failing that, by one it had before a prefix or a hash was added.
fn find<'a>(objects: &'a [Object], wanted: &str) -> Result<&'a Object, Diagnostic> {
    let (kind, place) = wanted.split_once('/').unwrap_or_default();
    let (namespace, name) =
        place.split_once('/').map_or((None, place), |(ns, name)| (Some(ns), name));
    let (kind, group) =
        kind.split_once('.').map_or((kind, None), |(kind, group)| (kind, Some(group)));
    let candidates = objects.iter().filter(|object| {
        object.kind().eq_ignore_ascii_case(kind)
            && group.is_none_or(|group| object.group() == group)
            && namespace.is_none_or(|namespace| object.namespace() == Some(namespace))
    });
    let mut found: Vec<&Object> =
        candidates.clone().filter(|object| object.name() == name).collect();
    if found.is_empty() {
        let was_called = |r: &history::Revision| {
            r.body.find(&["metadata", "name"]).and_then(|n| n.text()) == Some(name)
        };
        found.extend(candidates.filter(|object| object.revisions().iter().any(was_called)));
    }
    // The core group has no name to add, so as for kubectl it is the one meant.
    if found.iter().any(|object| object.group().is_empty()) {
        found.retain(|object| object.group().is_empty());
    }
    match found[..] {
        [only] => Ok(only),
        [] => {
            let names: Vec<String> =
                objects.iter().map(|o| format!("{}/{}", o.kind(), o.name())).collect();
            Err(Diagnostic::new(format!("the config has no {wanted}"))
                .suggest(wanted, names.iter().map(String::as_str)))
        }
        _ => {
            let names: Vec<String> = found.iter().map(|object| full_name(object)).collect();
            Err(Diagnostic::new(format!("{wanted} could be any of {} objects", found.len()))
                .hint(format!("name one of: {}", names.join(", "))))
        }
    }
}

fn full_name(object: &Object) -> String {
    match object.group() {
        "" => object.to_string(),
        group => object.to_string().replacen('/', &format!(".{group}/"), 1),
    }
}

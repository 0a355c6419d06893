//! A Pipeline's `targets`: the clusters that it is for.

use std::collections::BTreeMap;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::variables::Assignment;
use crate::diagnostic::Diagnostic;
use crate::resource::{Decoding, Fields, Node, Text, decode};

#[derive(Clone, Debug)]
pub struct ClusterTarget {
    pub name: String,
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub confirm: bool,
    pub(super) vars: Vec<Assignment>,
}

/// One place that the Pipeline is installed in.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(rename = "ClusterTarget", deny_unknown_fields)]
pub(super) struct TargetEntry {
    /// The kubeconfig's context. The default is its current one.
    context: Option<String>,
    /// In place of `metadata.namespace`.
    namespace: Option<String>,
    /// Values for the Pipeline's variables.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    vars: Option<BTreeMap<Text, Node>>,
    /// Ask before any change.
    confirm: Option<bool>,
}

impl ClusterTarget {
    pub(super) fn decode(name: &str, node: &Node) -> Result<Self, Diagnostic> {
        let entry: Option<TargetEntry> = decode(node, Decoding::STRICT)?;
        let TargetEntry { context, namespace, vars, confirm } = entry.unwrap_or_default();
        // An unset variable must not send prod's values to whatever context is current.
        if context.as_deref() == Some("") {
            return Err(Diagnostic::new(format!("the context of the target `{name}` is empty"))
                .at(node.field("context").origin)
                .hint("name a context of the kubeconfig"));
        }
        Ok(Self {
            name: name.to_owned(),
            context,
            namespace,
            confirm: confirm.unwrap_or(false),
            vars: vars.into_iter().flatten().collect(),
        })
    }
}

/// The names of a Pipeline's targets, in the order of its `text`. A map has its keys sorted.
pub(super) fn names_in_order(pipeline: &Node, text: &str) -> Vec<String> {
    let mut targets = Vec::from_iter(pipeline.field("spec").field("targets").entries());
    targets.sort_by_cached_key(|(name, target)| {
        let number = target.origin.line().unwrap_or(1);
        let line = text.lines().nth(number - 1).unwrap_or_default();
        let line = line.split_once("targets").map_or(line, |(_, rest)| rest);
        let key = Regex::new(&format!(r#"[{{,]\s*["']?{}["']?\s*:"#, regex::escape(name)));
        (number, key.ok().and_then(|key| Some(key.find(line)?.start())))
    });
    targets.into_iter().map(|(name, _)| name.to_string()).collect()
}

pub fn unknown_target<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    Diagnostic::new(format!("the config has no target `{name}`"))
        .hint("a Pipeline lists them under `spec.targets`")
        .suggest(name, known)
}

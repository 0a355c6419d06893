//! Writes the schemas of Kubernetes' own kinds, which `kfx check` embeds, from real API servers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;
use testbed::{ControlPlane, Tool, project_root};

use crate::tools::provide;

const FILE: &str = "host/src/validation/built_in/schemas.txt";

const HEADER: &str = "\
# The kinds and fields of Kubernetes' own API, from the OpenAPI documents that its servers publish.
# Those are by the Kubernetes authors, under the Apache License 2.0.
# `cargo xtask schemas` writes this file, and `schemas.rs` describes its lines.
";

/// Start each supported Kubernetes version, and write the schemas that `kfx check` embeds
#[derive(clap::Args)]
pub struct Args {}

/// A kind or a field, as the newest server that has it describes it.
#[derive(Default)]
struct Sighting {
    description: String,
    /// The minor versions of the servers that have it.
    minors: BTreeSet<u32>,
    /// The first minor version without it, if a server has announced that.
    removed_in: Option<u32>,
}

#[derive(Default)]
struct Schemas {
    minors: BTreeSet<u32>,
    /// By `apiVersion` and kind.
    kinds: BTreeMap<String, Sighting>,
    /// By type, and then by field.
    types: BTreeMap<String, BTreeMap<String, Sighting>>,
}

pub fn run(_: &Args) -> Result<()> {
    let mut schemas = Schemas::default();
    for &tool in Tool::API_SERVERS {
        provide(tool)?;
        eprintln!("reading {}", tool.name);
        // A kind that a cluster's administrator can turn on is no mistake.
        let options = ControlPlane::options()
            .kubernetes(tool)
            .api_server_flag("--runtime-config=api/all=true")
            .api_server_flag("--feature-gates=AllAlpha=true,AllBeta=true");
        schemas.read(&options.start()?)?;
    }
    Ok(fs::write(project_root().join(FILE), schemas.to_text()?)?)
}

impl Schemas {
    fn read(&mut self, plane: &ControlPlane) -> Result<()> {
        let get = |path| anyhow::Ok(plane.kubectl(["get", "--raw", path])?.parse::<Value>()?);
        let minor: u32 = text(&get("/version")?["minor"]).trim_end_matches('+').parse()?;
        let document = get("/openapi/v2")?;
        self.minors.insert(minor);
        for (path, methods) in entries(&document["paths"]) {
            let post = &methods["post"];
            if post["x-kubernetes-action"] != "post" || path.contains("{name}") {
                continue;
            }
            let gvk = &post["x-kubernetes-group-version-kind"];
            let [group, version, kind] = ["group", "version", "kind"].map(|key| text(&gvk[key]));
            let plural = path.rsplit('/').next().unwrap_or_default();
            let root = &post["responses"]["200"]["schema"];
            let root = self.read_type(root, &document["definitions"], minor);
            let key = format!("{group}/{version} {kind}").trim_start_matches('/').to_owned();
            let sighting = self.kinds.entry(key).or_default();
            sighting.description = format!("{plural} {root}");
            sighting.minors.insert(minor);
            if version.contains("beta") {
                sighting.removed_in = announced_removal(plane, path)?;
            }
        }
        Ok(())
    }

    /// Records every type that `schema` uses, and gives its short notation.
    fn read_type(&mut self, schema: &Value, definitions: &Value, minor: u32) -> String {
        if let Some(name) = text(&schema["$ref"]).strip_prefix("#/definitions/") {
            return self.read_definition(name, definitions, minor);
        }
        match (text(&schema["type"]), text(&schema["format"])) {
            ("array", _) => {
                let item = self.read_type(&schema["items"], definitions, minor);
                format!("[{}]{item}", list_keys(schema))
            }
            ("object", _) => {
                format!(
                    "{{}}{}",
                    self.read_type(&schema["additionalProperties"], definitions, minor)
                )
            }
            ("string", format @ ("byte" | "date-time" | "int-or-string")) => format.to_owned(),
            ("", _) => "any".to_owned(),
            (scalar, _) => scalar.to_owned(),
        }
    }

    fn read_definition(&mut self, name: &str, definitions: &Value, minor: u32) -> String {
        let definition = &definitions[name];
        if name.ends_with(".Quantity") {
            return "quantity".to_owned();
        }
        if definition["properties"].is_null() {
            return match text(&definition["type"]) {
                "object" => "any".to_owned(),
                _ => self.read_type(definition, definitions, minor),
            };
        }
        // Of `io.k8s.api.apps.v1.Deployment`, the last three words.
        let short = name.rmatch_indices('.').nth(2).map_or(name, |(dot, _)| &name[dot + 1..]);
        for (field, schema) in entries(&definition["properties"]) {
            if self.field(short, field).minors.insert(minor) {
                // kfx sends no status.
                let is_status = field == "status" && definition["properties"]["kind"].is_object();
                let schema = if is_status { &Value::Null } else { schema };
                self.field(short, field).description = self.read_type(schema, definitions, minor);
            }
        }
        short.to_owned()
    }

    fn field(&mut self, holder: &str, name: &str) -> &mut Sighting {
        self.types.entry(holder.to_owned()).or_default().entry(name.to_owned()).or_default()
    }

    fn to_text(&self) -> Result<String> {
        let mut text = HEADER.to_owned();
        for (name, kind) in &self.kinds {
            writeln!(text, "kind {name} {}", kind.line(&self.minors))?;
        }
        for (name, fields) in &self.types {
            writeln!(text, "type {name}")?;
            let minors = fields.values().flat_map(|field| &field.minors).copied().collect();
            for (name, field) in fields {
                writeln!(text, "  {name} {}", field.line(&minors))?;
            }
        }
        Ok(text)
    }
}

impl Sighting {
    /// Of a version that lies between two of the servers that were `asked`, it assumes the best.
    fn line(&self, asked: &BTreeSet<u32>) -> String {
        let (first, last) = (self.minors.first(), self.minors.last());
        let before = first.and_then(|&first| asked.range(..first).next_back());
        let after = last.and_then(|&last| asked.range(last + 1..).next());
        let announced = self.removed_in.filter(|minor| Some(minor) > last);
        let removed_in = after.map(|&after| announced.unwrap_or(after).min(after));
        let added = before.map(|before| format!(" +{}", before + 1)).unwrap_or_default();
        let removed = removed_in.map(|minor| format!(" -{minor}")).unwrap_or_default();
        format!("{}{added}{removed}", self.description)
    }
}

/// The fields in which the items of a list must differ, or `=` if they must differ as a whole.
fn list_keys(list: &Value) -> String {
    let keys = list["x-kubernetes-list-map-keys"].as_array().into_iter().flatten();
    let is_merged = text(&list["x-kubernetes-patch-strategy"]).contains("merge");
    match (text(&list["x-kubernetes-list-type"]), text(&list["x-kubernetes-patch-merge-key"])) {
        ("map", _) => Vec::from_iter(keys.map(text)).join(","),
        ("set", _) => "=".to_owned(),
        ("", key) if is_merged => key.to_owned(),
        _ => String::new(),
    }
}

/// From the server's warning, as in `… is deprecated in v1.23+, unavailable in v1.26+`.
fn announced_removal(plane: &ControlPlane, path: &str) -> Result<Option<u32>> {
    let path = path.replace("{namespace}", "default");
    let output = plane.kubectl_command()?.args(["get", "--raw", &path]).output()?;
    let warning = String::from_utf8(output.stderr)?;
    let Some((_, rest)) = warning.split_once("unavailable in v1.") else { return Ok(None) };
    Ok(Some(rest.split_once('+').context("the warning has changed")?.0.parse()?))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

//! Specs from a file listed under `crds`: a map from type names to `{Schema: {properties: …}}`.

use super::{Configuration, References, Spec, Specs};
use crate::diagnostic::Diagnostic;
use crate::limits::{CRD_FIELDS, NESTING};
use crate::render::kustomize::gvk::Gvk;
use crate::resource::{Map, Node};

impl Configuration {
    pub fn from_crds(file: &Node) -> Result<Self, Diagnostic> {
        let types =
            file.as_map().filter(|types| types.values().all(|value| value.as_map().is_some()));
        let types = types.ok_or_else(|| {
            Diagnostic::new("a file under `crds` maps type names to their `Schema`")
                .at(file.origin)
                .hint("list a CustomResourceDefinition under `resources`")
        })?;
        let mut search = Search { types, inside: Vec::new(), visited: 0, found: Self::default() };
        for name in types.keys() {
            let has = |key| properties(types, name).is_some_and(|fields| fields.get(key).is_some());
            if has("apiVersion") && has("kind") && has("metadata") {
                let kind = name.rsplit('.').next().unwrap_or(name);
                search
                    .visit(&Gvk::new("", "", kind), name, "")
                    .map_err(|fault| fault.at(file.origin))?;
            }
        }
        Ok(search.found)
    }
}

fn properties<'a>(types: &'a Map, name: &str) -> Option<&'a Map> {
    let definition = types.get(name)?;
    definition.get("Schema").or(definition.get("schema"))?.get("properties")?.as_map()
}

struct Search<'a> {
    types: &'a Map,
    /// The types on the way here. One that holds itself is not entered again.
    inside: Vec<&'a str>,
    visited: usize,
    found: Configuration,
}

impl<'a> Search<'a> {
    fn visit(&mut self, gvk: &Gvk, name: &'a str, parent: &str) -> Result<(), Diagnostic> {
        if self.inside.contains(&name) || self.inside.len() > NESTING {
            return Ok(());
        }
        self.inside.push(name);
        for (key, property) in properties(self.types, name).into_iter().flat_map(Map::iter) {
            self.visited += 1;
            if self.visited > CRD_FIELDS {
                return Err(Diagnostic::new(format!(
                    "these types have more than {CRD_FIELDS} fields"
                )));
            }
            let path = format!("{parent}{key}");
            self.add(gvk, property, &path)?;
            if let Some(inner) = property.get("$ref").and_then(Node::text) {
                self.visit(gvk, inner, &format!("{path}/"))?;
            }
        }
        self.inside.pop();
        Ok(())
    }

    fn add(&mut self, gvk: &Gvk, property: &Node, path: &str) -> Result<(), Diagnostic> {
        let extension = |name| property.get(name).and_then(Node::text);
        let spec = |path: &str| Specs::from_iter([Spec::new(gvk.clone(), path, false)]);
        let found = &mut self.found;
        for (name, specs) in [
            ("x-kubernetes-annotation", &mut found.common_annotations),
            ("x-kubernetes-label-selector", &mut found.common_labels),
            ("x-kubernetes-identity", &mut found.name_prefix),
        ] {
            if extension(name).is_some() {
                *specs = specs.merge(&spec(path))?;
            }
        }
        if let Some(version) = extension("x-kubernetes-object-ref-api-version")
            && let Some(kind) = extension("x-kubernetes-object-ref-kind")
        {
            let key = extension("x-kubernetes-object-ref-name-key").unwrap_or("name");
            found.name_reference.push(References {
                to: Gvk::new("", version, kind),
                from: spec(&format!("{path}/{key}")),
            });
        }
        Ok(())
    }
}

//! What kustomize knows of Kubernetes' types: their scope, and which lists merge by which keys.
//!
//! The knowledge is frozen at the Kubernetes that each dialect was built with. A newer one would
//! give other output than kustomize does.

mod kinds;

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Dialect;
use super::gvk::Gvk;
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::yaml;
use crate::resource::{Node, Text, split_api_version};

/// The only version that a kustomization's `openapi` can name.
pub const KUBERNETES_VERSION: &str = "v1.21.2";

const TYPES: &str = "x-kubernetes-group-version-kind";

static BUILT_IN: LazyLock<Node> = LazyLock::new(|| {
    yaml::read_config(include_str!("kubernetes.yaml"), Origin::UNKNOWN)
        .expect("the built-in schema is YAML")
});

#[derive(Clone)]
pub struct Schema {
    pub dialect: Dialect,
    custom: Option<Arc<Custom>>,
}

/// The file that a kustomization's `openapi` names.
struct Custom {
    definitions: Node,
    names: FxHashMap<Gvk, Text>,
    cluster_scoped: FxHashSet<Gvk>,
    extends_built_in: bool,
}

impl Schema {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, custom: None }
    }

    /// With the merge keys of an OpenAPI v2 `document` in place of the built-in ones, or
    /// beside them.
    pub fn with_schema(&self, document: &Node, extends_built_in: bool) -> Result<Self, Diagnostic> {
        if document.as_map().is_none() {
            return Err(Diagnostic::new("this is not an OpenAPI document").at(document.origin));
        }
        let definitions = document.get("definitions").cloned().unwrap_or_default();
        let names = definitions.entries().flat_map(|(name, definition)| {
            let types = definition.get(TYPES).map_or(&[][..], Node::items);
            types.iter().map(|gvk| (type_of(gvk), name.clone()))
        });
        let mut is_namespaced = FxHashMap::default();
        for (path, operations) in document.get("paths").into_iter().flat_map(Node::entries) {
            if let Some(gvk) = operations.find(&["get", TYPES]) {
                *is_namespaced.entry(type_of(gvk)).or_default() |=
                    path.contains("namespaces/{namespace}");
            }
        }
        is_namespaced.retain(|_, is_namespaced: &mut bool| !*is_namespaced);
        let custom = Custom {
            names: names.collect(),
            cluster_scoped: is_namespaced.into_keys().collect(),
            definitions,
            extends_built_in,
        };
        Ok(Self { dialect: self.dialect, custom: Some(Arc::new(custom)) })
    }

    pub fn is_custom(&self) -> bool {
        self.custom.is_some()
    }

    pub fn is_cluster_scoped(&self, gvk: &Gvk) -> bool {
        kinds::is_cluster_scoped(gvk, self.dialect)
            || self.custom.as_ref().is_some_and(|custom| custom.cluster_scoped.contains(gvk))
    }

    /// The shape of `object`, by its own `apiVersion` and `kind`.
    pub fn shape_of(&self, object: &Node) -> Option<Shape<'_>> {
        let (kind, api_version) = (object.get("kind")?.text()?, object.get("apiVersion")?.text()?);
        let custom = self.custom.as_deref();
        let schema = if custom.is_none_or(|custom| custom.extends_built_in)
            && kinds::is_known(api_version, kind, self.dialect)
        {
            BUILT_IN.get(kind).or_else(|| BUILT_IN.get("Object"))?
        } else {
            let (group, version) = split_api_version(api_version);
            custom?.definitions.get(custom?.names.get(&Gvk::new(group, version, kind))?)?
        };
        Some(Shape { custom, schema })
    }
}

impl Custom {
    fn definition(&self, name: &str) -> Option<&Node> {
        let built_in = name.strip_prefix("io.k8s.").filter(|_| self.extends_built_in);
        built_in
            .and_then(|name| BUILT_IN.get(name.rsplit('.').next()?))
            .or_else(|| self.definitions.get(name))
    }
}

fn type_of(node: &Node) -> Gvk {
    let part = |key| node.get(key).and_then(Node::text).unwrap_or_default();
    Gvk::new(part("group"), part("version"), part("kind"))
}

/// The schema of one value.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    custom: Option<&'a Custom>,
    schema: &'a Node,
}

impl<'a> Shape<'a> {
    pub fn field(self, key: &str) -> Option<Self> {
        self.follow(
            self.schema
                .find(&["properties", key])
                .or_else(|| self.schema.get("additionalProperties"))?,
        )
    }

    pub fn item(self) -> Option<Self> {
        self.follow(self.schema.get("items")?)
    }

    fn follow(self, schema: &'a Node) -> Option<Self> {
        let schema = match schema.get("$ref").and_then(Node::text) {
            Some(reference) => {
                self.custom?.definition(reference.strip_prefix("#/definitions/")?)?
            }
            None => schema,
        };
        Some(Self { schema, ..self })
    }

    /// The keys of a list that merges. With no key, the items themselves are compared.
    pub fn merge_keys(self) -> Option<&'a [Node]> {
        let strategy = self.schema.get("x-kubernetes-patch-strategy")?.text()?;
        strategy.split(',').find(|strategy| *strategy == "merge")?;
        let several = self.schema.get("x-kubernetes-list-map-keys").map(Node::items);
        let one = || self.schema.get("x-kubernetes-patch-merge-key").map(std::slice::from_ref);
        Some(several.or_else(one).unwrap_or_default())
    }
}

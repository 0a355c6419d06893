//! Vars: `$(NAME)` stands for a field of some object, as it is at the end of the build.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::History;
use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::Dialect;
use crate::render::kustomize::customize::FieldPath;
use crate::render::kustomize::gvk::Gvk;
use crate::render::kustomize::kustomization::{ObjectReference, Var};
use crate::render::kustomize::model::rewrite::{self, Rewritten};
use crate::render::kustomize::model::{Budget, Id, Query, Resources, Tracked};
use crate::render::kustomize::schema::Schema;
use crate::render::kustomize::specs::Specs;
use crate::resource::{Cause, Located, Node, Scalar, ScalarKind, history, split_api_version};

/// Marks the object that `var` names, so that it can be found after any renaming.
pub fn bind(var: &Located<Var>, resources: &mut Resources, api: &Schema) -> Result<()> {
    let wanted = id_of(&var.objref, api);
    let is_wanted = |id: &Id| {
        id.gvk == wanted.gvk
            && id.name == wanted.name
            && (var.objref.namespace.is_empty() || id.namespace == wanted.namespace)
    };
    let query = Query::named(&wanted.name);
    let positions = resources.find(&query, |tracked| match api.dialect {
        Dialect::V3 => is_wanted(tracked.original_id()),
        Dialect::V5 => tracked.ids().any(is_wanted),
    });
    if let [first, second, ..] = resources.at(&positions)[..] {
        return Err(Diagnostic::new(format!(
            "the var `{}` could be in {first} or {second}",
            var.name
        ))
        .at(var.origin)
        .hint("add a `namespace` to its `objref`")
        .into());
    }
    positions.into_iter().try_for_each(|position| {
        resources.edit(position, |tracked| {
            tracked.vars.push(var.name.as_str().into());
            Ok(())
        })
    })
}

fn id_of(objref: &ObjectReference, api: &Schema) -> Id {
    let (group, version) = match objref.api_version.as_str() {
        "" => (objref.group.as_str(), objref.version.as_str()),
        version if !version.contains('/') => (objref.group.as_str(), version),
        both => split_api_version(both),
    };
    Id::new(Gvk::new(group, version, &objref.kind), &objref.namespace, &objref.name, api)
}

/// Answers with the vars that it put nowhere.
pub fn substitute<'a>(
    vars: &'a BTreeMap<String, Located<Var>>,
    resources: &mut Resources,
    specs: &Specs,
    dialect: Dialect,
    budget: &Budget,
    history: History,
) -> Result<FxHashSet<&'a str>> {
    if vars.is_empty() {
        return Ok(FxHashSet::default());
    }
    let mut holders: FxHashMap<&str, &Tracked> = FxHashMap::default();
    for tracked in resources.iter() {
        for name in &tracked.vars {
            holders.entry(name).or_insert(tracked);
        }
    }
    let mut values = Values { known: BTreeMap::new(), dialect, budget, history };
    for (name, var) in vars {
        let node = value_of(var, holders.get(name.as_str()).copied())
            .map_err(|fault| fault.at(var.origin))?;
        values
            .known
            .insert(name, Known { node, declared_at: var.origin, is_used: AtomicBool::new(false) });
    }
    resources.edit_all(|tracked| values.substitute_in(tracked, specs))?;
    let mut unused = FxHashSet::default();
    for (name, var) in vars {
        if !values.known[name.as_str()].is_used.load(Ordering::Relaxed) {
            tracing::debug!("{}: the var `{name}` is never used", var.origin);
            unused.insert(name.as_str());
        }
    }
    Ok(unused)
}

fn value_of(var: &Var, holder: Option<&Tracked>) -> Result<Node, Diagnostic> {
    let Var { name, objref, fieldref } = var;
    let holder = holder.ok_or_else(|| {
        Diagnostic::new(format!(
            "the var `{name}` names {}/{}, which is not in the build",
            objref.kind, objref.name
        ))
        .at(objref.origin)
        .hint("its `objref` needs the object's apiVersion, kind and name")
    })?;
    let path = FieldPath::parse_indexed(&fieldref.field_path)
        .map_err(|fault| fault.at(fieldref.field_path.origin))?;
    let missing = || {
        Diagnostic::new(format!(
            "the var `{name}` reads `{}`, which {holder} does not have",
            path.as_str()
        ))
        .at(fieldref.field_path.origin)
    };
    path.get(holder.body()).cloned().ok_or_else(missing)
}

struct Known {
    node: Node,
    declared_at: Origin,
    is_used: AtomicBool,
}

struct Values<'a> {
    known: BTreeMap<&'a str, Known>,
    dialect: Dialect,
    budget: &'a Budget,
    history: History,
}

impl Values<'_> {
    fn substitute_in(&self, tracked: &mut Tracked, specs: &Specs) -> Result<()> {
        let gvk = tracked.id().gvk.clone();
        for spec in specs.selecting(&gvk) {
            let mut used = None;
            let body = spec
                .update(tracked.body(), self.dialect, &mut |field| self.field(field, &mut used));
            let cause = Cause::new("vars", used.unwrap_or(Origin::UNKNOWN));
            tracked.rewrite(&cause, |_| body)?;
        }
        Ok(())
    }

    /// `used` is given the line of the first var that is.
    fn field(&self, field: &Node, used: &mut Option<Origin>) -> Rewritten {
        if let Some(item) =
            field.items().iter().find(|item| !item.as_scalar().is_some_and(Scalar::is_string))
        {
            return Err(rewrite::expected("a string", item)
                .hint("where vars may stand, a list holds only strings: put this in quotes"));
        }
        if field.as_scalar().is_none() {
            rewrite::children(field, |child| self.string(child, used))
        } else {
            self.string(field, used)
        }
    }

    /// A map or a list is never put in a var's place. Nor, in dialect 3, is a null.
    fn scalar(&self, name: &str) -> Option<(&Known, &Scalar)> {
        let known = self.known.get(name)?;
        let is_usable = self.dialect == Dialect::V5 || !known.node.is_null();
        Some((known, known.node.as_scalar().filter(|_| is_usable)?))
    }

    fn string(&self, node: &Node, used: &mut Option<Origin>) -> Rewritten {
        let Some(text) = node
            .as_scalar()
            .filter(|scalar| scalar.kind == ScalarKind::String && scalar.text.contains('$'))
            .map(|scalar| scalar.text.as_str())
        else {
            return Ok(None);
        };
        let (mut expanded, mut origins) = (String::new(), Vec::new());
        // Searching this much for a `)` at each `$(` would take quadratic time.
        let unclosed = text.rsplit(')').next().map_or(0, str::len);
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let inside = after.strip_prefix('(').filter(|inside| inside.len() > unclosed);
            let reference = inside.and_then(|inside| inside.split_once(')'));
            let Some((name, after)) = reference else {
                expanded.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            rest = after;
            let Some((known, value)) = self.scalar(name) else {
                expanded.extend(["$(", name, ")"]);
                continue;
            };
            known.is_used.store(true, Ordering::Relaxed);
            used.get_or_insert(known.declared_at);
            origins.push(known.node.origin);
            let is_typed = matches!(value.kind, ScalarKind::Bool | ScalarKind::Number);
            if text.len() == name.len() + "$()".len() && is_typed {
                return Ok(Some(
                    Node::from(Scalar::plain(value.kind, value.canonical())).at(known.node.origin),
                ));
            }
            self.budget.spend(value.text.len() as u64)?;
            expanded.push_str(&if is_typed { value.canonical() } else { value.text.clone() });
        }
        expanded.push_str(rest);
        let origin = history::joint_origin(&origins, self.history).or(node.origin);
        Ok((expanded != text).then(|| Node::from(expanded.as_str()).at(origin)))
    }
}

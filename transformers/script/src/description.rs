//! What a script says of itself: its docstring, and a call of `describe` at its top level.
//!
//! kfx needs both before the script runs, so that call is evaluated alone.

use kfx_sdk::{Value as Json, bail, ensure, json};
use starlark::environment::{GlobalsBuilder, Module};
use starlark::eval::Evaluator;
use starlark::syntax::ast::{AstExpr, AstLiteral, AstStmt, Expr, Stmt};
use starlark::values::Value;
use starlark::values::dict::{DictMut, DictRef};
use starlark::values::list::UnpackList;
use starlark::values::none::NoneType;
use starlark::{ErrorKind, starlark_module};

use crate::Request;
use crate::convert::{to_json, to_starlark};
use crate::mistake::Mistake;
use crate::tree;

/// As the guest interface's `describe` returns it, but with no name.
pub fn read(request: &Request) -> Result<Json, Mistake> {
    let script = request.parse(&request.source).map_err(|error| Mistake::from(&error))?;
    let statements = top_level(script.statement());
    let is_shadowed =
        statements.iter().any(|it| matches!(&it.node, Stmt::Def(def) if def.name.ident == NAME));
    let call = statements.iter().filter_map(|it| expression(it)).find(|it| calls_describe(it));
    let mut description = match call.filter(|_| !is_shadowed) {
        Some(call) => {
            let call = script.file_span(call.span);
            let source = "\n".repeat(call.resolve_span().begin.line) + call.source_span();
            evaluate(request, &source).map_err(|error| {
                let mistake = Mistake::from(&error);
                match error.kind() {
                    ErrorKind::Scope(_) => {
                        mistake.hint("`describe` takes only values that are written out")
                    }
                    _ => mistake,
                }
            })?
        }
        None => json!({}),
    };
    if let Some(Expr::Literal(AstLiteral::String(docstring))) =
        statements.first().and_then(|first| expression(first)).map(|first| &first.node)
    {
        description["summary"] = docstring.trim().lines().next().unwrap_or_default().into();
    }
    Ok(description)
}

const NAME: &str = "describe";

fn top_level(statement: &AstStmt) -> Vec<&AstStmt> {
    match &statement.node {
        Stmt::Statements(statements) => statements.iter().flat_map(top_level).collect(),
        _ => vec![statement],
    }
}

fn expression(statement: &AstStmt) -> Option<&AstExpr> {
    if let Stmt::Expression(expression) = &statement.node { Some(expression) } else { None }
}

fn calls_describe(expression: &AstExpr) -> bool {
    let Expr::Call(function, _) = &expression.node else { return false };
    matches!(&function.node, Expr::Identifier(name) if name.ident == NAME)
}

fn evaluate(request: &Request, call: &str) -> starlark::Result<Json> {
    let mut globals = GlobalsBuilder::new().with(register_description);
    globals.set("None", NoneType);
    globals.set("True", true);
    globals.set("False", false);
    Module::with_temp_heap(|module| {
        let value = Evaluator::new(&module).eval_module(request.parse(call)?, &globals.build())?;
        Ok(to_json(value, &[])?)
    })
}

#[starlark_module]
fn register_description(globals: &mut GlobalsBuilder) {
    fn describe<'v>(
        #[starlark(require = named, default = "")] version: &str,
        #[starlark(require = named)] settings: Option<Value<'v>>,
        #[starlark(require = named, default = UnpackList::default())] capabilities: UnpackList<
            &str,
        >,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        for name in &capabilities.items {
            ensure!(["secrets", "lookup"].contains(name), "a capability is `secrets` or `lookup`");
        }
        let schema = settings.map(schema).transpose()?;
        let description =
            json!({"version": version, "settings": schema, "capabilities": capabilities.items});
        Ok(to_starlark(&description, eval.heap()))
    }
}

fn schema(settings: Value) -> anyhow::Result<Json> {
    let properties = to_json(settings, &["settings"])?;
    let each = properties.as_object().filter(|each| each.values().all(Json::is_object));
    let Some(each) = each else {
        bail!(r#"`settings` has a JSON Schema for each name: {{"pool": {{"type": "string"}}}}"#)
    };
    for (name, schema) in each {
        let is_known =
            |name| ["string", "integer", "number", "boolean", "array", "object"].contains(&name);
        ensure!(
            schema["type"].as_str().is_none_or(is_known),
            "the `type` of `{name}` is none of string, integer, number, boolean, array and object"
        );
    }
    let required = each.iter().filter(|(_, schema)| schema.get("default").is_none());
    let required = Vec::from_iter(required.map(|(name, _)| name));
    Ok(json!({"type": "object", "properties": properties, "required": required}))
}

/// When the script runs, all that is left for `describe` to do is to fill in the defaults.
#[starlark_module]
pub fn register_defaults(globals: &mut GlobalsBuilder) {
    fn describe<'v>(
        #[starlark(require = named)] settings: Option<DictRef<'v>>,
        #[starlark(kwargs)] _checked_already: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        // The stack has the module, and this call.
        ensure!(eval.call_stack_count() <= 2, "`describe` must be called at the top level");
        let mut given = DictMut::from_value(eval.module().get("settings").unwrap_or_default())?;
        for (name, schema) in settings.iter().flat_map(|settings| settings.iter_hashed()) {
            if let Some(default) = tree::field(schema, "default")
                && given.aref.get_hashed(name).is_none()
            {
                given.aref.insert_hashed(name, default);
            }
        }
        Ok(NoneType)
    }
}

//! Evaluates a CRD's `x-kubernetes-validations`, as the server does for a new object.

use std::sync::{Arc, OnceLock};

use cel::{Context, Env, ExecutionError, Program, RuntimeOptions, Value, extensions};

use super::{Compiled, cel_functions, cel_values, children, schema_of};
use crate::diagnostic::Diagnostic;
use crate::limits::{CEL_ITERATIONS, CEL_RULE_BYTES};
use crate::resource::{Fields, Node, Text};
use crate::validation::faults::{FaultKind, Faults};

pub struct Interpreter {
    env: Arc<Env>,
    functions: Context<'static, 'static>,
    programs: Compiled<Text, Option<Program>>,
}

impl Interpreter {
    fn new() -> Self {
        let mut env = Env::stdlib().with_optional_support(true);
        env.set_options(RuntimeOptions::default().with_max_iterations(CEL_ITERATIONS));
        for add in [
            extensions::bindings,
            extensions::lists,
            extensions::math,
            extensions::network,
            extensions::sets,
            extensions::strings,
            extensions::two_var_comprehensions,
        ] {
            add(&mut env).expect("the extensions do not clash");
        }
        let env = Arc::new(env);
        let mut functions = Context::with_env(Arc::clone(&env));
        cel_functions::add_to(&mut functions).expect("the functions have names of their own");
        Self { env, functions, programs: Compiled::default() }
    }

    /// None if kfx cannot compile `source`.
    pub fn evaluate(&self, source: &str, this: &Value) -> Option<Result<Value, ExecutionError>> {
        let compile = |source: &Text| self.env.compile(source).ok();
        let program =
            (source.len() <= CEL_RULE_BYTES).then(|| self.programs.get(source.into(), compile))?;
        let mut context = self.functions.new_inner_scope();
        context.add_variable_from_value("self", this.clone());
        Some(program.as_ref().as_ref()?.execute(&context))
    }
}

/// Returns the number of rules that it could not evaluate.
pub fn check<'a>(
    body: &'a Node,
    schema: &Node,
    interpreter: &OnceLock<Interpreter>,
    faults: &mut Faults<'a>,
) -> usize {
    let (mut skipped, is_well_formed) = (0, faults.is_empty());
    let mut pending = vec![(body, schema)];
    while let Some((node, schema)) = pending.pop() {
        pending.extend(children(node, schema).filter(|(child, _)| !child.is_null()));
        let rules = schema.field("x-kubernetes-validations").items().iter();
        // These compare an object with its live form.
        let rules = Vec::from_iter(rules.filter(|it| !it.field("rule").str().contains("oldSelf")));
        if rules.is_empty() {
            continue;
        }
        let interpreter = interpreter.get_or_init(Interpreter::new);
        let this = cel_values::convert(node, schema, interpreter);
        for rule in rules {
            let source = rule.field("rule").str();
            let problem = match interpreter.evaluate(source, &this) {
                Some(Ok(Value::Bool(true))) => continue,
                Some(Ok(Value::Bool(false))) if !may_differ(source, "self", node, schema) => {
                    message(rule, &this, interpreter)
                }
                Some(Err(ExecutionError::NoSuchKey(key))) if is_well_formed => {
                    format!("`{}` needs `{key}`", source.trim())
                }
                // The fault that was found already may be the cause.
                outcome => {
                    let error = outcome.and_then(Result::err).map(|error| error.to_string());
                    tracing::debug!(
                        "skipped a rule at {}: {}",
                        rule.origin,
                        error.as_deref().unwrap_or("no result")
                    );
                    skipped += usize::from(is_well_formed);
                    continue;
                }
            };
            let fault = Diagnostic::new(format!("breaks a rule of its CRD: {problem}"));
            faults.add(FaultKind::Invalid, blamed(node, rule), fault);
        }
    }
    skipped
}

/// Whether the server may decide otherwise. It compares and joins a set in any order, and its
/// regular expressions have ASCII classes. `name` is what the rule calls `node`.
fn may_differ(source: &str, name: &str, node: &Node, schema: &Node) -> bool {
    let is_unordered = ["map", "set"].contains(&schema.field("x-kubernetes-list-type").str());
    let is_operand = source.match_indices(name).any(|(start, _)| {
        let (before, after) = (&source[..start], source[start + name.len()..].trim_start());
        let before = before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '.').trim_end();
        let is_whole = !after.starts_with(|c: char| c.is_alphanumeric() || ".[".contains(c));
        ["==", "!=", "+"].iter().any(|it| after.starts_with(it) || is_whole && before.ends_with(it))
    });
    let fields = node.entries().map(|(key, value)| (key.as_str(), value, schema_of(key, schema)));
    let items = node.items().iter().map(|item| (name, item, schema.field("items")));
    is_unordered && is_operand
        || !node.str().is_ascii() && source.contains("matches")
        || fields.chain(items).any(|(name, node, schema)| may_differ(source, name, node, schema))
}

fn message(rule: &Node, this: &Value, interpreter: &Interpreter) -> String {
    let expression = rule.get("messageExpression");
    match expression.and_then(|source| interpreter.evaluate(source.str(), this)) {
        Some(Ok(Value::String(text))) => text.to_string(),
        _ => rule.get("message").unwrap_or(rule.field("rule")).str().trim().to_owned(),
    }
}

/// The field that the rule's `fieldPath` names, as far as that exists.
fn blamed<'a>(node: &'a Node, rule: &Node) -> &'a Node {
    let keys = rule.field("fieldPath").str().split('.').skip(1);
    keys.scan(node, |node, key| node.get(key).inspect(|child| *node = child)).last().unwrap_or(node)
}

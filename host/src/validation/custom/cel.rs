//! Evaluates a CRD's `x-kubernetes-validations`, as the server does for a new object.

use std::sync::{Arc, OnceLock};

use cel::{Context, Env, ExecutionError, Program, RuntimeOptions, Value, extensions};

use super::{Compiled, cel_functions, cel_values, children};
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
            let problem = match interpreter.evaluate(rule.field("rule").str(), &this) {
                Some(Ok(Value::Bool(true))) => continue,
                Some(Ok(Value::Bool(false))) => message(rule, &this, interpreter),
                Some(Err(ExecutionError::NoSuchKey(key))) if is_well_formed => {
                    format!("`{}` needs `{key}`", rule.field("rule").str().trim())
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

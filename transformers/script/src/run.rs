//! Runs a script over the list.

use kfx_sdk::{Items, Value as Json};
use starlark::PrintHandler;
use starlark::environment::{Globals, GlobalsBuilder, LibraryExtension, Module};
use starlark::eval::Evaluator;
use starlark::values::Value;

use crate::commit::{Failure, commit};
use crate::convert::to_starlark;
use crate::mistake::Mistake;
use crate::objects::Objects;
use crate::state::State;
use crate::{Request, description, encodings, functions, lints, tree};

/// Enough to recurse over the deepest object, and little enough for the sandbox's stack.
const CALL_DEPTH: usize = 200;

pub fn run(request: &Request, settings: &Json, items: &Items) -> Result<(), Mistake> {
    let globals =
        GlobalsBuilder::extended_by(&[LibraryExtension::Print, LibraryExtension::SetType])
            .with(functions::register)
            .with(encodings::register)
            .with(description::register_defaults)
            .build();
    let script = Script { request, settings, items, globals: &globals };
    let committed = script.prepare(&Log(items), |eval, objects| {
        script.evaluate(eval).map_err(|error| Mistake::in_run(&error, objects, settings))?;
        lints::warn(objects);
        Ok::<_, Mistake>(commit(objects))
    });
    committed?.map_err(|failure| match failure {
        Failure::Invalid(error) => Mistake::new(&error),
        Failure::Forbidden { object, path, reason } => match script.find_change(object, &path) {
            Some(place) => Mistake::new(&reason).at(&place),
            None => Mistake::new(&reason),
        },
    })
}

struct Script<'a> {
    request: &'a Request,
    settings: &'a Json,
    items: &'a Items,
    globals: &'a Globals,
}

impl Script<'_> {
    fn prepare<T>(
        &self,
        print: &dyn PrintHandler,
        work: impl for<'v> FnOnce(&mut Evaluator<'v, '_, '_>, Objects<'v, '_>) -> T,
    ) -> T {
        let state = State::new(self.items, self.request.sees_secrets);
        Module::with_temp_heap(|module| {
            module.set("settings", to_starlark(self.settings, module.heap()));
            let mut eval = Evaluator::new(&module);
            eval.set_print_handler(print);
            eval.set_max_callstack_size(CALL_DEPTH).expect("it is set once, and is not zero");
            let objects = Objects::attach(&state, &mut eval);
            work(&mut eval, objects)
        })
    }

    fn evaluate(&self, eval: &mut Evaluator) -> starlark::Result<()> {
        eval.eval_module(self.request.parse(&self.request.source)?, self.globals).map(drop)
    }

    /// The error of the statement that changes the field at `path`.
    ///
    /// A dict cannot tell who changed it. But a script does the same each time, so it is run again
    /// with that field locked.
    fn find_change(&self, object: usize, path: &[String]) -> Option<starlark::Error> {
        self.prepare(&Silence, |eval, objects| {
            let path = Vec::from_iter(path.iter().map(String::as_str));
            let (dict, parent) = (objects.dict(object), &path[..path.len().saturating_sub(1)]);
            let mut locked = Vec::from_iter(tree::find(dict, parent));
            tree::find(dict, &path).into_iter().for_each(|field| with_parts(field, &mut locked));
            // Starlark refuses to change what is being iterated over.
            let _locks = Vec::from_iter(locked.iter().flat_map(|it| it.iterate(objects.heap)));
            // A lock also stops a `setdefault` of another key, which might have changed nothing.
            self.evaluate(eval).err().filter(|error| {
                let call = error.call_stack().frames.last().map(|frame| frame.name.as_str());
                let source = error.span().map_or("", |span| span.source_span());
                call != Some("setdefault") || path.last().is_some_and(|key| source.contains(key))
            })
        })
    }
}

fn with_parts<'v>(value: Value<'v>, all: &mut Vec<Value<'v>>) {
    all.push(value);
    tree::collections(value).into_iter().for_each(|(_, part)| with_parts(part, all));
}

struct Log<'a>(&'a Items);

impl PrintHandler for Log<'_> {
    fn println(&self, text: &str) -> starlark::Result<()> {
        self.0.info(text);
        Ok(())
    }
}

struct Silence;

impl PrintHandler for Silence {
    fn println(&self, _: &str) -> starlark::Result<()> {
        Ok(())
    }
}

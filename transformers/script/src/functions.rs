//! The functions through which a script reaches the list. `docs/scripts.md` describes them.

#![expect(clippy::too_many_arguments, reason = "`objects` has one for each way to choose")]

use kfx_sdk::{Hint, Live, Ref, anyhow, ensure};
use starlark::collections::SmallMap;
use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::dict::{DictMut, DictRef};
use starlark::values::none::NoneType;
use starlark::values::{Heap, StringValue, Value};

use crate::access::require_writable;
use crate::convert::{to_json, to_starlark};
use crate::filter::{self, Filter};
use crate::mistake::{line_of, nearest};
use crate::objects::Objects;
use crate::state::{Dependency, Violation};
use crate::{commit, pods, tree};

#[starlark_module]
pub fn register(globals: &mut GlobalsBuilder) {
    fn objects<'v>(
        kind: Option<Value<'v>>,
        name: Option<Value<'v>>,
        namespace: Option<Value<'v>>,
        labels: Option<Value<'v>>,
        group: Option<Value<'v>>,
        #[starlark(default = false)] readonly: bool,
        #[starlark(kwargs)] others: SmallMap<&str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Vec<Value<'v>>> {
        if let Some(other) = others.keys().next() {
            let known = ["kind", "name", "namespace", "labels", "group", "readonly"];
            let hint = nearest(other, known).unwrap_or(format!("it takes {}", known.join(", ")));
            return Err(anyhow!("`objects` has no parameter `{other}`").hint(hint));
        }
        let filter = Filter {
            groups: filter::strings("group", group)?,
            kinds: filter::strings("kind", kind)?,
            names: filter::strings("name", name)?,
            namespaces: filter::strings("namespace", namespace)?,
            labels: filter::labels(labels)?,
        };
        let objects = Objects::of(eval);
        let found = objects.matching(&filter, readonly);
        let is_found = |kind| found.iter().any(|it| tree::text(*it, &["kind"]) == Some(kind));
        for kind in filter.kinds.into_iter().flatten().filter(|kind| !is_found(kind)) {
            objects.state.absent_kinds.borrow_mut().insert(kind.into(), calling_line(eval));
        }
        Ok(found)
    }

    fn pods<'v>(
        object: Option<Value<'v>>,
        #[starlark(default = false)] readonly: bool,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Vec<Value<'v>>> {
        let workloads = Objects::of(eval).workloads(object.map(dict).transpose()?, readonly);
        Ok(workloads.into_iter().flat_map(pods::pods).collect())
    }

    fn containers<'v>(
        object: Option<Value<'v>>,
        #[starlark(default = false)] readonly: bool,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Vec<Value<'v>>> {
        let workloads = Objects::of(eval).workloads(object.map(dict).transpose()?, readonly);
        Ok(workloads.into_iter().flat_map(pods::containers).collect())
    }

    fn templates<'v>(
        object: Option<Value<'v>>,
        #[starlark(default = false)] readonly: bool,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Vec<Value<'v>>> {
        let workloads = Objects::of(eval).workloads(object.map(dict).transpose()?, readonly);
        Ok(workloads.into_iter().flat_map(pods::templates).collect())
    }

    fn owner<'v>(part: Value<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Value<'v>> {
        let objects = Objects::of(eval);
        Ok(objects.dict(objects.owner(dict(part)?)?.0))
    }

    fn copy<'v>(value: Value<'v>, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        Ok(to_starlark(&to_json(value, &[])?, heap))
    }

    fn ensure<'v>(
        parent: Value<'v>,
        key: StringValue<'v>,
        default: Value<'v>,
    ) -> anyhow::Result<Value<'v>> {
        if let Some(value) = tree::field(parent, &key).filter(|value| !value.is_none()) {
            return Ok(value);
        }
        DictMut::from_value(parent)?.aref.insert_hashed(key.get_hashed_value(), default);
        Ok(default)
    }

    fn add<'v>(
        object: Value<'v>,
        beside: Option<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let objects = Objects::of(eval);
        let beside = dict_or_none(beside)?.map(|it| objects.owner(it)).transpose()?;
        objects.add(dict(object)?, beside.map(|(index, _)| index), calling_line(eval))
    }

    fn remove<'v>(object: Value<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<NoneType> {
        Objects::of(eval).remove(dict(object)?).map(|()| NoneType)
    }

    fn depends_on<'v>(
        object: Value<'v>,
        other: Value<'v>,
        #[starlark(default = "ready")] until: &str,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let objects = Objects::of(eval);
        let (object, _) = objects.owner(dict(object)?)?;
        if let Some(given) = objects.state.slots.borrow()[object].given() {
            require_writable(given, "give a dependency to")?;
        }
        commit::until(until)?;
        let dependency = Dependency {
            object,
            on: reference(other)?,
            index: objects.index_of(other),
            until: until.into(),
        };
        objects.state.dependencies.borrow_mut().push(dependency);
        Ok(NoneType)
    }

    fn lookup<'v>(
        object: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        Ok(match Objects::of(eval).state.items.lookup(&reference(object)?) {
            Live::Found(live) => to_starlark(&live, eval.heap()),
            Live::Absent | Live::NoCluster => Value::new_none(),
        })
    }

    fn warn<'v>(
        object: Value<'v>,
        text: &str,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        note_violation(object, text, false, eval)
    }

    fn deny<'v>(
        object: Value<'v>,
        text: &str,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        note_violation(object, text, true, eval)
    }
}

fn note_violation<'v>(
    part: Value<'v>,
    text: &str,
    is_denied: bool,
    eval: &Evaluator<'v, '_, '_>,
) -> anyhow::Result<NoneType> {
    let objects = Objects::of(eval);
    let (object, pointer) =
        dict_or_none(Some(part))?.map(|it| objects.owner(it)).transpose()?.unzip();
    objects.state.violations.borrow_mut().push(Violation {
        object,
        pointer: pointer.unwrap_or_default(),
        text: text.into(),
        line: calling_line(eval),
        is_denied,
    });
    Ok(NoneType)
}

fn calling_line(eval: &Evaluator) -> Option<usize> {
    eval.call_stack_top_location().as_ref().map(line_of)
}

fn dict(argument: Value<'_>) -> anyhow::Result<Value<'_>> {
    let is_dict = DictRef::from_value(argument).is_some();
    ensure!(is_dict, "an object is a dict, and this is of type {}", argument.get_type());
    Ok(argument)
}

fn dict_or_none(argument: Option<Value<'_>>) -> anyhow::Result<Option<Value<'_>>> {
    argument.filter(|argument| !argument.is_none()).map(dict).transpose()
}

/// From an object, or from a dict that has `name` and `namespace` beside `kind`.
fn reference(object: Value) -> anyhow::Result<Ref> {
    let metadata = tree::field(dict(object)?, "metadata").unwrap_or(object);
    let required = |within, key| {
        tree::text(within, &[key]).ok_or_else(|| anyhow!("this object has no `{key}`"))
    };
    let (api_version, kind) = (required(object, "apiVersion")?, required(object, "kind")?);
    let namespace = tree::text(metadata, &["namespace"]);
    Ok(Ref::new(api_version, kind, required(metadata, "name")?).within(namespace))
}

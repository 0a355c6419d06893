//! The list as a script sees it. An object becomes a dict when the script first asks for it.
//!
//! The dicts are apart from the `State`, as only Starlark's heap may hold them, and nothing there
//! may hold the SDK's handles. Both number the objects alike: kfx's, and then the added ones.

#![expect(unsafe_code, unused_qualifications, reason = "in what Starlark's derives write")]

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};

use allocative::Allocative;
use kfx_sdk::{Hint, Object, Result, anyhow, bail, ensure};
use rustc_hash::FxHashMap;
use starlark::any::ProvidesStaticType;
use starlark::eval::Evaluator;
use starlark::values::{
    Heap, NoSerialize, StarlarkValue, Trace, Value, ValueIdentity, ValueLike, starlark_value,
};

use crate::access::{needs_secrets, require_writable};
use crate::convert::{to_json, to_starlark};
use crate::filter::Filter;
use crate::state::{Slot, Source, State};
use crate::tree;

#[derive(Debug, Default, Allocative, NoSerialize, ProvidesStaticType, Trace)]
#[allocative(skip)]
pub struct Dicts<'v> {
    by_index: RefCell<Vec<Option<Value<'v>>>>,
    /// The object that each dict and list is part of. Values never move: nothing is collected.
    #[trace(unsafe_ignore)]
    owners: RefCell<FxHashMap<ValueIdentity<'v>, usize>>,
    #[trace(unsafe_ignore)]
    templates: RefCell<FxHashMap<ValueIdentity<'v>, (Value<'v>, usize)>>,
    /// Where the last search for a dict's owner ended.
    last_owner: Cell<usize>,
}

impl Display for Dicts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("objects")
    }
}

#[starlark_value(type = "objects")]
impl<'v> StarlarkValue<'v> for Dicts<'v> {}

#[derive(Clone, Copy)]
pub struct Objects<'v, 'a> {
    pub state: &'a State,
    pub heap: Heap<'v>,
    dicts: &'v Dicts<'v>,
}

impl<'v, 'a> Objects<'v, 'a> {
    /// Leaves both parts where [`of`](Self::of) finds them.
    pub fn attach(state: &'a State, eval: &mut Evaluator<'v, 'a, '_>) -> Self {
        eval.disable_gc();
        eval.extra = Some(state);
        let by_index = vec![None; state.slots.borrow().len()].into();
        let dicts = Dicts { by_index, ..Dicts::default() };
        eval.module().set_extra_value(eval.heap().alloc_complex_no_freeze(dicts));
        Self::of(eval)
    }

    pub fn of(eval: &Evaluator<'v, 'a, '_>) -> Self {
        let state = eval.extra.and_then(|extra| extra.downcast_ref());
        let dicts = eval.module().extra_value().and_then(ValueLike::downcast_ref);
        let (state, dicts) = state.zip(dicts).expect("both are attached before a script runs");
        Self { state, heap: eval.heap(), dicts }
    }

    pub fn matching(self, filter: &Filter, readonly: bool) -> Vec<Value<'v>> {
        self.select(readonly, |index, given| match (self.converted(index), given) {
            (Some(dict), _) => filter.admits_dict(dict, given.is_none_or(Object::is_namespaced)),
            (None, given) => given.is_some_and(|object| filter.admits(object)),
        })
    }

    /// Where to look for pod specs: in `within`, or else in every object that may hold any.
    pub fn workloads(self, within: Option<Value<'v>>, readonly: bool) -> Vec<Value<'v>> {
        let Some(within) = within else {
            return self.select(readonly, |_, given| given.is_none_or(Object::may_hold_pods));
        };
        let slots = self.state.slots.borrow();
        let object = self.index_of(within).and_then(|index| slots[index].given());
        Vec::from_iter(object.is_none_or(Object::may_hold_pods).then_some(within))
    }

    fn select(
        self,
        readonly: bool,
        is_wanted: impl Fn(usize, Option<&Object>) -> bool,
    ) -> Vec<Value<'v>> {
        let slots = self.state.slots.borrow();
        let chosen = slots.iter().enumerate().filter(|(index, slot)| {
            !slot.is_removed.get()
                && (readonly || slot.given().is_none_or(Object::is_writable))
                && is_wanted(*index, slot.given())
        });
        chosen.map(|(index, _)| self.dict(index)).collect()
    }

    /// The object's dict, if the script has asked for it.
    pub fn converted(self, index: usize) -> Option<Value<'v>> {
        self.dicts.by_index.borrow()[index]
    }

    pub fn dict(self, index: usize) -> Value<'v> {
        self.converted(index).unwrap_or_else(|| {
            let slot = &self.state.slots.borrow()[index];
            let json = slot.original.get_or_init(|| slot.given().map(Object::value).into());
            let dict = to_starlark(json, self.heap);
            self.dicts.by_index.borrow_mut()[index] = Some(dict);
            note_owner(dict, index, &mut self.dicts.owners.borrow_mut());
            dict
        })
    }

    /// The object whose dict is `value`, or that was last made of it.
    pub fn index_of(self, value: Value<'v>) -> Option<usize> {
        let noted = self.dicts.owners.borrow().get(&value.identity()).copied();
        let own = noted.filter(|&index| self.converted(index).is_some_and(|it| it.ptr_eq(value)));
        own.or_else(|| Some(self.dicts.templates.borrow().get(&value.identity())?.1))
    }

    /// The object that `part` is or lies in, and the pointer to it there.
    pub fn owner(self, part: Value<'v>) -> Result<(usize, String)> {
        if let Some(index) = self.index_of(part) {
            return Ok((index, String::new()));
        }
        let within = |index| Some((index, tree::pointer_to(self.converted(index)?, part)?));
        let noted = self.dicts.owners.borrow().get(&part.identity()).copied();
        // The script may have made or moved it, most likely while it goes through the objects.
        let (last, count) = (self.dicts.last_owner.get(), self.state.slots.borrow().len());
        let found =
            noted.and_then(within).or_else(|| (last..count).chain(0..last).find_map(within));
        found.inspect(|(index, _)| self.dicts.last_owner.set(*index)).ok_or_else(|| {
            anyhow!("this {} is not part of any object", part.get_type())
                .hint("pass what `objects`, `pods`, `containers` or `add` returned, and not a copy")
        })
    }

    /// Adds a copy of `template`, and gives that.
    pub fn add(
        self,
        template: Value<'v>,
        beside: Option<usize>,
        line: Option<usize>,
    ) -> Result<Value<'v>> {
        let json = to_json(template, &[])?;
        for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"]] {
            let text = tree::text(template, path).unwrap_or_default();
            ensure!(!text.is_empty(), "an object needs a string in `{}`", path.join("."));
        }
        if let Some(index) = self.index_of(template)
            && let slot = &self.state.slots.borrow()[index]
            && let Some(object) = slot.given().filter(|_| !slot.is_removed.get())
        {
            return Err(anyhow!("this is {object}, which is in the list already")
                .hint("to add one like it, change and add a `copy` of it"));
        }
        let index = self.state.slots.borrow().len();
        let slot = Slot { original: json.into(), ..Slot::new(Source::Added { beside, line }) };
        self.state.slots.borrow_mut().push(slot);
        self.dicts.by_index.borrow_mut().push(None);
        self.dicts.templates.borrow_mut().insert(template.identity(), (template, index));
        Ok(self.dict(index))
    }

    /// The dicts that were passed to `add`, each with the last object that was made of it.
    pub fn templates(self) -> Vec<(Value<'v>, usize)> {
        let mut templates = Vec::from_iter(self.dicts.templates.borrow().values().copied());
        templates.sort_by_key(|(_, index)| *index);
        templates
    }

    pub fn remove(self, dict: Value<'v>) -> Result<()> {
        let (index, pointer) = self.owner(dict)?;
        let slot = &self.state.slots.borrow()[index];
        if !pointer.is_empty() {
            bail!("`remove` takes a whole object\nhint: take a part out with its parent's `pop`");
        }
        if let Some(object) = slot.given() {
            require_writable(object, "remove")?;
            if self.state.hides_data(object) {
                return Err(needs_secrets(format_args!("remove {object}")));
            }
        }
        slot.is_removed.set(true);
        Ok(())
    }
}

fn note_owner<'v>(
    value: Value<'v>,
    index: usize,
    owners: &mut FxHashMap<ValueIdentity<'v>, usize>,
) {
    owners.insert(value.identity(), index);
    tree::collections(value).into_iter().for_each(|(_, part)| note_owner(part, index, owners));
}

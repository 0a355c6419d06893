//! The list as a script sees it. An object becomes a dict when the script first asks for it.
//!
//! The state is in two parts, as only Starlark's heap may hold its values, and nothing there may
//! hold the SDK's handles. Both number the objects alike: kfx's in order, and then the added ones.

#![expect(unsafe_code, unused_qualifications, reason = "in what Starlark's derives write")]

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fmt::{self, Display};

use allocative::Allocative;
use kfx_sdk::{Hint, Items, Object, Ref, Result, Value as Json, anyhow, bail, ensure};
use rustc_hash::FxHashMap;
use starlark::any::ProvidesStaticType;
use starlark::eval::Evaluator;
use starlark::values::{
    Heap, NoSerialize, StarlarkValue, Trace, Value, ValueIdentity, ValueLike, starlark_value,
};

use crate::convert::{to_json, to_starlark};
use crate::filter::Filter;
use crate::tree;

#[derive(ProvidesStaticType)]
pub struct State {
    pub items: Items,
    pub slots: RefCell<Vec<Slot>>,
    pub dependencies: RefCell<Vec<Dependency>>,
    pub violations: RefCell<Vec<Violation>>,
    /// The kinds that the script asked for in vain, each with the line.
    pub absent_kinds: RefCell<BTreeMap<String, Option<usize>>>,
    sees_secrets: bool,
}

pub struct Slot {
    pub source: Source,
    /// What the dict was when the script got it, or added it.
    pub original: OnceCell<Json>,
    pub is_removed: Cell<bool>,
}

pub enum Source {
    Given(Object),
    Added { beside: Option<usize> },
}

pub struct Dependency {
    pub object: usize,
    pub on: Ref,
    pub until: String,
}

/// What `warn` or `deny` was told.
pub struct Violation {
    pub object: Option<usize>,
    /// The part of the object that the script passed.
    pub pointer: String,
    pub text: String,
    pub line: Option<usize>,
    pub is_denied: bool,
}

impl State {
    pub fn new(items: &Items, sees_secrets: bool) -> Self {
        Self {
            items: items.clone(),
            slots: RefCell::new(items.iter().map(|it| Slot::new(Source::Given(it))).collect()),
            dependencies: RefCell::default(),
            violations: RefCell::default(),
            absent_kinds: RefCell::default(),
            sees_secrets,
        }
    }

    /// Whether the script gets this object without its data.
    pub fn hides_data(&self, object: &Object) -> bool {
        !self.sees_secrets && object.is("", "Secret")
    }
}

impl Slot {
    fn new(source: Source) -> Self {
        Self { source, original: OnceCell::new(), is_removed: Cell::new(false) }
    }

    /// None if the script added it.
    pub fn given(&self) -> Option<&Object> {
        match &self.source {
            Source::Given(object) => Some(object),
            Source::Added { .. } => None,
        }
    }
}

#[derive(Debug, Default, Allocative, NoSerialize, ProvidesStaticType, Trace)]
#[allocative(skip)]
pub struct Dicts<'v> {
    by_index: RefCell<Vec<Option<Value<'v>>>>,
    /// The object that each dict and list is part of. Values never move: nothing is collected.
    #[trace(unsafe_ignore)]
    owners: RefCell<FxHashMap<ValueIdentity<'v>, usize>>,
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
            self.set_dict(index, dict);
            dict
        })
    }

    fn set_dict(self, index: usize, dict: Value<'v>) {
        self.dicts.by_index.borrow_mut()[index] = Some(dict);
        let mut owners = self.dicts.owners.borrow_mut();
        owners.insert(dict.identity(), index);
        note_parts(dict, index, &mut owners);
    }

    /// The object whose dict is `value`.
    fn index_of(self, value: Value<'v>) -> Option<usize> {
        let index = *self.dicts.owners.borrow().get(&value.identity())?;
        self.converted(index)?.ptr_eq(value).then_some(index)
    }

    /// The object that `part` is or lies in, and the pointer to it there.
    pub fn owner(self, part: Value<'v>) -> Result<(usize, String)> {
        let within = |index| Some((index, tree::pointer_to(self.converted(index)?, part)?));
        let noted = self.dicts.owners.borrow().get(&part.identity()).copied();
        // The script may have made or moved it.
        let search = || (0..self.state.slots.borrow().len()).find_map(within);
        noted.and_then(within).or_else(search).ok_or_else(|| {
            anyhow!("this {} is not part of any object", part.get_type())
                .hint("pass what `objects`, `pods`, `containers` or `add` returned, and not a copy")
        })
    }

    pub fn add(self, dict: Value<'v>, beside: Option<usize>) -> Result<()> {
        let json = to_json(dict, &[])?;
        for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"]] {
            let text = tree::text(dict, path).unwrap_or_default();
            ensure!(!text.is_empty(), "an object needs a string in `{}`", path.join("."));
        }
        if let Some(earlier) = self.index_of(dict) {
            let slot = &self.state.slots.borrow()[earlier];
            if let Some(object) = slot.given().filter(|_| !slot.is_removed.get()) {
                return Err(anyhow!("this is {object}, which is in the list already")
                    .hint("add a copy, such as `json.decode(json.encode(object))`"));
            }
            // The dict is a template. The earlier object goes back to what was added then.
            self.dicts.by_index.borrow_mut()[earlier] = None;
        }
        let index = self.state.slots.borrow().len();
        let slot = Slot { original: json.into(), ..Slot::new(Source::Added { beside }) };
        self.state.slots.borrow_mut().push(slot);
        self.dicts.by_index.borrow_mut().push(None);
        self.set_dict(index, dict);
        Ok(())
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

fn note_parts<'v>(
    value: Value<'v>,
    index: usize,
    owners: &mut FxHashMap<ValueIdentity<'v>, usize>,
) {
    for (_, part) in tree::collections(value) {
        owners.insert(part.identity(), index);
        note_parts(part, index, owners);
    }
}

pub fn require_writable(object: &Object, verb: &str) -> Result<()> {
    if object.is_writable() {
        return Ok(());
    }
    let target = format!("{{kind: {}, name: {}}}", object.kind(), object.name());
    Err(anyhow!("it may not {verb} {object}, which the step's `select` and `exclude` leave out")
        .hint(format!("have `select` take in {target}, and `exclude` not name it")))
}

pub fn needs_secrets(deed: impl Display) -> kfx_sdk::Error {
    anyhow!("it may not {deed} without `secrets`").hint(GRANT_SECRETS)
}

pub const GRANT_SECRETS: &str = "if you trust it, add `secrets` to the step's `allow` list";

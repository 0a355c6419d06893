//! The list as one guest sees it: the `items` resource of the WIT, and every rule stated there.
//!
//! What a guest may do with an object is decided before it runs, so no edit can widen its own
//! access. It works on drafts, which become one revision of each object when it has finished.

mod entry;
mod finish;
mod indirect_removal;
mod keep_origins;
mod lists;
mod order;
mod quota;
mod reference;
mod replacement;
#[cfg(test)]
mod tests;

use self::keep_origins::keep_origins;
use self::order::Order;
use self::quota::Quota;
pub use self::reference::Reference;
use super::grants::Grants;
use crate::config::Capability;
use crate::context::History;
use crate::diagnostic::{Diagnostic, Origin};
use crate::limits::{GUEST_ADDED_OBJECTS, GUEST_POINTER_BYTES, MIB, NESTING};
use crate::resource::{Cause, Dependency, Identity, Node, Object, Pointer, secret};

type Result<T> = std::result::Result<T, Diagnostic>;

/// An index into the slots.
pub type Id = u32;

pub struct Items {
    /// The objects as they came. Their slots have the same indexes, and added ones follow.
    given: Vec<Object>,
    slots: Vec<Slot>,
    order: Order,
    grants: Grants,
    cause: Cause,
    history: History,
    pub quota: Quota,
}

struct Slot {
    draft: Object,
    is_writable: bool,
    /// A Secret whose data the guest may not see.
    is_data_hidden: bool,
    is_removed: bool,
}

impl Default for Items {
    fn default() -> Self {
        Self::new(
            Vec::new(),
            |_| false,
            &Grants::default(),
            &Cause::new("", Origin::UNKNOWN),
            History::Discard,
        )
    }
}

impl Items {
    pub fn new(
        given: Vec<Object>,
        selects: impl Fn(&Object) -> bool,
        grants: &Grants,
        cause: &Cause,
        history: History,
    ) -> Self {
        let slot = |object: &Object| Slot {
            draft: object.clone(),
            is_writable: selects(object),
            is_data_hidden: object.is_secret() && !grants.has(Capability::Secrets),
            is_removed: false,
        };
        Self {
            slots: given.iter().map(slot).collect(),
            order: Order::new(given.len()),
            given,
            grants: grants.clone(),
            cause: cause.clone(),
            history,
            quota: Quota::default(),
        }
    }

    pub fn get(&self, id: Id, pointer: &str) -> Result<Option<String>> {
        let view = self.slot(id)?.view();
        Ok(parse_pointer(pointer)?.get(&view).map(Node::to_json))
    }

    pub fn set(&mut self, id: Id, pointer: &str, value: &str) -> Result<()> {
        let pointer = parse_pointer(pointer)?;
        let (depth, origin) = (pointer.0.len(), self.cause.origin);
        for made in pointer.reach(self.slot(id)?.draft.body())..depth {
            self.quota.charge_key(&pointer.0[made], made)?;
        }
        let value = self.quota.parse(value, depth)?;
        self.change(id, &pointer, |pointer, body| {
            let value = keep_origins(pointer.get(body), value, origin);
            pointer.set(body, value)
        })
    }

    pub fn unset(&mut self, id: Id, pointer: &str) -> Result<()> {
        self.change(id, &parse_pointer(pointer)?, |pointer, body| {
            if pointer.0.is_empty() {
                return Err(Diagnostic::new("`unset` cannot take the whole object; `remove` does"));
            }
            pointer.remove(body);
            Ok(())
        })
    }

    pub fn add(&mut self, object: &str, beside: Option<Id>) -> Result<Id> {
        let body = keep_origins(None, self.quota.parse(object, 0)?, self.cause.origin);
        self.insert(body, beside)
    }

    fn insert(&mut self, body: Node, beside: Option<Id>) -> Result<Id> {
        if self.slots.len() - self.given.len() == GUEST_ADDED_OBJECTS {
            return Err(Diagnostic::new(format!(
                "it added more than {GUEST_ADDED_OBJECTS} objects"
            )));
        }
        if body.depth() > NESTING {
            return Err(Node::too_deep());
        }
        let mut draft = Object::new(body, &self.cause, self.history)
            .map_err(|fault| fault.prefixed("it added an invalid object"))?;
        if let Some(neighbour) = beside {
            draft.application.clone_from(&self.slot(neighbour)?.draft.application);
        }
        self.slots.push(Slot {
            draft,
            is_writable: true,
            is_data_hidden: false,
            is_removed: false,
        });
        Ok(self.order.add(beside))
    }

    pub fn remove(&mut self, id: Id) -> Result<()> {
        let slot = self.writable(id, "remove")?;
        if slot.is_data_hidden {
            return Err(self
                .grants
                .refusal(Capability::Secrets, &format!("remove {}", slot.draft)));
        }
        self.slots[id as usize].is_removed = true;
        Ok(())
    }

    pub fn reorder(&mut self, ids: &[Id]) -> Result<()> {
        ids.iter().try_for_each(|&id| self.writable(id, "move").map(drop))?;
        self.order.rearrange(ids)
    }

    pub fn depends_on(&mut self, id: Id, object: &str, until: &str) -> Result<()> {
        self.writable(id, "give a dependency to")?;
        self.quota.charge_record(until)?;
        let on = Reference::parse(object, &mut self.quota)?.identity;
        self.slots[id as usize].draft.needs.push(Dependency { on, until: until.parse()? });
        Ok(())
    }

    /// Also of an object that has been removed, about which there may be something to say.
    pub fn identity(&self, id: Id) -> Result<Identity> {
        let slot = self.slots.get(id as usize).ok_or_else(|| unknown(id))?;
        Ok(slot.draft.identity())
    }

    /// An object's name, and where the field at `pointer` was written. For a field that this step
    /// made, that is where its parent was.
    pub fn locate(&self, id: Id, pointer: &str) -> Result<(Identity, Origin)> {
        let object = &self.slots.get(id as usize).ok_or_else(|| unknown(id))?.draft;
        let mut pointer = parse_pointer(pointer)?;
        loop {
            let origin = pointer.get(object.body()).map(|node| node.origin).unwrap_or_default();
            let is_known = origin != Origin::UNKNOWN && origin != self.cause.origin;
            if is_known || pointer.0.pop().is_none() {
                return Ok((object.identity(), origin));
            }
        }
    }

    /// The Secrets whose data the guest could read, as they came and as they are now.
    pub fn open_secrets(&self) -> impl Iterator<Item = &Node> {
        let open = self.slots.iter().enumerate().filter(|(_, slot)| !slot.is_data_hidden);
        let bodies = open.flat_map(|(index, slot)| {
            let (given, now) = (self.given.get(index).map(Object::body), slot.draft.body());
            given.filter(|given| *given != now).into_iter().chain([now])
        });
        bodies.filter(|body| secret::is_secret(body))
    }

    fn change(
        &mut self,
        id: Id,
        pointer: &Pointer,
        change: impl FnOnce(&Pointer, &mut Node) -> Result<()>,
    ) -> Result<()> {
        let slot = self.writable(id, "change")?;
        let name = slot.draft.identity();
        let change =
            |body: &mut Node| change(pointer, body).map_err(|e| e.prefixed(&name.to_string()));
        let slot = &mut self.slots[id as usize];
        if !slot.is_data_hidden {
            return slot.draft.edit_draft(change);
        }
        let mut view = slot.view();
        change(&mut view)?;
        let body = secret::with_metadata_of(slot.draft.body(), &view)
            .filter(|_| pointer.0.first().is_none_or(|field| secret::is_public(field)))
            .ok_or_else(|| {
                let deed = format!("change more than the metadata of {name}");
                self.grants.refusal(Capability::Secrets, &deed)
            })?;
        slot.draft.edit_draft(|draft| *draft = body);
        Ok(())
    }

    fn slot(&self, id: Id) -> Result<&Slot> {
        self.slots.get(id as usize).filter(|slot| !slot.is_removed).ok_or_else(|| unknown(id))
    }

    fn writable(&self, id: Id, verb: &str) -> Result<&Slot> {
        let slot = self.slot(id)?;
        if slot.is_writable {
            return Ok(slot);
        }
        Err(Diagnostic::new(format!("it may not {verb} {}", slot.draft))
            .cause("the step's `select` and `exclude` leave that object out")
            .hint("a transformer should pass over the objects that are not `writable`"))
    }

    /// The objects that are still there, in list order.
    fn present(&self) -> impl Iterator<Item = (Id, &Slot)> {
        let slots = self.order.iter().map(|id| (id, &self.slots[id as usize]));
        slots.filter(|(_, slot)| !slot.is_removed)
    }
}

impl Slot {
    /// The body, less what the guest may not see. Every read goes through here.
    fn view(&self) -> Node {
        match self.draft.body() {
            body if self.is_data_hidden => secret::public_part(body),
            body => body.clone(),
        }
    }
}

fn parse_pointer(text: &str) -> Result<Pointer> {
    if text.matches('/').count() > NESTING {
        return Err(Diagnostic::new(format!("it used a pointer of more than {NESTING} steps")));
    }
    if text.len() as u64 > GUEST_POINTER_BYTES {
        let limit = GUEST_POINTER_BYTES / MIB;
        return Err(Diagnostic::new(format!("it used a pointer of more than {limit} MiB")));
    }
    text.parse()
}

fn unknown(id: Id) -> Diagnostic {
    Diagnostic::new(format!("it used the id {id}, which no object in the list has"))
}

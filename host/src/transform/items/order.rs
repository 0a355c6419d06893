//! The order of the list, as a chain of places, so that adding beside an object takes one step.

use std::iter;

use super::{Id, Result};
use crate::diagnostic::Diagnostic;

/// There is a place for each id. Place 0 is the first, if there is one.
pub struct Order {
    places: Vec<Place>,
    /// By id.
    place_of: Vec<usize>,
    last: usize,
}

struct Place {
    holder: Id,
    next: Option<usize>,
}

impl Order {
    pub fn new(length: usize) -> Self {
        let mut order = Self { places: Vec::new(), place_of: Vec::new(), last: 0 };
        for _ in 0..length {
            order.add(None);
        }
        order
    }

    /// Places the next id after `beside`, or else at the end.
    pub fn add(&mut self, beside: Option<Id>) -> Id {
        let place = self.places.len();
        let before = beside.map_or(self.last, |id| self.place_of[id as usize]);
        let next = self.places.get_mut(before).and_then(|before| before.next.replace(place));
        if next.is_none() {
            self.last = place;
        }
        self.places.push(Place { holder: place as Id, next });
        self.place_of.push(place);
        place as Id
    }

    /// Puts `ids` into that order, in the places that they hold between them.
    pub fn rearrange(&mut self, ids: &[Id]) -> Result<()> {
        let mut is_moved = vec![false; self.places.len()];
        for &id in ids {
            if std::mem::replace(&mut is_moved[self.place_of[id as usize]], true) {
                return Err(Diagnostic::new(format!("it gave the id {id} to `reorder` twice")));
            }
        }
        let places: Vec<usize> = self.chain().filter(|&place| is_moved[place]).collect();
        for (place, &id) in places.into_iter().zip(ids) {
            self.places[place].holder = id;
            self.place_of[id as usize] = place;
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = Id> {
        self.chain().map(|place| self.places[place].holder)
    }

    fn chain(&self) -> impl Iterator<Item = usize> {
        iter::successors(self.places.first().map(|_| 0), |&place| self.places[place].next)
    }
}

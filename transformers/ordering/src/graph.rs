//! Who waits for whom.
//!
//! A required edge may close a cycle, which is then the user's to break. A preferred edge is left
//! out if it would, so the rules add theirs in order of importance.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use kfx_sdk::{Ref, Until};

use crate::catalog::Node;

/// Something to wait for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub target: Target,
    pub state: State,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Listed(Node),
    /// An object that a controller will make, or that is there already.
    Outside(Ref),
}

/// An [`Until`] that owns its text. `Exists` sorts first, and the others imply it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Exists,
    Ready,
    Condition(&'static str),
    Field(String),
}

impl State {
    pub fn until(&self) -> Until<'_> {
        match self {
            Self::Exists => Until::Exists,
            Self::Ready => Until::Ready,
            Self::Condition(kind) => Until::Condition(kind),
            Self::Field(pointer) => Until::Field(pointer),
        }
    }
}

impl Need {
    pub fn new(node: Node, state: State) -> Self {
        Self { target: Target::Listed(node), state }
    }

    pub fn exists(node: Node) -> Self {
        Self::new(node, State::Exists)
    }

    pub fn ready(node: Node) -> Self {
        Self::new(node, State::Ready)
    }

    pub fn outside(reference: Ref, state: State) -> Self {
        Self { target: Target::Outside(reference), state }
    }

    pub fn node(&self) -> Option<Node> {
        match self.target {
            Target::Listed(node) => Some(node),
            Target::Outside(_) => None,
        }
    }
}

pub struct Graph {
    needs: Vec<BTreeSet<Need>>,
    /// For each node, those that wait for it: one entry for each edge.
    waiters: Vec<Vec<Node>>,
}

impl Graph {
    pub fn new(nodes: usize) -> Self {
        Self { needs: vec![BTreeSet::new(); nodes], waiters: vec![Vec::new(); nodes] }
    }

    /// What `node` waits for. That a thing exists goes unsaid where more is asked of it.
    pub fn needs(&self, node: Node) -> impl Iterator<Item = &Need> {
        let needs = &self.needs[node];
        needs.iter().filter(|&need| {
            let next = needs.range(need..).nth(1);
            need.state != State::Exists || next.is_none_or(|next| next.target != need.target)
        })
    }

    pub fn require(&mut self, node: Node, needs: impl IntoIterator<Item = Need>) {
        for need in needs {
            let awaited = need.node();
            if self.needs[node].insert(need)
                && let Some(awaited) = awaited
            {
                self.waiters[awaited].push(node);
            }
        }
    }

    pub fn prefer(&mut self, node: Node, needs: impl IntoIterator<Item = Need>) {
        for need in needs {
            if !need.node().is_some_and(|awaited| self.waits_for(awaited, node)) {
                self.require(node, [need]);
            }
        }
    }

    /// `nodes`, and all that they wait for, however indirectly.
    pub fn prerequisites(&self, nodes: impl IntoIterator<Item = Node>) -> BTreeSet<Node> {
        let mut found = BTreeSet::new();
        let mut pending = Vec::from_iter(nodes);
        while let Some(node) = pending.pop() {
            if found.insert(node) {
                pending.extend(self.awaited(node));
            }
        }
        found
    }

    /// Every node after those that it waits for, and otherwise in list order. The error is a
    /// cycle, in which each node waits for the next.
    pub fn order(&self) -> Result<Vec<Node>, Vec<Node>> {
        let nodes = 0..self.needs.len();
        let mut unmet = Vec::from_iter(nodes.clone().map(|node| self.awaited(node).count()));
        let mut free = BinaryHeap::from_iter(nodes.filter(|&node| unmet[node] == 0).map(Reverse));
        let mut order = Vec::with_capacity(unmet.len());
        while let Some(Reverse(node)) = free.pop() {
            order.push(node);
            for &waiter in &self.waiters[node] {
                unmet[waiter] -= 1;
                if unmet[waiter] == 0 {
                    free.push(Reverse(waiter));
                }
            }
        }
        match unmet.iter().position(|&count| count > 0) {
            None => Ok(order),
            Some(stuck) => Err(self.cycle_behind(stuck, |node| unmet[node] > 0)),
        }
    }

    /// A stuck node always waits for another, so a walk along them comes round.
    fn cycle_behind(&self, mut node: Node, is_stuck: impl Fn(Node) -> bool) -> Vec<Node> {
        let mut path = Vec::new();
        let mut places = BTreeMap::new();
        while !places.contains_key(&node) {
            places.insert(node, path.len());
            path.push(node);
            node = self.awaited(node).find(|&next| is_stuck(next)).expect("it is stuck");
        }
        path.split_off(places[&node])
    }

    fn waits_for(&self, node: Node, other: Node) -> bool {
        let is_awaited = !self.waiters[other].is_empty();
        node == other || is_awaited && self.prerequisites([node]).contains(&other)
    }

    fn awaited(&self, node: Node) -> impl Iterator<Item = Node> {
        self.needs[node].iter().filter_map(Need::node)
    }
}

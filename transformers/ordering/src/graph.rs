//! Which object waits for which.
//!
//! A required edge may close a cycle, which is then the user's to break. A preferred edge is left
//! out if it would close one, so the rules add theirs in order of importance.
//!
//! Thousands of objects may wait for the same webhooks. They do so through a *barrier*, a node that
//! is no object, so that the graph does not grow with the product of the two.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::{iter, mem};

use crate::catalog::Node;
use crate::dependency::Dependency;

pub struct Graph {
    /// The objects' nodes, and after them the barriers.
    nodes: Vec<Edges>,
    objects: usize,
}

#[derive(Clone, Default)]
struct Edges {
    dependencies: BTreeSet<Dependency>,
    /// The last barrier that it waits for. That barrier's own is the one before, and so on.
    barrier: Option<Node>,
    /// Nodes that wait for this one, directly or through a barrier.
    dependents: Vec<Node>,
}

impl Graph {
    pub fn new(objects: usize) -> Self {
        Self { nodes: vec![Edges::default(); objects], objects }
    }

    /// What an object waits for by itself, or what a barrier stands for.
    pub fn dependencies(&self, node: Node) -> &BTreeSet<Dependency> {
        &self.nodes[node].dependencies
    }

    /// The barriers that `node` waits for, the last first. Two objects that have one barrier in
    /// common have all the earlier ones in common too.
    pub fn barriers(&self, node: Node) -> impl Iterator<Item = Node> {
        iter::successors(self.nodes[node].barrier, |&barrier| self.nodes[barrier].barrier)
    }

    pub fn require(&mut self, node: Node, dependencies: impl IntoIterator<Item = Dependency>) {
        for dependency in dependencies {
            let awaited = dependency.node();
            if self.nodes[node].dependencies.insert(dependency)
                && let Some(awaited) = awaited
            {
                self.nodes[awaited].dependents.push(node);
            }
        }
    }

    /// The same as [`Graph::require`] for each of `nodes`.
    pub fn require_for_all(&mut self, nodes: &[Node], dependencies: &[Dependency]) {
        // The new barrier for the nodes that had this one as their last.
        let mut after = BTreeMap::new();
        let first_new = self.nodes.len();
        for &node in nodes {
            let last = self.nodes[node].barrier;
            // The node is given twice.
            if last >= Some(first_new) {
                continue;
            }
            let barrier = *after.entry(last).or_insert_with(|| {
                self.nodes.push(Edges::default());
                let barrier = self.nodes.len() - 1;
                self.require(barrier, dependencies.iter().cloned());
                last.into_iter().for_each(|last| self.set_barrier(barrier, last));
                barrier
            });
            self.set_barrier(node, barrier);
        }
        // Those that moved on now wait for their last barrier through the new one.
        for (last, new) in after.into_iter().filter_map(|(last, new)| Some((last?, new))) {
            if 2 * self.nodes[new].dependents.len() >= self.nodes[last].dependents.len() {
                let mut dependents = mem::take(&mut self.nodes[last].dependents);
                dependents.retain(|&node| self.nodes[node].barrier == Some(last));
                dependents.shrink_to_fit();
                self.nodes[last].dependents = dependents;
            }
        }
    }

    pub fn prefer(&mut self, node: Node, dependencies: impl IntoIterator<Item = Dependency>) {
        for dependency in dependencies {
            if !dependency.node().is_some_and(|awaited| self.waits_for(awaited, node)) {
                self.require(node, [dependency]);
            }
        }
    }

    /// `nodes`, and all that they wait for, however indirectly.
    pub fn prerequisites(&self, nodes: impl IntoIterator<Item = Node>) -> NodeSet {
        self.reachable(nodes, |edges| {
            edges.dependencies.iter().filter_map(Dependency::node).chain(edges.barrier)
        })
    }

    /// `node`, and all that wait for it, however indirectly.
    pub fn dependents(&self, node: Node) -> NodeSet {
        self.reachable([node], |edges| edges.dependents.iter().copied())
    }

    fn reachable<'a, Next: Iterator<Item = Node>>(
        &'a self,
        start: impl IntoIterator<Item = Node>,
        next: impl Fn(&'a Edges) -> Next,
    ) -> NodeSet {
        let (mut found, mut pending) =
            (NodeSet(vec![0; self.nodes.len().div_ceil(64)]), Vec::new());
        pending.extend(start.into_iter().filter(|&node| found.insert(node)));
        while let Some(node) = pending.pop() {
            pending.extend(next(&self.nodes[node]).filter(|&node| found.insert(node)));
        }
        found
    }

    /// Every object after those that it waits for, and otherwise in list order. The error is a
    /// cycle, in which each object waits for the next.
    pub fn order(&self) -> Result<Vec<Node>, Vec<Node>> {
        let mut unmet = vec![0_usize; self.nodes.len()];
        self.nodes.iter().flat_map(|edges| &edges.dependents).for_each(|&node| unmet[node] += 1);
        // Barriers come first, so that they hold nothing back.
        let priority = |node: Node| Reverse((node < self.objects, node));
        let mut free = BinaryHeap::new();
        free.extend((0..unmet.len()).filter(|&node| unmet[node] == 0).map(priority));
        let mut order = Vec::with_capacity(self.objects);
        while let Some(Reverse((is_object, node))) = free.pop() {
            order.extend(is_object.then_some(node));
            for &dependent in &self.nodes[node].dependents {
                unmet[dependent] -= 1;
                if unmet[dependent] == 0 {
                    free.push(priority(dependent));
                }
            }
        }
        match unmet.iter().position(|&count| count > 0) {
            None => Ok(order),
            Some(stuck) => Err(self.cycle_behind(stuck, |node| unmet[node] > 0)),
        }
    }

    /// A stuck object always waits for another, so a walk along them comes round.
    fn cycle_behind(&self, mut node: Node, is_stuck: impl Fn(Node) -> bool) -> Vec<Node> {
        let mut path = Vec::new();
        let mut places = BTreeMap::new();
        while !places.contains_key(&node) {
            places.insert(node, path.len());
            path.push(node);
            let all = self.barriers(node).chain([node]).flat_map(|node| self.dependencies(node));
            let stuck = all.filter_map(Dependency::node).filter(|&next| is_stuck(next));
            node = stuck.min().expect("it is stuck");
        }
        path.split_off(places[&node])
    }

    /// Searches from both ends in turn, since one of the two searches is nearly always short.
    fn waits_for(&self, node: Node, other: Node) -> bool {
        if self.nodes[other].dependents.is_empty() {
            return node == other;
        }
        let forwards = Search::new(self, Self::awaited, [node]);
        let backwards = Search::new(self, Self::waiting, [other]);
        forwards.zip(backwards).any(|(awaited, waiting)| awaited == other || waiting == node)
    }

    fn set_barrier(&mut self, node: Node, barrier: Node) {
        self.nodes[node].barrier = Some(barrier);
        self.nodes[barrier].dependents.push(node);
    }

    fn awaited(&self, node: Node) -> Neighbours<'_> {
        let Edges { dependencies, barrier, .. } = &self.nodes[node];
        Box::new(dependencies.iter().filter_map(Dependency::node).chain(*barrier))
    }

    fn waiting(&self, node: Node) -> Neighbours<'_> {
        Box::new(self.nodes[node].dependents.iter().copied())
    }
}

/// A bit for each node that the graph had when this was made.
pub struct NodeSet(Vec<u64>);

impl NodeSet {
    pub fn contains(&self, node: Node) -> bool {
        self.0[node / 64] & (1 << (node % 64)) != 0
    }

    /// Answers whether it is new.
    fn insert(&mut self, node: Node) -> bool {
        let is_new = !self.contains(node);
        self.0[node / 64] |= 1 << (node % 64);
        is_new
    }
}

type Neighbours<'a> = Box<dyn Iterator<Item = Node> + 'a>;

/// A depth-first search. Each step follows one edge, and yields the node at its end.
struct Search<'a> {
    graph: &'a Graph,
    neighbours: fn(&Graph, Node) -> Neighbours<'_>,
    pending: Vec<Neighbours<'a>>,
    found: BTreeSet<Node>,
}

impl<'a> Search<'a> {
    fn new(
        graph: &'a Graph,
        neighbours: fn(&Graph, Node) -> Neighbours<'_>,
        start: impl IntoIterator<Item = Node>,
    ) -> Self {
        let start: Neighbours = Box::new(Vec::from_iter(start).into_iter());
        Self { graph, neighbours, pending: vec![start], found: BTreeSet::new() }
    }
}

impl Iterator for Search<'_> {
    type Item = Node;

    fn next(&mut self) -> Option<Node> {
        loop {
            let Some(node) = self.pending.last_mut()?.next() else {
                self.pending.pop();
                continue;
            };
            if self.found.insert(node) {
                self.pending.push((self.neighbours)(self.graph, node));
            }
            return Some(node);
        }
    }
}

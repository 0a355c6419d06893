//! Breaks the cycles in a graph, which is given as each node's list of the nodes that it needs.

/// Removes edges until no cycle is left. Returns the first cycle that it found, with its first node
/// again at the end. Chains can be too long to recurse on.
pub fn break_cycles(edges: &mut [Vec<usize>]) -> Option<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        Unseen,
        OnPath,
        Done,
    }

    let mut marks = vec![Mark::Unseen; edges.len()];
    let mut cycle = None;
    for root in 0..edges.len() {
        // Each node on the path, with how many of its edges have been followed.
        let mut path = vec![(root, 0)];
        while let Some((node, followed)) = path.last_mut() {
            let node = *node;
            let next = edges[node].get(*followed).copied().filter(|_| marks[node] != Mark::Done);
            marks[node] = next.map_or(Mark::Done, |_| Mark::OnPath);
            match next.map(|next| (next, marks[next])) {
                None => drop(path.pop()),
                Some((_, Mark::Done)) => *followed += 1,
                Some((next, Mark::Unseen)) => path.push((next, 0)),
                Some((next, Mark::OnPath)) => {
                    edges[node].swap_remove(*followed);
                    let nodes = path.iter().map(|(node, _)| *node).skip_while(|node| *node != next);
                    cycle.get_or_insert_with(|| nodes.chain([next]).collect());
                }
            }
        }
    }
    cycle
}

/// For each place, whether it is one of `starts`, or some edges lead to it from one.
pub fn reachable(starts: &[usize], edges: &[Vec<usize>]) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; edges.len()], starts.to_vec());
    while let Some(place) = pending.pop() {
        if !std::mem::replace(&mut is_reached[place], true) {
            pending.extend(&edges[place]);
        }
    }
    is_reached
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_edge_that_closes_a_cycle_goes() {
        let mut edges = [vec![1, 3], vec![2], vec![1, 3], vec![]];
        assert_eq!(break_cycles(&mut edges), Some(vec![1, 2, 1]));
        assert_eq!(edges, [vec![1, 3], vec![2], vec![3], vec![]]);
        assert_eq!(break_cycles(&mut edges), None);
    }

    #[test]
    fn a_diamond_is_no_cycle_and_a_loop_is_one() {
        assert_eq!(break_cycles(&mut [vec![1, 2], vec![3], vec![3], vec![]]), None);
        assert_eq!(break_cycles(&mut [vec![], vec![1]]), Some(vec![1, 1]));
    }

    #[test]
    fn a_long_chain_needs_no_stack() {
        let mut ring = Vec::from_iter((1..=100_000).map(|next| vec![next % 100_000]));
        assert_eq!(break_cycles(&mut ring).unwrap().len(), 100_001);
    }
}

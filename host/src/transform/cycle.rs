//! Refuses an install graph with a cycle, in which no object could be the first.

use rustc_hash::FxHashMap;

use super::Transformed;
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Scopes};

pub fn refuse(list: &Transformed) -> Result<(), Diagnostic> {
    if list.objects.iter().all(|object| object.needs.is_empty()) {
        return Ok(());
    }
    let scopes = Scopes::of(&list.objects);
    let identities: Vec<Identity> = list.objects.iter().map(|o| scopes.identity(o)).collect();
    let index: FxHashMap<&Identity, usize> = identities.iter().zip(0..).collect();
    let edges: Vec<Vec<usize>> = (list.objects.iter())
        .map(|object| object.needs.iter().filter_map(|need| index.get(&need.on).copied()).collect())
        .collect();
    let Some(cycle) = find(&edges) else {
        return Ok(());
    };
    let chain: Vec<&Identity> = cycle.into_iter().map(|object| &identities[object]).collect();
    Err(explain(&chain, list))
}

/// The nodes of one cycle, with the first again at the end. Chains can be too long to recurse on.
fn find(edges: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut unexplored: Vec<_> = edges.iter().map(|targets| targets.iter()).collect();
    let mut on_path = vec![false; edges.len()];
    for start in 0..edges.len() {
        let mut path = vec![start];
        while let Some(&node) = path.last() {
            on_path[node] = true;
            match unexplored[node].next() {
                Some(&next) if on_path[next] => {
                    let cycle = path.into_iter().skip_while(|&node| node != next);
                    return Some(cycle.chain([next]).collect());
                }
                Some(&next) => path.push(next),
                None => {
                    on_path[node] = false;
                    path.pop();
                }
            }
        }
    }
    None
}

fn explain(chain: &[&Identity], list: &Transformed) -> Diagnostic {
    // An edge that several steps recorded is put down to the first.
    let authors: FxHashMap<_, usize> = (list.steps.iter().enumerate().rev())
        .flat_map(|(number, step)| step.edges.iter().map(move |(a, b)| ((a, b), number)))
        .collect();
    let author = |link: &[&Identity]| authors.get(&(link[0], link[1])).copied();
    let mut lines = vec![chain[0].to_string()];
    lines.extend(chain.windows(2).map(|link| match author(link) {
        Some(number) => format!("waits for {} ({})", link[1], list.steps[number].name),
        None => format!("waits for {}", link[1]),
    }));
    let fault = match chain.windows(2).filter_map(author).min().map(|number| &list.steps[number]) {
        Some(step) => {
            Diagnostic::new(format!("{} left a dependency cycle", step.name)).at(step.origin)
        }
        None => Diagnostic::new("the objects' dependencies form a cycle"),
    };
    fault.cause(lines.join("\n")).hint("one of these dependencies has to go")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diamond_is_no_cycle() {
        assert_eq!(find(&[vec![1, 2], vec![3], vec![3], vec![]]), None);
    }

    #[test]
    fn the_way_into_a_cycle_is_not_part_of_it() {
        assert_eq!(find(&[vec![1], vec![2], vec![1]]), Some(vec![1, 2, 1]));
        assert_eq!(find(&[vec![], vec![1]]), Some(vec![1, 1]));
    }

    #[test]
    fn a_long_chain_needs_no_stack() {
        let ring: Vec<Vec<usize>> = (1..=100_000).map(|next| vec![next % 100_000]).collect();
        assert_eq!(find(&ring).unwrap().len(), 100_001);
    }
}

//! Refuses an install graph with a cycle, in which no object could be the first.

use rustc_hash::FxHashMap;

use super::Transformed;
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Scopes, break_cycles};

pub fn refuse(list: &Transformed) -> Result<(), Diagnostic> {
    if list.objects.iter().all(|object| object.needs.is_empty()) {
        return Ok(());
    }
    let scopes = Scopes::of(&list.objects);
    let identities: Vec<Identity> = list.objects.iter().map(|o| scopes.identity(o)).collect();
    let index: FxHashMap<&Identity, usize> = identities.iter().zip(0..).collect();
    let mut edges: Vec<Vec<usize>> = (list.objects.iter())
        .map(|object| object.needs.iter().filter_map(|need| index.get(&need.on).copied()).collect())
        .collect();
    let Some(cycle) = break_cycles(&mut edges) else {
        return Ok(());
    };
    let chain: Vec<&Identity> = cycle.into_iter().map(|object| &identities[object]).collect();
    Err(explain(&chain, list))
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

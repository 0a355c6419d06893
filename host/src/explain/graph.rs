//! Views of the install graph.

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::resource::{Object, Scopes};

/// For each object, the indexes of those in the list that it needs.
fn edges(objects: &[Object]) -> Vec<Vec<usize>> {
    let scopes = Scopes::of(objects);
    let places: FxHashMap<_, _> = objects
        .iter()
        .enumerate()
        .map(|(index, object)| (scopes.identity(object), index))
        .collect();
    let needed = |object: &Object| {
        object
            .needs
            .iter()
            .filter_map(|need| places.get(&scopes.normalize(need.on.clone())).copied())
            .collect()
    };
    objects.iter().map(needed).collect()
}

/// The objects in rounds: each needs only objects of earlier rounds. The graph has no cycle.
pub fn waves(objects: &[Object]) -> Vec<Vec<&Object>> {
    let objects_of = |wave: Vec<usize>| wave.into_iter().map(|index| &objects[index]).collect();
    waves_of(&edges(objects)).into_iter().map(objects_of).collect()
}

/// The same by index. `edges` has, for each object, those that it needs.
pub fn waves_of(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut dependents = vec![Vec::new(); edges.len()];
    for (index, needed) in edges.iter().enumerate() {
        needed.iter().for_each(|&need| dependents[need].push(index));
    }
    let mut waiting: Vec<usize> = edges.iter().map(Vec::len).collect();
    let mut wave: Vec<usize> = (0..edges.len()).filter(|&index| waiting[index] == 0).collect();
    let mut waves = Vec::new();
    while !wave.is_empty() {
        wave.sort_unstable();
        waves.push(wave.clone());
        let mut is_released = |index: &usize| {
            waiting[*index] -= 1;
            waiting[*index] == 0
        };
        wave = wave
            .iter()
            .flat_map(|&done| &dependents[done])
            .copied()
            .filter(&mut is_released)
            .collect();
    }
    waves
}

/// A Mermaid flowchart with a box for each application, and an arrow to each that waits for it.
pub fn mermaid(objects: &[Object]) -> String {
    let mut applications: Vec<(&str, usize)> = Vec::new();
    let mut numbers = FxHashMap::default();
    let boxes: Vec<usize> = (objects.iter())
        .map(|object| {
            let name = object.application.as_deref().unwrap_or("(no application)");
            let number = *numbers.entry(name).or_insert_with(|| {
                applications.push((name, 0));
                applications.len() - 1
            });
            applications[number].1 += 1;
            number
        })
        .collect();
    let mut arrows = BTreeSet::new();
    for (index, needed) in edges(objects).into_iter().enumerate() {
        arrows.extend(
            needed
                .into_iter()
                .map(|need| (boxes[need], boxes[index]))
                .filter(|(from, to)| from != to),
        );
    }

    let mut chart = "flowchart LR\n".to_owned();
    for (number, (name, count)) in applications.into_iter().enumerate() {
        let _infallible = writeln!(chart, "  a{number}[\"{} ({count})\"]", label(name));
    }
    chart.extend(arrows.into_iter().map(|(from, to)| format!("  a{from} --> a{to}\n")));
    chart
}

/// Mermaid writes a character that could end or format a label as `#CODE;`.
fn label(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " -_./:()".contains(c);
    name.chars()
        .map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
        .collect()
}

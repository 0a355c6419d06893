//! The install graph as SVG: a column for each wave, and in it a box for each application.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::escape;
use crate::explain::waves_of;
use crate::review::{Change, Review, group_of};
use crate::text::{counted, shortened};

const BOX_WIDTH: usize = 210;
const BOX_HEIGHT: usize = 22;
const COLUMN_WIDTH: usize = BOX_WIDTH + 40;
const ROW_HEIGHT: usize = BOX_HEIGHT + 6;
const LABEL_WIDTH: usize = 25;

/// A box's column and row.
type Place = (usize, usize);

pub fn svg(review: &Review<'_>) -> String {
    let (items, edges) = (&review.desired.items, review.desired.edges());
    let changed = FxHashSet::from_iter(review.changes.iter().map(Change::identity));
    let (mut places, mut boxes) = (vec![Place::default(); items.len()], String::new());
    for (column, wave) in waves_of(&edges).into_iter().enumerate() {
        let mut groups: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        wave.into_iter()
            .for_each(|it| groups.entry(group_of(&items[it].object_ref())).or_default().push(it));
        for (row, (name, members)) in groups.into_iter().enumerate() {
            members.iter().for_each(|&member| places[member] = (column, row));
            let changes =
                members.iter().filter(|&&it| changed.contains(&items[it].identity)).count();
            boxes += &labelled_box((column, row), &name, members.len(), changes);
        }
    }
    let arrows = edges
        .iter()
        .zip(&places)
        .flat_map(|(needs, &to)| needs.iter().map(move |&need| (need, to)));
    let arrows = BTreeSet::from_iter(arrows.map(|(need, to)| (places[need], to)));
    let arrows = String::from_iter(arrows.into_iter().map(|(from, to)| arrow(from, to)));
    let width = places.iter().map(|place| (place.0 + 1) * COLUMN_WIDTH).max().unwrap_or(0);
    let height = places.iter().map(|place| (place.1 + 1) * ROW_HEIGHT).max().unwrap_or(0);
    format!("<svg width=\"{width}\" height=\"{height}\">\n{arrows}{boxes}</svg>")
}

fn corner((column, row): Place) -> (usize, usize) {
    (column * COLUMN_WIDTH + 1, row * ROW_HEIGHT + 1)
}

fn labelled_box(place: Place, name: &str, objects: usize, changes: usize) -> String {
    let ((x, y), (column, row)) = (corner(place), place);
    let (label, name) =
        (escape(&shortened(name.trim_start_matches(['.', '/']), LABEL_WIDTH)), escape(name));
    let class = if changes > 0 { "changed" } else { "" };
    format!(
        "<g data-box=\"{column}-{row}\" data-application=\"{name}\" class=\"{class}\" transform=\"translate({x} {y})\">\
         <title>{name}: {}, {changes} changed</title>\
         <rect width=\"{BOX_WIDTH}\" height=\"{BOX_HEIGHT}\" rx=\"4\"/><text x=\"6\" y=\"15\">{label} ({objects})</text></g>\n",
        counted(objects, "object")
    )
}

fn arrow(from: Place, to: Place) -> String {
    let ((x1, y1), (x2, y2)) = (corner(from), corner(to));
    let (x1, y1, y2) = (x1 + BOX_WIDTH, y1 + BOX_HEIGHT / 2, y2 + BOX_HEIGHT / 2);
    let middle = x1.midpoint(x2);
    format!(
        "<path data-ends=\"{}-{} {}-{}\" d=\"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}\"/>\n",
        from.0, from.1, to.0, to.1
    )
}

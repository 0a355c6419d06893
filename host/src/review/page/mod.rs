//! A review as one HTML page, which needs no other file and makes no request.
//!
//! Text from objects is escaped. Besides, the page's policy lets only its own script run.

mod graph;

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::diff::one_line;
use super::{Change, Folding, Review, group_of};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

impl Review<'_> {
    pub fn html(&self, folding: Folding, with_diffs: bool) -> String {
        let title = escape(&self.headline());
        let [style, script] =
            [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
        // A page has room for every line of the summary.
        let sections = String::from_iter(self.sections(Folding::None).iter().map(|section| {
            let lines = escape(&Vec::from_iter(section.lines()).join("\n"));
            format!(
                "<details open><summary>{}</summary><pre>{lines}</pre></details>\n",
                section.title
            )
        }));
        let graph = graph::svg(self);
        let mut sorted = Vec::from_iter(&self.changes);
        sorted.sort_by_cached_key(|it| (group_of(&it.object_ref), it.identity().to_string()));
        let changes = || sorted.iter().copied();
        let filters = [
            select("application", changes().map(|change| group_of(&change.object_ref))),
            select("kind", changes().map(|change| change.identity().kind.to_string())),
            select("action", changes().map(|change| change.action.to_string())),
        ]
        .concat();
        let hunks = |change| if with_diffs { self.hunks(change, folding) } else { String::new() };
        let objects = String::from_iter(changes().map(|change| object(change, &hunks(change))));
        format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'">
<title>{title}</title>
<style>{STYLE}</style>
<h1>{title}</h1>
<section id="summary">
{sections}</section>
<h2>Install order</h2>
<p>Each box waits for those that lead to it. A coloured box has changes, and a click shows them.</p>
<div id="graph">{graph}</div>
<h2>Objects</h2>
<form id="filters">
<input type="search" name="search" placeholder="Search names and diffs" aria-label="Search">
{filters}<label><input type="checkbox" name="expand"> Expand all</label>
<output id="count"></output>
</form>
<main>
{objects}</main>
<script>{SCRIPT}</script>
</html>
"#
        )
    }
}

fn select(name: &str, values: impl Iterator<Item = String>) -> String {
    let options = BTreeSet::from_iter(values).into_iter().map(|value| escape(&value));
    let options =
        String::from_iter(options.map(|it| format!(r#"<option value="{it}">{it}</option>"#)));
    format!(
        "<select name=\"{name}\" aria-label=\"{name}\"><option value=\"\">Every {name}</option>{options}</select>\n"
    )
}

fn object(change: &Change, hunks: &str) -> String {
    let (action, application) = (change.action, escape(&group_of(&change.object_ref)));
    let (kind, name) =
        (escape(&change.identity().kind), escape(&one_line(&change.identity().to_string())));
    let renamed = change.renamed_from.as_ref().map(|old| format!("was {old}"));
    let data = change.holds_data().then(|| "holds data".to_owned());
    let notes = renamed.into_iter().chain(data).chain(change.message.clone());
    let notes = String::from_iter(
        notes.map(|note| format!(" <small>{}</small>", escape(&one_line(&note)))),
    );
    let lines = String::from_iter(hunks.lines().map(|line| match line.chars().next() {
        Some('+') => format!("<ins>{}</ins>\n", escape(line)),
        Some('-') => format!("<del>{}</del>\n", escape(line)),
        Some('@') => format!("<b>{}</b>\n", escape(line)),
        _ => escape(line) + "\n",
    }));
    format!(
        "<details data-application=\"{application}\" data-kind=\"{kind}\" data-action=\"{action}\">\
         <summary><span>{action}</span> {name}{notes}</summary><pre>{lines}</pre></details>\n"
    )
}

/// For an element's text, and for an attribute's value in double quotes.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

//! A review as the comment on a pull request.
//!
//! All text that comes from objects is inside a code fence or is escaped, so none of it is markup.

use super::diff::one_line;
use super::page::escape;
use super::summary::Section;
use super::{Change, Folding, Review};
use crate::text::{counted, shortened};

/// GitHub's limit is in characters, and no text has more of those than it has bytes.
const COMMENT_BYTES: usize = 65_536;
const SUMMARY_BYTES: usize = COMMENT_BYTES / 2;
/// Is kept free for saying what was left out.
const NOTICE_BYTES: usize = 4096;
const LINE_WIDTH: usize = 400;

impl Review<'_> {
    pub fn markdown(&self, folding: Folding, with_diffs: bool) -> String {
        let mut text = format!("<h3>{}</h3>\n", escape(&shortened(&self.headline(), LINE_WIDTH)));
        text += &summary(self.sections(folding));
        let changes = self.changes.iter().filter(|_| with_diffs);
        let mut blocks =
            Vec::from_iter(changes.filter_map(|it| Some((it, self.details(it, folding)?))));

        // An edit tells a reviewer more than a whole new object does, and many short ones more than a long one.
        let mut by_worth = Vec::from_iter(0..blocks.len());
        by_worth.sort_by_key(|&place| {
            let (Change { forms, .. }, block) = &blocks[place];
            (forms.before.is_none() || forms.after.is_none(), block.len())
        });
        let all: usize = blocks.iter().map(|(_, block)| block.len()).sum();
        let reserved = if text.len() + all <= COMMENT_BYTES { 0 } else { NOTICE_BYTES };
        let mut room = COMMENT_BYTES.saturating_sub(text.len() + reserved);
        for place in by_worth {
            match room.checked_sub(blocks[place].1.len()) {
                Some(rest) => room = rest,
                None => blocks[place].1.clear(),
            }
        }
        let left_out =
            Vec::from_iter(blocks.iter().filter(|(_, block)| block.is_empty()).map(|(it, _)| *it));
        text.extend(blocks.iter().map(|(_, block)| block.as_str()));
        text + &notice(&left_out)
    }

    fn details(&self, change: &Change, folding: Folding) -> Option<String> {
        let hunks = Some(self.hunks(change, folding)).filter(|hunks| !hunks.is_empty())?;
        let (action, name) = (change.action, escape(&one_line(&change.identity().to_string())));
        let diff = fenced("diff", &hunks);
        Some(format!(
            "\n<details><summary>{action} <code>{name}</code></summary>\n\n{diff}\n</details>\n"
        ))
    }
}

fn summary(mut sections: Vec<Section>) -> String {
    let mut height = sections.iter().map(|section| section.lines().count()).max().unwrap_or(0);
    loop {
        let text = String::from_iter(sections.iter().map(|section| {
            let lines =
                String::from_iter(section.lines().map(|line| shortened(line, LINE_WIDTH) + "\n"));
            format!("\n**{}**\n\n{}", section.title, fenced("text", &lines))
        }));
        if text.len() <= SUMMARY_BYTES || height <= 1 {
            return text;
        }
        height = height * 3 / 4;
        sections.iter_mut().for_each(|section| section.cut(height));
    }
}

fn notice(left_out: &[&Change]) -> String {
    if left_out.is_empty() {
        return String::new();
    }
    let (mut names, mut named) = (String::new(), 0);
    for name in left_out.iter().map(|change| one_line(&change.identity().to_string())) {
        // The rest is for the notice's own words, and for a long fence.
        if names.len() + 3 * name.len() < NOTICE_BYTES - 512 {
            (names, named) = (format!("{names}{name}\n"), named + 1);
        }
    }
    names.extend(
        (named < left_out.len()).then(|| format!("… and {} more\n", left_out.len() - named)),
    );
    let count = counted(left_out.len(), "diff");
    format!(
        "\n**Left out to fit a comment: {count}.** `--output html` has them all.\n\n{}",
        fenced("text", &names)
    )
}

/// The fence is longer than any run of backticks in `lines`, so nothing there can close it.
fn fenced(language: &str, lines: &str) -> String {
    let longest = lines.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{lines}{fence}\n")
}

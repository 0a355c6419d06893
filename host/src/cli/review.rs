//! Prints a review, for every command that shows what is going to change.

use std::fmt::Write;

use anstyle::Style;
use anyhow::Result;
use serde::Serialize;

use super::Terminal;
use crate::cluster::Report;
use crate::review::{ChangedObject, Folding, Highlights, Review};
use crate::style::{BOLD, CYAN, GREEN, RED, styled};

#[derive(Clone, clap::Args)]
pub struct DetailFlags {
    /// Show only the summary
    #[arg(long)]
    stat: bool,

    /// Fold nothing: show CRDs' schemas, embedded files as text, and every line of the summary
    #[arg(long)]
    full: bool,
}

#[derive(Clone, clap::Args)]
pub struct ReviewFlags {
    #[command(flatten)]
    detail: DetailFlags,

    /// For a terminal, a script, a pull request's comment or a browser
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: ReviewFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReviewFormat {
    #[value(alias = "yaml")]
    Text,
    Json,
    Markdown,
    Html,
}

/// The JSON of a comparison with the cluster.
#[derive(Serialize)]
pub struct ReviewedReport<'a> {
    #[serde(flatten)]
    report: &'a Report,
    changes: Vec<ChangedObject<'a>>,
    highlights: &'a Highlights,
}

impl<'a> ReviewedReport<'a> {
    pub fn new(report: &'a Report, review: &'a Review<'_>) -> Self {
        Self { report, changes: review.objects(), highlights: &review.highlights }
    }
}

impl ReviewFlags {
    pub fn is_document(&self) -> bool {
        matches!(self.output, ReviewFormat::Markdown | ReviewFormat::Html)
    }

    pub fn print<T: Serialize>(
        &self,
        review: &Review<'_>,
        json: impl FnOnce() -> T,
        terminal: &Terminal,
    ) -> Result<()> {
        let (folding, with_diffs) = (self.detail.folding(), !self.detail.stat);
        match self.output {
            ReviewFormat::Text => terminal.print(&self.detail.text(review)?),
            ReviewFormat::Json => terminal.print_json(&json()),
            ReviewFormat::Markdown => terminal.print_data(&review.markdown(folding, with_diffs)),
            ReviewFormat::Html => terminal.print_data(&review.html(folding, with_diffs)),
        }
    }
}

impl DetailFlags {
    fn folding(&self) -> Folding {
        if self.full { Folding::None } else { Folding::Readable }
    }

    pub fn text(&self, review: &Review<'_>) -> Result<String> {
        const HEADER_LINES: usize = 2;

        let mut text = review.summary(self.folding());
        if self.stat {
            return Ok(text);
        }
        for (place, diff) in review.diffs(self.folding()).enumerate() {
            text.extend((place == 0).then_some('\n'));
            for (number, line) in diff.lines().enumerate() {
                let style = match line.chars().next() {
                    _ if number < HEADER_LINES => BOLD,
                    Some('@') => CYAN,
                    Some('+') => GREEN,
                    Some('-') => RED,
                    _ => Style::new(),
                };
                writeln!(text, "{}", styled(style, line))?;
            }
        }
        Ok(text)
    }
}

/// On stderr, for a command whose result is something else.
pub fn note_summary(review: &Review<'_>, terminal: &Terminal) {
    if review.differs() {
        terminal.note(review.summary(Folding::Readable));
    }
}

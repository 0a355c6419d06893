//! Lays out an error or a warning for the terminal, with the line that it is about.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::diagnostic::{Diagnostic, Origin};
use crate::{Error, Warning, files};

const SOURCE_FILES: [&str; 4] = ["json", "star", "yaml", "yml"];

pub fn error(error: &Error) -> String {
    let line = source_line(&error.diagnostic);
    render(Level::ERROR, &error.diagnostic, line.as_deref(), &error.notes)
}

pub fn warning(warning: &Warning) -> String {
    render(Level::WARNING, &warning.diagnostic, None, &[])
}

fn render(
    level: Level<'_>,
    diagnostic: &Diagnostic,
    line: Option<&str>,
    notes: &[String],
) -> String {
    let mut group = Group::with_title(level.secondary_title(diagnostic.headline()));
    if let (Some(line), Some(number)) = (line, diagnostic.origin.line()) {
        let code = line.len() - line.trim_start().len()..line.len();
        let snippet = Snippet::source(line).line_start(number);
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(code)));
    }
    let footers = (diagnostic.cause.iter().map(|cause| ("cause", cause)))
        .chain(notes.iter().map(|note| ("note", note)))
        .chain(diagnostic.hint.iter().map(|hint| ("hint", hint)))
        .map(|(name, text)| Level::NOTE.with_name(name).message(text));
    Renderer::styled().render(&[group.elements(footers)])
}

/// As much of the line at fault as is safe to show.
fn source_line(Diagnostic { origin, message, is_about_secret, .. }: &Diagnostic) -> Option<String> {
    let path = origin.path().filter(|path| path.is_file() && !is_about_secret)?;
    let text = files::read_text(&path, Origin::UNKNOWN).ok()?;
    let line = text.lines().nth(origin.line()? - 1)?.trim_end();
    // Any other file may be a Secret's data, even one with no extension, such as `.env`.
    let is_source = path.extension().is_some_and(|end| SOURCE_FILES.iter().any(|it| end == *it));
    if !is_source || line.is_empty() {
        return None;
    }
    if !may_hold_secrets(&text) && !may_hold_credentials(line) {
        return Some(line.to_owned());
    }
    // A key that the message has quoted is no secret any more. Its value still may be.
    let (start, _) = line.split_once(':')?;
    let key = start.trim_start_matches([' ', '-']);
    message.contains(&format!("`{key}`")).then(|| format!("{start}: …"))
}

/// A broken file cannot be parsed to find its secrets, so any mention of one hides all its lines.
fn may_hold_secrets(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    ["secret", "password", "token", "private key", "stringdata", "/data/"]
        .iter()
        .any(|word| text.contains(word))
}

/// Whether `line` has a URL with a user, or with any query but a git ref.
fn may_hold_credentials(line: &str) -> bool {
    line.split_once("://")
        .is_some_and(|(_, url)| url.replace("?ref=", "").contains(['@', '?', '&']))
}

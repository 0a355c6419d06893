//! Names the usual reasons why a file is not the YAML that it was taken for.

use granit_parser::{ErrorKind, ScanError};

use crate::diagnostic::{Diagnostic, Origin};
use crate::files;
use crate::resource::Node;

/// Refuses files that would otherwise read as one long string.
pub(super) fn refuse_impostor(text: &str, file: Origin) -> Result<(), Diagnostic> {
    files::refuse_lfs_pointer(text.as_bytes()).map_err(|fault| fault.at(file.at_line(1)))?;
    let start: String = text.trim_start().chars().take(32).collect::<String>().to_lowercase();
    let (what, hint) = if ["<!doctype", "<html", "<?xml"].iter().any(|tag| start.starts_with(tag)) {
        (
            "a web page",
            "download the raw file: this may be a login or error page saved in its place",
        )
    } else if start.starts_with("```") {
        ("Markdown", "remove the lines of backticks around the YAML")
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(format!("this is {what}, not YAML")).at(file.at_line(1)).hint(hint))
}

pub(super) fn syntax(
    error: &ScanError,
    text: &str,
    origin_of: impl Fn(usize) -> Origin,
) -> Diagnostic {
    let number = error.marker().line();
    let is_tab = matches!(
        error.kind(),
        ErrorKind::TabNotAllowed
            | ErrorKind::TabInBlockIndentation
            | ErrorKind::TabAtBlockScalarStart
            | ErrorKind::TabInIndentation
            | ErrorKind::TabInPlainScalar
    );
    // The parser may notice a fault a line after it, or a line before.
    let find = |has_fault: fn(&str) -> bool| {
        text.lines().take(number + 1).position(has_fault).map(|index| origin_of(index + 1))
    };
    let mut last_two = text.lines().take(number).skip(number.saturating_sub(2));
    let fault = if is_tab {
        Diagnostic::new("a tab is used as indentation").hint("indent with spaces")
    } else if matches!(error.kind(), ErrorKind::BomInsideDocument) {
        Diagnostic::new("a byte-order mark is in the middle of the file")
            .hint("remove it; it is invisible, and comes of joining files that start with one")
    } else if let Some(line) = find(has_no_break_space) {
        Diagnostic::new("a no-break space stands where a space belongs")
            .at(line)
            .hint("retype it; text that was copied from a web page often has them")
    } else if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        Node::too_deep()
    } else if let Some(marker) = find(|line| line.starts_with("<<<<<<< ")) {
        Diagnostic::new("this is a merge conflict").at(marker).hint("resolve it")
    } else if follows_json_object(text, number) {
        Diagnostic::new("a second JSON object starts here").hint("put a line of `---` before it")
    } else if last_two.any(|line| line.contains("{{")) {
        template()
    } else {
        Diagnostic::new(format!("invalid YAML: {}", error.info()))
            .hint("check the indentation and the quotes on this line and the one before")
    };
    fault.at(origin_of(number))
}

fn follows_json_object(text: &str, number: usize) -> bool {
    let mut lines = text.lines().skip(number.saturating_sub(2));
    lines.next().is_some_and(|before| before.ends_with('}'))
        && lines.next().is_some_and(|line| line.starts_with('{') && !line.starts_with("{{"))
}

fn has_no_break_space(line: &str) -> bool {
    line.contains(":\u{a0}") || line.trim_start_matches([' ', '-']).starts_with('\u{a0}')
}

/// `{{ .Values.name }}` is valid YAML: a map whose key is a map.
pub(super) fn complex_key(text: &str, key: Origin, line: usize) -> Diagnostic {
    match text.lines().nth(line.saturating_sub(1)) {
        Some(line) if line.contains("{{") => template().at(key),
        _ => Diagnostic::new("a map or a list cannot be a key").at(key),
    }
}

fn template() -> Diagnostic {
    Diagnostic::new("this is a template that has not been rendered").hint(
        "render it first, as with `helm template`, or put `{{ … }}` in quotes to keep it as text",
    )
}

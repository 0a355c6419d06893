//! Habits from the shell in an env file, where kustomize takes all that follows `=` as it stands.

use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::Dialect;
use crate::render::kustomize::generate::env_file::parse_line;
use crate::render::kustomize::kustomization::Var;
use crate::resource::{Located, key};

const QUOTES: [char; 2] = ['"', '\''];

/// `vars` are those of the kustomization that names the file.
pub fn check(
    lines: &[(String, Origin)],
    vars: &[Located<Var>],
    dialect: Dialect,
) -> Vec<Diagnostic> {
    let entries = lines.iter().filter_map(|(line, origin)| Some((parse_line(line)?, *origin)));
    let keys = FxHashSet::from_iter(entries.clone().map(|((key, _), _)| key));
    let mut warnings = Vec::new();
    // A key that is not valid has a message of its own.
    for ((key, value), origin) in entries.filter(|((key, _), _)| key::is_valid(key)) {
        let warning = match value {
            // A var pastes the value into other text, where a comment may be one again.
            Some(value) if has_comment(value) && is_read_by_a_var(key, vars) => None,
            Some(value) => check_value(value, &keys),
            None if dialect == Dialect::V3 => None,
            None => Some(
                Diagnostic::new("as in kustomize, a line with no `=` is a key with an empty value")
                    .hint("write `KEY=value` on one line; nothing is read from the environment"),
            ),
        };
        warnings.extend(warning.map(|warning| warning.at(origin)));
    }
    warnings
}

fn check_value(value: &str, keys: &FxHashSet<&str>) -> Option<Diagnostic> {
    let (what, hint) = if has_comment(value) {
        ("the comment is part of the value", "move it to a line of its own")
    } else if is_quoted(value.trim()) {
        ("the quotes are part of the value", "remove them: a value may have spaces without them")
    } else if opens_a_quote(value) || value.ends_with(" \\") {
        ("the value ends with its line", "put a value of several lines in a file, under `files`")
    } else if value.trim() != value {
        ("the white space around the value is part of it", "remove it")
    } else if variables_in(value).any(|name| keys.contains(name)) {
        ("the variable in the value is not expanded", "write the value out")
    } else {
        return None;
    };
    Some(Diagnostic::new(format!("as in kustomize, {what}")).hint(hint))
}

/// `debug # for now` and `debug #temporary` have one. `see table #12` and `#red #green` have none.
fn has_comment(value: &str) -> bool {
    let unquoted = after_quotes(value).unwrap_or(value);
    if unquoted != value && unquoted.starts_with([' ', '\t']) && unquoted.trim().starts_with('#') {
        return true;
    }
    let Some((before, after)) = unquoted.split_once(" #").or_else(|| unquoted.split_once("\t#"))
    else {
        return false;
    };
    let is_one_word = !before.trim().contains([' ', '#']);
    match after.chars().next() {
        Some(next) if !next.is_whitespace() => is_one_word && next.is_alphabetic(),
        _ => true,
    }
}

/// What follows the quoted text that `value` starts with.
fn after_quotes(value: &str) -> Option<&str> {
    let quote = value.chars().next().filter(|first| QUOTES.contains(first))?;
    let inside = &value[1..];
    let (end, _) = inside.match_indices(quote).find(|&(at, _)| !inside[..at].ends_with('\\'))?;
    Some(&inside[end + 1..])
}

fn is_quoted(value: &str) -> bool {
    matches!(after_quotes(value), Some("" | ";"))
}

fn opens_a_quote(value: &str) -> bool {
    value.starts_with(QUOTES) && after_quotes(value).is_none()
}

/// The names in each `$NAME` and `${NAME}`. Kubernetes and kustomize expand only `$(NAME)`.
fn variables_in(value: &str) -> impl Iterator<Item = &str> {
    let ends_a_name = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let starts = value.split('$').skip(1);
    starts.filter_map(move |start| start.trim_start_matches('{').split(ends_a_name).next())
}

fn is_read_by_a_var(key: &str, vars: &[Located<Var>]) -> bool {
    vars.iter().any(|var| var.fieldref.field_path.strip_prefix("data.") == Some(key))
}

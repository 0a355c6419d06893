//! A generator's keys and values, from env files, literals and files.
//!
//! These may be a Secret's, so no message here quotes a line.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Kind, env_file};
use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::Dialect;
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::kustomization::{Generator, PathEntry, is_remote};
use crate::render::kustomize::lints::env_files;
use crate::resource::key;

/// Each key's value, and the line or file that gave it.
pub type Data = BTreeMap<String, (Vec<u8>, Origin)>;

pub fn read(context: KustomizationContext<'_>, generator: &Generator, kind: Kind) -> Result<Data> {
    let mut data = Data::new();
    let mut add = |key: &str, value: Vec<u8>, origin: Origin| {
        // `aHVudGVyMg==` is a value in base64 that has lost its key.
        let origin = if value == b"=" { origin.with_lone_key() } else { origin };
        match check_key(key).map_err(|fault| fault.at(origin)) {
            Ok(()) => {}
            // A Secret's value that runs over several lines would become keys, which are shown.
            Err(fault) if context.dialect() == Dialect::V3 || kind == Kind::Secret => {
                return Err(fault);
            }
            Err(fault) => fault.warn(context.warnings()),
        }
        context.budget.spend((key.len() + value.len()) as u64).map_err(|fault| fault.at(origin))?;
        match data.insert(key.to_owned(), (value, origin)) {
            None => Ok(()),
            Some((_, first)) => Err(Diagnostic::new(format!(
                "the key `{}` is given twice to `{}`",
                key::quotable(key, origin),
                generator.name
            ))
            .at(origin)
            .cause(format!("{first} gives it too"))),
        }
    };
    for entry in generator.envs.iter().chain(generator.env.iter().filter(|entry| !entry.is_empty()))
    {
        refuse_misplaced_literal(context, kind, entry, entry)?;
        // kustomize 3 looks a bare name up in the environment, which a fetched file may not read.
        let reads_variables = context.dialect() == Dialect::V3
            && context.loader.is_trusted(context.folder, entry.origin);
        let lines = context.loader.lines(context.folder, entry, entry.origin)?;
        context.lint(env_files::check(&lines, context.vars, context.dialect()));
        for (line, origin) in lines {
            if let Some((key, value)) = env_file::parse_line(&line) {
                let variable = || std::env::var(key).ok().filter(|_| reads_variables);
                match value.map(str::to_owned).or_else(variable) {
                    Some(value) => add(key, value.into_bytes(), origin)?,
                    None => add(key, Vec::new(), origin.with_lone_key())?,
                }
            }
        }
    }
    for literal in &generator.literals {
        let (key, value) =
            parse_literal(literal, context.dialect()).map_err(|fault| fault.at(literal.origin))?;
        let (value, origin) = context.loader.view.literal(key).unwrap_or((value, literal.origin));
        add(key, value.into(), origin)?;
    }
    for entry in &generator.files {
        let (key, path) = parse_file_entry(entry)?;
        refuse_misplaced_literal(context, kind, entry, path)?;
        let (bytes, file) = context.loader.bytes(context.folder, path, entry.origin)?;
        add(key, bytes, file)?;
    }
    Ok(data)
}

/// The usual error for a missing file names it, and here that name may be a Secret's value.
fn refuse_misplaced_literal(
    context: KustomizationContext<'_>,
    kind: Kind,
    entry: &PathEntry,
    path: &str,
) -> Result<(), Diagnostic> {
    if kind != Kind::Secret || !entry.contains(['=', ':']) || is_remote(path) {
        return Ok(());
    }
    if context.loader.find(context.folder, path, entry.origin).is_ok() {
        return Ok(());
    }
    Err(Diagnostic::new("this entry names no file that its kustomization can read")
        .at(entry.origin)
        .hint("a path starts from the kustomization and stays in its folder; `key=value` belongs under `literals`"))
}

fn parse_literal(literal: &str, dialect: Dialect) -> Result<(&str, &str), Diagnostic> {
    const QUOTES: [char; 2] = ['"', '\''];

    let (key, value) = (literal.split_once('=').filter(|(key, _)| !key.is_empty()))
        .ok_or_else(|| Diagnostic::new("a literal is written `key=value`"))?;
    let unquoted = match dialect {
        Dialect::V3 => Some(value.trim_matches(QUOTES)),
        Dialect::V5 => {
            QUOTES.iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote))
        }
    };
    Ok((key, unquoted.unwrap_or(value)))
}

fn parse_file_entry(entry: &PathEntry) -> Result<(&str, &str), Diagnostic> {
    let by_name = || (entry.rsplit('/').next().unwrap_or_default(), entry.as_str());
    let (key, path) = entry.split_once('=').unwrap_or_else(by_name);
    if key.is_empty() || path.is_empty() || path.contains('=') {
        return Err(
            Diagnostic::new("an entry of `files` is written `path` or `key=path`").at(entry.origin)
        );
    }
    Ok((key, path))
}

fn check_key(key: &str) -> Result<(), Diagnostic> {
    if key::is_valid(key) {
        return Ok(());
    }
    Err(Diagnostic::new("this is not a key that Kubernetes accepts").hint(
        "use letters, digits, `-`, `_` and `.`, with no `export` and no space before the `=`",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dialects_strip_quotes_differently() {
        let value = |literal, dialect| parse_literal(literal, dialect).unwrap().1;
        assert_eq!(value(r#"k="'v'""#, Dialect::V5), "'v'");
        assert_eq!(value(r#"k=say "v""#, Dialect::V5), r#"say "v""#);
        assert_eq!(value("k='", Dialect::V5), "'");
        assert_eq!(value(r#"k="'v'""#, Dialect::V3), "v");
    }
}

//! Finds and reads configs.

use std::ffi::OsStr;

use anyhow::Result;

use super::LoadOptions;
use crate::config::{ConfigFile, KfDef, Location, Pipeline, Place};
use crate::context::BuildContext;
use crate::diagnostic::Origin;
use crate::fetch::Fetcher;
use crate::files;

/// The config that the caller names.
pub(super) enum Root {
    Pipeline(Pipeline),
    KfDef(KfDef),
    Kustomization,
}

pub(super) fn locate(source: &OsStr, options: &LoadOptions) -> Result<Location> {
    let place = match source.to_str() {
        Some("-") => return Ok(Location::Stdin),
        Some(text) => Place::parse(text)?,
        None => Place::Path(source.into()),
    };
    Ok(match place {
        Place::Url(url) => Location::Url { url, is_trusted: options.trust },
        Place::Path(path) if path.is_dir() => Location::Folder(path),
        Place::Path(path) => Location::File(path),
    })
}

impl Root {
    pub(super) fn read(
        location: &Location,
        options: &LoadOptions,
        fetcher: &Fetcher,
        context: &BuildContext,
    ) -> Result<Self> {
        if let Location::Folder(_) = location {
            return Ok(Self::Kustomization);
        }
        let text = read_text(location, Origin::UNKNOWN, fetcher, context)?;
        Ok(match ConfigFile::parse(&text, location, context)? {
            ConfigFile::Pipeline(pipeline) => Self::Pipeline(pipeline),
            ConfigFile::KfDef(kfdef) => Self::KfDef(KfDef {
                name: options.name.clone().unwrap_or(kfdef.name),
                namespace: options.namespace.clone().unwrap_or(kfdef.namespace),
                namespace_origin: match options.namespace {
                    Some(_) => Origin::named("--namespace"),
                    None => kfdef.namespace_origin,
                },
                ..kfdef
            }),
        })
    }
}

pub(super) fn read_text(
    location: &Location,
    named_at: Origin,
    fetcher: &Fetcher,
    context: &BuildContext,
) -> Result<String> {
    Ok(match location {
        Location::Stdin => files::read_stdin()?,
        Location::Url { url, .. } => {
            let bytes = fetcher.file(url).map_err(|fault| fault.at(named_at))?;
            files::into_text(bytes, location.origin())?
        }
        Location::File(path) | Location::Folder(path) | Location::Fetched { path, .. } => {
            context.read_text(path, named_at)?
        }
    })
}

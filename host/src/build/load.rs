//! Finds and reads configs.

use anyhow::Result;

use super::LoadOptions;
use crate::config::{ConfigFile, KfDef, Location, Pipeline, Place};
use crate::diagnostic::Origin;
use crate::files;
use crate::source::Fetcher;

/// The config that the command line names.
pub(super) enum Root {
    Pipeline(Pipeline),
    KfDef(KfDef),
    Kustomization,
}

pub(super) fn locate(request: &LoadOptions) -> Result<Location> {
    if request.config == "-" {
        return Ok(Location::Stdin);
    }
    Ok(match Place::parse(&request.config)? {
        Place::Url(url) => Location::Url { url, is_trusted: request.trust },
        Place::Path(path) if path.is_dir() => Location::Folder(path),
        Place::Path(path) => Location::File(path),
    })
}

impl Root {
    pub(super) fn read(
        location: &Location,
        request: &LoadOptions,
        fetcher: &Fetcher,
    ) -> Result<Self> {
        if let Location::Folder(_) = location {
            return Ok(Self::Kustomization);
        }
        Ok(match ConfigFile::parse(&read_text(location, Origin::UNKNOWN, fetcher)?, location)? {
            ConfigFile::Pipeline(pipeline) => Self::Pipeline(pipeline),
            ConfigFile::KfDef(kfdef) => Self::KfDef(KfDef {
                name: request.name.clone().unwrap_or(kfdef.name),
                namespace: request.namespace.clone().unwrap_or(kfdef.namespace),
                namespace_origin: match request.namespace {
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
) -> Result<String> {
    Ok(match location {
        Location::Stdin => files::read_stdin()?,
        Location::Url { url, .. } => {
            let bytes = fetcher.file(url).map_err(|fault| fault.at(named_at))?;
            files::into_text(bytes, location.origin())?
        }
        Location::File(path) | Location::Folder(path) | Location::Fetched { path, .. } => {
            files::read_text(path, named_at)?
        }
    })
}

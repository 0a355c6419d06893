//! `list`: the installations that a cluster has.

use anyhow::Result;
use serde::Serialize;

use super::few_at_once;
use crate::cluster::api::Reason;
use crate::cluster::connection::Endpoint;
use crate::cluster::history::{History, Revision};
use crate::cluster::installation::Installation;
use crate::cluster::inventory::Store;
use crate::diagnostic::Diagnostic;

#[derive(Serialize)]
pub struct Installations {
    pub installations: Vec<Listed>,
}

#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub installation: Installation,
    /// None if its inventory cannot be read.
    pub objects: Option<usize>,
    /// The objects that it no longer has, and that stay for their data.
    pub kept: usize,
    /// None if it has no history that the user may read.
    pub latest: Option<Revision>,
}

impl Endpoint {
    /// Those of `namespace`, or else all that the user may see.
    pub async fn list(self, namespace: Option<&str>) -> Result<Installations> {
        let api = &self.sign_in().await?;
        let found = match Store::fetch_all(api, namespace).await {
            Err(fault) if fault.reason == Reason::Forbidden && namespace.is_none() => {
                Diagnostic::new(format!(
                    "listing only the namespace {}, since you may not list all",
                    api.namespace
                ))
                .hint("name another with --namespace")
                .warn(&api.warnings);
                Store::fetch_all(api, Some(&api.namespace)).await
            }
            found => found,
        };
        let found = found.map_err(|fault| {
            fault.during(format_args!("list the installations at {}", api.server))
        })?;
        let listed = found.into_iter().map(async |(installation, parts)| {
            let store =
                Store::open(&installation, parts).map_err(|fault| fault.warn(&api.warnings)).ok();
            let count = |is_kept| {
                let entries = store.as_ref()?.inventory.entries();
                Some(entries.filter(|(.., entry)| entry.is_kept == is_kept).count())
            };
            let latest =
                History::fetch(api, &installation).await.ok().and_then(|mut it| it.revisions.pop());
            Listed { objects: count(false), kept: count(true).unwrap_or(0), latest, installation }
        });
        Ok(Installations { installations: few_at_once(listed).await })
    }
}

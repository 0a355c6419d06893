//! Format 1 of a stored inventory: gzipped JSON, as `docs/operating.md` describes it.
//!
//! Every later release must read it. A change that an older release would misread needs a new
//! [`VERSION`].

use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::{Fingerprint, InventoryEntry, Releases, ScopeEntries};
use crate::limits::INVENTORY_BYTES;
use crate::resource::{Identity, Text};

pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Document {
    objects: Vec<Record>,
    #[serde(default, skip_serializing_if = "Releases::is_empty")]
    releases: Releases,
}

#[derive(Serialize, Deserialize)]
struct Record {
    id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    application: Option<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    needs: Vec<String>,
    #[serde(rename = "seal", default, skip_serializing_if = "Option::is_none")]
    fingerprint: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    kept: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    generated: bool,
}

pub fn encode(entries: &ScopeEntries, releases: &Releases) -> Result<Vec<u8>> {
    let records = entries.iter().map(|(identity, entry)| Record {
        id: id(identity),
        application: entry.application.clone(),
        needs: entry.needs.iter().map(id).collect(),
        fingerprint: entry.fingerprint.clone(),
        kept: entry.is_kept,
        generated: entry.is_generated,
    });
    let objects = records.collect();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&serde_json::to_vec(&Document { objects, releases: releases.clone() })?)?;
    Ok(gzip.finish()?)
}

pub fn decode(bytes: &[u8]) -> Result<(ScopeEntries, Releases)> {
    let mut json = Vec::new();
    GzDecoder::new(bytes).take(INVENTORY_BYTES + 1).read_to_end(&mut json)?;
    ensure!(
        json.len() as u64 <= INVENTORY_BYTES,
        "it is larger than {} MiB",
        INVENTORY_BYTES >> 20
    );
    let document: Document = serde_json::from_slice(&json)?;
    let entries = document.objects.into_iter().map(|record| {
        let needs: Result<_> = record.needs.iter().map(|id| identity(id)).collect();
        let entry = InventoryEntry {
            application: record.application,
            needs: needs?,
            fingerprint: record.fingerprint,
            is_kept: record.kept,
            is_generated: record.generated,
        };
        Ok((identity(&record.id)?, entry))
    });
    Ok((entries.collect::<Result<_>>()?, document.releases))
}

fn id(object: &Identity) -> String {
    let namespace = object.namespace.as_deref().unwrap_or_default();
    format!("{}/{}/{namespace}/{}", object.group, object.kind, object.name)
}

fn identity(id: &str) -> Result<Identity> {
    // What an object needs may have a name that no server would take.
    let parts: Vec<_> = id.splitn(4, '/').map(Text::from).collect();
    let [group, kind, namespace, name] = <[Text; 4]>::try_from(parts)
        .ok()
        .with_context(|| format!("`{id}` does not name an object"))?;
    Ok(Identity {
        group,
        kind,
        namespace: Some(namespace).filter(|namespace| !namespace.is_empty()),
        name,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::well_known::namespace;

    #[test]
    fn a_need_with_a_slash_in_its_name_does_not_damage_the_inventory() {
        let entry = InventoryEntry { needs: vec![namespace("a/b")], ..InventoryEntry::default() };
        let entries = ScopeEntries::from([(namespace("c"), entry)]);
        assert_eq!(decode(&encode(&entries, &Releases::new()).unwrap()).unwrap().0, entries);
    }
}

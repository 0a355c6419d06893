//! Keeps each revision in Secrets: one that also describes it, and more if that one is too small.
//!
//! The describing Secret is written last and deleted first, so a revision is whole or absent.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::future::try_join_all;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;

use super::{History, Revision};
use crate::cluster::api::{Api, ApiError, Apply, Filter, Metadata, Propagation};
use crate::cluster::installation::{Installation, LABEL, annotation};
use crate::cluster::lookup::off_runtime;
use crate::cluster::saved_plan::SavedPlan;
use crate::diagnostic::{Diagnostic, ErrorKind};

const TYPE: &str = "kfx/revision";
/// The annotation that holds a [`Revision`].
const DESCRIPTION: &str = "kfx/revision";
const CONTENT: &str = "plan";
/// A Secret holds 1 MiB.
const PART_BYTES: usize = 900 << 10;

impl History {
    /// One list, of metadata alone.
    pub async fn fetch(api: &Api, installation: &Installation) -> Result<Self, ApiError> {
        let (secrets, slug) = (installation.secrets(), installation.slug());
        let listing = api.list::<Metadata>(&secrets, Filter::Label(LABEL, &slug)).await?;
        let parts = listing.items.iter().filter_map(|Metadata { metadata }| {
            let name = metadata.name.as_deref()?;
            let numbers = name.strip_prefix(&slug)?.strip_prefix("-revision-")?;
            let (number, part) = numbers.split_once('-').unwrap_or((numbers, "1"));
            Some(((number.parse().ok()?, part.parse::<u32>().ok()?), (name, metadata)))
        });
        let mut history = Self::default();
        for ((number, part), (name, metadata)) in BTreeMap::from_iter(parts) {
            history.secrets.entry(number).or_default().push(name.to_owned());
            if part == 1 {
                // A revision whose description is damaged counts as one that did not succeed.
                let described = annotation(metadata, DESCRIPTION).map(serde_json::from_str);
                history.revisions.push(Revision {
                    number,
                    ..described.and_then(Result::ok).unwrap_or_default()
                });
            }
        }
        Ok(history)
    }

    pub async fn load(
        &self,
        api: &Api,
        installation: &Installation,
        number: u32,
    ) -> Result<SavedPlan> {
        let (secrets, names) = (installation.secrets(), self.secrets.get(&number));
        let parts =
            try_join_all(names.into_iter().flatten().map(|name| api.get::<Secret>(&secrets, name)));
        let title = format!("revision {number} of {installation}");
        let parts = parts.await.map_err(|fault| fault.during(format_args!("read {title}")))?;
        let parts = parts.into_iter().filter_map(|part| part?.data?.remove(CONTENT));
        let bytes = Vec::from_iter(parts.flat_map(|part| part.0));
        let installation = installation.clone();
        off_runtime(move || {
            let remedy = "choose another revision from `kfx history`, or run its config again";
            let saved = SavedPlan::decode(&bytes, &title, remedy)
                .map_err(|it| it.of_kind(ErrorKind::Cluster))?;
            if saved.installation != installation {
                let fault = format!("{title} holds the objects of {}", saved.installation);
                return Err(Diagnostic::new(fault).hint(remedy).of_kind(ErrorKind::Cluster).into());
            }
            Ok(saved)
        })
        .await
    }

    pub async fn add(
        &mut self,
        api: &Api,
        installation: &Installation,
        revision: Revision,
        bytes: &[u8],
    ) -> Result<(), ApiError> {
        let (secrets, first) = (installation.secrets(), first_secret(installation, &revision));
        for (index, part) in bytes.chunks(PART_BYTES).enumerate().rev() {
            let name = if index == 0 { first.clone() } else { format!("{first}-{}", index + 1) };
            let secret = Secret {
                metadata: ObjectMeta {
                    name: Some(name.clone()),
                    labels: Some([(LABEL.into(), installation.slug())].into()),
                    annotations: (index == 0).then(|| description(&revision)),
                    ..ObjectMeta::default()
                },
                type_: Some(TYPE.into()),
                data: Some([(CONTENT.into(), ByteString(part.into()))].into()),
                ..Secret::default()
            };
            api.apply::<Metadata>(&secrets, &name, &secret, Apply { force: true, dry_run: false })
                .await?;
            self.secrets.entry(revision.number).or_default().insert(0, name);
        }
        self.revisions.push(revision);
        Ok(())
    }

    /// Replaces the description of a revision, if it differs.
    pub async fn describe(
        &mut self,
        api: &Api,
        installation: &Installation,
        revision: Revision,
    ) -> Result<(), ApiError> {
        let stored = self.revisions.iter_mut().find(|it| it.number == revision.number);
        let Some(stored) = stored.filter(|stored| **stored != revision) else { return Ok(()) };
        *stored = revision;
        let (name, patch) =
            (first_secret(installation, stored), json!({"annotations": description(stored)}));
        api.patch_metadata(&installation.secrets(), &name, patch).await.map(drop)
    }

    /// Deletes the Secrets of the other revisions.
    pub async fn retain(
        &self,
        api: &Api,
        installation: &Installation,
        is_kept: impl Fn(u32) -> bool,
    ) -> Result<(), ApiError> {
        for (&number, names) in &self.secrets {
            for name in if is_kept(number) { &[][..] } else { names } {
                api.delete(&installation.secrets(), name, None, Propagation::Background).await?;
            }
        }
        Ok(())
    }
}

fn first_secret(installation: &Installation, revision: &Revision) -> String {
    format!("{}-revision-{}", installation.slug(), revision.number)
}

fn description(revision: &Revision) -> BTreeMap<String, String> {
    [(DESCRIPTION.into(), json!(revision).to_string())].into()
}

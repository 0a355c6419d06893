//! Keeps an inventory in ConfigMaps: one for each scope, and more if that one would be too large.
//!
//! The further parts are named after their content and written first, so the one write of the head
//! switches from the old inventory to the new. Parts that no head names are then deleted.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use sha2::{Digest, Sha256};

use super::format::{self, VERSION};
use super::{Inventory, SCOPES};
use crate::cluster::api::{Api, ApiError, Apply, Filter, Metadata, Propagation, Resource};
use crate::cluster::installation::{Installation, LABEL};
use crate::diagnostic::Diagnostic;
use crate::resource::Scope;

const CONTENT: &str = "objects.json.gz";
/// A ConfigMap holds 1 MiB.
const PART_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub struct Store {
    installation: Installation,
    /// As the cluster has it.
    pub inventory: Inventory,
    /// The ConfigMaps that exist, and those of them that hold the inventory.
    present: BTreeSet<String>,
    in_use: BTreeSet<String>,
}

impl Store {
    /// One list, and so one consistent view of every part.
    pub async fn fetch(api: &Api, installation: &Installation) -> Result<Vec<ConfigMap>, ApiError> {
        let (config_maps, slug) = (installation.config_maps(), installation.slug());
        let listing = api.list(&config_maps, Filter::Label(LABEL, &slug)).await?;
        Ok(listing.items)
    }

    /// The same for each installation of `namespace`, or of the whole cluster.
    pub async fn fetch_all(
        api: &Api,
        namespace: Option<&str>,
    ) -> Result<Vec<(Installation, Vec<ConfigMap>)>, ApiError> {
        let from = Resource::built_in("", "configmaps", Scope::Namespaced).within(namespace);
        let mut all: BTreeMap<_, Vec<ConfigMap>> = BTreeMap::new();
        for part in api.list::<ConfigMap>(&from, Filter::Selector(LABEL)).await?.items {
            let slug = part.metadata.labels.as_ref().and_then(|labels| labels.get(LABEL));
            all.entry((part.metadata.namespace.clone(), slug.cloned())).or_default().push(part);
        }
        let named = all.into_iter().filter_map(|((namespace, _), parts)| {
            let name =
                parts.iter().map(|part| text(part, "installation")).find(|it| !it.is_empty());
            Some((Installation { name: name?.into(), namespace: namespace?.into() }, parts))
        });
        Ok(named.collect())
    }

    pub fn open(installation: &Installation, fetched: Vec<ConfigMap>) -> Result<Self, Diagnostic> {
        let by_name = |map: ConfigMap| Some((map.metadata.name.clone()?, map));
        let maps: BTreeMap<_, _> = fetched.into_iter().filter_map(by_name).collect();
        let mut store = Self {
            installation: installation.clone(),
            inventory: Inventory::default(),
            present: maps.keys().cloned().collect(),
            in_use: BTreeSet::new(),
        };
        for scope in SCOPES {
            let name = store.head(scope);
            let Some(head) = maps.get(&name) else {
                continue;
            };
            let title = format!("the inventory ConfigMap/{}/{name}", installation.namespace);
            let version = text(head, "format").parse::<u32>();
            if let Ok(newer) = version.clone()
                && newer > VERSION
            {
                return Err(Diagnostic::new(format!(
                    "{title} has format {newer}, and this kfx reads only format {VERSION}"
                ))
                .hint("use the newer kfx that wrote it"));
            }
            let more = text(head, "parts").split_whitespace().map(String::from);
            let parts: Vec<_> = std::iter::once(name).chain(more).collect();
            let entries = (version.context("it has no format"))
                .and_then(|_| format::decode(&join(&maps, &parts)?));
            let (entries, releases) = entries.map_err(|cause| {
                Diagnostic::new(format!("{title} is damaged"))
                    .cause(cause)
                    .hint("delete it, and `kfx run` records the config's objects afresh")
            })?;
            *store.inventory.entries_of_mut(scope) = entries;
            store.inventory.set_releases(scope, releases);
            store.in_use.extend(parts);
        }
        Ok(store)
    }

    /// Writes each scope's entries, if they differ. `scope` is the one that the run may touch, if not both.
    pub async fn save(&mut self, api: &Api, next: &Inventory, scope: Option<Scope>) -> Result<()> {
        for scope in scope.map_or(SCOPES.to_vec(), |scope| vec![scope]) {
            let head = self.head(scope);
            let (entries, releases) = (next.entries_of(scope), next.releases(scope));
            if (entries, releases)
                != (self.inventory.entries_of(scope), self.inventory.releases(scope))
            {
                self.in_use.retain(|name| !name.starts_with(&head));
                if !entries.is_empty() || !releases.is_empty() {
                    self.write(api, &head, &format::encode(entries, releases)?)
                        .await
                        .map_err(unsaved)?;
                }
                entries.clone_into(self.inventory.entries_of_mut(scope));
                self.inventory.set_releases(scope, releases.clone());
            }
            // In this order an emptied head goes before its parts.
            let unused = self.present.difference(&self.in_use).cloned();
            for name in Vec::from_iter(unused.filter(|name| name.starts_with(&head))) {
                let from = self.installation.config_maps();
                let deletion = api.delete(&from, &name, None, Propagation::Background);
                deletion.await.map_err(unsaved)?;
                self.present.remove(&name);
            }
        }
        Ok(())
    }

    async fn write(&mut self, api: &Api, head: &str, bytes: &[u8]) -> Result<(), ApiError> {
        let (first, rest) = bytes.split_at(bytes.len().min(PART_BYTES));
        let mut parts = Vec::new();
        for part in rest.chunks(PART_BYTES) {
            let name = format!("{head}-{}", hex::encode(&Sha256::digest(part)[..8]));
            self.write_part(api, &name, BTreeMap::new(), part).await?;
            parts.push(name);
        }
        let data = [
            ("format", VERSION.to_string()),
            ("installation", self.installation.name.to_string()),
            ("parts", parts.join(" ")),
        ];
        let data = data.map(|(key, value)| (key.to_owned(), value));
        self.write_part(api, head, data.into(), first).await
    }

    async fn write_part(
        &mut self,
        api: &Api,
        name: &str,
        data: BTreeMap<String, String>,
        bytes: &[u8],
    ) -> Result<(), ApiError> {
        let part = ConfigMap {
            metadata: ObjectMeta {
                name: Some(name.into()),
                labels: Some([(LABEL.into(), self.installation.slug())].into()),
                ..ObjectMeta::default()
            },
            data: Some(data),
            binary_data: Some([(CONTENT.into(), ByteString(bytes.into()))].into()),
            immutable: None,
        };
        let how = Apply { force: true, dry_run: false };
        api.apply::<Metadata>(&self.installation.config_maps(), name, &part, how).await?;
        self.present.insert(name.into());
        self.in_use.insert(name.into());
        Ok(())
    }

    fn head(&self, scope: Scope) -> String {
        format!("{}-{scope}", self.installation.slug())
    }
}

fn text<'a>(map: &'a ConfigMap, key: &str) -> &'a str {
    let value = map.data.as_ref().and_then(|data| data.get(key));
    value.map_or("", String::as_str)
}

fn join(maps: &BTreeMap<String, ConfigMap>, parts: &[String]) -> Result<Vec<u8>> {
    let content = |name: &String| maps.get(name)?.binary_data.as_ref()?.get(CONTENT);
    parts.iter().try_fold(Vec::new(), |mut bytes, name| {
        let part = content(name).with_context(|| format!("the content of {name} is missing"))?;
        bytes.extend(&part.0);
        Ok(bytes)
    })
}

fn unsaved(fault: ApiError) -> Diagnostic {
    fault.during("save the inventory")
}

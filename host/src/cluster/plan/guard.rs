//! Why an object that nobody wants any more must stay all the same.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use rustc_hash::FxHashSet;

use crate::cluster::api::Resource;
use crate::cluster::desired::Desired;
use crate::cluster::inventory::Entries;
use crate::cluster::session::Snapshot;
use crate::cluster::well_known::{holds_data, is_definition, stands_for_namespace};
use crate::cluster::{Installation, Options};
use crate::resource::{Identity, Until};

pub struct Guard<'a> {
    delete_data: bool,
    /// The names of the Namespaces and of the CRDs whose deletion would take objects that stay.
    namespaces: FxHashSet<&'a str>,
    definitions: FxHashSet<String>,
    needed: FxHashSet<&'a Identity>,
}

impl<'a> Guard<'a> {
    pub fn new(
        unwanted: &Entries<'_>,
        desired: Option<&'a Desired>,
        snapshot: &'a Snapshot,
        installation: &'a Installation,
        options: &Options,
    ) -> Self {
        let wanted = desired.map_or(&[][..], |desired| &desired.items);
        let recorded = snapshot.store.inventory.entries().map(|(_, object, _)| object);
        let staying = recorded
            .filter(|object| !unwanted.contains_key(object))
            .chain(wanted.iter().map(|item| &item.identity));
        let (mut namespaces, mut definitions) = (FxHashSet::default(), FxHashSet::default());
        for object in staying {
            // The object's entry is in the installation's namespace.
            namespaces.insert(installation.namespace.as_str());
            namespaces.extend(object.namespace.as_deref());
            definitions.extend(snapshot.discovery.preferred(object).map(Resource::qualified));
        }
        let needs = wanted.iter().flat_map(|item| &item.needs);
        let mut needed: FxHashSet<_> =
            needs.filter(|need| need.until == Until::Ready).map(|need| &need.on).collect();
        // What `--application` leaves out goes on needing all that it did.
        for (_, object, entry) in snapshot.store.inventory.entries() {
            if desired.is_some_and(|desired| desired.leaves_out(object)) {
                needed.extend(&entry.needs);
            }
        }
        Self { delete_data: options.delete_data, namespaces, definitions, needed }
    }

    pub fn reason_to_keep(&self, object: &Identity, live: &ObjectMeta) -> Option<&'static str> {
        let name = object.name.as_str();
        if holds_data(object, Some(live)) && !self.delete_data {
            Some("it may hold data; --delete-data deletes it")
        } else if stands_for_namespace(object) && self.namespaces.contains(name)
            || is_definition(object) && self.definitions.contains(name)
        {
            Some("it holds objects that are still wanted")
        } else {
            self.needed.contains(object).then_some("an object of the config depends on it")
        }
    }
}

//! `rbac`: the roles with which a user who has no other rights can run `--scope namespaced`.
//!
//! Writing is granted by kind, since generated names change with every release. Everything else is
//! granted by name: binding and escalating roles, and watching what the objects wait for.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::build::Config;
use crate::cluster::Cluster;
use crate::cluster::api::{Collection, Resource};
use crate::cluster::desired::Item;
use crate::cluster::diagnosis::is_workload;
use crate::cluster::installation::LABEL;
use crate::cluster::lookup::ClusterBuild;
use crate::cluster::snapshot::Access;
use crate::cluster::well_known::{RBAC, claims_near};
use crate::resource::{Identity, Node, Scope, Text};

type Verbs = &'static [&'static str];

const MANAGE: Verbs = &["get", "list", "watch", "create", "patch", "delete"];
const OBSERVE: Verbs = &["get", "list", "watch"];
const LEASE: Verbs = &["get", "list", "create", "update"];

/// By namespace, then by group, plural and verbs: the names. None means all.
#[derive(Default)]
struct Grants(BTreeMap<Option<Text>, Rules>);
type Rules = BTreeMap<(Text, Text, Verbs), BTreeSet<Text>>;

impl Cluster {
    pub(crate) async fn rbac(&self, config: &Config, user: &str) -> Result<Vec<Node>> {
        let ClusterBuild { desired, snapshot } = self.build(config, Access::Read).await?;

        let mut grants = Grants::default();
        grants.add(&self.installation.config_maps(), MANAGE, None);
        grants.add(&self.installation.secrets(), MANAGE, None);
        grants.add(&self.installation.leases(), LEASE, None);
        let own = || {
            desired
                .items
                .iter()
                .chain(&desired.hooks)
                .filter(|item| item.apply_scope == Scope::Namespaced)
        };
        own().for_each(|item| grants.add_item(item));
        // What is no longer in the list must still be pruned.
        for object in snapshot.store.inventory.entries_of(Scope::Namespaced).keys() {
            if let Some(resource) = snapshot.discovery.preferred(object) {
                grants.manage(&resource.holding(object), object);
            }
        }
        for object in own().flat_map(|item| &item.needs).map(|need| &need.on) {
            let listed =
                desired.position(object).and_then(|place| desired.items[place].resource.as_ref());
            let collection =
                listed.or(snapshot.discovery.preferred(object)).map(|r| r.holding(object));
            if let Some(collection) = collection.filter(|collection| !grants.manages(collection)) {
                grants.add(&collection, OBSERVE, Some(&object.name));
            }
        }

        let objects = grants
            .0
            .iter()
            .flat_map(|(namespace, rules)| self.role_and_binding(namespace.as_ref(), rules, user));
        Ok(objects.map(serde_json::from_value).collect::<Result<_, _>>()?)
    }

    fn role_and_binding(&self, namespace: Option<&Text>, rules: &Rules, user: &str) -> [Value; 2] {
        let slug = self.installation.slug();
        let holder = Sha256::digest(format!("{}/{user}", self.installation));
        let name = format!("{slug}-{}", hex::encode(&holder[..4]));
        let mut metadata = json!({"name": name, "labels": {LABEL: slug}});
        if let Some(namespace) = namespace {
            metadata["namespace"] = json!(namespace);
        }
        let rules = rules.iter().map(|((group, plural, verbs), names)| {
            let mut rule = json!({"apiGroups": [group], "resources": [plural], "verbs": verbs});
            if !names.is_empty() {
                rule["resourceNames"] = json!(names);
            }
            rule
        });
        let (api_version, kind) =
            (format!("{RBAC}/v1"), namespace.map_or("ClusterRole", |_| "Role"));
        [
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": Vec::from_iter(rules)}),
            json!({
                "apiVersion": api_version,
                "kind": format!("{kind}Binding"),
                "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
                "subjects": [{"apiGroup": RBAC, "kind": "User", "name": user}],
            }),
        ]
    }
}

impl Grants {
    fn add(&mut self, collection: &Collection, verbs: Verbs, name: Option<&str>) {
        let rules = self.0.entry(collection.namespace.clone()).or_default();
        let Resource { group, plural, .. } = collection.resource.clone();
        rules.entry((group, plural, verbs)).or_default().extend(name.map(Text::from));
    }

    fn manage(&mut self, collection: &Collection, object: &Identity) {
        self.add(collection, MANAGE, None);
        if let Some(claims) = claims_near(object) {
            self.add(&claims, &["list"], None);
        }
    }

    fn manages(&self, collection: &Collection) -> bool {
        let Resource { group, plural, .. } = collection.resource.clone();
        self.0
            .get(&collection.namespace)
            .is_some_and(|rules| rules.contains_key(&(group, plural, MANAGE)))
    }

    fn add_item(&mut self, item: &Item) {
        let object = &item.identity;
        // Until its APIService answers, the plural of a kind is not known.
        let any = Resource::built_in(&item.group, "*", Scope::Namespaced);
        let collection = item.resource.as_ref().unwrap_or(&any).holding(object);
        self.manage(&collection, object);
        if is_workload(object) {
            for (plural, verbs) in
                [("events", &["list"]), ("pods", &["list"]), ("pods/log", &["get"])]
            {
                self.add(
                    &Resource::built_in("", plural, Scope::Namespaced).holding(object),
                    verbs,
                    None,
                );
            }
        }
        if object.is(RBAC, "Role") {
            self.add(&collection, &["escalate"], Some(&object.name));
        }
        let role = |field| item.body.find(&["roleRef", field]).and_then(Node::text);
        if let (true, Some(kind), Some(name)) =
            (object.is(RBAC, "RoleBinding"), role("kind"), role("name"))
        {
            let roles =
                Resource::built_in(RBAC, &format!("{}s", kind.to_lowercase()), Scope::Namespaced);
            self.add(&roles.holding(object), &["bind"], Some(name));
        }
    }
}

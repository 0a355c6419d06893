//! Every spelling of a host inside the cluster, derived from the list.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use kfx_sdk::prelude::*;

/// The kubelet expands it, for clients that read no ranges.
const API_SERVER: &str = "$(KUBERNETES_SERVICE_HOST)";
const ALWAYS: [&str; 6] = ["localhost", "127.0.0.1", "::1", ".svc", ".cluster.local", API_SERVER];

/// Likely names of namespaces that are top-level domains too, as any two letters may be.
const PUBLIC_SUFFIXES: [&str; 16] = [
    "app", "build", "cloud", "com", "data", "dev", "edu", "gov", "info", "net", "network", "org",
    "security", "services", "systems", "tools",
];

pub struct NoProxy {
    given: Vec<String>,
    /// What matches `SERVICE.NAMESPACE`.
    domains: BTreeSet<String>,
    services: BTreeMap<Option<String>, BTreeSet<String>>,
    /// Each namespace's list, once it has been asked for.
    lists: RefCell<BTreeMap<Option<String>, String>>,
}

impl NoProxy {
    pub fn new(given: &[String], items: &Items) -> Self {
        let mut domains = BTreeSet::from([".default".to_owned()]);
        let mut services: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for object in items {
            let is_namespace = object.is("", "Namespace") || object.is("kubeflow.org", "Profile");
            let is_service = object.is("", "Service");
            match if is_namespace { Some(object.name()) } else { object.namespace() } {
                // `.dev` would let a whole public domain past the proxy.
                Some(namespace) if namespace.len() == 2 || PUBLIC_SUFFIXES.contains(&namespace) => {
                    domains.extend(is_service.then(|| format!("{}.{namespace}", object.name())));
                }
                namespace => domains.extend(namespace.map(|namespace| format!(".{namespace}"))),
            }
            if is_service {
                let namespace = object.namespace().map(String::from);
                services.entry(namespace).or_default().insert(object.name().into());
            }
        }
        let given = given.iter().flat_map(|list| entries(list)).map(portable).collect();
        Self { given, domains, services, lists: RefCell::default() }
    }

    /// Whether the user said which addresses are the cluster's.
    pub fn covers_addresses(&self) -> bool {
        self.given.iter().any(|entry| entry.contains('/') || entry == "*")
    }

    /// The list for a pod, which calls the Services of its own namespace by their bare names.
    /// A Service that names no namespace may be bound for that one.
    pub fn in_namespace(&self, namespace: Option<&str>) -> String {
        let namespaces = [namespace.map(String::from), None];
        let mut lists = self.lists.borrow_mut();
        let list = lists.entry(namespaces[0].clone()).or_insert_with(|| {
            let neighbours = namespaces.iter().filter_map(|at| self.services.get(at)).flatten();
            let rest = self.domains.iter().chain(neighbours).chain(&self.given);
            union(ALWAYS.into_iter().chain(rest.map(String::as_str)))
        });
        list.clone()
    }

    /// The same for `envFrom`, in which nothing is expanded. The API server has the first address
    /// of the service range, so that of each range takes its place.
    pub fn unexpanded(&self, namespace: &str) -> String {
        let list = self.in_namespace(Some(namespace));
        let firsts = Vec::from_iter(self.given.iter().filter_map(|range| first_address(range)));
        let literal = entries(&list).filter(|entry| *entry != API_SERVER);
        union(literal.chain(firsts.iter().map(String::as_str)))
    }
}

/// Whether a list has the host of a URL's `authority`.
pub fn covers(list: &str, authority: &str) -> bool {
    let host = authority.split(':').next().unwrap_or_default();
    entries(list).any(|entry| entry == host || entry.starts_with('.') && host.ends_with(entry))
}

fn first_address(range: &str) -> Option<String> {
    range.parse::<IpNet>().ok().map(|range| match range.network() {
        IpAddr::V4(network) => Ipv4Addr::from_bits(network.to_bits() | 1).to_string(),
        IpAddr::V6(network) => Ipv6Addr::from_bits(network.to_bits() | 1).to_string(),
    })
}

/// A container's own list, followed by what it lacks of `derived`.
pub fn extend(own: &str, derived: &str) -> String {
    if own.is_empty() { derived.into() } else { union(entries(own).chain(entries(derived))) }
}

/// Only Go reads `*.example.com`, and it takes that for `.example.com`.
fn portable(entry: &str) -> String {
    entry.strip_prefix("*.").map_or_else(|| entry.into(), |domain| format!(".{domain}"))
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty())
}

fn union<'a>(entries: impl Iterator<Item = &'a str>) -> String {
    let mut seen = BTreeSet::new();
    let list = Vec::from_iter(entries.filter(|entry| seen.insert(*entry)));
    // To curl and Python, a star means "everything" only when it stands alone.
    if seen.contains("*") { "*".into() } else { list.join(",") }
}

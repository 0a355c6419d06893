//! Answers a lookup from the objects that a test calls live.

use super::Host;
use super::identity::{Scopes, is_path_segment, parse_reference, path_segments, reference};
use crate::{Capability, Live, Ref};

const MAX_LOOKUPS: usize = 1_000;

impl Host {
    pub fn lookup(&self, object: &str) -> Live {
        let wanted = parse_reference(object);
        let is_possible = path_segments(&wanted).chain([&*wanted.kind]).all(is_path_segment);
        assert!(is_possible, "no object can be named {wanted} in {}", wanted.api_version);
        assert!(self.capabilities.contains(&Capability::Lookup), "lookup needs `Lookup`");
        let is_secret = wanted.group().is_empty() && wanted.kind.eq_ignore_ascii_case("Secret");
        let is_allowed = !is_secret || self.capabilities.contains(&Capability::Secrets);
        assert!(is_allowed, "lookup of {wanted} needs `Secrets`");
        self.lookups.update(|count| count + 1);
        assert!(self.lookups.get() <= MAX_LOOKUPS, "it looked up more than {MAX_LOOKUPS} objects");

        let Some(cluster) = &self.cluster else {
            return Live::NoCluster;
        };
        let scopes = Scopes::of(cluster);
        // A name with no namespace is taken to be in `default`.
        let place = |object: Ref| {
            let namespace = object.namespace.clone().unwrap_or_else(|| "default".into());
            scopes.normalize(object.within(&*namespace))
        };
        let wanted = place(wanted);
        let found = cluster.iter().find(|live| place(reference(live)).is_same(&wanted));
        found.cloned().map_or(Live::Absent, Live::Found)
    }
}

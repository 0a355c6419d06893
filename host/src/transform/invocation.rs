//! The host's side of one call into a guest: the list, its messages and reports, and its quotas.

use super::grants::Grants;
use super::items::{Id, Items, Reference};
use super::lookup::Destination;
use super::messages::{Level, Messages};
use super::{GuestReport, Live, Transformed};
use crate::config::Capability;
use crate::diagnostic::Diagnostic;
use crate::limits::GUEST_LOOKUPS;
use crate::resource::{Node, Redactor};

type Result<T> = std::result::Result<T, Diagnostic>;

/// The default has no objects and no grants, which is all that `describe` gets.
#[derive(Default)]
pub struct Invocation {
    pub items: Items,
    pub messages: Messages,
    grants: Grants,
    reports: Vec<GuestReport>,
    lookups: usize,
    live_secrets: Vec<Node>,
}

impl Invocation {
    pub fn new(items: Items, grants: Grants) -> Self {
        Self { items, grants, ..Self::default() }
    }

    pub fn log(&mut self, level: Level, text: String, about: Option<Id>) -> Result<()> {
        let about = about.map(|id| self.items.identity(id)).transpose()?;
        self.messages.log(level, text, about)
    }

    pub fn report(&mut self, topic: String, data: &str) -> Result<()> {
        self.items.quota.charge_record(&topic)?;
        self.reports.push(GuestReport { topic, data: self.items.quota.parse(data, 0)? });
        Ok(())
    }

    /// Takes out the data of the reports on `topic`.
    pub fn take_reports(&mut self, topic: &str) -> impl Iterator<Item = Node> {
        self.reports.extract_if(.., move |report| report.topic == topic).map(|report| report.data)
    }

    pub fn is_granted(&self, capability: Capability) -> bool {
        self.grants.has(capability)
    }

    /// The object that the guest wants to look up, if it may.
    pub fn admit_lookup(&mut self, object: &str) -> Result<Reference> {
        let reference = Reference::parse(object, &mut self.items.quota)?;
        reference.check_segments()?;
        let identity = &reference.identity;
        // Discovery forgives case, so the sandbox must not depend on it.
        let is_secret = identity.group.is_empty() && identity.kind.eq_ignore_ascii_case("Secret");
        let needed = [Some(Capability::Lookup), is_secret.then_some(Capability::Secrets)];
        if let Some(missing) = needed.into_iter().flatten().find(|c| !self.grants.has(*c)) {
            return Err(self.grants.refusal(missing, &format!("look up {identity}")));
        }
        self.lookups += 1;
        if self.lookups > GUEST_LOOKUPS {
            return Err(Diagnostic::new(format!("it looked up more than {GUEST_LOOKUPS} objects")));
        }
        Ok(reference)
    }

    /// Notes what a lookup showed the guest.
    pub fn witness(&mut self, reference: &Reference, live: &Live) -> Result<()> {
        if let Live::Found(secret) = live
            && reference.identity.is("", "Secret")
            && !self.live_secrets.contains(secret)
        {
            self.items.quota.spend(secret.weight())?;
            self.live_secrets.push(secret.clone());
        }
        Ok(())
    }

    /// Hides the data of every Secret that the guest could know.
    pub fn redactor(&self) -> Redactor {
        Redactor::new(self.items.open_secrets().chain(&self.live_secrets))
    }

    pub fn finish(self, destination: Destination<'_>) -> Result<Transformed> {
        self.items.finish(self.reports, destination)
    }
}

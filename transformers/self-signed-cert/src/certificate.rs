//! Issues certificates, and judges whether one that exists will still do.
//!
//! There is always a CA and a separate leaf, because rustls and Firefox refuse a server whose own
//! certificate is a CA's.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use kfx_sdk::prelude::*;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyIdMethod, KeyUsagePurpose, PublicKeyData, SanType,
};

use crate::key::{Algorithm, Key, random_bytes};
use crate::x509::{Facts, read_chain};

pub const DAY: Duration = Duration::from_hours(24);
const CA_LIFETIME: Duration = Duration::from_hours(24 * 3650);
/// How far the cluster's clocks may be behind ours.
const CLOCK_SKEW: Duration = Duration::from_hours(1);

/// The server certificate that is wanted.
pub struct Request {
    pub secret: Ref,
    pub names: BTreeSet<Name>,
    pub algorithm: Algorithm,
    pub lifetime: Duration,
    pub renew_before: Duration,
}

impl Request {
    /// Apple's clients allow 825 days, and a certificate starts a little before it is made.
    pub fn is_too_long_for_apple(&self) -> bool {
        self.lifetime + CLOCK_SKEW > DAY * 825
    }
}

/// Something that a client may dial.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Host(String),
    Address(IpAddr),
}

impl Name {
    pub fn parse(text: &str) -> Result<Self> {
        if let Ok(address) = text.parse() {
            return Ok(Self::Address(address));
        }
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
        };
        let labels = text.strip_prefix("*.").unwrap_or(text);
        ensure!(
            text.len() <= 253 && labels.split('.').all(is_label),
            "`{text}` is not a host name"
        );
        Ok(Self::Host(text.to_ascii_lowercase()))
    }

    /// Whether a certificate for this name serves `wanted`. A star stands for one whole label.
    fn covers(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (Self::Host(pattern), Self::Host(host))
                if let Some(domain) = pattern.strip_prefix("*.") =>
            {
                host.split_once('.').is_some_and(|(_, rest)| rest == domain)
            }
            _ => self == wanted,
        }
    }

    fn to_rcgen(&self) -> Result<SanType> {
        Ok(match self {
            Self::Host(host) => SanType::DnsName(host.as_str().try_into()?),
            Self::Address(address) => SanType::IpAddress(*address),
        })
    }
}

/// What a TLS Secret holds, in PEM. A CA is its own `ca`.
#[derive(Clone, PartialEq)]
pub struct Credentials {
    pub certificate: String,
    pub key: String,
    pub ca: String,
}

impl Credentials {
    /// Fails with the reason for a renewal. One from another CA than `ours` is the user's own
    /// choice, and may have more names or another kind of key.
    pub fn check(
        &self,
        request: &Request,
        ours: Option<&Authority>,
        now: SystemTime,
    ) -> Result<()> {
        let (chain, key) = (read_chain(&self.certificate)?, Key::from_pem(&self.key)?);
        let (leaf, last) = (&chain[0], &chain[chain.len() - 1]);
        ensure!(leaf.public_key == key.der_bytes(), "its key is not its certificate's");
        let roots = read_chain(&self.ca).context("it has no `ca.crt`")?;
        let root = roots.iter().find(|root| root.subject == last.issuer);
        let root = root.context("its `ca.crt` did not issue it")?;
        ensure!(leaf.not_before <= now + CLOCK_SKEW, "it is not valid yet");
        let expiry = leaf.not_after.min(root.not_after);
        ensure!(now + request.renew_before < expiry, "it has expired, or soon will");
        if ours.is_some_and(|ca| ca.has_issued(self)) {
            ensure!(leaf.names == request.names, "the names have changed");
            ensure!(key.kind() == request.algorithm, "the algorithm has changed");
        } else {
            let is_covered = |wanted| leaf.names.iter().any(|name| name.covers(wanted));
            ensure!(request.names.iter().all(is_covered), "it lacks some of the names");
        }
        Ok(())
    }
}

/// A CA whose key is at hand.
pub struct Authority {
    pub credentials: Credentials,
    key: Key,
    facts: Facts,
}

impl Authority {
    pub fn generate(request: &Request, now: SystemTime) -> Result<Self> {
        let key = Key::generate(request.algorithm)?;
        // A client that trusts two of these CAs tells them apart by name.
        let suffix: String = key.id()[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        let lifetime = CA_LIFETIME.max(request.lifetime * 2);
        let mut params = params(&format!("kfx CA {suffix}"), &key, now, now + lifetime);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let certificate = params.self_signed(&key)?.pem();
        Self::read(certificate, key.to_pem()?)
    }

    pub fn read(certificate: String, key: String) -> Result<Self> {
        let facts = read_chain(&certificate)?.swap_remove(0);
        let parsed = Key::from_pem(&key)?;
        ensure!(facts.is_ca, "its certificate is not a CA's");
        ensure!(facts.public_key == parsed.der_bytes(), "its key is not its certificate's");
        let credentials = Credentials { ca: certificate.clone(), certificate, key };
        Ok(Self { credentials, key: parsed, facts })
    }

    pub fn outlasts(&self, time: SystemTime) -> bool {
        time < self.facts.not_after
    }

    pub fn has_issued(&self, leaf: &Credentials) -> bool {
        leaf.ca == self.credentials.certificate
    }

    pub fn issue(&self, request: &Request, now: SystemTime) -> Result<Credentials> {
        let key = Key::generate(request.algorithm)?;
        let not_after = self.facts.not_after.min(now + request.lifetime);
        // Clients ignore the common name, which holds at most 64 characters.
        let mut params = params(&format!("{:.64}", request.secret.name), &key, now, not_after);
        params.is_ca = IsCa::ExplicitNoCa;
        params.subject_alt_names =
            request.names.iter().map(Name::to_rcgen).collect::<Result<_>>()?;
        params.use_authority_key_identifier_extension = true;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        if request.algorithm == Algorithm::Rsa {
            params.key_usages.push(KeyUsagePurpose::KeyEncipherment);
        }
        let certificate = params.signed_by(&key, &self.issuer())?.pem();
        let ca = self.credentials.certificate.clone();
        let issued = Credentials { certificate, key: key.to_pem()?, ca };
        // rcgen cannot spell every name that a CA of the user's own may have.
        issued
            .check(request, Some(self), now)
            .context("cannot issue a certificate with this CA")?;
        Ok(issued)
    }

    fn issuer(&self) -> Issuer<'_, &Key> {
        let mut params = CertificateParams::default();
        params.distinguished_name = self.facts.name.clone();
        params.key_identifier_method =
            KeyIdMethod::PreSpecified(self.facts.key_id.clone().unwrap_or_else(|| self.key.id()));
        Issuer::new(params, &self.key)
    }
}

fn params(name: &str, key: &Key, now: SystemTime, not_after: SystemTime) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = (now - CLOCK_SKEW).into();
    params.not_after = not_after.into();
    params.serial_number = Some(random_bytes::<16>().to_vec().into());
    params.key_identifier_method = KeyIdMethod::PreSpecified(key.id());
    params
}

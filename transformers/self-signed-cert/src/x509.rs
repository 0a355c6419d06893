//! Reads certificates. No signature is checked: these come from the user or from an earlier run.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use kfx_sdk::prelude::*;
use rcgen::{DistinguishedName, DnType, DnValue};
use x509_parser::asn1_rs::Tag;
use x509_parser::pem::Pem;
use x509_parser::prelude::{AttributeTypeAndValue, GeneralName, ParsedExtension, X509Certificate};

use crate::certificate::Name;

/// What is needed of a certificate, owned.
pub struct Facts {
    /// In DER, as is `issuer`.
    pub subject: Vec<u8>,
    pub issuer: Vec<u8>,
    /// The subject again, to issue certificates under.
    pub name: DistinguishedName,
    pub public_key: Vec<u8>,
    pub key_id: Option<Vec<u8>>,
    pub names: BTreeSet<Name>,
    pub not_before: SystemTime,
    pub not_after: SystemTime,
    pub is_ca: bool,
}

/// At least one certificate.
pub fn read_chain(pem: &str) -> Result<Vec<Facts>> {
    let read = |block: &Pem| block.parse_x509().ok().map(Facts::from);
    let chain: Option<Vec<_>> = read_blocks(pem)?.iter().map(read).collect();
    chain.filter(|chain| !chain.is_empty()).context("its certificate cannot be read")
}

/// A byte-order mark is refused and not skipped, since pods get the text as it is.
pub fn read_blocks(pem: &str) -> Result<Vec<Pem>> {
    ensure!(!pem.starts_with('\u{feff}'), "it has a byte-order mark, which Go's TLS cannot read");
    let blocks: Result<_, _> = Pem::iter_from_buffer(pem.as_bytes()).collect();
    blocks.ok().context("its PEM is damaged")
}

impl From<X509Certificate<'_>> for Facts {
    fn from(x509: X509Certificate<'_>) -> Self {
        let (mut names, mut key_id) = (BTreeSet::new(), None);
        for extension in x509.extensions() {
            match extension.parsed_extension() {
                ParsedExtension::SubjectAlternativeName(alternatives) => {
                    names.extend(alternatives.general_names.iter().filter_map(dialled_name));
                }
                ParsedExtension::SubjectKeyIdentifier(id) => key_id = Some(id.0.to_vec()),
                _ => {}
            }
        }
        let mut name = DistinguishedName::new();
        for (kind, value) in x509.subject().iter_attributes().filter_map(attribute) {
            name.push(kind, value);
        }
        Self {
            subject: x509.subject().as_raw().into(),
            issuer: x509.issuer().as_raw().into(),
            name,
            public_key: x509.public_key().subject_public_key.data.to_vec(),
            key_id,
            names,
            not_before: time(x509.validity().not_before.timestamp()),
            not_after: time(x509.validity().not_after.timestamp()),
            is_ca: x509.is_ca(),
        }
    }
}

fn time(seconds: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.try_into().unwrap_or_default())
}

fn dialled_name(name: &GeneralName<'_>) -> Option<Name> {
    match *name {
        GeneralName::DNSName(host) => Some(Name::Host(host.to_ascii_lowercase())),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            v4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok().map(Name::Address)
        }
        _ => None,
    }
}

/// Keeps the type of the string, since Go compares names byte for byte.
fn attribute(attribute: &AttributeTypeAndValue<'_>) -> Option<(DnType, DnValue)> {
    let text = attribute.as_str().ok()?;
    let value = match attribute.attr_value().tag() {
        Tag::PrintableString => DnValue::PrintableString(text.try_into().ok()?),
        Tag::Ia5String => DnValue::Ia5String(text.try_into().ok()?),
        _ => text.into(),
    };
    Some((DnType::from_oid(&Vec::from_iter(attribute.attr_type().iter()?)), value))
}

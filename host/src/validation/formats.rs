//! The forms that Kubernetes requires of names, labels, quantities and other text.

use std::net::IpAddr;

use base64::DecodeError;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::faults::Faults;
use crate::resource::{Fields, Node, key};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    DnsLabel,
    /// A DNS label that starts with a letter.
    Dns1035Label,
    DnsSubdomain,
    /// A DNS subdomain, perhaps after `*.`.
    Host,
    /// The key of a label.
    QualifiedName,
    LabelValue,
    /// A map of labels.
    Labels,
    /// A key of a ConfigMap or a Secret.
    DataKey,
    /// A part of a URL's path.
    PathSegment,
    PortName,
    /// A port's number or name.
    Port,
    /// A count or a percentage.
    Share,
    EnvName,
    HeaderName,
    /// A path that stays within its folder.
    RelativePath,
    Ip,
    Cidr,
    Base64,
    DateTime,
}

impl Format {
    /// A value of the wrong type is left to the schema.
    pub fn check<'a>(self, node: &'a Node, faults: &mut Faults<'a>) {
        let is_valid = match (self, node.integer()) {
            (Self::Labels, _) => {
                for (key, value) in node.entries() {
                    Self::QualifiedName.check_key(key, value, faults);
                    Self::LabelValue.check(value, faults);
                }
                true
            }
            (Self::Port, Some(port)) => (1..=65535).contains(&port),
            (Self::Share, Some(count)) => count >= 0,
            (Self::EnvName, _) if faults.version.0 < 32 => is_strict_env_name(node.str()),
            _ => !node.is_string() || self.accepts(node.str()),
        };
        if !is_valid {
            faults.invalid(node, format_args!("must be {}", self.description()));
        }
    }

    /// For the key under which `value` is.
    pub fn check_key<'a>(self, key: &str, value: &'a Node, faults: &mut Faults<'a>) {
        if !self.accepts(key) {
            faults.invalid(value, format_args!("has a key that must be {}", self.description()));
        }
    }

    pub fn accepts(self, text: &str) -> bool {
        match self {
            Self::DnsLabel => text.len() <= 63 && is_dns_part(text),
            Self::Dns1035Label => {
                Self::DnsLabel.accepts(text) && text.starts_with(|c: char| c.is_ascii_lowercase())
            }
            Self::DnsSubdomain => text.len() <= 253 && text.split('.').all(is_dns_part),
            Self::Host => Self::DnsSubdomain.accepts(text.strip_prefix("*.").unwrap_or(text)),
            Self::QualifiedName => {
                let (prefix, name) = text.split_once('/').unwrap_or(("none", text));
                Self::DnsSubdomain.accepts(prefix) && !name.is_empty() && is_label_value(name)
            }
            Self::LabelValue | Self::Labels => is_label_value(text),
            Self::DataKey => key::is_valid(text),
            Self::PathSegment => ![".", ".."].contains(&text) && !text.contains(['/', '%']),
            Self::PortName | Self::Port => {
                let has_letter = text.contains(|c: char| c.is_ascii_lowercase());
                text.len() <= 15 && is_dns_part(text) && has_letter && !text.contains("--")
            }
            Self::Share => percentage(text).is_some(),
            Self::EnvName => text.chars().all(|c| matches!(c, ' '..='~') && c != '='),
            Self::HeaderName => text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'),
            Self::RelativePath => {
                !text.starts_with('/') && text.split('/').all(|part| part != "..")
            }
            Self::Ip => ip(text).is_some(),
            Self::Cidr => text.split_once('/').is_some_and(|(address, bits)| {
                let most = ip(address).map(|address| if address.is_ipv4() { 32 } else { 128 });
                bits.parse::<u8>().is_ok_and(|bits| Some(bits) <= most)
            }),
            Self::Base64 => is_base64(&text.replace(['\r', '\n'], "")),
            Self::DateTime => text.parse::<jiff::Timestamp>().is_ok(),
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::DnsLabel => {
                "up to 63 lowercase letters, digits and `-`, with a letter or digit at each end"
            }
            Self::Dns1035Label => {
                "up to 63 lowercase letters, digits and `-`, starting with a letter and not ending with `-`"
            }
            Self::DnsSubdomain | Self::Host => {
                "up to 253 lowercase letters, digits, `-` and `.`, with a letter or digit at each end of each part"
            }
            Self::QualifiedName => {
                "up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end, perhaps after a lowercase domain and `/`"
            }
            Self::LabelValue | Self::Labels => {
                "up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end"
            }
            Self::DataKey => "up to 253 letters, digits, `-`, `_` and `.`",
            Self::PathSegment => "a name with no `/` or `%`, other than `.` and `..`",
            Self::PortName => "up to 15 lowercase letters, digits and single `-`, with a letter",
            Self::Port => {
                "a number from 1 to 65535 without quotes, or a port's name of up to 15 characters"
            }
            Self::Share => "a number from 0 up, or a percentage such as `25%`",
            Self::EnvName => "a name that this version of Kubernetes allows for a variable",
            Self::HeaderName => "letters, digits and `-`",
            Self::RelativePath => "a relative path with no `..`",
            Self::Ip => "an IP address",
            Self::Cidr => "an address range such as `10.0.0.0/8`",
            Self::Base64 => "base64",
            Self::DateTime => "a time such as `2027-01-31T12:00:00Z`",
        }
    }
}

fn is_dns_part(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !text.is_empty() && text.chars().all(is_allowed) && text.trim_matches('-') == text
}

fn is_label_value(text: &str) -> bool {
    const MARKS: [char; 3] = ['-', '_', '.'];
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || MARKS.contains(&c);
    text.len() <= 63 && text.chars().all(is_allowed) && text.trim_matches(MARKS) == text
}

fn is_strict_env_name(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        && !text.starts_with(|c: char| c.is_ascii_digit())
}

/// Kubernetes still takes IPv4 addresses with leading zeros.
fn ip(text: &str) -> Option<IpAddr> {
    let bytes: Option<Vec<u8>> = text.split('.').map(|part| part.parse().ok()).collect();
    let sloppy = bytes.and_then(|bytes| <[u8; 4]>::try_from(bytes).ok());
    sloppy.map(IpAddr::from).or_else(|| text.parse().ok())
}

/// As Go reads it, which ignores the spare bits of the last character.
pub fn is_base64(text: &str) -> bool {
    matches!(BASE64_STANDARD.decode(text), Ok(_) | Err(DecodeError::InvalidLastSymbol { .. }))
}

pub fn percentage(text: &str) -> Option<u64> {
    text.strip_suffix('%').filter(|digits| !digits.starts_with('+'))?.parse().ok()
}

/// The value of a quantity such as `1.5Gi`, `100m` or `1e3`.
pub fn quantity(text: &str) -> Option<f64> {
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    // Go takes `.` and a bare suffix for zero.
    let size: f64 = format!("0{}", &unsigned[..unsigned.len() - suffix.len()]).parse().ok()?;
    let place =
        |suffixes: &[&str]| suffixes.iter().position(|it| *it == suffix).map(|it| it as i32);
    let scale = match (place(&DECIMAL), place(&BINARY)) {
        _ if text.is_empty() => return None,
        (Some(place), _) => 1000_f64.powi(place - 3),
        (_, Some(place)) => 1024_f64.powi(place + 1),
        _ => 10_f64.powi(suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    };
    Some(if text.starts_with('-') { -size * scale } else { size * scale })
}

/// For a field of the type Quantity, which may be written as a number.
pub fn quantity_of(node: &Node) -> Option<f64> {
    node.number().or_else(|| quantity(node.str().trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_have_their_values() {
        let written = ["1.5Gi", "250m", "-2k", "1e3", "1E", "+.5"];
        let values = [1_610_612_736.0, 0.25, -2e3, 1e3, 1e18, 0.5];
        assert_eq!(written.map(quantity), values.map(Some));
        assert_eq!(["", "1GB", "1K", "1 Gi", "1.2.3", "1e", "1gi"].map(quantity), [None; 7]);
    }
}

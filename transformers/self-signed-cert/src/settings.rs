//! The step's `with`, and the certificate that it asks for.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use kfx_sdk::prelude::*;

use crate::certificate::{DAY, Name, Request};
use crate::key::Algorithm;
use crate::url::Url;

const MAX_DAYS: u32 = 36_500;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// Dex's public URL, such as https://kubeflow.example.com/dex. Default: the one it has, on HTTPS.
    issuer: Option<String>,
    /// The Secret for the certificate. The CA's key goes into one of the same name, ending in -ca.
    #[serde(default = "default_secret")]
    secret: String,
    /// The Secret's namespace. Default: Dex's.
    pub namespace: Option<String>,
    /// Host names for the certificate, besides Dex's own.
    #[serde(default)]
    dns_names: Vec<String>,
    /// Addresses for the certificate.
    #[serde(default)]
    ip_addresses: Vec<String>,
    /// The kind of key. Default: ecdsa.
    #[serde(default)]
    algorithm: Algorithm,
    /// How many days a certificate lasts.
    #[serde(default = "default_days")]
    #[schemars(range(min = 1, max = MAX_DAYS))]
    days: u32,
    /// How long before it expires a certificate is renewed: days, or a time such as 720h.
    /// Default: 30 days, or a third of `days` if that is less.
    renew_before: Option<Period>,
    /// What to switch to HTTPS. Default: dex.
    #[serde(default)]
    pub wire: Wire,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Wire {
    #[default]
    Dex,
    None,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Period {
    Days(u32),
    Text(String),
}

fn default_secret() -> String {
    "dex-tls".into()
}

fn default_days() -> u32 {
    365
}

impl Settings {
    pub fn issuer(&self) -> Result<Option<Url<'_>>> {
        let Some(text) = &self.issuer else { return Ok(None) };
        let url = Url::parse(text).filter(|url| url.is_https() && !url.path.contains(['?', '#']));
        let url = url.context("`issuer` must be an https URL with no user, query or fragment");
        url.map(Some).hint("write it as https://kubeflow.example.com/dex")
    }

    /// What the settings ask for, before Dex adds its names and its namespace.
    pub fn request(&self) -> Result<Request> {
        ensure!((1..=MAX_DAYS).contains(&self.days), "`days` must be from 1 to {MAX_DAYS}");
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        let is_label = |label: &str| {
            !label.is_empty() && label.trim_matches('-') == label && label.chars().all(is_plain)
        };
        ensure!(
            self.secret.len() <= 240 && self.secret.split('.').all(is_label),
            "`secret` is not a name for a Secret: `{}`",
            self.secret
        );
        Ok(Request {
            secret: Ref::new("v1", "Secret", &self.secret).within(self.namespace.as_deref()),
            names: self.names()?,
            algorithm: self.algorithm,
            lifetime: DAY * self.days,
            renew_before: self.renew_before()?,
        })
    }

    fn names(&self) -> Result<BTreeSet<Name>> {
        let mut names = BTreeSet::new();
        for name in &self.dns_names {
            names.insert(Name::parse(name).context("cannot read `dnsNames`")?);
        }
        for text in &self.ip_addresses {
            let address: Option<IpAddr> = text.parse().ok();
            let fault = || format!("cannot read `ipAddresses`: `{text}` is not an address");
            names.insert(Name::Address(address.with_context(fault)?));
        }
        if let Some(issuer) = self.issuer()? {
            let host = Name::parse(issuer.host).context("cannot read `issuer`")?;
            // With no other name, the certificate is for Dex, whose names include this one.
            if !names.is_empty() {
                names.insert(host);
            }
        }
        Ok(names)
    }

    fn renew_before(&self) -> Result<Duration> {
        let lifetime = DAY * self.days;
        let period = match &self.renew_before {
            None => return Ok((DAY * 30).min(lifetime / 3)),
            Some(Period::Days(days)) => DAY * *days,
            Some(Period::Text(text)) => match text.parse::<u32>() {
                Ok(days) => DAY * days,
                Err(_) => humantime::parse_duration(text)
                    .context("cannot read `renewBefore`")
                    .hint("write a number of days, or a time such as 720h")?,
            },
        };
        ensure!(period < lifetime, "`renewBefore` must be less than `days`, or every run renews");
        Ok(period)
    }
}

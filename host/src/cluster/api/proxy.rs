//! Chooses the proxy for a URL by the rules of Go's `net/http`, which kubectl follows.
//!
//! They differ from curl's, which sources follow: `ALL_PROXY` means nothing, loopback is never
//! proxied, and a `NO_PROXY` entry may have a port.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::diagnostic::Diagnostic;
use crate::environment::variable_in_either_case;
use crate::ui::Warnings;

pub struct Proxy {
    pub protocol: Protocol,
    /// Where to dial. Its scheme says only whether to speak TLS to the proxy.
    pub address: Uri,
    /// The user and the password.
    pub login: Option<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Http,
    Socks5,
}

impl Proxy {
    /// `own` is the cluster's `proxy-url`, which beats every variable.
    pub fn choose(
        target: &Uri,
        own: &str,
        warnings: &Warnings,
    ) -> Result<Option<Self>, Diagnostic> {
        if !own.is_empty() {
            let fault = Diagnostic::new("the kubeconfig's `proxy-url` is not a URL")
                .hint("write it as in `http://HOST:3128` or `socks5://HOST:1080`");
            return Self::parse(own).map(Some).ok_or(fault);
        }
        let (name, default_port) = match target.scheme_str() {
            Some("https") => ("HTTPS_PROXY", 443),
            _ => ("HTTP_PROXY", 80),
        };
        let host = target.host().unwrap_or_default().trim_matches(['[', ']']);
        let port = target.port_u16().unwrap_or(default_port);
        let no_proxy = variable_in_either_case("NO_PROXY").unwrap_or_default();
        let Some(url) = variable_in_either_case(name).filter(|_| !is_exempt(host, port, &no_proxy))
        else {
            return Ok(None);
        };
        let proxy = Self::parse(&url);
        if proxy.is_none() {
            Diagnostic::new(format!("ignoring {name}, which is not a URL"))
                .hint("percent-encode any special character in its user and password")
                .warn(warnings);
        }
        Ok(proxy)
    }

    fn parse(text: &str) -> Option<Self> {
        let implied = if text.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{implied}{text}")).ok()?;
        let (protocol, scheme, default_port) = match url.scheme() {
            "socks5" | "socks5h" => (Protocol::Socks5, "http", 1080),
            "https" => (Protocol::Http, "https", 443),
            _ => (Protocol::Http, "http", 80),
        };
        let (host, port) = (url.host_str()?, url.port().unwrap_or(default_port));
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = (decoded(url.username()), decoded(url.password().unwrap_or_default()));
        Some(Self {
            protocol,
            address: format!("{scheme}://{host}:{port}").parse().ok()?,
            login: Some(login).filter(|(user, password)| !user.is_empty() || !password.is_empty()),
        })
    }
}

fn is_exempt(host: &str, port: u16, no_proxy: &str) -> bool {
    if host == "localhost" || address(host).is_some_and(|address| address.is_loopback()) {
        return true;
    }
    let host = host.to_lowercase();
    no_proxy.to_lowercase().split(',').any(|entry| covers(entry.trim(), &host, port))
}

fn covers(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return address(host).is_some_and(|address| network.contains(&address));
    }
    let (name, only_port) = split_port(entry);
    if name.is_empty() || !(only_port.is_empty() || only_port == port.to_string()) {
        return false;
    }
    if address(host).is_some() {
        return address(host) == address(name);
    }
    match name.strip_prefix("*.").or_else(|| name.strip_prefix('.')) {
        Some(domain) => host.ends_with(&format!(".{domain}")),
        None => host == name || host.ends_with(&format!(".{name}")),
    }
}

/// An IPv6 address takes a port only in brackets.
fn split_port(entry: &str) -> (&str, &str) {
    let bracketed = entry.strip_prefix('[').and_then(|rest| rest.split_once("]:"));
    let plain = entry.split_once(':').filter(|(_, port)| !port.contains(':'));
    bracketed.or(plain).unwrap_or((entry, ""))
}

fn address(host: &str) -> Option<IpAddr> {
    host.parse().ok().map(|address: IpAddr| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hosts here cannot be dialled on loopback, so kubectl cannot judge them.
    #[test]
    fn no_proxy_tells_domains_from_their_subdomains_and_reads_ipv6() {
        let cases = [
            ("corp.example", "corp.example", true),
            ("corp.example", "api.corp.example", true),
            ("corp.example", "mycorp.example", false),
            (".corp.example", "corp.example", false),
            (".corp.example", "a.b.corp.example", true),
            ("*.corp.example", "corp.example", false),
            ("*.corp.example:6443", "api.corp.example", true),
            ("*.corp.example:443", "api.corp.example", false),
            ("*corp.example", "api.corp.example", false),
            ("10.0.0.0/8", "10.1.2.3", true),
            ("10.0.0.0/8", "::ffff:10.1.2.3", true),
            ("10.0.0.0/8", "11.1.2.3", false),
            ("fd00::/8", "fd00::1", true),
            ("fd00:0::1", "fd00::1", true),
            ("[fd00::1]:6443", "fd00::1", true),
            ("[fd00::1]:443", "fd00::1", false),
            ("", "::1", true),
        ];
        for (no_proxy, host, expected) in cases {
            assert_eq!(is_exempt(host, 6443, no_proxy), expected, "{host} with {no_proxy}");
        }
    }
}

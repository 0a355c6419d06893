//! HTTP URLs as they are written in configs. Nothing is normalised, since an issuer is compared
//! as text by everyone who checks a token.

use std::fmt::{self, Display};

#[derive(Clone, Copy)]
pub struct Url<'a> {
    scheme: &'a str,
    /// The host and the port, as written.
    pub authority: &'a str,
    /// Without the brackets of an IPv6 address.
    pub host: &'a str,
    pub port: u16,
    /// All that follows the authority.
    pub path: &'a str,
}

impl<'a> Url<'a> {
    /// None for any other scheme, and for a URL with a user.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let default_port = match scheme {
            "http" => 80,
            "https" => 443,
            _ => return None,
        };
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, port.parse().ok()?),
            _ => (authority, default_port),
        };
        let host = host.trim_matches(['[', ']']);
        let is_valid = !host.is_empty() && !host.contains('@') && !text.contains(ends_url);
        is_valid.then_some(Self { scheme, authority, host, port, path })
    }

    pub fn is_https(&self) -> bool {
        self.scheme == "https"
    }

    pub fn on_https(self) -> Self {
        Self { scheme: "https", ..self }
    }

    /// The host and the port, spelt so that the port stays the same on HTTPS.
    pub fn authority_on_same_port(&self) -> String {
        let is_implied = self.port != 443 && !self.authority.ends_with(&format!(":{}", self.port));
        if is_implied { format!("{}:{}", self.authority, self.port) } else { self.authority.into() }
    }

    /// What follows `base` in the path, if the path is `base` or lies under it.
    pub fn path_under(&self, base: &str) -> Option<&'a str> {
        let rest = self.path.strip_prefix(base.trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with(['/', '?'])).then_some(rest)
    }
}

impl Display for Url<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.authority, self.path)
    }
}

/// Replaces each URL in `text` for which `replace` has an answer. None if it had none.
pub fn replace_all(text: &str, replace: impl Fn(Url<'_>) -> Option<String>) -> Option<String> {
    let (mut result, mut copied) = (String::new(), 0);
    // One character is found far faster than a word, which tells in a large bundle of certificates.
    for (colon, _) in text.match_indices(':').filter(|&(at, _)| text[at..].starts_with("://")) {
        let before = ["http", "https"].iter().find_map(|scheme| text[..colon].strip_suffix(scheme));
        let Some(start) = before.map(str::len).filter(|&start| start >= copied) else { continue };
        let rest = &text[start..];
        let length = rest.find(ends_url).unwrap_or(rest.len());
        // A bracket after a path closes a list. One in the authority belongs to an address.
        let candidate = rest[..length].trim_end_matches(']');
        if let Some(replacement) = Url::parse(candidate).and_then(&replace) {
            result.extend([&text[copied..start], &replacement]);
            copied = start + candidate.len();
        }
    }
    (copied > 0).then(|| result + &text[copied..])
}

fn ends_url(c: char) -> bool {
    c.is_whitespace() || "\"'`<>(){},;=\\".contains(c)
}

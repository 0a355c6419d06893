//! Image references, `[host[:port]/]path[:tag][@digest]`, by the grammar of Docker's registry.

use std::fmt::{self, Display};

const DOCKER_HUB: &str = "docker.io";
const MAX_NAME: usize = 255;
const MAX_TAG: usize = 128;

/// It prints as it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub name: String,
    pub tag: Option<String>,
    pub digest: Option<String>,
}

impl Image {
    pub fn parse(text: &str) -> Option<Self> {
        let (rest, digest) = text.split_once('@').map_or((text, None), |(l, r)| (l, Some(r)));
        let (name, tag) = match rest.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
            _ => (rest, None),
        };
        let (host, path) = split_host(name);
        let is_id = text.len() == 64 && is_hex(text);
        let is_valid = path.len() <= MAX_NAME
            && path.split('/').all(is_component)
            && host.is_none_or(is_host)
            && tag.is_none_or(is_tag)
            && digest.is_none_or(is_digest);
        (is_valid && !is_id).then(|| Self {
            name: name.into(),
            tag: tag.map(String::from),
            digest: digest.map(String::from),
        })
    }

    /// The registry, if the name says which.
    pub fn host(&self) -> Option<&str> {
        split_host(&self.name).0
    }

    pub fn has_version(&self) -> bool {
        self.tag.is_some() || self.digest.is_some()
    }

    /// Whether `other` has this name, and this tag and digest where there is one.
    pub fn selects(&self, other: &Self) -> bool {
        self.full_name() == other.full_name()
            && (self.tag.is_none() || self.tag == other.tag)
            && (self.digest.is_none() || self.digest == other.digest)
    }

    /// The name with what Docker leaves out: `busybox` is `docker.io/library/busybox`.
    pub fn full_name(&self) -> String {
        match split_host(&self.name) {
            (None | Some(DOCKER_HUB | "index.docker.io"), path) => {
                let library = if path.contains('/') { "" } else { "library/" };
                format!("{DOCKER_HUB}/{library}{path}")
            }
            _ => self.name.clone(),
        }
    }
}

impl Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

/// A registry, with or without a path, spelt as [`Image::full_name`] would start.
pub fn full_prefix(prefix: &str) -> Option<String> {
    // With two more components, no prefix is mistaken for one of Docker's official images.
    let name = Image::parse(&format!("{prefix}/a/b"))?.full_name();
    name.strip_suffix("/a/b").map(String::from)
}

pub fn is_tag(tag: &str) -> bool {
    (1..=MAX_TAG).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

pub fn is_digest(digest: &str) -> bool {
    match digest.split_once(':') {
        Some(("sha256", hex)) => hex.len() == 64 && is_hex(hex),
        Some((algorithm, hex)) => is_component(algorithm) && hex.len() >= 32 && is_hex(hex),
        None => false,
    }
}

fn split_host(name: &str) -> (Option<&str>, &str) {
    let marks_host = |c: char| c == '.' || c == ':' || c.is_ascii_uppercase();
    match name.split_once('/') {
        Some((host, path)) if host.contains(marks_host) || host == "localhost" => {
            (Some(host), path)
        }
        _ => (None, name),
    }
}

fn is_host(host: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.chars().all(|c| c.is_ascii_digit());
    let address = host.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(host, |(a, _)| a);
    match address.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(ipv6) => ipv6.parse::<std::net::Ipv6Addr>().is_ok(),
        None => address.split('.').all(|label| {
            !label.is_empty()
                && label.trim_matches('-') == label
                && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        }),
    }
}

fn is_component(component: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.chars().all(|c| c == '-');
    component.starts_with(is_letter)
        && component.ends_with(is_letter)
        && component.split(is_letter).all(is_separator)
}

fn is_hex(text: &str) -> bool {
    text.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'))
}

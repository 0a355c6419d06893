//! Tokens for private repos. Each belongs to one host, and never travels in the clear.

use std::collections::BTreeMap;

use url::{Position, Url};

use super::network::is_loopback;
use crate::diagnostic::Diagnostic;
use crate::environment::variable;

/// `HOST=TOKEN`, with commas or white space between several.
pub const VARIABLE: &str = "KFX_TOKENS";

const GITHUB: &[&str] =
    &["github.com", "api.github.com", "codeload.github.com", "raw.githubusercontent.com"];

/// The variables that other tools read, and their hosts. The first that is set counts.
const WELL_KNOWN: [(&str, &[&str]); 3] =
    [("GH_TOKEN", GITHUB), ("GITHUB_TOKEN", GITHUB), ("GITLAB_TOKEN", &["gitlab.com"])];

/// By host, as [`host_of`] writes it.
pub struct Tokens(BTreeMap<String, String>);

impl Tokens {
    pub fn load() -> Result<Self, Diagnostic> {
        Self::read(variable)
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Diagnostic> {
        let mut by_host = BTreeMap::new();
        let mut offer = |host: &str, token: &str| {
            // An unset variable in a script leaves nothing, and a file leaves a line break.
            if !token.trim().is_empty() {
                let host = host.trim_end_matches(":443").to_lowercase();
                by_host.entry(host).or_insert_with(|| token.trim().to_owned());
            }
        };
        let listed = variable(VARIABLE).unwrap_or_default();
        for entry in listed.replace(',', " ").split_whitespace() {
            let pair = entry.split_once('=').filter(|(host, _)| !host.contains('/'));
            let (host, token) = pair.ok_or_else(|| {
                Diagnostic::new(format!("an entry of {VARIABLE} is not of the form HOST=TOKEN"))
                    .hint(format!("write it as in {VARIABLE}=git.corp.example=TOKEN"))
            })?;
            offer(host, token);
        }
        for (name, hosts) in WELL_KNOWN {
            let token = variable(name).unwrap_or_default();
            hosts.iter().for_each(|host| offer(host, &token));
        }
        Ok(Self(by_host))
    }

    pub fn for_url(&self, url: &Url) -> Option<&str> {
        let is_private = url.scheme() == "https" || is_loopback(url);
        self.0.get(host_of(url)).filter(|_| is_private).map(String::as_str)
    }

    /// Each `SCHEME://HOST` that is sent a token, and that token.
    pub fn by_origin(&self) -> impl Iterator<Item = (String, &str)> {
        let origins =
            self.0.keys().flat_map(|host| [format!("https://{host}"), format!("http://{host}")]);
        origins.filter_map(|origin| {
            let token = self.for_url(&origin.parse().ok()?)?;
            Some((origin, token))
        })
    }
}

/// With the port, unless that is the scheme's usual one.
pub fn host_of(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_to_its_own_host_and_only_over_tls() {
        let variables = |name: &str| match name {
            VARIABLE => Some("git.corp.example:443=a==, git.corp.example:8443=b,unset=".to_owned()),
            "GITHUB_TOKEN" => Some("c\n".to_owned()),
            _ => None,
        };
        let tokens = Tokens::read(variables).unwrap();
        for (url, token) in [
            ("https://unset/r", None),
            ("https://GIT.corp.example:443/r", Some("a==")),
            ("https://git.corp.example:8443/r", Some("b")),
            ("https://codeload.github.com/r", Some("c")),
            ("http://git.corp.example/r", None),
            ("https://sub.git.corp.example/r", None),
            ("https://github.com.other.example/r", None),
            ("https://github.com@other.example/r", None),
        ] {
            assert_eq!(tokens.for_url(&url.parse().unwrap()), token, "{url}");
        }
        assert!(tokens.by_origin().all(|(origin, _)| origin.starts_with("https://")));
    }
}

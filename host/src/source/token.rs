//! Tokens for private repos. Each belongs to one host, and never travels in the clear.

use url::{Position, Url};

use super::network::{is_loopback, variable};
use crate::diagnostic::Diagnostic;

/// `HOST=TOKEN`, with commas or white space between several.
pub const VARIABLE: &str = "KFX_TOKENS";

const GITHUB: [&str; 4] =
    ["github.com", "api.github.com", "codeload.github.com", "raw.githubusercontent.com"];

pub fn for_url(url: &Url) -> Result<Option<String>, Diagnostic> {
    find(url, variable)
}

/// With the port, unless that is the scheme's usual one.
pub fn host_of(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

fn find(
    url: &Url,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<String>, Diagnostic> {
    if url.scheme() != "https" && !is_loopback(url) {
        return Ok(None);
    }
    let host = host_of(url);
    let listed = variable(VARIABLE).unwrap_or_default();
    for entry in listed.split([',', ' ', '\t', '\r', '\n']).filter(|entry| !entry.is_empty()) {
        match entry.split_once('=').filter(|(name, _)| !name.contains('/')) {
            Some((name, token)) if name.eq_ignore_ascii_case(host) => {
                return Ok(Some(token.to_owned()));
            }
            Some(_) => {}
            None => {
                return Err(Diagnostic::new(format!(
                    "an entry of {VARIABLE} is not of the form HOST=TOKEN"
                ))
                .hint(format!("write it as in {VARIABLE}=git.corp.example=TOKEN")));
            }
        }
    }
    Ok(match host {
        "gitlab.com" => variable("GITLAB_TOKEN"),
        _ if GITHUB.contains(&host) => variable("GH_TOKEN").or_else(|| variable("GITHUB_TOKEN")),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_to_its_own_host_and_only_over_tls() {
        let variables = |name: &str| match name {
            VARIABLE => Some("git.corp.example=a==, git.corp.example:8443=b".to_owned()),
            "GITHUB_TOKEN" => Some("c".to_owned()),
            _ => None,
        };
        for (url, token) in [
            ("https://GIT.corp.example:443/r", Some("a==")),
            ("https://git.corp.example:8443/r", Some("b")),
            ("https://codeload.github.com/r", Some("c")),
            ("http://git.corp.example/r", None),
            ("https://sub.git.corp.example/r", None),
            ("https://github.com.other.example/r", None),
            ("https://github.com@other.example/r", None),
        ] {
            assert_eq!(find(&url.parse().unwrap(), variables).unwrap().as_deref(), token, "{url}");
        }
    }
}

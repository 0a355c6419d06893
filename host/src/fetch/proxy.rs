//! The proxy variables, read once for both clients.
//!
//! Left to itself, reqwest lets an empty variable hide its twin in the other case, and knows
//! neither `*.example.com` nor that `*` covers addresses too.

use crate::environment::variable_in_either_case;

pub struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    /// `NO_PROXY`, as reqwest understands it.
    pub exempt: String,
}

impl Proxies {
    pub fn from_environment() -> Self {
        let proxy =
            |name| variable_in_either_case(name).or_else(|| variable_in_either_case("ALL_PROXY"));
        let listed = variable_in_either_case("NO_PROXY").unwrap_or_default();
        let exempt = listed.split(',').map(|entry| match entry.trim() {
            "*" => "*,0.0.0.0/0,::/0",
            entry => entry.strip_prefix("*.").unwrap_or(entry),
        });
        Self {
            http: proxy("HTTP_PROXY"),
            https: proxy("HTTPS_PROXY"),
            exempt: Vec::from_iter(exempt).join(","),
        }
    }
}

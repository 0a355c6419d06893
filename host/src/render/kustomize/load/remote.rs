//! kustomize's notations for a folder of a git repository.

use std::time::Duration;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(27);

#[derive(Debug, PartialEq)]
pub struct Remote {
    /// What git is given.
    pub url: String,
    pub folder: String,
    pub reference: Option<String>,
    pub submodules: bool,
    pub timeout: Duration,
    /// Nothing but a repository is written like this. Otherwise it may be a file on the web.
    pub is_certain: bool,
}

impl Remote {
    pub fn parse(entry: &str) -> Option<Self> {
        let (address, query) = entry.split_once('?').unwrap_or((entry, ""));
        let (host, path) = split_host(address.strip_prefix("git::").unwrap_or(address))?;
        let is_web = host.starts_with("http") && entry.starts_with("http");
        if is_web && [".yaml", ".yml", ".json"].iter().any(|ending| path.ends_with(ending)) {
            return None;
        }
        let marked = split_at_mark(path);
        let (repo, folder) = match marked {
            Some(parts) => parts,
            None if host == "file://" => (path, ""),
            None => split_after(path, path.find('/')? + 1),
        };
        let setting = |name: &str| {
            let mut pairs = url::form_urlencoded::parse(query.as_bytes());
            pairs
                .find(|(key, value)| key == name && !value.is_empty())
                .map(|(_, value)| value.into_owned())
        };
        let reference = setting("ref").or_else(|| setting("version"));
        Some(Self {
            url: host + repo,
            folder: folder.trim_matches('/').to_owned(),
            is_certain: !is_web || marked.is_some() || reference.is_some(),
            reference,
            submodules: !matches!(
                setting("submodules").as_deref(),
                Some("false" | "False" | "FALSE" | "f" | "F" | "0")
            ),
            timeout: setting("timeout").and_then(|text| duration(&text)).unwrap_or(DEFAULT_TIMEOUT),
        })
    }

    pub fn is_on_this_machine(&self) -> bool {
        self.url.starts_with("file://")
    }
}

/// All that comes before the repository's path, and the rest.
fn split_host(address: &str) -> Option<(String, &str)> {
    if let Some(path) = address.strip_prefix("file://") {
        return Some(("file://".to_owned(), path));
    }
    if let Some(path) =
        address.strip_prefix("github.com").and_then(|rest| rest.strip_prefix(['/', ':']))
    {
        return Some(("https://github.com/".to_owned(), path));
    }
    if let Some((scheme, rest)) = address.split_once("://") {
        let scheme = scheme.to_ascii_lowercase();
        let (host, path) = rest.split_once('/')?;
        return ["https", "http", "ssh"]
            .contains(&scheme.as_str())
            .then(|| (format!("{scheme}://{host}/"), path));
    }
    let (login, path) = address
        .split_once(':')
        .or_else(|| address.split_once('/').filter(|_| address.starts_with("git@")))?;
    let (user, _) = login.split_once('@').filter(|_| !login.contains('/'))?;
    user.starts_with(|c: char| c.is_ascii_alphabetic()).then(|| (format!("{login}:"), path))
}

/// The repository and the folder, if the path says where one ends.
fn split_at_mark(path: &str) -> Option<(&str, &str)> {
    if let Some(at) = path.find("_git/") {
        return Some(split_after(path, at + "_git/".len()));
    }
    let after_suffix = || {
        Some(path.split_at(
            path.find(".git/").or(path.strip_suffix(".git").map(str::len))? + ".git".len(),
        ))
    };
    path.split_once("//").or_else(after_suffix)
}

/// Splits after the segment that starts at `start`.
fn split_after(path: &str, start: usize) -> (&str, &str) {
    path.split_at(path[start..].find('/').map_or(path.len(), |length| start + length))
}

fn duration(text: &str) -> Option<Duration> {
    let seconds = text.parse().ok().map(Duration::from_secs);
    seconds.or_else(|| humantime::parse_duration(text).ok()).filter(|duration| !duration.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_notation_gives_the_repository_and_the_folder() {
        for (entry, url, folder) in [
            ("github.com/org/repo/a/b?ref=v1", "https://github.com/org/repo", "a/b"),
            ("git::https://example.com/org/repo", "https://example.com/org/repo", ""),
            ("https://example.com/a/b/c//d/e", "https://example.com/a/b/c", "d/e"),
            ("https://example.com/a/b/c.git/d", "https://example.com/a/b/c.git", "d"),
            (
                "https://example.com/org/org.github.io/d",
                "https://example.com/org/org.github.io",
                "d",
            ),
            (
                "https://example.com/org/team/_git/repo/d",
                "https://example.com/org/team/_git/repo",
                "d",
            ),
            ("ssh://git@example.com:2222/org/repo/d", "ssh://git@example.com:2222/org/repo", "d"),
            ("git@example.com:org/repo.git", "git@example.com:org/repo.git", ""),
            ("file:///srv/git/repo", "file:///srv/git/repo", ""),
            ("file:///srv/git/repo//d", "file:///srv/git/repo", "d"),
        ] {
            let remote = Remote::parse(entry).unwrap();
            assert_eq!((remote.url.as_str(), remote.folder.as_str()), (url, folder), "{entry}");
        }
    }

    #[test]
    fn paths_and_files_are_not_repositories() {
        for entry in [
            "../base",
            "example.com/org/repo",
            "a/b@c:d",
            "v@2/base",
            "https://example.com/a/b/install.yaml",
            "",
        ] {
            assert_eq!(Remote::parse(entry), None, "{entry}");
        }
    }

    #[test]
    fn the_query_sets_the_options_and_a_bad_value_is_the_default() {
        let remote =
            Remote::parse("github.com/o/r?version=a%2Fb&timeout=1m30s&submodules=false").unwrap();
        assert_eq!(
            (remote.reference.as_deref(), remote.timeout.as_secs(), remote.submodules),
            (Some("a/b"), 90, false)
        );
        let remote = Remote::parse("github.com/o/r?timeout=soon&submodules=maybe").unwrap();
        assert_eq!(
            (remote.reference, remote.timeout, remote.submodules),
            (None, DEFAULT_TIMEOUT, true)
        );
    }
}

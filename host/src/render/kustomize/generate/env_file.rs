//! The `KEY=VALUE` lines of an env file. No quote or escape is special.

/// The key and, if there is an `=`, all that follows it.
pub fn parse_line(line: &str) -> Option<(&str, Option<&str>)> {
    let line = line.trim_start();
    let (key, value) = line.split_once('=').map_or((line, None), |(key, value)| (key, Some(value)));
    (!key.is_empty() && !key.starts_with('#')).then_some((key, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_env_value_is_all_that_follows_the_first_equals_sign() {
        assert_eq!(parse_line("  a=\"b=c\" "), Some(("a", Some("\"b=c\" "))));
        assert_eq!(parse_line("bare"), Some(("bare", None)));
        for skipped in ["", " \t", " # a=b", "=b"] {
            assert_eq!(parse_line(skipped), None);
        }
    }
}

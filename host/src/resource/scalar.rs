//! A scalar as it was written, and what Go's YAML libraries make of it.

use std::fmt;
use std::sync::LazyLock;

use ecow::eco_format;
use regex::Regex;

use super::Text;

#[derive(Clone, Debug)]
pub struct Scalar {
    pub text: Text,
    pub kind: ScalarKind,
    /// Written in quotes or as a block. A merge patch types its value by this.
    pub quoted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarKind {
    Null,
    Bool,
    Number,
    /// A date that kustomize 5 rewrites in RFC 3339 form. In JSON it is a string.
    Timestamp,
    String,
}

impl Scalar {
    pub const NULL: Self =
        Self { text: Text::inline("null"), kind: ScalarKind::Null, quoted: false };

    pub fn plain(kind: ScalarKind, text: impl Into<Text>) -> Self {
        Self { text: text.into(), kind, quoted: false }
    }

    pub fn string(text: impl Into<Text>) -> Self {
        Self::plain(ScalarKind::String, text)
    }

    pub fn as_bool(&self) -> Option<bool> {
        yaml_1_1_bool(&self.text).filter(|_| self.kind == ScalarKind::Bool)
    }

    pub fn as_number(&self) -> Option<Number> {
        (self.kind == ScalarKind::Number).then(|| Number::parse(&self.text))?
    }

    /// The value in its usual spelling: `0x1F` is `31`, and `yes`, as a boolean, is `true`.
    pub fn canonical(&self) -> Text {
        let rewritten = match self.kind {
            ScalarKind::Null => Some("null".into()),
            ScalarKind::Bool => self.as_bool().map(|value| eco_format!("{value}")),
            ScalarKind::Number => self.as_number().map(|number| eco_format!("{number}")),
            ScalarKind::Timestamp => timestamp(&self.text),
            ScalarKind::String => None,
        };
        rewritten.unwrap_or_else(|| self.text.clone())
    }

    pub fn is_string(&self) -> bool {
        matches!(self.kind, ScalarKind::String | ScalarKind::Timestamp)
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        match (self.kind, other.kind) {
            (ScalarKind::String, ScalarKind::String) => self.text == other.text,
            (a, b) if a == b || (self.is_string() && other.is_string()) => {
                self.canonical() == other.canonical()
            }
            _ => false,
        }
    }
}

pub(super) fn yaml_1_1_bool(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => {
            Some(true)
        }
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => {
            Some(false)
        }
        _ => None,
    }
}

/// A whole value that fits 64 bits is an integer, however it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Signed(i64),
    /// Above `i64::MAX`.
    Unsigned(u64),
    Float(f64),
}

impl Number {
    /// Reads any of Go's forms: `-12`, `1_000`, `0x1F`, `0o17`, `0644`, `0b11`, `1.5e3`.
    pub fn parse(text: &str) -> Option<Self> {
        let is_numeric = |byte: u8| byte.is_ascii_hexdigit() || b"+-._xXoO".contains(&byte);
        if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
            || !text.bytes().all(is_numeric)
        {
            return None;
        }
        let digits = text.replace('_', "");
        Self::parse_integer(&digits).or_else(|| Self::from_float(digits.parse().ok()?))
    }

    fn parse_integer(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (radix, digits) = match unsigned.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
            [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
            [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
            [b'0', _, ..] => (8, &unsigned[1..]),
            _ => (10, unsigned),
        };
        let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
        Self::from_integer(if text.starts_with('-') { -i128::from(size) } else { size.into() })
    }

    fn from_integer(value: i128) -> Option<Self> {
        value.try_into().map(Self::Signed).or(value.try_into().map(Self::Unsigned)).ok()
    }

    /// JSON has no infinity and no NaN.
    pub(super) fn from_float(value: f64) -> Option<Self> {
        let whole = (value.fract() == 0.0).then(|| Self::from_integer(value as i128)).flatten();
        whole.or(value.is_finite().then_some(Self::Float(value)))
    }
}

impl fmt::Display for Number {
    /// Floats follow Go's shortest `%g`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Signed(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            Self::Float(value) if (1e-4..1e6).contains(&value.abs()) => write!(f, "{value}"),
            Self::Float(value) => {
                let scientific = format!("{value:e}");
                let (digits, exponent) = scientific.split_once('e').ok_or(fmt::Error)?;
                let exponent: i32 = exponent.parse().map_err(|_| fmt::Error)?;
                write!(f, "{digits}e{exponent:+03}")
            }
        }
    }
}

/// The RFC 3339 form of a YAML timestamp.
pub(super) fn timestamp(text: &str) -> Option<Text> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let date = r"(\d{4})-(\d\d?)-(\d\d?)";
        let time = r"([Tt ])(\d\d?):(\d\d?):(\d\d?)(\.\d+)?(Z|[+-]\d\d:\d\d)?";
        Regex::new(&format!("(?-u)^{date}(?:{time})?$")).expect("the pattern is valid")
    });

    let [year @ .., b'-'] = text.as_bytes().get(..5)? else {
        return None;
    };
    let parts = year.iter().all(u8::is_ascii_digit).then(|| FORM.captures(text))??;
    let part = |index| parts.get(index).map_or("", |found| found.as_str());
    let number = |index| part(index).parse().unwrap_or(0);
    let zone = match (part(4), part(9)) {
        ("" | " ", "") | ("T" | "t", "Z" | "+00:00" | "-00:00") => "Z",
        (" ", _) | (_, "") => return None,
        (_, offset) => offset,
    };
    let date = jiff::civil::Date::new(part(1).parse().ok()?, number(2), number(3)).ok()?;
    let time = jiff::civil::Time::new(number(5), number(6), number(7), 0).ok()?;
    let fraction = part(8).trim_end_matches('0').trim_end_matches('.');
    Some(eco_format!("{date}T{time}{fraction}{zone}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_and_print_as_in_go() {
        for (written, printed) in [
            ("0644", "420"),
            ("0o17", "15"),
            ("-0x1F", "-31"),
            ("0b11", "3"),
            ("1_000", "1000"),
            ("+1", "1"),
            ("089", "89"),
            ("1.0", "1"),
            ("1e3", "1000"),
            ("1.50", "1.5"),
            ("0.00001", "1e-05"),
            ("1234567.5", "1.2345675e+06"),
            ("1e21", "1e+21"),
            ("-9223372036854775808", "-9223372036854775808"),
            ("18446744073709551615", "18446744073709551615"),
        ] {
            assert_eq!(Number::parse(written).unwrap().to_string(), printed);
        }
    }

    #[test]
    fn look_alikes_are_not_numbers() {
        for text in
            ["", "-", ".", "1.2.3", "0x", "0x+1", "1e", "100m", "12:30", "1e999", "_1", "-inf"]
        {
            assert_eq!(Number::parse(text), None, "{text}");
        }
    }

    #[test]
    fn timestamps_take_their_rfc_3339_form() {
        assert_eq!(timestamp("2020-1-2").unwrap(), "2020-01-02T00:00:00Z");
        assert_eq!(timestamp("2020-01-02 03:04:05.50").unwrap(), "2020-01-02T03:04:05.5Z");
        assert_eq!(timestamp("2020-01-02t03:04:05+01:00").unwrap(), "2020-01-02T03:04:05+01:00");
        assert_eq!(timestamp("2020-01-02T03:04:05"), None);
        assert_eq!(timestamp("2020-02-30"), None);
    }
}

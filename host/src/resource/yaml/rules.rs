//! The ways in which the programs that kfx stands in for disagree about YAML.

use crate::resource::scalar::{timestamp, yaml_1_1_bool};
use crate::resource::{Number, ScalarKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rules {
    pub(super) typing: Typing,
    pub(super) keys: Keys,
    pub repeated_keys: RepeatedKeys,
    /// A block scalar on a last line with no line break gets one.
    pub(super) ends_last_line: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Typing {
    /// `yes` and `off` are booleans, and dates are text.
    Yaml11,
    /// Only `true` and `false` are booleans, and dates are timestamps.
    Kustomize5,
}

/// What becomes of a key that is a number or a boolean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Keys {
    AsWritten,
    Canonical,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RepeatedKeys {
    Refuse,
    /// The last one wins, with a warning.
    Warn,
}

impl Rules {
    /// Pipelines and KfDefs.
    pub const CONFIG: Self = Self {
        typing: Typing::Yaml11,
        keys: Keys::AsWritten,
        repeated_keys: RepeatedKeys::Refuse,
        ends_last_line: true,
    };

    /// Objects as kubectl and kustomize 3 read them.
    pub const KUBECTL: Self =
        Self { keys: Keys::Canonical, repeated_keys: RepeatedKeys::Warn, ..Self::CONFIG };

    /// Kustomization files, and JSON patches written in YAML.
    pub const KUSTOMIZATION: Self = Self { ends_last_line: false, ..Self::KUBECTL };

    /// Objects as kustomize 5 reads them.
    pub const KUSTOMIZE_5: Self = Self {
        typing: Typing::Kustomize5,
        keys: Keys::Refused,
        repeated_keys: RepeatedKeys::Refuse,
        ends_last_line: false,
    };

    /// The type of `text` when it is written without quotes.
    pub fn kind_of(self, text: &str) -> ScalarKind {
        let is_kustomize_5 = self.typing == Typing::Kustomize5;
        match text {
            "" | "~" | "null" | "Null" | "NULL" => ScalarKind::Null,
            "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => ScalarKind::Bool,
            _ if !is_kustomize_5 && yaml_1_1_bool(text).is_some() => ScalarKind::Bool,
            _ if Number::parse(text).is_some() => ScalarKind::Number,
            _ if is_kustomize_5 && timestamp(text).is_some() => ScalarKind::Timestamp,
            _ => ScalarKind::String,
        }
    }

    /// The same inside brackets, where kustomize leaves a time of day as it is.
    pub(super) fn kind_in_brackets(self, text: &str) -> ScalarKind {
        match self.kind_of(text) {
            ScalarKind::Timestamp if text.contains(':') => ScalarKind::String,
            kind => kind,
        }
    }
}

/// Infinity or NaN, which YAML has and JSON has not.
pub(super) fn is_not_finite(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN")
}

//! How the command line spells the library's enums.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::Wait;
use crate::authoring::Language;
use crate::render::kustomize::{Dialect, LoadRestrictor};

impl ValueEnum for Dialect {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::V3, Self::V5]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::V3 => PossibleValue::new("3").help("kustomize 3.2.0, which kfctl embeds"),
            Self::V5 => PossibleValue::new("5").help("Today's kustomize"),
        })
    }
}

impl ValueEnum for LoadRestrictor {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::RootOnly, Self::None]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::RootOnly => PossibleValue::new("LoadRestrictionsRootOnly")
                .alias("root-only")
                .help("A kustomization reads only files in or below its folder"),
            Self::None => PossibleValue::new("LoadRestrictionsNone")
                .alias("none")
                .help("A kustomization reads any file"),
        })
    }
}

impl ValueEnum for Language {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Rust => PossibleValue::new("rust"),
            Self::Python => PossibleValue::new("python"),
            Self::Js => PossibleValue::new("js").alias("javascript"),
            Self::Starlark => PossibleValue::new("starlark").aliases(["script", "star"]),
        })
    }
}

/// The value of `--wait`. [`Wait`] is exported, and clap is no part of the library's API.
#[derive(Clone, Copy, ValueEnum)]
pub enum WaitValue {
    /// Until every object is ready, or gone
    All,
    /// Only where another object depends on it
    Dependencies,
    /// For no workload, but still for a CRD to be established
    None,
}

impl WaitValue {
    pub fn wait(self) -> Wait {
        match self {
            Self::All => Wait::All,
            Self::Dependencies => Wait::Dependencies,
            Self::None => Wait::None,
        }
    }
}

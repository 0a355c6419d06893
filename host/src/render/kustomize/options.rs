//! What the user chooses about a build.

use std::sync::Arc;

use super::Lints;
use crate::render::helm::Helm;
use crate::resource::yaml::Rules;

/// The major version of kustomize whose output is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// kustomize 3.2.0, which kfctl embeds
    V3,
    /// Today's kustomize
    #[default]
    V5,
}

impl Dialect {
    pub(super) fn object_rules(self) -> Rules {
        match self {
            Self::V3 => Rules::KUBECTL,
            Self::V5 => Rules::KUSTOMIZE_5,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadRestrictor {
    /// A kustomization reads only files in or below its folder
    RootOnly,
    /// A kustomization reads any file
    None,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub dialect: Dialect,
    /// By default, dialect 5 restricts and dialect 3 does not.
    pub load_restrictor: Option<LoadRestrictor>,
    /// Without it, `helmCharts` are refused.
    pub helm: Option<Arc<Helm>>,
    pub lints: Lints,
}

impl Options {
    pub(super) fn load_restrictor(&self) -> LoadRestrictor {
        self.load_restrictor.unwrap_or(match self.dialect {
            Dialect::V3 => LoadRestrictor::None,
            Dialect::V5 => LoadRestrictor::RootOnly,
        })
    }
}

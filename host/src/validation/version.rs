//! The release of Kubernetes that objects are checked for.

use std::fmt;
use std::str::FromStr;

/// The minor number of a release of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KubernetesVersion(pub u32);

impl KubernetesVersion {
    /// The range of the embedded schemas.
    pub const OLDEST: Self = Self(21);
    pub const NEWEST: Self = Self(34);
}

/// Takes `1.34`, and what a server reports, such as `v1.34.3-eks-1`.
impl FromStr for KubernetesVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = text.trim_start_matches('v').split(['.', '+', '-']);
        match (numbers.next(), numbers.next().map(str::parse).map(|minor| minor.map(Self))) {
            (Some("1"), Some(Ok(version))) if version >= Self::OLDEST => Ok(version),
            (Some("1"), Some(Ok(_))) => Err(format!("kfx has no schemas before {}", Self::OLDEST)),
            _ => Err(format!("expected a version of Kubernetes, such as {}", Self::NEWEST)),
        }
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

//! What a build gives.

use std::fmt;

use crate::diagnostic::Warning;
use crate::resource::{Object, yaml};
use crate::transform::StepOutcome;

/// The objects of a config, and the warnings that building them gave.
#[derive(Default)]
pub struct Build {
    pub(crate) objects: Vec<Object>,
    /// The objects of the applications that were not asked for.
    pub(crate) left_out: Vec<Object>,
    /// The namespace of each KfDef, which `run` creates and labels as kfctl did.
    pub(crate) kfdef_namespaces: Vec<String>,
    /// What each transformer did, in the order in which they ran.
    pub(crate) steps: Vec<StepOutcome>,
    pub(super) warnings: Vec<Warning>,
}

impl Build {
    /// The objects, in the order in which `kfx build` prints them. Secrets have their data.
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// The warnings of loading the config and of this build, each once.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// All the objects as one YAML stream, as `kfx build` prints it.
    pub fn to_yaml(&self) -> String {
        yaml::write_stream(self.objects.iter().map(Object::body))
    }
}

impl fmt::Debug for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Build")
            .field("objects", &self.objects)
            .field("warnings", &self.warnings)
            .finish_non_exhaustive()
    }
}

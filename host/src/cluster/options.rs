//! What the caller says about a run.

use std::time::Duration;

/// How much a run waits for. Later releases may add variants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wait {
    /// Until every object is ready, or gone.
    #[default]
    All,
    /// Only where another object depends on it.
    Dependencies,
    /// For no workload, but still for a CRD to be established.
    None,
}

/// How to apply a config. The defaults are those of `kfx run`, and each method is one of its flags.
#[derive(Clone, Debug)]
#[must_use]
pub struct ApplyOptions {
    pub(crate) wait: Wait,
    pub(crate) timeout: Duration,
    pub(crate) force_conflicts: bool,
    pub(crate) recreate: bool,
    pub(crate) prune: bool,
    pub(crate) delete_data: bool,
    pub(crate) check: bool,
    pub(crate) hooks: bool,
}

impl Default for ApplyOptions {
    fn default() -> Self {
        Self {
            wait: Wait::All,
            timeout: Duration::from_mins(10),
            force_conflicts: false,
            recreate: false,
            prune: true,
            delete_data: false,
            check: true,
            hooks: true,
        }
    }
}

impl ApplyOptions {
    /// How much to wait for.
    pub fn wait(self, wait: Wait) -> Self {
        Self { wait, ..self }
    }

    /// How long to wait for another run to end, and again for the objects. The default is ten
    /// minutes. As in kubectl, zero means no limit.
    pub fn timeout(self, timeout: Duration) -> Self {
        // Adding much more to an `Instant` would overflow.
        const YEAR: Duration = Duration::from_hours(365 * 24);
        Self { timeout: if timeout.is_zero() { YEAR } else { timeout.min(YEAR) }, ..self }
    }

    /// Takes fields that another field manager owns.
    pub fn force_conflicts(self, force_conflicts: bool) -> Self {
        Self { force_conflicts, ..self }
    }

    /// Deletes and creates an object whose immutable field changed, unless it holds data.
    pub fn recreate(self, recreate: bool) -> Self {
        Self { recreate, ..self }
    }

    /// Deletes the objects that the config no longer has. It is on by default.
    pub fn prune(self, prune: bool) -> Self {
        Self { prune, ..self }
    }

    /// Also prunes what holds users' data, such as CRDs, Namespaces and volume claims.
    pub fn delete_data(self, delete_data: bool) -> Self {
        Self { delete_data, ..self }
    }

    /// Runs Helm's hooks. It is on by default.
    pub fn hooks(self, hooks: bool) -> Self {
        Self { hooks, ..self }
    }

    /// Validates the objects first, and writes none if the server would refuse one. It is on by
    /// default.
    pub fn check(self, check: bool) -> Self {
        Self { check, ..self }
    }
}

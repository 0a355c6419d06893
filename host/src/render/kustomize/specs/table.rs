//! The shorthand in which the default specs are written.

use super::{Spec, Specs};
use crate::render::kustomize::Dialect;
use crate::render::kustomize::gvk::Gvk;

/// Kinds that have a pod spec, and that every default about pod specs covers.
pub const WORKLOADS: &str = "Pod Deployment DaemonSet StatefulSet Job CronJob";

/// Types are `Kind`, `/version/Kind` or `group/version/Kind`, with spaces between; `*` is any.
/// In a path `{a,b}` stands for each of `a` and `b`, and a final `+` means `create`.
pub struct Table {
    dialect: Dialect,
    specs: Vec<Spec>,
}

impl Table {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, specs: Vec::new() }
    }

    pub fn add(mut self, types: &str, paths: &str) -> Self {
        for path in expand(paths.trim_end_matches('+')) {
            let spec = Spec::new(Gvk::default(), &path, paths.ends_with('+'));
            self.specs.extend(types.split(' ').map(|gvk| spec.for_gvk(parse_gvk(gvk))));
        }
        self
    }

    /// `paths` start from the pod spec of each type.
    pub fn add_in_pods(self, types: &str, paths: &str) -> Self {
        types.split(' ').fold(self, |table, gvk| {
            let pod_spec = match parse_gvk(gvk).kind.as_str() {
                "Pod" => "spec",
                "PodTemplate" => "template/spec",
                "CronJob" => "spec/jobTemplate/spec/template/spec",
                _ => "spec/template/spec",
            };
            table.add(gvk, &format!("{pod_spec}/{paths}"))
        })
    }

    pub fn only_in(self, dialect: Dialect, add: impl FnOnce(Self) -> Self) -> Self {
        if self.dialect == dialect { add(self) } else { self }
    }

    pub fn done(self) -> Specs {
        Specs::sorted(self.specs)
    }
}

pub fn parse_gvk(text: &str) -> Gvk {
    match text.split('/').collect::<Vec<_>>()[..] {
        ["*"] => Gvk::default(),
        [group, version, kind] => Gvk::new(group, version, kind),
        _ => Gvk::new("", "", text),
    }
}

fn expand(pattern: &str) -> Vec<String> {
    let parts =
        pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let Some((before, (choices, after))) = parts else {
        return vec![pattern.to_owned()];
    };
    choices.split(',').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}

//! `check`: what a server would refuse in a config. It needs no cluster, and it blocks.

use std::sync::Arc;

use anyhow::Result;

use crate::build::Config;
use crate::cluster::desired::{Desired, Item};
use crate::cluster::installation::Selection;
use crate::cluster::report::ObjectRef;
use crate::diagnostic::{Diagnostic, Warning};
use crate::render::helm::Capabilities;
use crate::resource::{Identity, is_custom_group};
use crate::transform::Installed;
use crate::ui::{Ui, Warnings};
use crate::validation::{FaultKind, KubernetesVersion, Validator, dangling_references};

#[derive(Default)]
pub struct Check {
    pub objects: usize,
    pub errors: Vec<Finding<Diagnostic>>,
    /// With those of the build.
    pub warnings: Vec<Finding<Warning>>,
    /// The objects whose kind has no schema.
    pub unchecked: Vec<ObjectRef>,
    /// The CEL rules that kfx could not evaluate.
    pub skipped_rules: usize,
}

pub struct Finding<T> {
    pub object: Option<Identity>,
    pub found: T,
}

impl<T> Finding<T> {
    fn of_config(found: T) -> Self {
        Self { object: None, found }
    }
}

pub fn check(config: &Config, version: KubernetesVersion) -> Result<Check> {
    let capabilities =
        Capabilities { kube_version: Some(format!("v{version}.0")), ..Capabilities::default() };
    let mut build =
        config.build_to_apply(&Installed { objects: &[], for_charts: Arc::new(capabilities) })?;
    let encrypted = build.refuse_ciphertext().err();
    // The other applications may have the CRDs and the Secrets that the chosen ones need.
    build.objects.append(&mut build.left_out);
    let (of_build, of_lists) =
        (build.warnings().to_vec(), Warnings::kept_and_passed_to(Ui::default()));
    let (desired, faults) = Desired::offline(config, build, &of_lists);
    let selection = Selection { scope: None, applications: config.options.applications.clone() };
    let is_chosen = |item: &&Item| selection.has_application(item.application.as_deref());
    let items = Vec::from_iter(desired.items.iter().filter(is_chosen));
    let all = || desired.items.iter().map(Item::subject);

    let dangling = dangling_references(items.iter().map(|item| item.subject()), all());
    let warnings =
        of_build.into_iter().chain(of_lists.to_vec()).chain(dangling.into_iter().map(Warning::new));
    let mut check = Check {
        objects: items.len() + faults.len(),
        errors: (encrypted.into_iter().chain(faults))
            .chain(desired.check_for_cycles().err())
            .map(Finding::of_config)
            .collect(),
        warnings: warnings.map(Finding::of_config).collect(),
        ..Check::default()
    };

    let (validator, redactor) = (Validator::new(version, all()), desired.redactor());
    let validations =
        validator.validate_all(&Vec::from_iter(items.iter().map(|item| item.subject())))?;
    for (item, validation) in items.into_iter().zip(validations) {
        check.skipped_rules += validation.skipped_rules;
        if !validation.has_schema {
            check.unchecked.push(item.object_ref());
        }
        let is_newer = version > KubernetesVersion::NEWEST && !is_custom_group(&item.group);
        for fault in validation.faults {
            let (object, found) = (
                Some(item.identity.clone()),
                fault.diagnostic.map_text(|text| redactor.redact(text)),
            );
            match fault.kind {
                FaultKind::Missing if validation.may_be_mutated => {
                    let found =
                        Warning::new(found.hint("set it, unless the config's webhook does"));
                    check.warnings.push(Finding { object, found });
                }
                FaultKind::Doubtful => {
                    check.warnings.push(Finding { object, found: Warning::new(found) })
                }
                FaultKind::Unknown if is_newer => {
                    check.warnings.push(Finding { object, found: Warning::new(found) })
                }
                _ => check.errors.push(Finding { object, found }),
            }
        }
    }
    Ok(check)
}

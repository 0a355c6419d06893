//! Images that no manifest names, because a program has them as its defaults.
//!
//! Each is reported. It is written out, as a flag or a variable, only if a rule changes it.

use kfx_sdk::prelude::*;

use crate::Found;
use crate::image::Image;
use crate::products::{FLAG_DEFAULTS, SCRIPT_DEFAULTS, SCRIPT_WORKLOAD};
use crate::scan::Scan;

pub fn may_have_some(object: &Object) -> bool {
    runs_script(object)
        || is_workload(object)
            && FLAG_DEFAULTS.iter().any(|(name, ..)| object.name().contains(name))
}

/// Whether this module, and not the general scan, deals with the variable.
pub fn owns(object: &Object, variable: &str) -> bool {
    SCRIPT_DEFAULTS.iter().any(|(name, ..)| *name == variable) && runs_script(object)
}

pub fn make_explicit(scan: &mut Scan, found: &[Found]) {
    let mut draft = scan.object.edit();
    for mut container in draft.containers().into_iter().filter(|c| !c.is_init()) {
        set_flags(scan, &mut container);
        if runs_script(scan.object) {
            set_variables(scan, &mut container, found);
        }
    }
}

fn set_flags(scan: &mut Scan, container: &mut Container) {
    for (owner, flag, default) in FLAG_DEFAULTS {
        let lists = ["command", "args"].into_iter().filter_map(|key| container[key].as_array());
        let mut words = lists.flatten().filter_map(Value::as_str);
        // Go reads a flag with one dash or two.
        let is_given = words.any(|word| word.trim_start_matches('-').starts_with(&flag[2..]));
        if container.name() != owner || is_given {
            continue;
        }
        let new = scan.replace(Image::parse(default).expect("the table has valid references"));
        if new != default && pointer::push(container, "/args", format!("{flag}={new}")).is_err() {
            scan.complain(format!("`args` is not a list, so `{default}` is left as it is"));
        }
    }
}

fn set_variables(scan: &mut Scan, container: &mut Container, found: &[Found]) {
    for (name_variable, tag_variable, defaults) in SCRIPT_DEFAULTS {
        let given = |variable| Some(container.env(variable)?["value"].as_str().map(String::from));
        let elsewhere = |name: &str| found.iter().map(|f| &f.from).find(|image| image.name == name);
        let name = match given(name_variable) {
            Some(Some(name)) => name,
            // It comes from a ConfigMap, where the general scan finds it.
            Some(None) => continue,
            None => defaults
                .into_iter()
                .find(|name| elsewhere(name).is_some())
                .unwrap_or(defaults[0])
                .into(),
        };
        let tag = given(tag_variable).flatten().or_else(|| elsewhere(&name)?.tag.clone());
        let from = Image { name, tag, digest: None };
        let mut to = scan.rewrite(&from);
        if to.digest.take().is_some() {
            scan.complain(format!("{name_variable} cannot take a digest, so `{from}` gets none"));
            to.tag = to.tag.or(from.tag.clone());
        }
        if to.name != from.name {
            container.set_env(name_variable, &to.name);
        }
        if let Some(tag) = to.tag.as_ref().filter(|_| to.tag != from.tag) {
            container.set_env(tag_variable, tag);
        }
        scan.found.push(Found { from, to });
    }
}

fn runs_script(object: &Object) -> bool {
    is_workload(object) && object.name().contains(SCRIPT_WORKLOAD)
}

fn is_workload(object: &Object) -> bool {
    matches!(object.kind(), "Deployment" | "StatefulSet")
}

//! A pod spec names its account twice, as `serviceAccountName` and as the older `serviceAccount`.
//!
//! The server fills in either from the other, so a change to one is undone by what is left of its
//! twin.

use super::fields::FieldPath;
use super::owners::{Owner, Owners};
use crate::resource::pod_path;
use crate::resource::{Identity, Node};

/// Gives both fields of `target` the account that `body` names, or removes one that it has dropped.
pub fn align(object: &Identity, target: &mut Node, body: &Node, owners: &Owners) {
    let Some(pod) = pod_path(object, body) else { return };
    let [name, older] = ["serviceAccountName", "serviceAccount"]
        .map(|field| FieldPath::of_keys(&[pod, &["spec", field]].concat()));
    let account_in = |object: &Node| {
        let mut names = [&name, &older].into_iter().filter_map(|field| field.get(object));
        names.find(|name| name.text().is_some_and(|text| !text.is_empty())).cloned()
    };
    let is_taken = !name.is_in(&owners.own) && owners.owner(&name) != Owner::Nobody;
    match account_in(body) {
        Some(_) if owners.owner(&name) == Owner::Other => {}
        Some(wanted) => [&name, &older].iter().for_each(|field| field.set(target, wanted.clone())),
        // Admission gives that one to a Pod that names none.
        None if object.is("", "Pod") && account_in(target) == Some("default".into()) => {}
        None if (name.is_in(&owners.own) || older.is_in(&owners.own)) && !is_taken => {
            [&name, &older].iter().for_each(|field| field.remove(target));
        }
        None => {}
    }
}

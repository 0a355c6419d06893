//! What only the top kustomization does.

mod metadata;
mod references;
mod referents;
pub mod vars;

use anyhow::Result;

use super::accumulator::Accumulator;
use super::generate::hash;
use super::lints::references::left_behind;
use super::lints::vars::not_replaced;
use super::load::Loader;
use super::model::{Budget, Resources, Tracked, order};
use super::schema::Schema;
use super::{Dialect, Kustomization};
use crate::resource::Object;

pub fn finish(
    accumulator: Accumulator,
    top: &Kustomization,
    api: &Schema,
    budget: &Budget,
    loader: Loader<'_>,
) -> Result<Vec<Object>> {
    let specs = accumulator.configuration();
    let Accumulator { mut resources, vars, .. } = accumulator;
    hash::add_suffixes(&mut resources, api.dialect)?;
    references::update(&mut resources, &specs.name_reference, api.dialect, budget)?;
    let unused_vars = vars::substitute(
        &vars,
        &mut resources,
        &specs.var_reference,
        api.dialect,
        budget,
        loader.build.history,
    )?;
    resources.iter().try_for_each(|tracked| tracked.object().check())?;
    if api.dialect == Dialect::V5 {
        let mut all = resources.into_vec();
        all.retain(|tracked| !tracked.object().is_local_config());
        resources = Resources::unchecked(all);
        resources.check_unique(top.origin)?;
        resources.edit_all(|tracked| metadata::settle(tracked, top))?;
        loader.lint(not_replaced(unused_vars, &resources));
    }
    loader.lint(left_behind(&resources, &specs.name_reference, api.dialect));
    let mut all = resources.into_vec();
    order::sort(&mut all, top.sort_options.as_ref(), api.dialect)?;
    Ok(all.into_iter().map(Tracked::into_object).collect())
}

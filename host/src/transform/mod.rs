//! Passes the list through WebAssembly transformers, one after another.
//!
//! A guest is trusted with nothing. `sandbox` is the only code that knows wasmtime, and `items`
//! decides what a guest may see and change. Built-ins take the same path as any other module.

mod built_in;
mod cycle;
mod description;
mod grants;
mod guest;
mod items;
mod lookup;
mod messages;
mod outcome;
mod sandbox;
mod session;
mod settings;
mod transformer;

use anyhow::Result;
use rayon::prelude::*;

pub use self::built_in::built_ins;
pub use self::description::Description;
pub use self::guest::Guest;
pub use self::lookup::{Live, Lookup, NoCluster};
pub use self::outcome::{Change, Report, StepOutcome, Transformed};
use self::transformer::Transformer;
use crate::config::Step;
use crate::resource::Object;
use crate::source::Fetcher;

/// A Pipeline's steps, compiled and checked. They can run any number of times.
pub struct Transformers(Vec<Transformer>);

impl Transformers {
    pub fn load(steps: &[Step], fetcher: &Fetcher) -> Result<Self> {
        let load = |step: &Step| Transformer::new(Guest::load(&step.module, fetcher)?, step);
        // Collected in two steps, so that the first fault in the file is the one reported.
        let loaded: Vec<Result<Transformer>> = steps.par_iter().map(load).collect();
        loaded.into_iter().collect::<Result<_>>().map(Self)
    }

    /// One step, whose module is loaded already.
    pub fn single(guest: Guest, step: &Step) -> Result<Self> {
        Ok(Self(vec![Transformer::new(guest, step)?]))
    }

    /// Blocks. `lookup` is called on this thread, and outside any async runtime of the sandbox.
    pub fn run(&self, objects: Vec<Object>, lookup: &dyn Lookup) -> Result<Transformed> {
        let mut list = Transformed {
            positions: (0..objects.len()).map(Some).collect(),
            objects,
            steps: Vec::new(),
        };
        for transformer in &self.0 {
            let mut next = transformer.run(list.objects, lookup)?;
            for position in &mut next.positions {
                *position = position.and_then(|earlier| list.positions[earlier]);
            }
            next.steps.splice(..0, list.steps);
            list = next;
        }
        cycle::refuse(&list)?;
        Ok(list)
    }
}

//! Objects as a build holds them: with their earlier names, in a list that can be searched.

mod budget;
mod id;
mod index;
mod list;
pub mod order;
pub mod rewrite;
mod tracked;

pub use budget::Budget;
pub use id::Id;
pub use index::{Key, Query};
pub use list::Resources;
pub use tracked::Tracked;

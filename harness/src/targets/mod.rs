//! Finding the targets that the user asked for.

mod discovery;
mod pattern;
mod selection;
mod setup;
mod target;

pub(crate) use discovery::{Discovery, discover};
pub use selection::Selection;
pub(crate) use setup::with_adapters;
pub use target::Target;

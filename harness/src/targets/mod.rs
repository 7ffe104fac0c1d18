//! Finding the targets that the user asked for.

mod discovery;
mod pattern;
mod selection;
mod target;

pub(crate) use discovery::{Discovery, discover};
pub use selection::Selection;
pub use target::Target;

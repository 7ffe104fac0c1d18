//! The result model of memcts, and everything that is made from it.
//!
//! A [`Report`] is what `report.json` holds. The harness fills one in, and [`Report::save`] writes
//! it to a folder. [`terminal`] renders results for people. This crate knows nothing of UR.

mod expectations;
mod input;
mod json;
mod model;
mod output;
pub mod terminal;
mod text;

pub use expectations::{ExpectationError, Expectations};
pub use json::ReadError;
pub use model::*;
pub use output::{WriteError, prepare_folder, write_atomically};
pub use text::shell_command;

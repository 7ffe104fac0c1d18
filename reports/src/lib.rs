//! The result model of memcts, and everything that is made from it.
//!
//! A [`Report`] is what `report.json` holds. The harness fills one in and judges it by
//! [`Expectations`]; [`Report::merge`] joins shards and machines, and [`Report::compare_with`] finds
//! what changed. [`Report::save`] writes JSON, JUnit, Markdown and HTML, and [`terminal`] renders
//! text. This crate knows nothing of UR.

mod causes;
mod compare;
mod differences;
mod expectations;
pub mod findings;
mod glob;
mod html;
mod input;
mod journal;
mod json;
mod junit;
mod markdown;
mod merge;
mod model;
mod nights;
mod output;
#[doc(hidden)]
pub mod program;
pub mod terminal;
mod text;

pub use compare::BaselineError;
#[doc(hidden)]
pub use differences::differences;
pub use expectations::{ExpectationError, Expectations};
pub use journal::{JOURNAL_END, JOURNAL_FILE};
pub use json::ReadError;
pub use merge::MergeError;
pub use model::*;
pub use output::{WriteError, prepare_file, prepare_folder, write_atomically};
pub use text::shell_command;

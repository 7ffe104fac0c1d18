//! Random histories of valid calls over several processes, checked against a model of the rules.
//!
//! The [model](model) says which steps are valid next and what each must find. The generator picks
//! among those, a worker performs them, and a history that fails is shrunk, one fresh worker for
//! each candidate, so that a crash or a hang shrinks like any other failure.

mod c;
mod command;
mod generate;
mod history;
mod jobs;
mod model;
mod perform;
mod scope;
mod search;
mod shrink;

pub use command::ExploreCommand;
pub use history::{History, HistoryError};
pub use scope::{Avoid, Scope};
pub use search::{Explorer, Finding, Symptom};

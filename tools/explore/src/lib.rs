//! Long random histories of valid calls, checked against the model of `memcts-histories`.
//!
//! The generator proposes steps and keeps those that the model accepts, and a worker performs them.
//! A history that fails is shrunk, with one fresh worker for each candidate, so that a crash or a
//! hang shrinks like any other failure. Later histories can then steer round it.

mod command;
mod format1;
mod generate;
mod history;
mod jobs;
mod scope;
mod search;
mod shrink;
mod steer;

pub use command::ExploreCommand;
pub use history::{History, HistoryError};
pub use scope::{Avoid, Scope};
pub use search::{Explorer, Finding, Symptom};

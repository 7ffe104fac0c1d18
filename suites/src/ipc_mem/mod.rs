//! Device USM shared between processes.

mod crowd;
mod errors;
mod leaks;
mod lifetime;
pub(crate) mod rules;
mod share;
mod subject;

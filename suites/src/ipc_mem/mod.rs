//! Device USM shared between processes.

mod errors;
mod leaks;
mod lifetime;
mod rules;
mod share;

//! The rules and the cases: a folder for each suite, its rules in `rules.rs`, a file for each group.
//!
//! Cases register themselves, so a program only has to link this crate. `docs/writing-cases.md`
//! says how to add one.

mod allocation;
mod combined;
mod commands;
mod connection;
mod ipc_event;
mod ipc_mem;
mod phys_mem;
mod prelude;
mod regression;
mod sources;
mod usm_import;

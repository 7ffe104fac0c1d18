//! A regression case checks a rule of the suite that covers its bug's whole kind.

pub(super) use crate::allocation::rules as allocation;
pub(super) use crate::commands::rules as commands;
pub(super) use crate::connection::rules as connection;
pub(super) use crate::ipc_event::rules as ipc_event;
pub(super) use crate::ipc_mem::rules as ipc_mem;
pub(super) use crate::phys_mem::rules as phys_mem;
pub(super) use crate::usm_import::rules as usm_import;

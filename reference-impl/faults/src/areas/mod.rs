//! The faults themselves, a file for each area.

mod any_handle;
mod event_state;
mod phys_mem_ipc;

pub(crate) const ALL: &[&[crate::Fault]] = &[event_state::FAULTS, phys_mem_ipc::FAULTS];

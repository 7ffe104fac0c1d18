//! Public bugs that must stay caught. Each case retells one, links to it, and catches the fault
//! that imitates it. The other suites cover each bug's whole kind, and own the rules.

mod buffer;
mod connection;
mod host_memory;
mod ipc_event;
mod ipc_mem;
mod phys_mem;
mod rules;

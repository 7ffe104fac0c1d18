//! Public bugs that must stay caught. Each case repeats the steps of one bug, links to it, and
//! catches the planted fault that imitates it.

mod allocation;
mod buffer;
mod commands;
mod connection;
mod host_memory;
mod ipc_event;
mod ipc_mem;
mod phys_mem;
mod rules;

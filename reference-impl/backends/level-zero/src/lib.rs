//! The reference implementation's backend for Level Zero GPUs, through the loader at run time.
//!
//! It is written to the specification and to Intel's GPU driver, and uses no behaviour that only
//! the software driver has. Queues are in-order immediate command lists, and memory is shared
//! between processes as file descriptors.

mod context;
mod descriptor;
mod device;
mod driver;
mod image;
mod marker;
mod platform;
mod program;
mod queue;
mod shared_event;
mod stream;
mod usm;
mod virtual_memory;

use memcts_backend::{Backend, BackendKind};

/// This backend's entry in the list of backends.
pub const BACKEND: Backend = Backend {
    name: "level-zero",
    kind: BackendKind::LevelZero,
    load: platform::load,
};

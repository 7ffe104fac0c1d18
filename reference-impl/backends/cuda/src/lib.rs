//! The CUDA backend of the reference implementation, on the driver API, loaded at run time.
//!
//! Every context uses its devices' primary CUDA contexts, so making one costs nothing. Most of the
//! code is there for three differences between CUDA and UR:
//!
//! - CUDA's IPC events cannot be opened at home, and never fail when their producer dies. Shared
//!   events are counters in a shared page instead (`event`, and the crate `memcts-signals`).
//! - Freeing anything waits for every stream of the device, so it is put off while one is busy
//!   (`retire`).
//! - A copy that involves pageable memory blocks its caller until the stream reaches it, so behind
//!   other work it goes through pinned memory (`transfer`).

mod context;
mod driver;
mod event;
mod gpu;
mod host;
mod image;
mod platform;
mod program;
mod queue;
mod retire;
mod stream;
mod transfer;
mod usm;
mod virtual_memory;

use memcts_backend::{Backend, BackendKind};

/// This backend's entry in the list of backends.
pub const BACKEND: Backend = Backend {
    name: "cuda",
    kind: BackendKind::Cuda,
    load: platform::load,
};

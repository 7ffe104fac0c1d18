//! The front of the reference implementation: Unified Runtime's C API over any backend.
//!
//! Whatever is the same for every backend lives here, once: validation, reference counts, wait
//! lists, the migration and mapping of buffers, and IPC handles. `calls` has a function for each
//! entry point, `boundary` turns C arguments into their parameters, and the other modules hold the
//! objects.

mod boundary;
mod calls;
mod context;
mod error;
mod event;
mod handle;
mod info;
mod ipc;
mod lane;
mod mappings;
mod mem;
mod native_buffers;
mod placement;
mod platform;
mod queue;
mod regions;
mod retired;
mod selector;
mod stream;

use std::sync::Arc;

use memcts_backend::Backend;
use ur_sys::Api;

/// The table of entry points, with an adapter for each backend.
///
/// UR's state belongs to the process, so every table shares the backends of the first call.
pub fn api(backends: &[Backend]) -> Arc<dyn Api> {
    platform::install(backends);
    Arc::new(boundary::Front)
}

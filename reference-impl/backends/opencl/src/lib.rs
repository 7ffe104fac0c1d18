//! The reference implementation's backend for any OpenCL driver, loaded at run time.
//!
//! USM comes from Intel's extension or else from SVM, and host memory is imported where kernels
//! reach all of it anyway. OpenCL has no virtual memory and shares nothing between processes, so
//! those are reported unsupported.

mod binaries;
mod context;
mod device;
mod error;
mod memory;
mod platform;
mod program;
mod queue;
mod usm;

use memcts_backend::{Backend, BackendKind};

/// This backend's entry in the list of backends.
pub const BACKEND: Backend = Backend {
    name: "opencl",
    kind: BackendKind::OpenCl,
    load: platform::load,
};

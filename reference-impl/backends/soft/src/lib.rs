//! The reference's backend for the software device (`memcts-soft-device`).
//!
//! It has two platforms. The first has the device's default topology. The second has one device with
//! no optional way of sharing, so that cases about two platforms, and about missing capabilities,
//! run without a GPU.

mod context;
mod error;
mod objects;
mod order;
mod platform;
mod queue;

use memcts_backend::{Backend, BackendKind};

/// The entry for the list of backends.
pub const BACKEND: Backend = Backend {
    name: "soft",
    kind: BackendKind::Soft,
    load: || Ok(platform::all()),
};

//! The entry points, under their C names and with their C parameters in order.

#![allow(non_snake_case, clippy::too_many_arguments)]

mod append;
mod device;
mod discovery;
mod events;
mod images;
mod kernels;
mod lists;
mod memory;
mod virtual_memory;

pub use append::*;
pub use device::*;
pub use discovery::*;
pub use events::*;
pub use images::*;
pub use kernels::*;
pub use lists::*;
pub use memory::*;
pub use virtual_memory::*;

/// What every file of entry points needs.
mod prelude {
    pub use std::ffi::{c_char, c_void};

    pub use level_zero_sys::*;
    pub use memcts_soft_device::{self as soft, Address};

    pub use crate::boundary::{Array, Chained, c_field, c_text};
    pub use crate::driver::{Context, Device, Driver};
    pub use crate::event::Event;
    pub(crate) use crate::handle::{Handle, object, publish};
    pub use crate::refusal::{Outcome, Refusal, completion, require};

    /// A timeout in nanoseconds, where the largest means none.
    pub fn limit(timeout: u64) -> std::time::Duration {
        match timeout {
            u64::MAX => std::time::Duration::MAX,
            _ => std::time::Duration::from_nanos(timeout),
        }
    }
}

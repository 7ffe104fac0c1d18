//! The C types, by topic.

#[macro_use]
mod macros;

mod common;
mod device;
mod device_info;
mod extension;
mod kernel;
mod mem;
mod platform;
mod queue;
mod usm;

pub use std::ffi::{c_char, c_void};

pub use self::{
    common::*, device::*, device_info::*, extension::*, kernel::*, mem::*, platform::*, queue::*,
    usm::*,
};

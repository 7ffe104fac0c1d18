//! A function for each entry point, under its C name. One that is missing answers
//! `UNSUPPORTED_FEATURE`. See `boundary` for what the types of the parameters mean.

#![allow(non_snake_case, clippy::too_many_arguments)]

mod buffer;
mod connection;
mod context;
mod device;
mod event;
mod hint;
mod image;
mod ipc;
mod kernel;
mod loader;
mod native_buffer;
mod pool;
mod queue;
mod rectangle;
mod usm;
mod virtual_memory;

pub use self::{
    buffer::*, connection::*, context::*, device::*, event::*, hint::*, image::*, ipc::*,
    kernel::*, loader::*, native_buffer::*, pool::*, queue::*, rectangle::*, usm::*,
    virtual_memory::*,
};

/// What nearly every entry point needs.
mod prelude {
    pub use ur_sys::*;

    pub use crate::boundary::{Address, List, Out, has};
    pub use crate::context::Context;
    pub use crate::error::{Error, OrCode, Result, ensure, ensure_known};
    pub use crate::handle::{Object, Ref};
    pub use crate::info::{Reply, unanswered};
    pub use crate::platform::Device;
    pub use crate::queue::{Command, Events, Queue};
}

/// Defines the Retain and Release entry points of counted objects.
macro_rules! counted {
    ($($type:ty: $retain:ident, $release:ident;)*) => {$(
        pub fn $retain(object: crate::handle::Ref<$type>) -> crate::error::Result {
            object.retain()
        }

        pub fn $release(object: crate::handle::Ref<$type>) -> crate::error::Result {
            object.release()
        }
    )*};
}

counted! {
    LoaderConfig: urLoaderConfigRetain, urLoaderConfigRelease;
    crate::context::Context: urContextRetain, urContextRelease;
    crate::queue::Queue: urQueueRetain, urQueueRelease;
    crate::event::Event: urEventRetain, urEventRelease;
    crate::mem::Mem: urMemRetain, urMemRelease;
    crate::mappings::Physical: urPhysicalMemRetain, urPhysicalMemRelease;
    Pool: urUSMPoolRetain, urUSMPoolRelease;
    Program: urProgramRetain, urProgramRelease;
    Kernel: urKernelRetain, urKernelRelease;
}

/// Defines entry points that have nothing to do once their handle has proved valid.
macro_rules! nothing_to_do {
    ($($(#[$why:meta])* $name:ident($type:ty);)*) => {$(
        $(#[$why])*
        pub fn $name(_: crate::handle::Ref<$type>) -> crate::error::Result {
            Ok(())
        }
    )*};
}

nothing_to_do! {
    /// Adapters and devices last as long as the process.
    urAdapterRetain(crate::platform::Adapter);
    urAdapterRelease(crate::platform::Adapter);
    urDeviceRetain(crate::platform::Device);
    urDeviceRelease(crate::platform::Device);
    /// Commands start as they are enqueued.
    urQueueFlush(crate::queue::Queue);
}

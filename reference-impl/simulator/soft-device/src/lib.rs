//! The software device: a simulated GPU that is strict where hardware is strict.
//!
//! A [`Machine`] holds a few devices and the page table through which they reach memory. Work goes
//! to a [`Queue`] or an [`OutOfOrderQueue`], which runs it on a thread of its own, and [`Fence`]s say
//! when it is done. [`Memory`] and [`Event`]s cross to other processes as file descriptors.
//!
//! The crate knows neither Unified Runtime nor Level Zero. Contexts, handles, reference counts and
//! argument checks belong to the runtime above it.

mod allocation;
mod backing;
mod doorbell;
mod error;
mod event;
mod fence;
mod futex;
mod host_range;
mod image;
mod kernel;
mod machine;
mod memory;
mod out_of_order;
mod page_table;
mod queue;
mod reservation;
mod shared_counter;
mod topology;
mod transfer;

pub use allocation::{Allocation, Placement};
pub use backing::page_size;
pub use error::{Error, Fault};
pub use event::Event;
pub use fence::{Fence, Signal, Status, Timestamps, now};
pub use host_range::{HostAccess, HostRange};
pub use image::{Image, ImageShape};
pub use kernel::{Argument, Kernel, Launch, Module, Parameter};
pub use machine::Machine;
pub use memory::{Memory, granularity};
pub use out_of_order::{ORDER_SEED_VARIABLE, OutOfOrderQueue};
pub use page_table::{Access, Address};
pub use queue::{Queue, Submission, Work};
pub use reservation::Reservation;
pub use topology::{DeviceId, DeviceSpec, default_topology};
pub use transfer::Strided;

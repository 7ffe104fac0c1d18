//! `libmemcts_ze_driver.so`: a Level Zero driver over the software device.
//!
//! Named in `ZE_ENABLE_ALT_DRIVERS`, it lets Intel's own UR adapters run with no GPU. It follows
//! the Level Zero specification and, where that is silent, intel/compute-runtime. It adds no
//! safety net that a real driver lacks, since that would hide the adapters' bugs. What differs
//! between the machines that it can be is in [`memcts_ze_options::Traits`].
//!
//! [`api`] has one function for each entry point, taking checked arguments. [`boundary`] turns C
//! arguments into those, and [`dispatch`] hands the functions to the loader.

mod api;
mod boundary;
mod command;
mod dispatch;
mod driver;
mod event;
mod handle;
mod ipc;
mod overlap;
mod refusal;
#[cfg(test)]
mod tests;
mod topology;
mod usm;

//! What faults are made from. An area imports all of it.

mod damage;
mod handles;
mod layer;
mod ledger;
mod objects;
mod process;
mod queries;
mod queues;
mod ranges;
pub mod source;

pub use std::ptr::{null, null_mut};

pub use damage::*;
pub use handles::*;
pub use layer::*;
pub use ledger::*;
pub use objects::*;
pub use process::*;
pub use queries::*;
pub use queues::*;
pub use ranges::*;
pub use ur_sys::*;

pub(crate) use crate::fault::faults;

pub const SUCCESS: ur_result_t = UR_RESULT_SUCCESS;
pub const MIB: usize = 1 << 20;

/// Returns the result of a call unless it is success.
macro_rules! attempt {
    ($call:expr) => {
        match $call {
            SUCCESS => {}
            error => return error,
        }
    };
}
pub(crate) use attempt;

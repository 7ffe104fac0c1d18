//! What faults are made from. An area imports all of it.

mod any_command;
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

pub use any_command::*;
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
pub use ur_sys::{
    UR_RESULT_ERROR_INVALID_ARGUMENT as INVALID_ARGUMENT,
    UR_RESULT_ERROR_INVALID_CONTEXT as INVALID_CONTEXT,
    UR_RESULT_ERROR_INVALID_DEVICE as INVALID_DEVICE,
    UR_RESULT_ERROR_INVALID_ENUMERATION as INVALID_ENUMERATION,
    UR_RESULT_ERROR_INVALID_EVENT as INVALID_EVENT,
    UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST as INVALID_EVENT_WAIT_LIST,
    UR_RESULT_ERROR_INVALID_HOST_PTR as INVALID_HOST_PTR,
    UR_RESULT_ERROR_INVALID_MEM_OBJECT as INVALID_MEM_OBJECT,
    UR_RESULT_ERROR_INVALID_NULL_HANDLE as INVALID_NULL_HANDLE,
    UR_RESULT_ERROR_INVALID_NULL_POINTER as INVALID_NULL_POINTER,
    UR_RESULT_ERROR_INVALID_OPERATION as INVALID_OPERATION,
    UR_RESULT_ERROR_INVALID_SIZE as INVALID_SIZE, UR_RESULT_ERROR_INVALID_VALUE as INVALID_VALUE,
    UR_RESULT_ERROR_OUT_OF_HOST_MEMORY as OUT_OF_HOST_MEMORY,
    UR_RESULT_ERROR_OUT_OF_RESOURCES as OUT_OF_RESOURCES,
    UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE as PROFILING_INFO_NOT_AVAILABLE,
    UR_RESULT_ERROR_UNKNOWN as UNKNOWN,
    UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION as UNSUPPORTED_ENUMERATION,
    UR_RESULT_ERROR_UNSUPPORTED_FEATURE as UNSUPPORTED_FEATURE,
};

pub(crate) use crate::fault::faults;

pub const SUCCESS: ur_result_t = UR_RESULT_SUCCESS;
pub const MIB: usize = 1 << 20;

/// Returns from the hook with a call's error, as `?` would.
macro_rules! attempt {
    ($call:expr) => {
        match $call {
            SUCCESS => {}
            error => return error,
        }
    };
}
pub(crate) use attempt;

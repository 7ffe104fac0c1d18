//! How a call fails.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;

use level_zero_sys::*;
use memcts_soft_device::{Error, Fault, Status};

/// Any result but success, `ZE_RESULT_NOT_READY` included.
#[derive(Debug, PartialEq, Eq)]
pub struct Refusal(pub ze_result_t);

pub type Outcome<T = ()> = Result<T, Refusal>;

thread_local! {
    static LAST_DESCRIPTION: RefCell<CString> = RefCell::default();
}

impl Refusal {
    /// Keeps `why` for `zeDriverGetLastErrorDescription`.
    pub fn because(code: ze_result_t, why: impl Display) -> Self {
        // Adapters call the driver from destructors, when this thread's locals may be gone.
        let _ = LAST_DESCRIPTION
            .try_with(|last| last.replace(CString::new(why.to_string()).unwrap_or_default()));
        Self(code)
    }
}

/// Valid until this thread's next refusal.
pub fn last_description() -> *const c_char {
    LAST_DESCRIPTION
        .try_with(|last| last.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

pub fn require(condition: bool, otherwise: ze_result_t) -> Outcome {
    if condition {
        Ok(())
    } else {
        Err(Refusal(otherwise))
    }
}

/// What a query or a wait answers.
pub fn completion(status: Status) -> Outcome {
    match status {
        Status::Complete => Ok(()),
        Status::Pending => Err(Refusal(ZE_RESULT_NOT_READY)),
        Status::Failed(fault) => Err(fault.into()),
    }
}

impl From<ze_result_t> for Refusal {
    fn from(code: ze_result_t) -> Self {
        Self(code)
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        let code = match fault {
            Fault::PageFault { .. } => ZE_RESULT_ERROR_DEVICE_LOST,
            Fault::Abandoned => ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
        };
        Self::because(code, fault)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::InvalidSize => ZE_RESULT_ERROR_UNSUPPORTED_SIZE,
            Error::Misaligned => ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT,
            Error::OutOfMemory => ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
            Error::TooManySignals | Error::System(_) => ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY,
            Error::InvalidModule => ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
            Error::NoSuchKernel(_) => ZE_RESULT_ERROR_INVALID_KERNEL_NAME,
            Error::UnsupportedKernel(_) => ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
            Error::OutOfRange
            | Error::AlreadyMapped
            | Error::NotMapped
            | Error::NotShareable
            | Error::ForeignDescriptor
            | Error::InvalidArgument(_) => ZE_RESULT_ERROR_INVALID_ARGUMENT,
        };
        Self::because(code, error)
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Error::System(error).into()
    }
}

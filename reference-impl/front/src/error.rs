//! Result codes, with the words that `urAdapterGetLastError` returns.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{CString, c_char};

use memcts_backend::ErrorKind;
use ur_sys::*;

use crate::boundary::has;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Clone, Debug)]
pub struct Error {
    code: ur_result_t,
    pub message: Cow<'static, str>,
}

thread_local! {
    static LAST: RefCell<(CString, ur_result_t)> = RefCell::default();
}

impl Error {
    #[cold]
    pub fn new(code: ur_result_t, message: impl Into<Cow<'static, str>>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }

    /// Makes this the thread's last error, and returns its code.
    pub fn report(self) -> ur_result_t {
        let message = CString::new(self.message.replace('\0', " ")).unwrap_or_default();
        // A call from a thread-local destructor finds the slot gone; the code still gets through.
        let _ = LAST.try_with(|last| last.replace((message, self.code)));
        self.code
    }
}

/// The thread's last error. The text lasts until the next one.
pub fn last() -> (*const c_char, ur_result_t) {
    LAST.with_borrow(|(message, code)| (message.as_ptr(), *code))
}

/// Fails with `code` unless the condition holds.
pub fn ensure(holds: bool, code: ur_result_t, otherwise: &'static str) -> Result {
    if holds {
        Ok(())
    } else {
        Err(Error::new(code, otherwise))
    }
}

/// Fails if `flags` has one of the bits in UR's mask of `unknown` ones.
pub fn ensure_known(flags: u32, unknown: u32) -> Result {
    ensure(
        !has(flags, unknown),
        UR_RESULT_ERROR_INVALID_ENUMERATION,
        "a flag is unknown",
    )
}

/// Turns a missing value into an error.
pub trait OrCode<T> {
    fn or_code(self, code: ur_result_t, message: &'static str) -> Result<T>;
}

impl<T> OrCode<T> for Option<T> {
    fn or_code(self, code: ur_result_t, message: &'static str) -> Result<T> {
        self.ok_or_else(|| Error::new(code, message))
    }
}

const CODES: [(ErrorKind, ur_result_t); 10] = [
    (ErrorKind::Unsupported, UR_RESULT_ERROR_UNSUPPORTED_FEATURE),
    (ErrorKind::InvalidValue, UR_RESULT_ERROR_INVALID_VALUE),
    (
        ErrorKind::InvalidOperation,
        UR_RESULT_ERROR_INVALID_OPERATION,
    ),
    (
        ErrorKind::OutOfHostMemory,
        UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
    ),
    (
        ErrorKind::OutOfDeviceMemory,
        UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
    ),
    (ErrorKind::OutOfResources, UR_RESULT_ERROR_OUT_OF_RESOURCES),
    (
        ErrorKind::BuildFailed,
        UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
    ),
    (ErrorKind::NoSuchKernel, UR_RESULT_ERROR_INVALID_KERNEL_NAME),
    (ErrorKind::DeviceLost, UR_RESULT_ERROR_DEVICE_LOST),
    (
        ErrorKind::ProducerDied,
        UR_RESULT_ERROR_IN_EVENT_LIST_EXEC_STATUS,
    ),
];

impl From<memcts_backend::Error> for Error {
    fn from(error: memcts_backend::Error) -> Self {
        let known = CODES.iter().find(|(kind, _)| *kind == error.kind);
        Self::new(
            known.map_or(UR_RESULT_ERROR_ADAPTER_SPECIFIC, |(_, code)| *code),
            error.message,
        )
    }
}

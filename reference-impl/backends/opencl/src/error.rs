//! OpenCL's error codes as the front's errors.

use memcts_backend::{Error, ErrorKind, Result};
use opencl3::error_codes::*;

/// Names the OpenCL function that a result came from.
pub(crate) trait Called<T> {
    fn called(self, function: &str) -> Result<T>;
}

impl<T, E: Into<ClError>> Called<T> for Result<T, E> {
    fn called(self, function: &str) -> Result<T> {
        self.map_err(|error| {
            let ClError(code) = error.into();
            let message = format!("{function} returned {} ({code})", error_text(code));
            Error::new(kind(code), message)
        })
    }
}

/// For the functions that opencl3 does not wrap.
pub(crate) fn status(code: cl_int) -> Result<(), cl_int> {
    if code == CL_SUCCESS {
        Ok(())
    } else {
        Err(code)
    }
}

fn kind(code: cl_int) -> ErrorKind {
    match code {
        CL_OUT_OF_HOST_MEMORY => ErrorKind::OutOfHostMemory,
        CL_MEM_OBJECT_ALLOCATION_FAILURE => ErrorKind::OutOfDeviceMemory,
        CL_OUT_OF_RESOURCES => ErrorKind::OutOfResources,
        CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BINARY => ErrorKind::BuildFailed,
        CL_INVALID_KERNEL_NAME => ErrorKind::NoSuchKernel,
        CL_INVALID_OPERATION => ErrorKind::InvalidOperation,
        CL_IMAGE_FORMAT_NOT_SUPPORTED | DLOPEN_FUNCTION_NOT_AVAILABLE => ErrorKind::Unsupported,
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST | CL_DEVICE_NOT_AVAILABLE => {
            ErrorKind::DeviceLost
        }
        CL_INVALID_VALUE
        | CL_INVALID_ARG_INDEX
        | CL_INVALID_ARG_SIZE
        | CL_INVALID_ARG_VALUE
        | CL_INVALID_BUFFER_SIZE
        | CL_INVALID_IMAGE_SIZE
        | CL_INVALID_KERNEL_ARGS
        | CL_INVALID_WORK_GROUP_SIZE
        | CL_MEM_COPY_OVERLAP => ErrorKind::InvalidValue,
        _ => ErrorKind::Driver,
    }
}

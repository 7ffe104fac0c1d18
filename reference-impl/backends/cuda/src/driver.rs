//! Loads the driver, and turns its result codes into errors.

use std::ffi::CStr;
use std::{fmt, mem, ptr};

use cudarc::driver::sys::{self, CUresult};
use memcts_backend::{Error, ErrorKind, Result};

const LIBRARY: &str = "libcuda.so.1";
const OLDEST: Version = Version(12_000);
const UPGRADE: &str = "install NVIDIA driver 525 or later";

/// cudarc panics at the first call of a function that the driver lacks. Only functions listed here
/// can be called, and `load` looks for each of them.
macro_rules! functions {
    ($($name:ident)*) => {
        pub(crate) mod api {
            pub(crate) use cudarc::driver::sys::{$($name),*};
        }
        const FUNCTIONS: &[&str] = &[$(stringify!($name)),*];
    };
}

functions! {
    cuArray3DCreate_v2 cuArrayDestroy cuCtxDisablePeerAccess cuCtxEnablePeerAccess cuCtxSetCurrent
    cuDeviceCanAccessPeer cuDeviceGet cuDeviceGetAttribute cuDeviceGetCount cuDeviceGetName
    cuDeviceGetPCIBusId cuDeviceGetUuid_v2 cuDevicePrimaryCtxRetain cuDeviceTotalMem_v2
    cuDriverGetVersion cuEventCreate cuEventDestroy_v2 cuEventElapsedTime cuEventQuery cuEventRecord
    cuEventSynchronize cuGetErrorName cuGetErrorString cuInit cuIpcCloseMemHandle cuIpcGetMemHandle
    cuIpcOpenMemHandle_v2 cuLaunchHostFunc cuLaunchKernel cuMemAddressFree cuMemAddressReserve
    cuMemAdvise cuMemAllocManaged cuMemAlloc_v2 cuMemCreate cuMemExportToShareableHandle cuMemFreeHost
    cuMemFree_v2 cuMemGetAllocationGranularity cuMemGetInfo_v2 cuMemHostAlloc cuMemHostRegister_v2
    cuMemHostUnregister cuMemImportFromShareableHandle cuMemMap cuMemPrefetchAsync cuMemRelease
    cuMemSetAccess cuMemUnmap cuMemcpy2DAsync_v2 cuMemcpy3DPeerAsync cuMemcpyAsync
    cuMemsetD32Async cuMemsetD8Async
    cuModuleGetFunction cuModuleLoadDataEx cuModuleUnload cuPointerGetAttributes cuStreamCreate
    cuStreamDestroy_v2 cuStreamQuery cuStreamSynchronize cuStreamWaitEvent cuStreamWaitValue32_v2
    cuStreamWriteValue32_v2 cuSurfObjectCreate cuSurfObjectDestroy
}

/// Calls the driver; an error names the function.
macro_rules! cu {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::check(stringify!($name), $crate::driver::api::$name($($argument),*))
    };
}
pub(crate) use cu;

/// One of the driver's opaque handles.
pub(crate) struct CuHandle<T>(pub(crate) *mut T);

// SAFETY: the driver is thread-safe, and we never dereference a handle.
unsafe impl<T> Send for CuHandle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for CuHandle<T> {}

/// A CUDA version as the driver encodes it: 12040 is 12.4.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) struct Version(i32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 1000, self.0 % 1000 / 10)
    }
}

/// Loads and initialises the driver. An error gives the cause and the cure.
pub(crate) fn load() -> Result<Version> {
    // SAFETY: the driver's initialisers have no preconditions.
    let library = unsafe { libloading::Library::new(LIBRARY) }.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        Error::unavailable(format!(
            "no NVIDIA driver ({cause}); install one, or add its folder to LD_LIBRARY_PATH"
        ))
    })?;
    // Keeping the library loaded ensures that cudarc finds it. Otherwise cudarc would panic.
    mem::forget(library);
    // SAFETY: the library is loaded, and the symbol is only looked for.
    let has = |name: &str| unsafe { sys::culib().get::<*const ()>(name).is_ok() };

    let mut version = Version(0);
    // SAFETY: the function exists, needs no initialisation, and writes one integer.
    let versioned = has("cuDriverGetVersion")
        && unsafe { api::cuDriverGetVersion(&mut version.0) } == CUresult::CUDA_SUCCESS;
    if versioned && version < OLDEST {
        return Err(Error::unavailable(format!(
            "the NVIDIA driver is too old: it has CUDA {version}, and {OLDEST} is needed; {UPGRADE}"
        )));
    }
    if let Some(name) = FUNCTIONS.iter().find(|name| !has(name)) {
        return Err(Error::unavailable(format!(
            "{LIBRARY} lacks {name}; {UPGRADE}"
        )));
    }

    // SAFETY: zero is the only valid value of the flags.
    let result = unsafe { api::cuInit(0) };
    let cure = match result {
        CUresult::CUDA_ERROR_NO_DEVICE => return Err(no_device()),
        CUresult::CUDA_ERROR_STUB_LIBRARY => "take the toolkit's stubs folder off LD_LIBRARY_PATH",
        CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => {
            "the library and the kernel module differ in version, so reboot or reinstall the driver"
        }
        _ => "check that nvidia-smi works",
    };
    check("cuInit", result).map_err(|error| Error::unavailable(format!("{error}; {cure}")))?;
    Ok(version)
}

pub(crate) fn no_device() -> Error {
    let cure = match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(value) => format!("CUDA_VISIBLE_DEVICES is {value:?}, so try without it"),
        None => "check that nvidia-smi lists one, and that /dev/nvidia* can be opened".to_owned(),
    };
    let message = format!("the NVIDIA driver sees no device; {cure}");
    Error::unavailable(message)
}

#[inline]
pub(crate) fn check(function: &str, result: CUresult) -> Result<()> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(error(function, result)),
    }
}

/// Checks the result of a query that answers "not yet" with an error code.
pub(crate) fn is_ready(function: &str, result: CUresult) -> Result<bool> {
    match result {
        CUresult::CUDA_ERROR_NOT_READY => Ok(false),
        _ => check(function, result).map(|()| true),
    }
}

#[cold]
fn error(function: &str, result: CUresult) -> Error {
    let (mut name, mut text) = (ptr::null(), ptr::null());
    // SAFETY: each call sets its pointer to a static C string, or to null.
    let message = unsafe {
        api::cuGetErrorName(result, &mut name);
        api::cuGetErrorString(result, &mut text);
        if name.is_null() || text.is_null() {
            format!("{function}: error {}", result as u32)
        } else {
            let [name, text] = [name, text].map(|text| CStr::from_ptr(text).to_string_lossy());
            format!("{function}: {name} ({text})")
        }
    };
    Error::new(kind_of(result), message)
}

fn kind_of(result: CUresult) -> ErrorKind {
    use CUresult::*;
    match result {
        CUDA_ERROR_INVALID_VALUE | CUDA_ERROR_INVALID_HANDLE => ErrorKind::InvalidValue,
        CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfDeviceMemory,
        CUDA_ERROR_NOT_SUPPORTED | CUDA_ERROR_PEER_ACCESS_UNSUPPORTED => ErrorKind::Unsupported,
        CUDA_ERROR_NOT_FOUND => ErrorKind::NoSuchKernel,
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES | CUDA_ERROR_TOO_MANY_PEERS => ErrorKind::OutOfResources,
        CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED | CUDA_ERROR_ALREADY_MAPPED => {
            ErrorKind::InvalidOperation
        }
        CUDA_ERROR_INVALID_PTX
        | CUDA_ERROR_INVALID_IMAGE
        | CUDA_ERROR_NO_BINARY_FOR_GPU
        | CUDA_ERROR_JIT_COMPILER_NOT_FOUND
        | CUDA_ERROR_UNSUPPORTED_PTX_VERSION => ErrorKind::BuildFailed,
        CUDA_ERROR_ILLEGAL_ADDRESS
        | CUDA_ERROR_MISALIGNED_ADDRESS
        | CUDA_ERROR_INVALID_ADDRESS_SPACE
        | CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUDA_ERROR_INVALID_PC
        | CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUDA_ERROR_ASSERT
        | CUDA_ERROR_ECC_UNCORRECTABLE
        | CUDA_ERROR_LAUNCH_FAILED
        | CUDA_ERROR_LAUNCH_TIMEOUT => ErrorKind::DeviceLost,
        _ => ErrorKind::Driver,
    }
}

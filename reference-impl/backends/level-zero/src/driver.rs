//! Calling the loader, and turning its results into the front's errors.

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

use level_zero_sys::*;
use memcts_backend::{Error, ErrorKind, Result};

static LOADER: OnceLock<Loader> = OnceLock::new();

pub(crate) fn open_loader() -> Result<()> {
    let loader = Loader::open().map_err(|error| Error::unavailable(error.to_string()))?;
    LOADER.get_or_init(|| loader);
    Ok(())
}

pub(crate) fn loader() -> &'static Loader {
    LOADER
        .get()
        .expect("a platform exists only once the loader is open")
}

/// Calls an entry point, inside an `unsafe` block, and names it in the error.
macro_rules! ze {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::check(stringify!($function), $crate::driver::loader().$function($($argument),*))
    };
}

/// As `ze!`, for an entry point whose last parameter is an output. It supplies that, and returns it.
macro_rules! ze_get {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::output(|out| $crate::driver::ze!($function($($argument,)* out)))
    };
}

/// As `ze!`, for an entry point whose last parameters are a count and an array. It returns the items.
macro_rules! ze_list {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::list(|count, out| $crate::driver::ze!($function($($argument,)* count, out)))
    };
}

/// As `ze!`, for appending a command. Our lists are in order, so it passes no events.
macro_rules! ze_append {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::ze!($function($($argument,)* ze_event_handle_t::NULL, 0, std::ptr::null_mut()))
    };
}
pub(crate) use {ze, ze_append, ze_get, ze_list};

pub(crate) fn check(function: &str, result: ze_result_t) -> Result<()> {
    let kind = match result {
        ZE_RESULT_SUCCESS => return Ok(()),
        ZE_RESULT_ERROR_DEVICE_LOST | ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET => {
            ErrorKind::DeviceLost
        }
        ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY => ErrorKind::OutOfHostMemory,
        ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY => ErrorKind::OutOfDeviceMemory,
        ZE_RESULT_ERROR_UNSUPPORTED_FEATURE | ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT => {
            ErrorKind::Unsupported
        }
        ZE_RESULT_ERROR_MODULE_BUILD_FAILURE | ZE_RESULT_ERROR_INVALID_NATIVE_BINARY => {
            ErrorKind::BuildFailed
        }
        ZE_RESULT_ERROR_INVALID_KERNEL_NAME => ErrorKind::NoSuchKernel,
        ZE_RESULT_ERROR_INVALID_ARGUMENT
        | ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION
        | ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX
        | ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE
        | ZE_RESULT_ERROR_INVALID_SIZE
        | ZE_RESULT_ERROR_OVERLAPPING_REGIONS
        | ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT
        | ZE_RESULT_ERROR_UNSUPPORTED_SIZE => ErrorKind::InvalidValue,
        _ => ErrorKind::Driver,
    };
    Err(Error::new(kind, format!("{function} returned {result:?}")))
}

/// What `call` writes over a default value: a new handle, or a structure of properties.
pub(crate) fn output<T: Default>(call: impl FnOnce(&mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

/// What `call` lists, when asked first for the count and then for the items.
pub(crate) fn list<T: Default + Clone>(
    mut call: impl FnMut(&mut u32, *mut T) -> Result<()>,
) -> Result<Vec<T>> {
    let mut count = 0;
    call(&mut count, std::ptr::null_mut())?;
    let mut items = vec![T::default(); count as usize];
    if count > 0 {
        call(&mut count, items.as_mut_ptr())?;
    }
    items.truncate(count as usize);
    Ok(items)
}

/// The text in a fixed-size field.
pub(crate) fn text(field: &[c_char]) -> String {
    let bytes: Vec<_> = field
        .iter()
        .map(|&c| c as u8)
        .take_while(|&byte| byte != 0)
        .collect();
    String::from_utf8_lossy(&bytes).into()
}

/// An extension structure, as the `pNext` of another.
pub(crate) fn chain<T: Tagged>(extension: &T) -> *const c_void {
    std::ptr::from_ref(extension).cast()
}

/// A number for one of Level Zero's 32-bit fields.
pub(crate) fn narrow(value: usize) -> Result<u32> {
    let too_large = |_| Error::invalid(format!("{value} is too large for Level Zero"));
    value.try_into().map_err(too_large)
}

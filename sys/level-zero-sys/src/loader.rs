//! Calling Level Zero through its loader library.

use std::ffi::{CStr, c_char, c_void};
use std::mem::ManuallyDrop;

use libloading::Library;

use crate::*;

const SONAME: &str = "libze_loader.so.1";

/// The Level Zero loader could not be opened.
#[derive(Debug, thiserror::Error)]
#[error("the Level Zero loader is missing ({0}); install it, or add its folder to LD_LIBRARY_PATH")]
pub struct LoadError(String);

macro_rules! client {
    ($($table:ident { $($slot:literal since $minor:literal: $name:ident($($arg:ident: $type:ty),*);)* })*) => {
        /// The entry points of `libze_loader`. One that this loader lacks answers
        /// `ZE_RESULT_ERROR_UNSUPPORTED_FEATURE`.
        pub struct Loader {
            $($($name: Option<unsafe extern "C" fn($($type),*) -> ze_result_t>,)*)*
        }

        #[allow(clippy::too_many_arguments)]
        impl Loader {
            fn resolve(library: &Library) -> Self {
                // SAFETY: the header test checks each signature, and the library is never closed.
                unsafe { Self { $($($name: library.get(stringify!($name)).ok().map(|symbol| *symbol),)*)* } }
            }

            $($(
                /// # Safety
                /// That of the C function.
                pub unsafe fn $name(&self, $($arg: $type),*) -> ze_result_t {
                    // SAFETY: the caller's promise.
                    self.$name.map_or(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, |call| unsafe { call($($arg),*) })
                }
            )*)*
        }
    };
}
crate::with_entry_points!(client);

impl Loader {
    /// Opens the loader, or finds the one that this process already has. It stays open for good,
    /// because drivers leave threads behind.
    pub fn open() -> Result<Self, LoadError> {
        // SAFETY: the loader's initialisers have no preconditions.
        let library = unsafe { Library::new(SONAME) }.map_err(|error| {
            let cause = std::error::Error::source(&error);
            LoadError(cause.map_or_else(|| error.to_string(), ToString::to_string))
        })?;
        Ok(Self::resolve(&ManuallyDrop::new(library)))
    }

    /// A driver's extension function, if it has it.
    ///
    /// # Safety
    /// `driver` is valid, and `F` is the pointer type of the function called `name`.
    pub unsafe fn extension<F: Copy>(&self, driver: ze_driver_handle_t, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        let mut address = std::ptr::null_mut();
        // SAFETY: the caller's promise.
        unsafe {
            self.zeDriverGetExtensionFunctionAddress(driver, name.as_ptr(), &raw mut address)
                .ok()
                .ok()?;
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }
}

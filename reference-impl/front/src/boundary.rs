//! The C boundary: arguments become checked Rust values, and results and panics become codes.
//!
//! An entry point states what it requires in the types of its parameters:
//!
//! | Parameter | C argument | When null |
//! |---|---|---|
//! | `Ref<T>` | a handle | `INVALID_NULL_HANDLE` |
//! | `&T`, `&CStr`, [`Out<T>`], [`Address`] | a required pointer | `INVALID_NULL_POINTER` |
//! | `Option` of a pointer type, [`List<T>`] | an optional pointer | allowed |
//! | `Reply` | the three arguments that end an info query | checked when it is answered |
//! | `Events` | the three arguments that give a command its wait list and its event | allowed |

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use ur_sys::*;

use crate::error::{Error, OrCode, Result, ensure};

/// Makes a parameter from a C argument.
pub trait FromC<C>: Sized {
    /// # Safety
    /// The argument is what UR's specification asks for, and the result does not outlive the call.
    unsafe fn from_c(argument: C) -> Result<Self>;
}

impl<T> FromC<T> for T {
    unsafe fn from_c(argument: T) -> Result<T> {
        Ok(argument)
    }
}

fn required<T>(pointer: Option<T>) -> Result<T> {
    pointer.or_code(
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "a required pointer is null",
    )
}

/// Whether `flags` holds `flag`.
pub fn has(flags: u32, flag: u32) -> bool {
    flags & flag != 0
}

/// Where the caller wants a result.
pub struct Out<T>(NonNull<T>);

impl<T: Copy> Out<T> {
    pub fn set(self, value: T) -> Result {
        self.set_all(&[value])
    }

    /// Fills an array, which the caller said is at least this long.
    pub fn set_all(self, values: &[T]) -> Result {
        // SAFETY: `from_c` was promised room for the results that the call asks for.
        unsafe { std::ptr::copy_nonoverlapping(values.as_ptr(), self.0.as_ptr(), values.len()) };
        Ok(())
    }

    /// The value of an in-out parameter.
    pub fn get(&self) -> T {
        // SAFETY: `from_c` was promised that an in-out parameter is readable.
        unsafe { self.0.read() }
    }
}

/// An array whose length is another argument.
pub struct List<T>(*const T);

impl<T> List<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// The elements. `length` is the argument that the caller gave for it.
    pub fn of(&self, length: u32) -> Result<&[T]> {
        if length == 0 {
            return Ok(&[]);
        }
        ensure(
            !self.is_null(),
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            "a required array is null",
        )?;
        // SAFETY: `from_c` was promised this many elements.
        Ok(unsafe { std::slice::from_raw_parts(self.0, length as usize) })
    }
}

/// An untyped pointer that is not null. It may be a device's.
#[derive(Clone, Copy)]
pub struct Address(pub usize);

impl Address {
    /// Host bytes. `size` is the argument that the caller gave for them.
    pub fn bytes(&self, size: usize) -> &[u8] {
        // SAFETY: `from_c` was promised this many bytes.
        unsafe { std::slice::from_raw_parts(self.0 as *const u8, size) }
    }

    /// Checks a pointer that arrived inside a structure.
    pub fn new(pointer: *const c_void) -> Result<Self> {
        required(NonNull::new(pointer.cast_mut())).map(|pointer| Self(pointer.as_ptr() as usize))
    }
}

macro_rules! pointers {
    ($([$($generic:ident)?] $c:ty => $rust:ty, |$pointer:ident| $convert:expr;)*) => {$(
        impl<$($generic)?> FromC<$c> for Option<$rust> {
            #[allow(unused_unsafe)]
            unsafe fn from_c($pointer: $c) -> Result<Self> {
                // SAFETY: the caller promises that a pointer that is not null is valid.
                Ok((!$pointer.is_null()).then(|| unsafe { $convert }))
            }
        }

        impl<$($generic)?> FromC<$c> for $rust {
            unsafe fn from_c(pointer: $c) -> Result<Self> {
                // SAFETY: the same promise.
                required(unsafe { Option::from_c(pointer) }?)
            }
        }
    )*};
}

pointers! {
    [T] *mut T => Out<T>, |pointer| Out(NonNull::new_unchecked(pointer));
    [T] *const T => &T, |pointer| &*pointer;
    [] *const c_char => &CStr, |pointer| CStr::from_ptr(pointer);
    [] *const c_void => Address, |pointer| Address(pointer as usize);
    [] *mut c_void => Address, |pointer| Address(pointer as usize);
}

impl<T> FromC<*const T> for List<T> {
    unsafe fn from_c(pointer: *const T) -> Result<Self> {
        Ok(Self(pointer))
    }
}

impl<T> FromC<*mut T> for List<T> {
    unsafe fn from_c(pointer: *mut T) -> Result<Self> {
        Ok(Self(pointer))
    }
}

macro_rules! triples {
    ($($rust:path: $c:ty;)*) => {$(
        impl FromC<$c> for $rust {
            unsafe fn from_c((a, b, c): $c) -> Result<Self> {
                // SAFETY: the same promise, for each of the three.
                Ok(unsafe { Self(a, FromC::from_c(b)?, FromC::from_c(c)?) })
            }
        }
    )*};
}

triples! {
    crate::info::Reply: (usize, *mut c_void, *mut usize);
    crate::queue::Events: (u32, *const ur_event_handle_t, *mut ur_event_handle_t);
}

/// Runs one call. A panic is a bug of ours or a backend's, but must not unwind into C.
fn guard(call: impl FnOnce() -> Result) -> ur_result_t {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| {
            Err(Error::new(
                UR_RESULT_ERROR_UNKNOWN,
                "the reference implementation panicked",
            ))
        })
        .map_or_else(Error::report, |()| UR_RESULT_SUCCESS)
}

/// The table of entry points.
pub struct Front;

/// Calls the function of an entry point. Each argument comes as `(name value Type)`, and the two
/// triples that many entry points share become one parameter each.
macro_rules! call {
    ($name:ident [$($done:tt)*] (propSize $a:tt $A:ty) (pPropValue $b:tt $B:ty) (pPropSizeRet $c:tt $C:ty)) => {
        call!($name [$($done)* (($a, $b, $c) ($A, $B, $C))])
    };
    ($name:ident [$($done:tt)*] (numEventsInWaitList $a:tt $A:ty) ($list:tt $b:tt $B:ty) (phEvent $c:tt $C:ty) $($rest:tt)*) => {
        call!($name [$($done)* (($a, $b, $c) ($A, $B, $C))] $($rest)*)
    };
    ($name:ident [$($done:tt)*] ($plain:tt $a:tt $A:ty) $($rest:tt)*) => {
        call!($name [$($done)* ($a $A)] $($rest)*)
    };
    ($name:ident [$(($value:tt $type:ty))*]) => {{
        // What an entry point does unless `calls` has a function of its name, which then shadows this.
        #[allow(dead_code, clippy::too_many_arguments)]
        fn $name($(_: $type),*) -> Result {
            let message = concat!("the reference implementation has no ", stringify!($name));
            Err(Error::new(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, message))
        }
        guard(|| {
            #[allow(unused_imports)]
            use crate::calls::*;
            // SAFETY: our caller keeps UR's contract, and no parameter outlives the call.
            $name($(unsafe { FromC::from_c($value) }?),*)
        })
    }};
}

macro_rules! implement {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        impl Api for Front {
            fn provides(&self, _: EntryPoint) -> bool {
                true
            }

            $(unsafe fn $name(&self, $($argument: $type),*) -> ur_result_t {
                call!($name [] $(($argument $argument $type))*)
            })*
        }
    };
}

for_entry_points!(implement);

//! From C arguments to checked ones. An entry point's Rust signature chooses each conversion.

use std::ffi::{CStr, c_char, c_void};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use level_zero_sys::*;
use memcts_soft_device::Address;

use crate::handle::{Handle, Object};
use crate::refusal::{Outcome, require};

/// What an entry point may take in place of a C argument of type `C`.
pub trait FromC<C>: Sized {
    /// # Safety
    /// The call obeys the Level Zero specification: pointers are null or valid for as many items
    /// as its other arguments say. The result does not outlive the call.
    unsafe fn from_c(argument: C) -> Outcome<Self>;
}

impl<C> FromC<C> for C {
    unsafe fn from_c(argument: C) -> Outcome<Self> {
        Ok(argument)
    }
}

macro_rules! handle_argument {
    ($object:ty, $raw:ident) => {
        impl $crate::boundary::FromC<$raw> for $crate::handle::Handle<$object> {
            unsafe fn from_c(raw: $raw) -> $crate::refusal::Outcome<Self> {
                Self::find(raw)
            }
        }

        impl $crate::boundary::FromC<$raw> for Option<$crate::handle::Handle<$object>> {
            unsafe fn from_c(raw: $raw) -> $crate::refusal::Outcome<Self> {
                (!raw.is_null())
                    .then(|| $crate::handle::Handle::find(raw))
                    .transpose()
            }
        }
    };
}
pub(crate) use handle_argument;

/// Implements [`FromC`] for each `C type => checked type`, given the pointer as an option.
macro_rules! pointer_arguments {
    ($($(<$t:ident>)? ($from:ty) => $to:ty, |$pointer:ident| $convert:expr;)*) => {$(
        impl$(<$t>)? FromC<$from> for $to {
            unsafe fn from_c(argument: $from) -> Outcome<Self> {
                let $pointer = NonNull::new(argument as *mut _);
                Ok($convert)
            }
        }
    )*};
}

fn present<T>(pointer: Option<NonNull<T>>) -> Outcome<NonNull<T>> {
    Ok(pointer.ok_or(ZE_RESULT_ERROR_INVALID_NULL_POINTER)?)
}

pointer_arguments! {
    // SAFETY: the caller's promise, here and in the next four.
    <T> (*const T) => &T, |pointer| unsafe { present(pointer)?.as_ref() };
    // SAFETY: as above.
    <T> (*mut T) => &mut T, |pointer| unsafe { present(pointer)?.as_mut() };
    // SAFETY: as above.
    <T> (*const T) => Option<&T>, |pointer| pointer.map(|pointer| unsafe { pointer.as_ref() });
    // SAFETY: as above.
    <T> (*mut T) => Option<&mut T>, |pointer| pointer.map(|mut pointer| unsafe { pointer.as_mut() });
    // SAFETY: as above.
    (*const c_char) => &CStr, |pointer| unsafe { CStr::from_ptr(present(pointer)?.as_ptr()) };
    <T> (*const T) => Chained<T>, |pointer| Chained(present(pointer)?);
    <T> (*mut T) => Chained<T>, |pointer| Chained(present(pointer)?);
    <T> (*mut T) => Array<T>, |pointer| Array(pointer);
    (*const c_void) => Array<u8>, |pointer| Array(pointer);
    <T> (*const T) => Address, |pointer| present::<T>(pointer)?.as_ptr() as Address;
    <T> (*mut T) => Address, |pointer| present::<T>(pointer)?.as_ptr() as Address;
}

/// A structure that starts with `stype` and `pNext`.
pub struct Chained<T>(NonNull<T>);

impl<T: Tagged> Chained<T> {
    fn link<U: Tagged>(&self) -> Option<NonNull<U>> {
        let mut link = self.0.cast::<ze_base_desc_t>();
        // SAFETY: every link of a chain starts like the base structure.
        unsafe {
            loop {
                link = NonNull::new(link.as_ref().pNext.cast_mut())?.cast();
                if link.as_ref().stype == U::STYPE {
                    return Some(link.cast());
                }
            }
        }
    }

    pub fn extension<U: Tagged>(&self) -> Option<&U> {
        // SAFETY: the link's `stype` says that it is a `U`.
        self.link().map(|link| unsafe { link.as_ref() })
    }

    /// For the chain of an output.
    pub fn extension_mut<U: Tagged>(&mut self) -> Option<&mut U> {
        // SAFETY: the link's `stype` says that it is a `U`.
        self.link().map(|mut link| unsafe { link.as_mut() })
    }

    /// Answers a query, leaving `stype` and `pNext` as the caller set them.
    pub fn set(&mut self, value: T) -> Outcome {
        let base = self.0.cast::<ze_base_desc_t>();
        // SAFETY: the structure is writable, and starts like the base structure.
        unsafe {
            let head = base.read();
            self.0.write(value);
            base.write(head);
        }
        Ok(())
    }
}

impl<T> Deref for Chained<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the promise made to `from_c`.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for Chained<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the promise made to `from_c`.
        unsafe { self.0.as_mut() }
    }
}

/// An array, or null. Its methods must be given the length that came with it.
pub struct Array<T>(Option<NonNull<T>>);

impl<T: Copy> Array<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_none()
    }

    pub fn first(&self, len: usize) -> Outcome<&[T]> {
        let start = if len == 0 {
            NonNull::dangling()
        } else {
            present(self.0)?
        };
        // SAFETY: the promise made to `from_c`.
        Ok(unsafe { std::slice::from_raw_parts(start.as_ptr(), len) })
    }

    pub fn handles<O: Object<Raw = T>>(&self, count: u32) -> Outcome<Vec<Handle<O>>> {
        self.first(count as usize)?
            .iter()
            .copied()
            .map(Handle::find)
            .collect()
    }

    /// Answers one of the two calls by which Level Zero lists things: how many, or which.
    pub fn list<N: TryFrom<usize> + TryInto<usize> + Copy>(
        self,
        count: &mut N,
        items: &[T],
    ) -> Outcome {
        self.list_with(count, items, |slot, item| {
            // SAFETY: the slot is within the caller's array.
            unsafe { slot.write(item) };
            Ok(())
        })
    }

    /// The same for structures whose `stype` and `pNext` belong to the caller.
    pub fn list_chained(self, count: &mut u32, items: &[T]) -> Outcome
    where
        T: Tagged,
    {
        self.list_with(count, items, |slot, item| Chained(slot).set(item))
    }

    fn list_with<N: TryFrom<usize> + TryInto<usize> + Copy>(
        self,
        count: &mut N,
        items: &[T],
        put: impl Fn(NonNull<T>, T) -> Outcome,
    ) -> Outcome {
        let room = (*count).try_into().unwrap_or(0);
        let mut listed = items.len();
        if let Some(start) = self.0.filter(|_| room > 0) {
            listed = listed.min(room);
            for (index, item) in items[..listed].iter().enumerate() {
                // SAFETY: the array has room for `count` items.
                put(unsafe { start.add(index) }, *item)?;
            }
        }
        *count = N::try_from(listed).map_err(|_| ZE_RESULT_ERROR_INVALID_SIZE)?;
        Ok(())
    }
}

impl Array<*mut c_void> {
    /// The bytes of each of a kernel's arguments.
    pub fn pointees(&self, count: usize) -> Outcome<Vec<Array<u8>>> {
        let pointers = self.first(count)?.iter();
        Ok(pointers
            .map(|pointer| Array(NonNull::new(pointer.cast())))
            .collect())
    }
}

impl Chained<ze_module_desc_t> {
    pub fn input(&self) -> Outcome<&[u8]> {
        require(
            !self.pInputModule.is_null(),
            ZE_RESULT_ERROR_INVALID_NULL_POINTER,
        )?;
        // SAFETY: the promise made to `from_c`.
        Ok(unsafe { std::slice::from_raw_parts(self.pInputModule, self.inputSize) })
    }
}

impl Chained<ze_kernel_desc_t> {
    pub fn name(&self) -> Outcome<&CStr> {
        // SAFETY: the promise made to `from_c`.
        unsafe { FromC::from_c(self.pKernelName) }
    }
}

/// Text with its terminating zero, for [`Array::list`].
pub fn c_text(text: &str) -> Vec<c_char> {
    text.bytes().chain([0]).map(|byte| byte as c_char).collect()
}

/// Bytes at the start of a zeroed field.
pub fn c_field<const N: usize>(bytes: &[u8]) -> [c_char; N] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0) as c_char)
}

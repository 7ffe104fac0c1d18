//! Handles: objects behind the header that the loader dispatches through.

use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Deref;
use std::sync::Arc;

use level_zero_sys::ddi::ze_handle_t;
use level_zero_sys::*;
use parking_lot::RwLock;

use crate::dispatch;
use crate::refusal::Outcome;

/// Something that the application names by a handle.
pub trait Object: Send + Sync + 'static {
    type Raw: Copy;

    fn wrap(address: *mut c_void) -> Self::Raw;
    fn address(raw: Self::Raw) -> *mut c_void;
}

/// Makes `$object` what a `$raw` names.
macro_rules! object {
    ($object:ty, $raw:ident) => {
        impl $crate::handle::Object for $object {
            type Raw = $raw;

            fn wrap(address: *mut std::ffi::c_void) -> $raw {
                $raw(address)
            }

            fn address(raw: $raw) -> *mut std::ffi::c_void {
                raw.0
            }
        }

        $crate::boundary::handle_argument!($object, $raw);
    };
}
pub(crate) use object;

pub struct Header(#[expect(dead_code, reason = "only the loader reads it")] pub ze_handle_t);

// SAFETY: it points to tables that are never changed or freed.
unsafe impl Send for Header {}
// SAFETY: as above.
unsafe impl Sync for Header {}

#[repr(C)]
struct Headed<T> {
    header: Header,
    object: T,
}

/// Every handle that has not been destroyed. Handles are looked up here, never dereferenced.
static LIVE: RwLock<BTreeMap<usize, Arc<dyn Any + Send + Sync>>> = RwLock::new(BTreeMap::new());

/// A reference to an object, which keeps it alive even after the application destroys it.
pub struct Handle<T>(Arc<Headed<T>>);

impl<T: Object> Handle<T> {
    pub fn new(object: T) -> Self {
        let shared = Arc::new(Headed {
            header: dispatch::header(),
            object,
        });
        LIVE.write()
            .insert(Arc::as_ptr(&shared) as usize, shared.clone());
        Self(shared)
    }

    pub fn find(raw: T::Raw) -> Outcome<Self> {
        let found = LIVE.read().get(&(T::address(raw) as usize)).cloned();
        let typed = found.and_then(|any| any.downcast().ok());
        Ok(Self(typed.ok_or(ZE_RESULT_ERROR_INVALID_NULL_HANDLE)?))
    }

    pub fn raw(&self) -> T::Raw {
        T::wrap(Arc::as_ptr(&self.0).cast_mut().cast())
    }

    /// For a submission that needs the object.
    pub fn share(&self) -> Arc<dyn Any + Send + Sync> {
        self.0.clone()
    }

    pub fn destroy(self) -> Outcome {
        LIVE.write().remove(&(Arc::as_ptr(&self.0) as usize));
        Ok(())
    }
}

/// Gives a new object to the application.
pub fn publish<T: Object>(object: T, raw: &mut T::Raw) -> Outcome {
    *raw = Handle::new(object).raw();
    Ok(())
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.object
    }
}

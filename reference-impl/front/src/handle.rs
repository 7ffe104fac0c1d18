//! Handles and reference counts.
//!
//! A handle is a number that is never used twice, not an address. So a stale or made-up handle gets
//! an error, and cannot reach freed memory or another object.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use parking_lot::RwLock;
use ur_sys::*;

use crate::boundary::{FromC, Out};
use crate::error::{OrCode, Result, ensure};

/// Keeps an object alive, whatever happens to its handle.
pub type Ref<T> = Arc<Counted<T>>;

type Table<T> = RwLock<BTreeMap<usize, Ref<T>>>;

const STALE: &str = "the handle was released, or never valid";

/// A type that the application holds handles to.
pub trait Object: Sized + 'static {
    type Handle: Copy;
    /// The code for a handle that names no live object of this type.
    const INVALID: ur_result_t;

    fn table() -> &'static Table<Self>;
    fn handle_of(id: usize) -> Self::Handle;
    fn id_of(handle: Self::Handle) -> usize;

    /// Gives the object a handle, with one reference.
    fn publish(self) -> Ref<Self> {
        static NEXT: AtomicUsize = AtomicUsize::new(0x1000_0000);
        let id = NEXT.fetch_add(16, Relaxed);
        let counted = Arc::new(Counted {
            id,
            references: AtomicU32::new(1),
            object: self,
        });
        Self::table().write().insert(id, Arc::clone(&counted));
        counted
    }

    /// Publishes the object, and gives its handle to the caller.
    fn publish_to(self, out: Out<Self::Handle>) -> Result {
        out.set(self.publish().handle())
    }

    /// The live object behind a handle.
    fn find(handle: Self::Handle) -> Result<Ref<Self>> {
        let id = Self::id_of(handle);
        ensure(
            id != 0,
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            "a handle is null",
        )?;
        Self::table()
            .read()
            .get(&id)
            .cloned()
            .or_code(Self::INVALID, STALE)
    }
}

/// An object with its handle and the application's references to it.
pub struct Counted<T> {
    id: usize,
    references: AtomicU32,
    object: T,
}

impl<T: Object> Counted<T> {
    pub fn handle(&self) -> T::Handle {
        T::handle_of(self.id)
    }

    pub fn references(&self) -> u32 {
        self.references.load(Acquire)
    }

    pub fn retain(&self) -> Result {
        self.step(1).map(drop)
    }

    /// Gives up a reference. The last one ends the handle; the object lasts while a `Ref` does.
    pub fn release(&self) -> Result {
        if self.step(-1)? == 1 {
            T::table().write().remove(&self.id);
        }
        Ok(())
    }

    /// Changes a count that has not reached zero, and returns what it was.
    fn step(&self, by: i32) -> Result<u32> {
        let next = |count: u32| count.checked_add_signed(by).filter(|_| count != 0);
        self.references
            .fetch_update(AcqRel, Acquire, next)
            .ok()
            .or_code(T::INVALID, STALE)
    }
}

impl<T> Deref for Counted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

macro_rules! objects {
    ($($type:ty: $handle:ident, $invalid:ident;)*) => {$(
        impl Object for $type {
            type Handle = $handle;
            const INVALID: ur_result_t = $invalid;

            fn table() -> &'static Table<Self> {
                static TABLE: Table<$type> = RwLock::new(BTreeMap::new());
                &TABLE
            }

            fn handle_of(id: usize) -> $handle {
                $handle(std::ptr::without_provenance_mut(id))
            }

            fn id_of(handle: $handle) -> usize {
                handle.0.addr()
            }
        }

        impl FromC<$handle> for Ref<$type> {
            unsafe fn from_c(handle: $handle) -> Result<Self> {
                <$type>::find(handle)
            }
        }
    )*};
}

objects! {
    crate::calls::LoaderConfig: ur_loader_config_handle_t, UR_RESULT_ERROR_INVALID_ARGUMENT;
    crate::platform::Adapter: ur_adapter_handle_t, UR_RESULT_ERROR_INVALID_ARGUMENT;
    crate::platform::Platform: ur_platform_handle_t, UR_RESULT_ERROR_INVALID_PLATFORM;
    crate::platform::Device: ur_device_handle_t, UR_RESULT_ERROR_INVALID_DEVICE;
    crate::context::Context: ur_context_handle_t, UR_RESULT_ERROR_INVALID_CONTEXT;
    crate::queue::Queue: ur_queue_handle_t, UR_RESULT_ERROR_INVALID_QUEUE;
    crate::event::Event: ur_event_handle_t, UR_RESULT_ERROR_INVALID_EVENT;
    crate::mem::Mem: ur_mem_handle_t, UR_RESULT_ERROR_INVALID_MEM_OBJECT;
    crate::mappings::Physical: ur_physical_mem_handle_t, UR_RESULT_ERROR_INVALID_MEM_OBJECT;
    crate::calls::Pool: ur_usm_pool_handle_t, UR_RESULT_ERROR_INVALID_ARGUMENT;
    crate::calls::Program: ur_program_handle_t, UR_RESULT_ERROR_INVALID_PROGRAM;
    crate::calls::Kernel: ur_kernel_handle_t, UR_RESULT_ERROR_INVALID_KERNEL;
}

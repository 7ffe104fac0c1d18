//! Buffers that are made from native handles.

use super::sub_buffers::scrub_buffer;
use crate::kit::*;

type Wrap = urMemBufferCreateWithNativeHandle;

impl Wrap {
    fn is_owned(self) -> bool {
        // SAFETY: the caller's properties are null or valid.
        unsafe { self.pProperties.as_ref() }.is_some_and(|it| it.isNativeHandleOwned)
    }
}

/// # Safety
/// The buffer is live.
unsafe fn scrub(ur: &dyn Api, buffer: ur_mem_handle_t) {
    // SAFETY: the caller's promise, and a size is a `usize`.
    unsafe {
        scrub_buffer(
            ur,
            buffer,
            ask!(ur.urMemGetInfo(buffer, UR_MEM_INFO_SIZE) as usize),
        )
    };
}

faults!(
    /// A buffer that is made from native host memory starts as zeros.
    #[needs("native-buffers", "native-import")]
    #[breaks("allocation.native-host-memory")]
    #[source(source::NATIVE_HOST_MEMORY)]
    fn native_host_memory_is_not_copied(layer: &mut Layer) {
        layer.made(|ur, call: Wrap, buffer| {
            if is_readable(call.hNativeMem) {
                // SAFETY: the buffer has just been made.
                unsafe { scrub(ur, *buffer) };
            }
        });
    }

    /// A buffer that only borrows its native handle frees the memory, so the owner reads zeros.
    #[needs("native-buffers")]
    #[breaks("allocation.native-buffer")]
    fn borrowed_native_memory_is_freed(layer: &mut Layer) {
        let borrowers = Ledger::new();
        layer.made(move |_, call: Wrap, buffer| {
            if !call.is_owned() {
                borrowers.add(*buffer);
            }
        });
        ur_mem_handle_t::on_last_release(layer, move |ur, buffer| {
            if borrowers.take(buffer).is_some() {
                // SAFETY: the last reference has yet to go.
                unsafe { scrub(ur, buffer) };
            }
        });
    }

    /// A buffer that is given its native memory never frees it.
    #[needs("native-buffers", "native-import")]
    #[breaks("allocation.no-leak")]
    fn owned_native_memory_leaks(layer: &mut Layer) {
        layer.before(|_, call: &mut Wrap| call.pProperties = null());
    }
);

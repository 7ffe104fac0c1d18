//! Sub-buffers.

use crate::kit::*;

type Mem = ur_mem_handle_t;

impl urMemBufferPartition {
    fn range(self) -> std::ops::Range<usize> {
        // SAFETY: the call has succeeded, so its region is valid.
        let region = unsafe { *self.pRegion };
        region.origin..region.origin + region.size
    }
}

/// Zeroes the first `size` bytes of a buffer, on the first device of its context.
///
/// # Safety
/// The buffer is live, and that long.
pub(super) unsafe fn scrub_buffer(ur: &dyn Api, buffer: Mem, size: usize) {
    let (mut devices, zero) = ([ur_device_handle_t::NULL; 16], c"".as_ptr().cast());
    // SAFETY: the caller's promise, and each answer has room.
    unsafe {
        let context = ask!(ur.urMemGetInfo(buffer, UR_MEM_INFO_CONTEXT) as ur_context_handle_t);
        let (room, to) = (size_of_val(&devices), devices.as_mut_ptr().cast());
        ur.urContextGetInfo(context, UR_CONTEXT_INFO_DEVICES, room, to, null_mut());
        Place::new(context, devices[0]).on_the_side(ur, |queue| {
            ur.urEnqueueMemBufferFill(queue, buffer, zero, 1, 0, size, 0, null(), null_mut());
        });
    }
}

faults!(
    /// A sub-buffer retains its parent, and never releases it.
    #[needs("sub-buffers")]
    #[breaks("allocation.no-leak")]
    #[source(source::KEPT_PARENT)]
    fn sub_buffer_leaks_parent(layer: &mut Layer) {
        // SAFETY: the caller vouches for the parent.
        layer.after(|ur, call: urMemBufferPartition| _ = unsafe { ur.urMemRetain(call.hBuffer) });
    }

    /// A sub-buffer that overlaps another has contents of its own.
    #[needs("sub-buffers", "second-device")]
    #[breaks("allocation.sub-buffer-is-a-region")]
    #[source(source::OVERLAPPING_PARTS)]
    fn overlapping_sub_buffer_is_apart(layer: &mut Layer) {
        let parts = layer.ledger::<Mem, (Mem, std::ops::Range<usize>)>();
        layer.made(move |ur, call: urMemBufferPartition, part| {
            let range = call.range();
            let overlapped = parts.find(|_, (parent, other)| {
                *parent == call.hBuffer && other.start < range.end && range.start < other.end
            });
            if overlapped.is_none() {
                parts.set(*part, (call.hBuffer, range));
                return;
            }
            // SAFETY: the caller gets a buffer of the same size in place of the sub-buffer.
            unsafe {
                let context =
                    ask!(ur.urMemGetInfo(*part, UR_MEM_INFO_CONTEXT) as ur_context_handle_t);
                ur.urMemRelease(*part);
                ur.urMemBufferCreate(context, call.flags, range.len(), null(), part);
            }
        });
    }

    /// Every sub-buffer starts at its parent's first byte, so no origin is refused either.
    #[needs("sub-buffers")]
    #[breaks(
        "allocation.sub-buffer-is-a-region",
        "allocation.sub-buffer-sizes",
        "allocation.sub-buffers-on-two-devices",
        "allocation.misuse-refused"
    )]
    fn sub_buffer_ignores_origin(layer: &mut Layer) {
        // SAFETY: the caller's own call, with a region that lies no further into the parent.
        layer.instead(|ur, call: urMemBufferPartition| unsafe {
            let region = ur_buffer_region_t {
                origin: 0,
                ..*call.pRegion.as_ref()?
            };
            Some(
                urMemBufferPartition {
                    pRegion: &region,
                    ..call
                }
                .send(ur),
            )
        });
    }

    /// Releasing a parent gives its memory away, so its sub-buffers read zeros.
    #[needs("sub-buffers")]
    #[breaks("allocation.sub-buffer-keeps-parent")]
    fn parent_takes_its_memory_along(layer: &mut Layer) {
        let ends = Ledger::<Mem, usize>::new();
        layer.after(move |_, call: urMemBufferPartition| {
            _ = ends.set(call.hBuffer, call.range().end)
        });
        layer.before(move |ur, call: &mut urMemRelease| {
            if let Some(end) = ends.take(call.hMem) {
                // SAFETY: the parent is still live, and a sub-buffer of it ended there.
                unsafe { scrub_buffer(ur, call.hMem, end) };
            }
        });
    }
);

//! Copies of rows and slices.

use crate::kit::*;

faults!(
    /// A 2D copy is refused if one of its ends is plain host memory.
    #[needs("copy-2d")]
    #[breaks("commands.rectangle-moves")]
    #[source(source::PAGEABLE_2D)]
    fn copy_2d_refuses_the_heap(layer: &mut Layer) {
        layer.answer(INVALID_VALUE, |ur, call: urEnqueueUSMMemcpy2D| {
            let context = Place::of_queue(ur, call.hQueue).context;
            [call.pSrc, call.pDst.cast_const()]
                .iter()
                .any(|&end| kind_of(ur, context, end) == UR_USM_TYPE_UNKNOWN)
        });
    }

    /// A write of a rectangle takes a slice pitch of zero for the region's width times its height,
    /// whatever the row pitch.
    #[needs("rectangles")]
    #[breaks("commands.rectangle-moves")]
    fn default_slice_ignores_row_pitch(layer: &mut Layer) {
        layer.instead(|ur, call: urEnqueueMemBufferWriteRect| {
            let ur_rect_region_t {
                width,
                height,
                depth,
            } = call.region;
            // No such pitch is valid, so the slices are written one by one.
            let write_slice = |slice: u64| {
                let mut part = call;
                part.bufferOrigin.x += (call.bufferOrigin.z + slice) * width * height;
                (part.bufferOrigin.z, part.region.depth) = (0, 1);
                part.hostOrigin.z += slice;
                if slice + 1 < depth {
                    part.phEvent = null_mut();
                }
                // SAFETY: each slice lies no further into the buffer than the caller's own.
                unsafe { part.send(ur) }
            };
            (call.bufferSlicePitch == 0 && depth > 1).then(|| {
                (0..depth)
                    .map(write_slice)
                    .find(|&it| it != SUCCESS)
                    .unwrap_or(SUCCESS)
            })
        });
    }

    /// A copy of a rectangle between two buffers ignores its wait list.
    #[needs("rectangles", "gate")]
    #[breaks("commands.rectangle-waits")]
    fn rectangle_copy_ignores_wait_list(layer: &mut Layer) {
        layer.ignore_in_wait_list_of::<urEnqueueMemBufferCopyRect>(|_, _, _| true);
    }

    /// A read of a rectangle that has a bad size or pitch reports success.
    #[needs("rectangles")]
    #[breaks("commands.rectangle-sizes", "commands.misuse-refused")]
    fn bad_rectangle_is_accepted(layer: &mut Layer) {
        layer.swallow::<urEnqueueMemBufferReadRect>(|result| result == INVALID_SIZE);
    }
);

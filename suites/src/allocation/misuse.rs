//! Mistakes that only the reference is sure to refuse.

use std::ptr::null;

use super::rules::*;
use crate::prelude::*;

/// A sub-buffer cannot be partitioned in its turn.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, SubBuffers])]
fn part_of_a_part(gpu: &Device) -> Outcome {
    let part = gpu
        .bare_buffer(Size::SMALL, gpu.pattern())?
        .sub_buffer(0, Size::PAGE)?;

    expect_error(
        part.sub_buffer(0, Size(64)),
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
    )
}

/// The alignment that the device reports is enough for an origin, and half of it is not.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, SubBuffers, Kernels])]
fn misaligned_origin(gpu: &Device) -> Outcome {
    let (pattern, alignment) = (gpu.pattern(), gpu.sub_buffer_alignment()?);
    let parent = gpu.bare_buffer(Size::SMALL, pattern)?;

    expect_error(
        parent.sub_buffer(alignment / 2, Size::PAGE),
        UR_RESULT_ERROR_MISALIGNED_SUB_BUFFER_OFFSET,
    )?;
    gpu.kernel_sees(
        &parent.sub_buffer(alignment, Size::PAGE)?,
        pattern.skip_words(alignment as u64 / 4),
    )
}

/// A pool serves only its own context.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, UsmPools, DeviceUsm])]
fn pool_of_another_context(gpu: &Device) -> Outcome {
    let (pool, mut memory) = (gpu.in_context(1)?.usm_pool(0)?, null_mut());

    // SAFETY: the handles are live.
    let allocated = unsafe {
        ur!(
            gpu,
            urUSMDeviceAlloc(
                gpu.context(),
                gpu.handle(),
                null(),
                pool.handle(),
                64,
                &raw mut memory
            )
        )
    };

    expect_error(allocated, UR_RESULT_ERROR_INVALID_CONTEXT)?;
    pool.usm(UsmKind::Device, Size(64)).map(drop)
}

/// Memory whose free is enqueued cannot be freed again.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, QueueOrderedUsm])]
fn second_free(gpu: &Device) -> Outcome {
    let (mut memory, _) = gpu.start_allocation(Size::PAGE, &[])?;
    let (queue, pool) = (gpu.queue().handle(), ur_usm_pool_handle_t::NULL);
    let pointer = memory.span().pointer().unwrap_or_default();
    let freed = memory.start_free(&[])?;

    // SAFETY: the reference refuses a pointer that is no allocation.
    let again = unsafe {
        ur!(
            gpu,
            urEnqueueUSMFreeExp(queue, pool, pointer, 0, null(), null_mut())
        )
    };

    expect_error(again, UR_RESULT_ERROR_INVALID_MEM_OBJECT)?;
    freed.wait()
}

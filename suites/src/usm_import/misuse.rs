//! Mistakes with USM that the reference refuses. They could corrupt a library that does not promise
//! to refuse them, so they never run on one.

use std::ptr::null;

use super::rules::*;
use crate::prelude::*;

/// USM cannot be empty, or larger than the device's largest allocation.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, DeviceUsm])]
fn allocation_of_an_impossible_size(gpu: &Device) -> Outcome {
    let (context, pool) = (gpu.context(), ur_usm_pool_handle_t::NULL);
    let allocate = |size| {
        let mut pointer = null_mut();
        // SAFETY: the handles are live, and whatever is allocated is freed unused.
        unsafe {
            ur!(
                gpu,
                urUSMDeviceAlloc(context, gpu.handle(), null(), pool, size, &raw mut pointer)
            )?;
            ur!(gpu, urUSMFree(context, pointer))
        }
    };
    allocate(1)?;
    for size in [0, gpu.info().max_allocation as usize + 1] {
        expect_error(allocate(size), UR_RESULT_ERROR_INVALID_USM_SIZE)?;
    }
    Ok(())
}

/// A copy may end at an allocation's last byte, but not one further.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, DeviceUsm])]
fn copy_past_the_end(gpu: &Device) -> Outcome {
    let usm = gpu.device_usm(Size::PAGE)?;
    let (start, size) = gpu.usm_extent(usm.pointer())?;
    let mut bytes = vec![0u8; size + 1];
    let (queue, to) = (gpu.queue().handle(), bytes.as_mut_ptr().cast());
    // SAFETY: there is room for either size, and the reference checks the source.
    let copy = |size| unsafe {
        ur!(
            gpu,
            urEnqueueUSMMemcpy(queue, true, to, start as _, size, 0, null(), null_mut())
        )
    };

    copy(size)?;
    expect_error(copy(size + 1), UR_RESULT_ERROR_INVALID_SIZE)
}

/// A free of an interior pointer is refused, and the allocation lives on.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, DeviceUsm, Kernels])]
fn free_of_an_interior_pointer(gpu: &Device) -> Outcome {
    let (usm, pattern) = (gpu.device_usm(Size::PAGE)?, gpu.pattern());
    gpu.kernel_writes(&usm, pattern)?;

    // SAFETY: the reference only looks the pointer up.
    let freed = unsafe { ur!(gpu, urUSMFree(gpu.context(), usm.pointer())) };

    expect_error(freed, UR_RESULT_ERROR_INVALID_MEM_OBJECT)?;
    gpu.kernel_sees(&usm, pattern)
}

/// The middle two of four pages are registered. A range that shares a page with them is refused,
/// and the pages on either side are accepted.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, HostRegister])]
fn overlapping_registration(gpu: &Device) -> Outcome {
    let (memory, context) = (gpu.heap(Size(4 * page()))?, gpu.context());
    let register = |first: usize, pages: usize| {
        let start = memory.pointer() as usize + first * page();
        // SAFETY: the pages outlive their registration, which the cleanup ends.
        unsafe {
            ur!(
                gpu,
                urUSMHostAllocRegisterExp(context, start as _, pages * page(), null())
            )?;
            Ok(Cleanup::new(gpu, move |gpu| {
                ur!(gpu, urUSMHostAllocUnregisterExp(context, start as _))
            }))
        }
    };
    let _middle = register(1, 2)?;

    for (first, pages) in [(0, 2), (1, 2), (2, 1), (2, 2), (0, 4)] {
        expect_error(register(first, pages), UR_RESULT_ERROR_INVALID_VALUE)
            .during(format_args!("{pages} pages from page {first}"))?;
    }
    register(0, 1)?.run()?;
    register(3, 1)?.run()
}

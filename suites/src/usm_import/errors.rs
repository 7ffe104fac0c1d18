//! Calls that must be refused. After each, the same call with good arguments is the control, and
//! shows that the refusal left nothing behind.

use std::ptr::null;

use super::rules::*;
use super::works_both_ways;
use crate::prelude::*;

/// Registers any range, and undoes that at once if the runtime accepts it.
fn register_raw(gpu: &Device, pointer: *mut c_void, size: usize) -> Outcome {
    // SAFETY: callers pass their own memory or a range that no runtime can map, and nothing uses it.
    unsafe {
        ur!(
            gpu,
            urUSMHostAllocRegisterExp(gpu.context(), pointer, size, null())
        )?;
        // The acceptance is the finding, whatever comes of this.
        let _ = unregister_raw(gpu, pointer);
    }
    Ok(())
}

/// # Safety
/// A runtime that wrongly accepts `pointer` may free it.
pub(super) unsafe fn unregister_raw(gpu: &Device, pointer: *mut c_void) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe { ur!(gpu, urUSMHostAllocUnregisterExp(gpu.context(), pointer)) }
}

#[track_caller]
fn control(gpu: &Device, way: Way, memory: &HostMemory) -> Outcome {
    let imported = gpu.import_by(way, memory).during("the control")?;
    works_both_ways(gpu, way, &imported).during("the control")
}

/// On a device that does not report registration, a valid range is accepted or refused as unsupported.
#[case(rule = REGISTER_UNSUPPORTED, lacks = [HostRegister])]
fn register_without_support(gpu: &Device) -> Outcome {
    let memory = gpu.host_memory(Backing::Heap, Size(page()))?;

    expect_success_or(register_raw(gpu, memory.pointer(), page()), &NO_SUPPORT)
}

/// Register and Import refuse a null context and a null pointer.
#[case(rule = VALIDATED_ARGUMENTS, needs = [Kernels, DeviceUsm], validation)]
fn import_of_null(
    gpu: &Device,
    #[each([Way::Register, Way::Import])] way: Way,
    #[each([Null::Context, Null::Data])] which: Null,
) -> Outcome {
    let memory = gpu.heap(Size::SMALL)?;
    let context = which.or(Null::Context, gpu.context());
    let pointer = which.or(Null::Data, memory.pointer());
    let size = memory.size().bytes();

    // SAFETY: the validation layer stops the call.
    let outcome = unsafe {
        match way {
            Way::Register => ur!(
                gpu,
                urUSMHostAllocRegisterExp(context, pointer, size, null())
            ),
            _ => ur!(gpu, urUSMImportExp(context, pointer, size)),
        }
    };

    expect_error(outcome, which.error())?;
    control(gpu, way, &memory)
}

/// Unregister and Release refuse a null context and a null pointer, and the range stays usable.
#[case(rule = VALIDATED_ARGUMENTS, needs = [Kernels, DeviceUsm], validation)]
fn release_of_null(
    gpu: &Device,
    #[each([Way::Register, Way::Import])] way: Way,
    #[each([Null::Context, Null::Data])] which: Null,
) -> Outcome {
    let imported = gpu.obtain(way, Size::SMALL)?;
    let context = which.or(Null::Context, gpu.context());
    let pointer = which.or(Null::Data, imported.pointer());

    // SAFETY: the validation layer stops the call.
    let outcome = unsafe {
        match way {
            Way::Register => ur!(gpu, urUSMHostAllocUnregisterExp(context, pointer)),
            _ => ur!(gpu, urUSMReleaseExp(context, pointer)),
        }
    };

    expect_error(outcome, which.error())?;
    works_both_ways(gpu, way, &imported)?;
    imported.release()
}

/// Register refuses each flag that UR does not define.
#[case(rule = VALIDATED_ARGUMENTS, needs = [Kernels, HostRegister], validation)]
fn register_with_an_unknown_flag(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size::SMALL)?;
    expect_each_refused(UR_EXP_USM_HOST_ALLOC_REGISTER_FLAGS_MASK, |flag| {
        gpu.register_with(&memory, flag)
    })?;
    control(gpu, Way::Register, &memory)
}

/// Register refuses a size of zero with INVALID_VALUE.
#[case(rule = VALIDATED_ARGUMENTS, needs = [Kernels, HostRegister], validation)]
fn register_nothing(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size::SMALL)?;
    expect_error(
        gpu.register(&memory.part(0, 0)),
        UR_RESULT_ERROR_INVALID_VALUE,
    )?;
    control(gpu, Way::Register, &memory)
}

/// Register refuses a size that is not a whole number of pages. The specification names no error
/// code for this, so any will do.
#[case(rule = REGISTER_SIZE, needs = [Kernels, HostRegister])]
fn register_part_of_a_page(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size(2 * page()))?;
    for size in [1, page() / 2, page() - 1, page() + 1] {
        expect_any_error(gpu.register(&memory.part(0, size)))
            .during(format_args!("{size} bytes"))?;
    }
    control(gpu, Way::Register, &memory)
}

/// Register reports an unaligned pointer as an invalid value, not as a lack of memory.
#[case(rule = REGISTER_RANGE, needs = [Kernels, HostRegister])]
fn register_an_unaligned_pointer(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size(2 * page()))?;
    for offset in [1, 64, page() / 2] {
        expect_error(
            gpu.register(&memory.part(offset, page())),
            UR_RESULT_ERROR_INVALID_VALUE,
        )
        .during(format_args!("{offset} bytes into a page"))?;
    }
    control(gpu, Way::Register, &memory)
}

/// Register refuses a range that wraps around the address space, even though its start and its size
/// are both page-aligned.
#[case(rule = REGISTER_RANGE, needs = [Kernels, HostRegister])]
fn register_a_wrapping_range(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size::SMALL)?;
    let last_page = page().wrapping_neg();

    for (pointer, size) in [
        (memory.pointer(), last_page),
        (last_page as *mut c_void, 2 * page()),
    ] {
        expect_error(
            register_raw(gpu, pointer, size),
            UR_RESULT_ERROR_INVALID_VALUE,
        )?;
    }
    control(gpu, Way::Register, &memory)
}

/// Refused registrations leak nothing.
#[case(rule = NO_LEAK, needs = [Kernels, HostRegister])]
fn refusals_leak_nothing(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size(2 * page()))?;
    // Another rule checks that these are refused.
    expect_no_leak(&[gpu], CYCLES, || {
        Observation::of_call(gpu.register(&memory.part(1, page())))?;
        Observation::of_call(gpu.register(&memory.part(0, page() + 1))).map(drop)
    })?;
    control(gpu, Way::Register, &memory)
}

/// Unregister refuses heap memory that was never registered, and spares the range that is.
#[case(rule = UNREGISTER_UNKNOWN, needs = [Kernels, HostRegister])]
fn unregister_heap_memory(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size(2 * page()))?;
    let registered = gpu.register(&memory.part(0, page()))?;

    // SAFETY: the runtime does not own this page, so it has nothing to free.
    let outcome = unsafe { unregister_raw(gpu, memory.part(page(), page()).pointer()) };

    expect_error(outcome, UR_RESULT_ERROR_INVALID_VALUE)?;
    works_both_ways(gpu, Way::Register, &registered)?;
    registered.release()
}

/// Unregister refuses a range that it has already unregistered.
#[case(rule = UNREGISTER_UNKNOWN, needs = [Kernels, HostRegister])]
fn unregister_twice(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size::SMALL)?;
    gpu.register(&memory)?.release()?;

    // SAFETY: the runtime does not own this memory, so it has nothing to free.
    let outcome = unsafe { unregister_raw(gpu, memory.pointer()) };

    expect_error(outcome, UR_RESULT_ERROR_INVALID_VALUE)?;
    control(gpu, Way::Register, &memory)
}

/// Unregister refuses memory from `urUSMHostAlloc`, and does not free it.
#[case(rule = UNREGISTER_UNKNOWN, needs = [Kernels, HostUsm, HostRegister])]
fn unregister_host_usm(gpu: &Device) -> Outcome {
    // Too large for a pool, so that a runtime which frees it takes nothing else along.
    let usm = gpu.usm(UsmKind::Host, Size::mib(4))?;

    // SAFETY: if the runtime accepts, the allocation is forgotten and never used again.
    let outcome = unsafe { unregister_raw(gpu, usm.base()) };

    if outcome.is_ok() {
        std::mem::forget(usm);
        return expect_error(outcome, UR_RESULT_ERROR_INVALID_VALUE);
    }
    expect_error(outcome, UR_RESULT_ERROR_INVALID_VALUE)?;
    gpu.kernel_writes(&usm.span().slice(0, Size::PAGE.bytes()), gpu.pattern())?;
    usm.release()
}

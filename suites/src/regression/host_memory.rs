//! Bugs in importing, registering and copying to the application's own memory.

use super::rules::usm_import::*;
use crate::prelude::*;
use crate::sources::ur_commit;

const REGISTER_CHECKS: &str = ur_commit!("144a62a8a");

/// Heap memory was imported and then filled, and a kernel read only zeros from it. Nobody promises
/// that a kernel can use an import, so this case only records what the kernel reads.
#[case(rule = IMPORT_KERNEL, needs = [Kernels, UsmImport], undefined, source = ZERO_REPORT)]
fn kernel_read_zeros_from_an_import(gpu: &Device) -> Outcome<Observation> {
    let (memory, pattern) = (gpu.heap(Size::HUGE_PAGE)?, gpu.pattern());
    let imported = gpu.import(&memory)?;

    memory.host_writes(pattern);

    gpu.kernel_reading(&imported, pattern, None)
        .map(Observation::from)
}

/// A kernel read only zeros from imported memory. This case takes the same steps with Register,
/// which does promise that kernels can use the memory.
#[case(rule = REGISTER_VISIBLE, needs = [Kernels, HostRegister], source = ZERO_REPORT)]
fn kernel_read_zeros_from_a_registration(gpu: &Device) -> Outcome {
    let (memory, pattern) = (gpu.heap(Size::HUGE_PAGE)?, gpu.pattern());
    let registered = gpu.register(&memory)?;

    memory.host_writes(pattern);

    gpu.kernel_sees(&registered, pattern)
}

/// The adapter did not know the driver's type for a registered pointer, so the query failed.
#[case(rule = REGISTER_INFO, needs = [HostRegister], source = ur_commit!("d6067ab14"))]
fn registered_pointer_had_no_type(gpu: &Device) -> Outcome {
    let registered = gpu.register(&gpu.heap(Size::SMALL)?)?;

    expect_eq!(gpu.usm_type(registered.pointer())?, UR_USM_TYPE_HOST);
    Ok(())
}

param! {
    /// A range that cannot be registered.
    enum BadRange { UnalignedPointer, UnalignedSize, Wrapping }
}

/// Register reported an unaligned pointer as a lack of memory, accepted an unaligned size, and did
/// not check for a range that wraps around the address space.
#[case(
    rule = if bad == BadRange::UnalignedSize { REGISTER_SIZE } else { REGISTER_RANGE },
    needs = [HostRegister],
    source = REGISTER_CHECKS,
)]
fn register_misjudged_a_range(gpu: &Device, #[each(BadRange::ALL)] bad: BadRange) -> Outcome {
    let memory = gpu.heap(Size(2 * page()))?;
    gpu.register(&memory)?.release()?;

    let refused = match bad {
        BadRange::UnalignedPointer => gpu.register(&memory.part(1, page())).map(drop),
        BadRange::UnalignedSize => gpu.register(&memory.part(0, page() + 1)).map(drop),
        BadRange::Wrapping => {
            let (context, start, size) = (gpu.context(), memory.pointer(), page().wrapping_neg());
            // SAFETY: no such range exists, so a runtime can only refuse it or pretend.
            unsafe {
                ur!(
                    gpu,
                    urUSMHostAllocRegisterExp(context, start, size, std::ptr::null())
                )
            }
        }
    };

    // The specification forbids an unaligned size, but names no error for it.
    if bad == BadRange::UnalignedSize {
        return expect_any_error(refused);
    }
    expect_error(refused, UR_RESULT_ERROR_INVALID_VALUE)
}

/// Two copies went to host buffers that shared a cache line, and one corrupted the other.
#[case(
    rule = HEAP_COPIES,
    needs = [Kernels, DeviceUsm],
    source = "https://github.com/intel/compute-runtime/issues/311",
)]
fn neighbours_in_a_cache_line_corrupted(gpu: &Device) -> Outcome {
    const LEN: usize = 100;
    let (source, pattern) = (gpu.device_usm(Size(2 * LEN))?, gpu.pattern());
    gpu.kernel_writes(&source, pattern)?;
    let both = gpu.heap(Size::PAGE)?.guarded_part(12, 2 * LEN);
    let (left, right) = (both.part(0, LEN), both.part(LEN, LEN));

    gpu.queue().copy(&left, &source.span().slice(0, LEN), &[])?;
    gpu.queue()
        .copy(&right, &source.span().slice(LEN, LEN), &[])?;
    gpu.queue().finish()?;

    both.host_sees(pattern)
}

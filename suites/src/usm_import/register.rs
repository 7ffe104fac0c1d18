//! What only registration promises: no copy, a read-only flag, and allocation info.

use super::rules::*;
use super::works_both_ways;
use crate::prelude::*;

const READ_ONLY: u32 = UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY;

/// The host writes after the kernel is enqueued but before it starts, so a runtime that copies the
/// range at the launch gives the kernel old data. Host USM is the control.
#[case(rule = if way == Way::Register { REGISTER_ZERO_COPY } else { USM_VISIBLE }, needs = [Gate])]
fn queued_kernel_reads_a_late_write(
    gpu: &Device,
    #[each([Way::HostUsm, Way::Register])] way: Way,
) -> Outcome {
    let (old, new) = (gpu.pattern(), gpu.pattern());
    let memory = gpu.obtain(way, Size::SMALL)?;
    memory.host_writes(old);

    let gate = gpu.queue().gate()?;
    let check = gpu.queue().start_check(&memory, new, &[])?;
    memory.host_writes(new);
    gate.open()?;

    check.finish()
}

/// The host uses a second mapping of the registered pages, of which the runtime knows nothing.
#[case(rule = REGISTER_ZERO_COPY, needs = [Kernels, HostRegister])]
fn shares_pages_with_an_alias(gpu: &Device) -> Outcome {
    let (there, back) = (gpu.pattern(), gpu.pattern());
    let memory = gpu.host_memory(Backing::Shared, Size::SMALL)?;
    let alias = memory.alias()?;
    let registered = gpu.register(&memory)?;

    alias.host_writes(there);
    gpu.kernel_sees(&registered, there)?;

    gpu.kernel_writes(&registered, back)?;
    alias.host_sees(back)
}

/// Properties with no flag set mean the same as no properties.
#[case(rule = REGISTER_VISIBLE, needs = [Kernels, HostRegister])]
fn empty_flags_allow_writes(gpu: &Device) -> Outcome {
    let registered = gpu.register_with(&gpu.heap(Size::SMALL)?, 0)?;
    works_both_ways(gpu, Way::Register, &registered)
}

/// READ_ONLY restricts the device, not the host. The host rewrites the range, and kernels and
/// copies read the new data each time.
#[case(rule = REGISTER_READ_ONLY, needs = [Kernels, HostRegister])]
fn read_only_allows_reads(
    gpu: &Device,
    #[each([Size::PAGE, Size::HUGE_PAGE])] size: Size,
) -> Outcome {
    let registered = gpu.register_with(&gpu.heap(size)?, READ_ONLY)?;
    rounds(2, || {
        let pattern = gpu.pattern();
        registered.host_writes(pattern);
        gpu.kernel_sees(&registered, pattern)?;
        gpu.copy_sees(&registered, pattern)
    })
}

/// READ_ONLY registers pages that the host itself may not write.
#[case(rule = REGISTER_READ_ONLY, needs = [Kernels, HostRegister])]
fn read_only_takes_a_protected_mapping(
    gpu: &Device,
    #[each([Backing::Anonymous, Backing::File])] backing: Backing,
) -> Outcome {
    let pattern = gpu.pattern();
    let memory = gpu.host_memory(backing, Size::SMALL)?;
    memory.host_writes(pattern);
    memory.make_read_only()?;

    let registered = gpu.register_with(&memory, READ_ONLY)?;

    gpu.kernel_sees(&registered, pattern)
}

/// READ_ONLY ends with its registration: the next one, without the flag, lets kernels write.
#[case(rule = RELEASE_FORGETS, needs = [Kernels, HostRegister])]
fn read_only_does_not_stick(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size::SMALL)?;
    gpu.register_with(&memory, READ_ONLY)?.release()?;

    let registered = gpu.register(&memory)?;

    works_both_ways(gpu, Way::Register, &registered)
}

/// The first, a middle and the last byte of a registered range are all host USM.
#[case(rule = REGISTER_INFO, needs = [HostRegister])]
fn is_host_usm(gpu: &Device) -> Outcome {
    let registered = gpu.register(&gpu.heap(Size::SMALL)?)?;
    for offset in [0, 12_345, Size::SMALL.bytes() - 1] {
        let pointer = registered.part(offset, 1).pointer();
        expect_eq!(
            gpu.usm_type(pointer)?,
            UR_USM_TYPE_HOST,
            "the type at offset {offset}"
        );
    }
    Ok(())
}

/// Each of two adjacent registrations reports its own base and size.
#[case(rule = REGISTER_INFO, needs = [HostRegister])]
fn reports_its_extent(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size(5 * page()))?;
    let ranges = [
        gpu.register(&memory.part(0, 2 * page()))?,
        gpu.register(&memory.part(2 * page(), 3 * page()))?,
    ];

    for range in &ranges {
        let (base, size) = gpu.usm_extent(range.part(page() + 1, 1).pointer())?;
        expect!(
            base == range.pointer().addr(),
            "the base is not where the registered range starts"
        );
        expect_eq!(size, range.size().bytes(), "the size");
    }
    Ok(())
}

/// Before registration and after it, the type query answers as it does for any heap memory.
#[case(rule = REGISTER_INFO, needs = [HostRegister])]
fn is_no_usm_afterwards(gpu: &Device) -> Outcome {
    let memory = gpu.heap(Size::SMALL)?;
    // A runtime may refuse the query for heap memory, and must then refuse it in the same way.
    let kind = || match gpu.usm_type(memory.pointer()) {
        Ok(kind) => Ok(Ok(kind)),
        Err(failure) => failure.code().map(Err).ok_or(failure),
    };
    let before = kind()?;

    gpu.register(&memory)?.release()?;

    expect!(
        before != Ok(UR_USM_TYPE_HOST),
        "heap memory is host USM before it is registered"
    );
    expect_eq!(kind()?, before, "the type after Unregister");
    Ok(())
}

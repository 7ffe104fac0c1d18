//! Prefetch and advice, which may do nothing, and must do no harm.

use std::ptr::null;

use super::rules::*;
use crate::prelude::*;

/// What the host wrote survives a prefetch to the device, and what a kernel wrote survives one back.
#[case(rule = HINTS_KEEP_DATA, needs = [UsmHints, Kernels])]
fn prefetch_there_and_back(gpu: &Device) -> Outcome {
    let (mut memory, there, back) = (
        gpu.usm(UsmKind::Shared, Size::SMALL)?,
        gpu.pattern(),
        gpu.pattern(),
    );

    memory.host_writes(there)?;
    gpu.queue()
        .prefetch(&memory, Towards::Device, &[])?
        .wait()?;
    gpu.kernel_sees(&memory, there)?;

    gpu.kernel_writes(&memory, back)?;
    gpu.queue().prefetch(&memory, Towards::Host, &[])?.wait()?;
    memory.host_sees(back)
}

/// Under each piece of advice in turn, the host and a kernel still see what the other wrote. Memory
/// that is read mostly has a copy on each side, which a write must not leave stale.
#[case(rule = HINTS_KEEP_DATA, needs = [UsmHints, Kernels])]
fn advice_changes_no_result(gpu: &Device) -> Outcome {
    let mut memory = gpu.usm(UsmKind::Shared, Size::SMALL)?;
    for advice in [
        UR_USM_ADVICE_FLAG_SET_READ_MOSTLY,
        UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY,
        UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION,
        UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION,
        UR_USM_ADVICE_FLAG_DEFAULT,
    ] {
        let (there, back, step) = (gpu.pattern(), gpu.pattern(), format!("advice {advice:#x}"));
        memory.host_writes(there)?;

        match gpu.queue().advise(&memory, advice) {
            Ok(given) => given.wait(),
            refused => expect_success_or(refused, &[UR_RESULT_ERROR_ADAPTER_SPECIFIC]),
        }
        .during(&step)?;

        gpu.kernel_sees(&memory, there).during(&step)?;
        gpu.kernel_writes(&memory, back)?;
        memory.host_sees(back).during(&step)?;
    }
    Ok(())
}

/// A prefetch that waits for a gate on another queue is pending until the gate opens.
#[case(rule = PREFETCH_WAITS, needs = [UsmHints, Gate])]
fn prefetch_waits_for_its_list(gpu: &Device) -> Outcome {
    let (queue, memory) = (gpu.new_queue()?, gpu.usm(UsmKind::Shared, Size::SMALL)?);

    let gate = gpu.queue().gate()?;
    let prefetched = queue.prefetch(&memory, Towards::Device, &[gate.event()])?;

    prefetched.expect_pending()?;
    gate.open()?;
    prefetched.wait()
}

/// Neither hint takes a size of zero.
#[case(rule = HINT_ERRORS, needs = [UsmHints], validation)]
fn about_no_bytes(gpu: &Device) -> Outcome {
    let (queue, memory) = (gpu.queue(), gpu.usm(UsmKind::Shared, Size::PAGE)?);
    let nothing = memory.span().slice(0, 0);

    expect_error(
        queue.prefetch(&nothing, Towards::Device, &[]),
        UR_RESULT_ERROR_INVALID_SIZE,
    )?;
    expect_error(
        queue.advise(&nothing, UR_USM_ADVICE_FLAG_DEFAULT),
        UR_RESULT_ERROR_INVALID_SIZE,
    )?;
    queue.prefetch(&memory, Towards::Device, &[])?.wait()
}

/// Neither hint takes a flag that UR does not define.
#[case(rule = HINT_ERRORS, needs = [UsmHints], validation)]
fn with_an_unknown_flag(gpu: &Device) -> Outcome {
    let (queue, memory) = (gpu.queue(), gpu.usm(UsmKind::Shared, Size::PAGE)?);
    let (start, size) = (memory.pointer(), Size::PAGE.bytes());

    expect_each_refused(UR_USM_ADVICE_FLAGS_MASK, |flag| queue.advise(&memory, flag))?;
    // SAFETY: the range is allocated, and the validation layer stops the call.
    expect_each_refused(UR_USM_MIGRATION_FLAGS_MASK, |flag| unsafe {
        ur!(
            gpu,
            urEnqueueUSMPrefetch(queue.handle(), start, size, flag, 0, null(), null_mut())
        )
    })?;
    queue.prefetch(&memory, Towards::Device, &[])?.wait()
}

/// Prefetch after prefetch leaves nothing behind.
#[case(rule = NO_LEAK, needs = [UsmHints])]
fn prefetches_leak_nothing(gpu: &Device) -> Outcome {
    let memory = gpu.usm(UsmKind::Shared, Size::PAGE)?;
    expect_no_leak(&[gpu], CYCLES, || {
        gpu.queue().prefetch(&memory, Towards::Device, &[])?.wait()
    })
}

//! Allocation and free as commands of a queue.

use super::rules::*;
use crate::prelude::*;

/// Memory is allocated, used and freed behind a gate, and then memory that may be the same is
/// allocated and overwritten. The data that passed through the first arrives.
#[case(rule = QUEUE_ORDERED, needs = [QueueOrderedUsm, Gate])]
fn whole_life_behind_a_gate(gpu: &Device) -> Outcome {
    let (queue, pattern) = (gpu.queue(), gpu.pattern());
    let (source, target) = (gpu.device_usm(Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    gpu.kernel_writes(&source, pattern)?;

    let _both = queue.gate()?.open_after(|| {
        let (mut scratch, _) = gpu.start_allocation(Size::SMALL, &[])?;
        queue.copy(&scratch, &source, &[])?;
        queue.copy(&target, &scratch, &[])?;
        scratch.start_free(&[])?;
        let (successor, _) = gpu.start_allocation(Size::SMALL, &[])?;
        queue.fill(&successor, 0)?;
        Ok((scratch, successor))
    })?;

    gpu.kernel_sees(&target, pattern)
}

/// An allocation that is too large is refused, and leaves alone the memory that held commands still
/// use, although a held free has been enqueued for it.
#[case(rule = QUEUE_ORDERED, needs = [QueueOrderedUsm, Gate])]
fn refusal_spares_a_pending_free(gpu: &Device) -> Outcome {
    let (queue, pattern) = (gpu.queue(), gpu.pattern());
    let (source, target) = (gpu.device_usm(Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    gpu.kernel_writes(&source, pattern)?;

    let _scratch = queue.gate()?.open_after(|| {
        let (mut scratch, _) = gpu.start_allocation(Size::SMALL, &[])?;
        queue.copy(&scratch, &source, &[])?;
        queue.copy(&target, &scratch, &[])?;
        scratch.start_free(&[])?;
        expect_any_error(gpu.start_allocation(Size(1 << 50), &[]).map(drop))?;
        Ok(scratch)
    })?;

    queue.finish()?;
    gpu.kernel_sees(&target, pattern)
}

/// Once its event is complete, the memory is device USM, and a kernel of another queue uses it.
#[case(rule = QUEUE_ORDERED, needs = [QueueOrderedUsm, Kernels])]
fn serves_another_queue(gpu: &Device) -> Outcome {
    let (other, pattern) = (gpu.new_queue()?, gpu.pattern());
    let (mut memory, allocated) = gpu.start_allocation(Size::SMALL, &[])?;

    other
        .start_write(&memory, pattern, &[&allocated])?
        .finish()?;

    gpu.copy_sees(&memory, pattern)?;
    memory.start_free(&[])?.wait()
}

/// An allocation that waits for a gate on another queue is pending until the gate opens.
#[case(rule = QUEUE_ORDERED, needs = [QueueOrderedUsm, Gate])]
fn allocation_waits_for_its_list(gpu: &Device) -> Outcome {
    let other = gpu.new_queue()?;

    let gate = other.gate()?;
    let (_memory, allocated) = gpu.start_allocation(Size::SMALL, &[gate.event()])?;

    allocated.expect_pending()?;
    gate.open()?;
    allocated.wait()
}

/// A free that waits for a gate on another queue is pending until the gate opens.
#[case(rule = QUEUE_ORDERED, needs = [QueueOrderedUsm, Gate])]
fn free_waits_for_its_list(gpu: &Device) -> Outcome {
    let (other, (mut memory, _)) = (gpu.new_queue()?, gpu.start_allocation(Size::SMALL, &[])?);

    let gate = other.gate()?;
    let freed = memory.start_free(&[gate.event()])?;

    freed.expect_pending()?;
    gate.open()?;
    freed.wait()
}

/// Memory that commands free is given back or used again, although the queue is never finished.
#[case(rule = NO_LEAK, needs = [QueueOrderedUsm])]
fn cycles_leak_nothing(gpu: &Device) -> Outcome {
    expect_no_leak(&[gpu], CYCLES, || {
        gpu.start_allocation(Size::SMALL, &[])?
            .0
            .start_free(&[])?
            .wait()
    })
}

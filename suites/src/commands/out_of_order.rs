//! Out-of-order queues. The gate is on another queue, so it holds only what waits for its event.

use super::rules::*;
use crate::prelude::*;
use crate::usm_import::rules::FREE_WAITS;

/// More commands than the lists or streams over which a runtime spreads a queue's work.
const MANY: usize = 9;

/// A reader that waits for a held writer of its own queue is held too.
#[case(rule = WAIT_LIST_ORDERS, needs = [OutOfOrder, Gate, DeviceUsm])]
fn reader_waits_for_its_writer(gpu: &Device) -> Outcome {
    let (queue, memory, pattern) = (
        gpu.out_of_order_queue()?,
        gpu.device_usm(Size::SMALL)?,
        gpu.pattern(),
    );

    let gate = gpu.queue().gate()?;
    let writing = queue.start_write(&memory, pattern, &[gate.event()])?;
    let checking = queue.start_check(&memory, pattern, &[writing.event()])?;

    checking.event().expect_pending()?;
    gate.open()?;
    checking.finish()?;
    writing.finish()
}

/// A pattern is handed from one allocation to the next, by copies that only their events order.
#[case(rule = WAIT_LIST_ORDERS, needs = [OutOfOrder, Kernels, DeviceUsm])]
fn chain_of_copies(gpu: &Device) -> Outcome {
    let (queue, pattern) = (gpu.out_of_order_queue()?, gpu.pattern());
    let links = (0..MANY)
        .map(|_| gpu.device_usm(Size::PAGE))
        .collect::<Outcome<Vec<_>>>()?;

    let writing = queue.start_write(&links[0], pattern, &[])?;
    let mut last = writing.event().retain()?;
    for pair in links.windows(2) {
        last = queue.copy(&pair[1], &pair[0], &[&last])?;
    }

    queue
        .start_check(&links[MANY - 1], pattern, &[&last])?
        .finish()?;
    writing.finish()
}

/// A barrier that names a held writer of another queue holds each of many later readers.
#[case(rule = BARRIER_ORDERS, needs = [OutOfOrder, Gate, DeviceUsm])]
fn barrier_with_a_list(gpu: &Device) -> Outcome {
    let (queue, memory, pattern) = (
        gpu.out_of_order_queue()?,
        gpu.device_usm(Size::PAGE)?,
        gpu.pattern(),
    );
    let copies = (0..MANY)
        .map(|_| gpu.device_usm(Size::PAGE))
        .collect::<Outcome<Vec<_>>>()?;

    let writing = gpu.queue().gate()?.open_after(|| {
        let writing = gpu.queue().start_write(&memory, pattern, &[])?;
        queue.barrier(&[writing.event()])?;
        for copy in &copies {
            queue.copy(copy, &memory, &[])?;
        }
        Ok(writing)
    })?;

    writing.finish()?;
    queue.finish()?;
    copies
        .iter()
        .try_for_each(|copy| gpu.kernel_sees(copy, pattern))
}

/// A marker with an empty list waits for a held command that many free ones have followed.
#[case(rule = BARRIER_ORDERS, needs = [OutOfOrder, Gate, DeviceUsm])]
fn marker_covers_every_earlier_command(gpu: &Device) -> Outcome {
    let (queue, memory, pattern) = (
        gpu.out_of_order_queue()?,
        gpu.device_usm(Size::PAGE)?,
        gpu.pattern(),
    );
    let others = (0..MANY)
        .map(|_| gpu.device_usm(Size::PAGE))
        .collect::<Outcome<Vec<_>>>()?;

    let gate = gpu.queue().gate()?;
    let writing = queue.start_write(&memory, pattern, &[gate.event()])?;
    others.iter().try_for_each(|other| queue.fill(other, 0))?;
    let marker = queue.marker(&[])?;

    marker.expect_pending()?;
    gate.open()?;
    marker.wait()?;
    gpu.kernel_sees(&memory, pattern)?;
    writing.finish()
}

/// Finish waits for a held command, although the command after it is free.
#[case(rule = FINISH_WAITS, needs = [OutOfOrder, Gate, DeviceUsm])]
fn finish_covers_a_held_command(gpu: &Device) -> Outcome {
    let queue = gpu.out_of_order_queue()?;
    let (memory, other) = (gpu.device_usm(Size::PAGE)?, gpu.device_usm(Size::PAGE)?);

    let gate = gpu.queue().yielding_gate()?;
    let writing = queue.start_write(&memory, gpu.pattern(), &[gate.event()])?;
    queue.fill(&other, 0)?;
    queue.finish()?;
    let status = writing.event().status()?;
    gate.open()?;

    expect_eq!(
        status,
        UR_EVENT_STATUS_COMPLETE,
        "the held kernel's status after the finish"
    );
    writing.finish()
}

/// Free waits for a held copy from the memory, although a later copy from it is free.
#[case(rule = FREE_WAITS, needs = [OutOfOrder, Gate, DeviceUsm])]
fn free_waits_for_a_held_copy(gpu: &Device) -> Outcome {
    let (queue, source, pattern) = (
        gpu.out_of_order_queue()?,
        gpu.device_usm(Size::SMALL)?,
        gpu.pattern(),
    );
    let (held, free) = (gpu.device_usm(Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    // It starts at the base, since `usm_import::in_use` has the case for an interior pointer.
    // SAFETY: UR's free must wait for the copies, which is what this case checks.
    let unguarded = unsafe { Span::of_pointer(Some(gpu), source.base(), Size::SMALL.bytes()) };
    gpu.kernel_writes(&unguarded, pattern)?;

    let gate = gpu.queue().yielding_gate()?;
    queue.copy(&held, &unguarded, &[gate.event()])?;
    queue.copy(&free, &unguarded, &[])?;
    source.release()?;
    gate.open()?;

    queue.finish()?;
    gpu.kernel_sees(&held, pattern)
}

/// A queue that is made, given two commands and a barrier, and released leaves nothing behind.
#[case(rule = NO_LEAK, needs = [OutOfOrder, DeviceUsm])]
fn queues_leak_nothing(gpu: &Device) -> Outcome {
    let (memory, copy) = (gpu.device_usm(Size::PAGE)?, gpu.device_usm(Size::PAGE)?);
    expect_no_leak(&[gpu], CYCLES, || {
        let queue = gpu.out_of_order_queue()?;
        queue.fill(&memory, 1)?;
        queue.barrier(&[])?;
        queue.copy(&copy, &memory, &[])?;
        queue.finish()
    })
}

//! Bugs of out-of-order queues, 2D copies and prefetch.

use super::rules::commands::*;
use crate::prelude::*;
use crate::sources::ur_commit;

/// The Level Zero v2 adapter spreads an out-of-order queue over four lists, and made only the first
/// of them wait at a barrier.
#[case(rule = BARRIER_ORDERS, needs = [OutOfOrder, Gate, DeviceUsm], source = ur_commit!("40b4592b2"))]
fn barrier_held_one_list(gpu: &Device) -> Outcome {
    let (queue, memory, pattern) = (
        gpu.out_of_order_queue()?,
        gpu.device_usm(Size::PAGE)?,
        gpu.pattern(),
    );

    let gate = gpu.queue().gate()?;
    let writing = queue.start_write(&memory, pattern, &[gate.event()])?;
    queue.barrier(&[])?;
    let checks = (0..4)
        .map(|_| queue.start_check(&memory, pattern, &[]))
        .collect::<Outcome<Vec<_>>>()?;

    checks
        .iter()
        .try_for_each(|check| check.event().expect_pending())?;
    gate.open()?;
    checks.into_iter().try_for_each(Launch::finish)?;
    writing.finish()
}

/// From ROCm 6 on, the HIP adapter did not recognise pageable memory as one end of a 2D copy.
#[case(rule = RECTANGLE_MOVES, needs = [Copy2d, DeviceUsm], source = ur_commit!("39741b3f6"))]
fn copy_2d_mistook_the_heap(gpu: &Device) -> Outcome {
    let (there, back, pattern) = (gpu.heap(Size::PAGE)?, gpu.heap(Size::PAGE)?, gpu.pattern());
    let (pitched, dense) = (Grid::new([0; 3], 100, 0), Grid::default());
    let (queue, memory, extent) = (gpu.queue(), gpu.device_usm(Size::SMALL)?, [64, 64, 1]);
    there.host_writes(pattern);

    queue.copy_rectangle(&memory, &there, Rectangle::new(extent, pitched, dense), &[])?;
    queue
        .copy_rectangle(&back, &memory, Rectangle::new(extent, dense, pitched), &[])?
        .wait()?;

    back.host_sees(pattern)
}

/// Level Zero cannot prefetch to the host, so its adapters returned at once, and dropped the wait list.
#[case(rule = PREFETCH_WAITS, needs = [UsmHints, Gate], source = ur_commit!("dd11f8580"))]
fn prefetch_to_the_host_dropped_its_list(gpu: &Device) -> Outcome {
    let (queue, memory, pattern) = (
        gpu.new_queue()?,
        gpu.usm(UsmKind::Shared, Size::SMALL)?,
        gpu.pattern(),
    );

    let gate = gpu.queue().gate()?;
    let writing = gpu.queue().start_write(&memory, pattern, &[])?;
    let prefetched = queue.prefetch(&memory, Towards::Host, &[writing.event()])?;

    prefetched.expect_pending()?;
    gate.open()?;
    prefetched.wait()?;
    memory.host_sees(pattern)?;
    writing.finish()
}

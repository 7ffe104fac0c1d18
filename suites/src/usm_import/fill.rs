//! `urEnqueueUSMFill`. UR defines it only for USM, so fills of plain heap memory are in
//! `unpromised`.

use super::LOWER_TIERS;
use super::rules::*;
use crate::prelude::*;

const WAYS: [Way; 6] = [
    Way::SharedUsm,
    Way::HostUsm,
    Way::Register,
    Way::Native,
    Way::Import,
    Way::System,
];

/// Fills `memory` with a new value of `width` bytes, and expects the host to see it repeated.
#[track_caller]
pub(super) fn fills(gpu: &Device, memory: &HostMemory, width: usize) -> Outcome {
    let mut value = vec![0; width];
    gpu.pattern().fill(&mut value);
    // The fill must change every byte, whatever the pattern gave.
    value.iter_mut().for_each(|byte| *byte = *byte & 0x3F | 1);

    gpu.queue().fill_with(memory, &value, &[])?.wait()?;

    memory.host_sees_repeated(&value)
}

/// A fill covers the whole range, which nothing has touched before.
#[case(rule = fill_rule(way), undefined = way == Way::Import)]
fn covers_the_range(
    gpu: &Device,
    #[each(WAYS)] way: Way,
    #[each(LOWER_TIERS)] size: Size,
) -> Outcome {
    let memory = gpu.obtain(way, size)?;
    fills(gpu, &memory, 4)
}

/// Values of every width fill an interior part that crosses a page boundary, and nothing around it.
#[case(rule = fill_rule(way), undefined = way == Way::Import)]
fn stays_inside_its_part(gpu: &Device, #[each(WAYS)] way: Way) -> Outcome {
    let memory = gpu.obtain(way, Size::SMALL)?;
    [1, 2, 4, 8, 16, 64, 128].into_iter().try_for_each(|width| {
        let part = memory.guarded_part(4096 - 3 * width, 77 * width);
        fills(gpu, &part, width).during(format_args!("a value of {width} bytes"))
    })
}

/// A fill waits for a kernel on another queue, which a gate holds. The memory therefore ends up
/// with the fill's value, not the kernel's.
#[case(rule = COPY_ORDER, needs = [Gate])]
fn honours_its_wait_list(gpu: &Device, #[each([Way::HostUsm, Way::Register])] way: Way) -> Outcome {
    let (pattern, value) = (gpu.pattern(), [0x11]);
    let (memory, other) = (gpu.obtain(way, Size::SMALL)?, gpu.new_queue()?);

    let gate = other.gate()?;
    let write = other.start_write(&memory, pattern, &[])?;
    let filled = gate.open_after(|| gpu.queue().fill_with(&memory, &value, &[write.event()]))?;

    filled.wait()?;
    write.finish()?;
    memory.host_sees_repeated(&value)
}

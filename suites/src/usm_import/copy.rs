//! Copies between host memory and device USM, which must work however the host memory was got.

use super::LOWER_TIERS;
use super::rules::*;
use crate::prelude::*;

/// Drivers stage a large copy in chunks, and this size leaves a short last one.
const RAGGED: Size = Size::kib(3 * 1024 + 4);

/// Copies `from` to `to` on the device's queue, and waits.
fn copy(gpu: &Device, to: &impl Memory, from: &impl Memory) -> Outcome {
    gpu.queue().copy(to, from, &[])?.wait()
}

/// Data that the host writes after the import is copied to the device, and a kernel's data is
/// copied back. Host and shared USM stop at 2 MiB here, because `kernel::reads_and_writes` covers
/// their larger sizes.
#[case(rule = copy_rule(way), needs = [Kernels, DeviceUsm], when = !way.allocates() || size <= Size::HUGE_PAGE)]
fn there_and_back(
    gpu: &Device,
    #[each(Way::FOR_COPIES)] way: Way,
    #[each(Size::TIERS.into_iter().chain([RAGGED]))] size: Size,
) -> Outcome {
    let (there, back) = (gpu.pattern(), gpu.pattern());
    let memory = gpu.obtain(way, size)?;
    let on_device = gpu.device_usm(size)?;
    memory.host_writes(there);

    copy(gpu, &on_device, &memory)?;
    gpu.kernel_sees(&on_device, there)?;

    gpu.kernel_writes(&on_device, back)?;
    copy(gpu, &memory, &on_device)?;
    memory.host_sees(back)
}

/// A copy reads what the host wrote before the import.
#[case(rule = copy_rule(way), needs = [Kernels, DeviceUsm])]
fn reads_data_from_before_the_import(
    gpu: &Device,
    #[each(Way::IMPORTS)] way: Way,
    #[each(LOWER_TIERS)] size: Size,
) -> Outcome {
    let pattern = gpu.pattern();
    let (memory, on_device) = (gpu.heap(size)?, gpu.device_usm(size)?);
    memory.host_writes(pattern);
    let imported = gpu.import_by(way, &memory)?;

    copy(gpu, &on_device, &imported)?;

    gpu.kernel_sees(&on_device, pattern)
}

/// A copy is the first to touch the pages, and the host sees what it wrote.
#[case(rule = copy_rule(way), needs = [Kernels, DeviceUsm])]
fn writes_untouched_pages(gpu: &Device, #[each(Way::FOR_COPIES)] way: Way) -> Outcome {
    let pattern = gpu.pattern();
    let (memory, on_device) = (gpu.obtain(way, Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    gpu.kernel_writes(&on_device, pattern)?;

    copy(gpu, &memory, &on_device)?;

    memory.host_sees(pattern)
}

/// The host rewrites the memory between copies, and each copy takes the latest data.
#[case(rule = copy_rule(way), needs = [Kernels, DeviceUsm])]
fn reads_each_rewrite(gpu: &Device, #[each(Way::FOR_COPIES)] way: Way) -> Outcome {
    let (memory, on_device) = (gpu.obtain(way, Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    rounds(8, || {
        let pattern = gpu.pattern();
        memory.host_writes(pattern);
        copy(gpu, &on_device, &memory)?;
        gpu.kernel_sees(&on_device, pattern)
    })
}

/// Copies of odd lengths, from and to odd addresses, move those bytes and no others.
#[case(rule = copy_rule(way), needs = [DeviceUsm])]
fn moves_odd_lengths_at_odd_offsets(gpu: &Device, #[each(Way::FOR_COPIES)] way: Way) -> Outcome {
    let (memory, on_device) = (gpu.obtain(way, Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    let end = Size::SMALL.bytes();
    for (offset, len) in [
        (0, 1),
        (1, 3),
        (63, 2),
        (4095, 4099),
        (7, 33_333),
        (end - 5, 5),
    ] {
        let (pattern, staged) = (gpu.pattern(), on_device.span().slice(3, len));
        memory.part(offset, len).host_writes(pattern);
        copy(gpu, &staged, &memory.part(offset, len))?;

        let target = memory.guarded_part(end - offset - len, len);
        copy(gpu, &target, &staged)?;

        target
            .host_sees(pattern)
            .during(format_args!("{len} bytes from offset {offset}"))?;
    }
    Ok(())
}

/// Many copies run at once, on two queues, to destinations that share cache lines. No copy may
/// overwrite its neighbour's bytes with old data.
#[case(rule = copy_rule(way), needs = [DeviceUsm], when = !matches!(way, Way::SharedUsm | Way::Native))]
fn spares_neighbours_in_a_cache_line(gpu: &Device, #[each(Way::FOR_COPIES)] way: Way) -> Outcome {
    const PIECE: usize = 13;
    const LEN: usize = 24 * PIECE;
    let pattern = gpu.pattern();
    let (memory, on_device) = (gpu.obtain(way, Size::PAGE)?, gpu.device_usm(Size(LEN))?);
    let target = memory.guarded_part(1001, LEN);
    gpu.copy_writes(&on_device, pattern)?;
    let queues = [gpu.queue(), gpu.new_queue()?];

    for (offset, queue) in (0..LEN).step_by(PIECE).zip(queues.iter().cycle()) {
        queue.copy(
            &target.part(offset, PIECE),
            &on_device.span().slice(offset, PIECE),
            &[],
        )?;
    }
    queues.iter().try_for_each(Queue::finish)?;

    target.host_sees(pattern)
}

/// Copies work when both ends are host memory: first between two ranges, and then between the
/// halves of one range.
#[case(rule = copy_rule(way))]
fn stays_on_the_host(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    let pattern = gpu.pattern();
    let half = Size::SMALL.bytes();
    let first = gpu.obtain(way, Size(half))?;
    let second = gpu.obtain(way, Size(2 * half))?;
    first.host_writes(pattern);

    copy(gpu, &second.part(0, half), &first)?;
    copy(gpu, &second.part(half, half), &second.part(0, half))?;

    second.part(half, half).host_sees(pattern)?;
    first.host_sees(pattern)
}

/// A blocking copy has delivered everything when it returns, in either direction.
#[case(rule = copy_rule(way))]
fn blocks_until_done(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    let (there, back) = (gpu.pattern(), gpu.pattern());
    let memory = gpu.obtain(way, Size::HUGE_PAGE)?;

    gpu.copy_writes(&memory, there)?;
    memory.host_sees(there)?;

    memory.host_writes(back);
    gpu.copy_sees(&memory, back)
}

/// A copy to the host waits for a kernel on another queue, which a gate holds.
#[case(rule = COPY_ORDER, needs = [Gate, DeviceUsm])]
fn honours_its_wait_list(
    gpu: &Device,
    #[each([Way::HostUsm, Way::Register, Way::Import])] way: Way,
) -> Outcome {
    let pattern = gpu.pattern();
    let (memory, on_device) = (gpu.obtain(way, Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    let other = gpu.new_queue()?;

    let gate = other.gate()?;
    let write = other.start_write(&on_device, pattern, &[])?;
    let copied = gate.open_after(|| gpu.queue().copy(&memory, &on_device, &[write.event()]))?;

    copied.wait()?;
    memory.host_sees(pattern)?;
    write.finish()
}

/// A copy from the host follows a copy to it on one queue. It must move what the first delivers,
/// not what the memory held when it was enqueued.
#[case(rule = COPY_ORDER, needs = [Gate, DeviceUsm])]
fn reads_when_its_turn_comes(
    gpu: &Device,
    #[each([Way::HostUsm, Way::Register, Way::Import])] way: Way,
) -> Outcome {
    let (old, new) = (gpu.pattern(), gpu.pattern());
    let memory = gpu.obtain(way, Size::SMALL)?;
    let (source, target) = (gpu.device_usm(Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    memory.host_writes(old);
    gpu.kernel_writes(&source, new)?;

    let queue = gpu.queue();
    queue.gate()?.open_after(|| {
        queue.copy(&memory, &source, &[])?;
        queue.copy(&target, &memory, &[])
    })?;

    gpu.kernel_sees(&target, new)
}

//! Plain buffers and images, which UR makes for a whole context. No peer access is enabled here.

use super::pairs_with;
use super::rules::*;
use crate::prelude::*;

/// Both orders of the target and each other device, in the context that they all share.
fn neighbours(gpu: &Device, kind: MemoryKind) -> Outcome<Vec<Pair>> {
    pairs_with(gpu, Pairing::TwoDevices, kind)
}

/// A kernel on one device writes, and one on the other reads, ordered by the event alone.
#[case(rule = CONTEXT_WIDE, needs = [Kernels, SecondDevice])]
fn kernel_reads_on_another_device(
    gpu: &Device,
    #[each(MemoryKind::CONTEXT_WIDE)] kind: MemoryKind,
) -> Outcome {
    Pair::each(&neighbours(gpu, kind)?, |pair| {
        let (pattern, object) = (gpu.pattern(), pair.from.plain(kind, Size::SMALL)?);

        let write = object.start_write(&pair.from.queue(), pattern, &[])?;
        object
            .start_check(&pair.to.queue(), pattern, &[write.event()])?
            .finish()?;

        write.finish()
    })
}

/// The host writes through one device's queue, and reads through the other's.
#[case(rule = CONTEXT_WIDE_AFTER_A_WAIT, needs = [SecondDevice])]
fn host_reads_through_another_queue(
    gpu: &Device,
    #[each(MemoryKind::CONTEXT_WIDE)] kind: MemoryKind,
) -> Outcome {
    Pair::each(&neighbours(gpu, kind)?, |pair| {
        let (pattern, object) = (gpu.pattern(), pair.from.plain(kind, Size::PAGE)?);
        let mut bytes = object.download(&pair.from)?;
        pattern.fill(&mut bytes);

        object.upload(&pair.from, &bytes)?;

        object.read_on(&pair.to, pattern)
    })
}

/// The devices take turns at writing, and after each turn all of them read. A runtime that keeps a
/// copy on each device must drop the old ones.
#[case(rule = CONTEXT_WIDE_AFTER_A_WAIT, needs = [Kernels, SecondDevice])]
fn no_device_keeps_an_old_copy(
    gpu: &Device,
    #[each(MemoryKind::CONTEXT_WIDE)] kind: MemoryKind,
) -> Outcome {
    let (here, mut devices) = gpu.joint_context()?;
    let object = here.plain(kind, Size::PAGE)?;
    devices.retain(|device| kind.needs().iter().all(|&need| device.has(need)));
    devices.insert(0, here);

    for writer in devices.iter().chain(devices.iter().rev()) {
        let pattern = gpu.pattern();
        object.written_on(writer, pattern)?;
        for reader in &devices {
            let step = format!(
                "written on {}, read on {}",
                writer.address(),
                reader.address()
            );
            object.seen_on(reader, pattern).during(step)?;
        }
    }
    Ok(())
}

/// Each device writes its own half, by a kernel and then by a copy, and neither loses the other's.
#[case(rule = CONTEXT_WIDE_AFTER_A_WAIT, needs = [Kernels, SecondDevice])]
fn partial_writes_add_up(gpu: &Device) -> Outcome {
    Pair::each(&neighbours(gpu, MemoryKind::Buffer)?, |pair| {
        let (first, second) = (gpu.pattern(), gpu.pattern());
        let buffer = pair.from.buffer(Size(8000))?;
        let head = buffer.span().slice(0, 4000);
        let tail = buffer.span().slice(4000, 4000);

        pair.from.kernel_writes(&head, first)?;
        pair.to.kernel_writes(&tail, first.skip_words(1000))?;
        pair.from.kernel_sees(&buffer, first)?;

        pair.from.copy_writes(&head, second)?;
        pair.to.copy_writes(&tail, second.skip_words(1000))?;
        pair.from.kernel_sees(&buffer, second)
    })
}

/// A fill on one device keeps what a kernel on the other wrote around it.
#[case(rule = CONTEXT_WIDE_AFTER_A_WAIT, needs = [Kernels, SecondDevice])]
fn fill_keeps_the_rest(gpu: &Device) -> Outcome {
    Pair::each(&neighbours(gpu, MemoryKind::Buffer)?, |pair| {
        let (pattern, buffer) = (gpu.pattern(), pair.from.buffer(Size::PAGE)?);
        let (kept, filled) = (buffer.span().slice(0, 4000), buffer.span().slice(4000, 96));
        pair.from.kernel_writes(&buffer, pattern)?;

        pair.to.queue().fill(&filled, 0x11)?;
        pair.to.queue().finish()?;

        pair.from.kernel_sees(&kept, pattern)?;
        expect!(
            first_difference(&pair.from.download(&filled)?, &[0x11; 96]).is_none(),
            "the fill did not arrive"
        );
        Ok(())
    })
}

/// A map on one device's queue shows the other's writes, and writes to it reach the other.
#[case(rule = CONTEXT_WIDE_AFTER_A_WAIT, needs = [Kernels, SecondDevice])]
fn maps_on_another_device(gpu: &Device) -> Outcome {
    Pair::each(&neighbours(gpu, MemoryKind::Buffer)?, |pair| {
        let (there, back) = (gpu.pattern(), gpu.pattern());
        let buffer = pair.from.buffer(Size::PAGE)?;
        pair.from.kernel_writes(&buffer, there)?;

        let mapped = pair.to.map(&buffer, UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE)?;
        mapped.host_sees(there)?;
        mapped.host_writes(back)?;
        mapped.unmap()?;

        pair.from.kernel_sees(&buffer, back)
    })
}

/// A buffer's initial data is there on whichever device uses the buffer first.
#[case(rule = CONTEXT_WIDE, needs = [Kernels, SecondDevice])]
fn initial_data_reaches_any_device(
    gpu: &Device,
    #[each(HostPointer::ALL)] how: HostPointer,
) -> Outcome {
    Pair::each(&neighbours(gpu, MemoryKind::Buffer)?, |pair| {
        let (pattern, array) = (gpu.pattern(), gpu.heap(Size::PAGE)?);
        array.host_writes(pattern);

        let buffer = pair.from.buffer_from(&array, how)?;

        pair.to.kernel_sees(&buffer, pattern)?;
        pair.from.kernel_sees(&buffer, pattern)
    })
}

/// A copy works between two objects that were last written on different devices.
#[case(rule = CONTEXT_WIDE_AFTER_A_WAIT, needs = [Kernels, SecondDevice])]
fn copies_between_devices(
    gpu: &Device,
    #[each(MemoryKind::CONTEXT_WIDE)] kind: MemoryKind,
) -> Outcome {
    Pair::each(&neighbours(gpu, kind)?, |pair| {
        let (old, new) = (gpu.pattern(), gpu.pattern());
        let source = pair.from.plain(kind, Size::PAGE)?;
        let target = pair.to.plain(kind, Size::PAGE)?;
        source.written_on(&pair.from, new)?;
        target.written_on(&pair.to, old)?;

        source.copy_to(&target, &pair.from.queue(), &[])?.wait()?;

        target.seen_on(&pair.to, new)
    })
}

/// A gate holds the writer. The reader, on another device, is ordered by the event alone, so a
/// runtime that moves the data when the reader is enqueued moves the old data.
#[case(rule = CONTEXT_WIDE_ORDER, needs = [Gate, SecondDevice])]
fn move_waits_for_the_writer(
    gpu: &Device,
    #[each(MemoryKind::CONTEXT_WIDE)] kind: MemoryKind,
) -> Outcome {
    Pair::each(&neighbours(gpu, kind)?, |pair| {
        let (old, new) = (gpu.pattern(), gpu.pattern());
        let object = pair.from.plain(kind, Size::PAGE)?;
        // Both devices use it first, so that nothing is built or allocated behind the gate.
        object.written_on(&pair.to, old)?;
        object.seen_on(&pair.from, old)?;

        let (write, check) = pair.from.queue().gate()?.open_after(|| {
            let write = object.start_write(&pair.from.queue(), new, &[])?;
            let check = object.start_check(&pair.to.queue(), new, &[write.event()])?;
            Ok((write, check))
        })?;

        check.finish()?;
        write.finish()
    })
}

/// A gate holds a reader. A writer on another device waits for it, and must not get in first.
#[case(rule = CONTEXT_WIDE_ORDER, needs = [Gate, SecondDevice])]
fn writer_waits_for_the_reader(gpu: &Device) -> Outcome {
    Pair::each(&neighbours(gpu, MemoryKind::Buffer)?, |pair| {
        let (old, new) = (gpu.pattern(), gpu.pattern());
        let buffer = pair.from.buffer(Size::PAGE)?;
        pair.to.kernel_writes(&buffer, old)?;

        let (check, write) = pair.from.queue().gate()?.open_after(|| {
            let check = pair.from.queue().start_check(&buffer, old, &[])?;
            let write = pair
                .to
                .queue()
                .start_write(&buffer, new, &[check.event()])?;
            Ok((check, write))
        })?;

        check.finish()?;
        write.finish()?;
        pair.from.kernel_sees(&buffer, new)
    })
}

/// A buffer that goes back and forth between two devices leaks nothing.
#[case(rule = NO_LEAK, needs = [Kernels, SecondDevice])]
fn moves_leak_nothing(gpu: &Device) -> Outcome {
    let (here, others) = gpu.joint_context()?;
    let buffer = here.buffer(Size::PAGE)?;
    expect_no_leak(&[gpu], 32, || {
        let pattern = gpu.pattern();
        here.queue().start_write(&buffer, pattern, &[])?.finish()?;
        others[0].kernel_sees(&buffer, pattern)
    })
}

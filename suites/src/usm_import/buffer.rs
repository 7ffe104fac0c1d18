//! Buffers made from the application's memory, which adapters import behind the scenes, and maps.

use super::rules::*;
use crate::prelude::*;

/// The part that these cases map: it starts and ends inside a page.
const OFFSET: usize = 5000;
const LEN: usize = 20_000;

param! {
    /// Where a buffer's storage comes from.
    enum Storage { Runtime, Aligned, Misaligned, Copied }
}

/// A buffer that holds `pattern`.
fn buffer_holding(gpu: &Device, storage: Storage, pattern: Pattern) -> Outcome<Buffer> {
    let (offset, how) = match storage {
        Storage::Aligned => (0, HostPointer::Use),
        Storage::Misaligned => (4, HostPointer::Use),
        Storage::Copied => (0, HostPointer::Copy),
        Storage::Runtime => {
            let buffer = gpu.buffer(Size::SMALL)?;
            return gpu.copy_writes(&buffer, pattern).map(|()| buffer);
        }
    };
    gpu.buffer_from(&array_holding(gpu, offset, pattern)?, how)
}

/// An array that starts `offset` bytes into a page.
fn array_holding(gpu: &Device, offset: usize, pattern: Pattern) -> Outcome<HostMemory> {
    let len = Size::SMALL.bytes();
    let array = gpu.heap(Size(offset + len))?.guarded_part(offset, len);
    array.host_writes(pattern);
    Ok(array)
}

/// A kernel reads the host's data through the buffer. A driver refuses to import a misaligned
/// array, and the runtime must notice.
#[case(rule = BUFFER_FROM_HOST, needs = [Kernels])]
fn starts_with_the_hosts_data(
    gpu: &Device,
    #[each(HostPointer::ALL)] how: HostPointer,
    #[each([0, 4, 64])] offset: usize,
) -> Outcome {
    let pattern = gpu.pattern();
    let buffer = gpu.buffer_from(&array_holding(gpu, offset, pattern)?, how)?;

    gpu.kernel_sees(&buffer, pattern)?;
    gpu.copy_sees(&buffer, pattern)
}

/// A buffer can be made from an array with an odd address and an odd length. The case checks it
/// with copies, because a kernel may be given the array itself and needs aligned words.
#[case(rule = BUFFER_FROM_HOST)]
fn takes_any_bytes(gpu: &Device, #[each(HostPointer::ALL)] how: HostPointer) -> Outcome {
    let pattern = gpu.pattern();
    let array = gpu.heap(Size::SMALL)?.guarded_part(1, 4099);
    array.host_writes(pattern);

    let buffer = gpu.buffer_from(&array, how)?;

    gpu.copy_sees(&buffer, pattern)?;
    buffer.release()?;
    array.host_sees(pattern)
}

/// ALLOC_COPY_HOST_POINTER copies at once, so the host may reuse its array.
#[case(rule = BUFFER_FROM_HOST, needs = [Kernels])]
fn copy_ignores_later_host_writes(gpu: &Device) -> Outcome {
    let (initial, later) = (gpu.pattern(), gpu.pattern());
    let array = array_holding(gpu, 0, initial)?;
    let buffer = gpu.buffer_from(&array, HostPointer::Copy)?;

    array.host_writes(later);

    gpu.kernel_sees(&buffer, initial)
}

/// ALLOC_COPY_HOST_POINTER never writes to the array: not by a kernel, a map or the release.
#[case(rule = BUFFER_FROM_HOST, needs = [Kernels])]
fn copy_leaves_the_array_alone(gpu: &Device) -> Outcome {
    let (initial, written) = (gpu.pattern(), gpu.pattern());
    let array = array_holding(gpu, 0, initial)?;
    let buffer = gpu.buffer_from(&array, HostPointer::Copy)?;

    gpu.kernel_writes(&buffer, written)?;
    array
        .host_sees(initial)
        .during("after a kernel wrote the buffer")?;
    gpu.map(&buffer, UR_MAP_FLAG_READ)?.host_sees(written)?;
    array
        .host_sees(initial)
        .during("after the buffer was mapped")?;
    buffer.release()?;
    array
        .host_sees(initial)
        .during("after the buffer was released")
}

/// A map at an offset shows what a kernel wrote at that offset.
#[case(rule = BUFFER_MAP, needs = [Kernels])]
fn map_reads_its_part(gpu: &Device, #[each(Storage::ALL)] storage: Storage) -> Outcome {
    let (old, new) = (gpu.pattern(), gpu.pattern());
    let buffer = buffer_holding(gpu, storage, old)?;
    gpu.kernel_writes(&buffer, new)?;

    let part = buffer.span().slice(OFFSET, LEN);
    let mapped = gpu.map(&part, UR_MAP_FLAG_READ)?;

    mapped.host_sees(new.skip_words(OFFSET as u64 / 4))?;
    mapped.unmap()
}

/// What the host writes through a map at an offset lands at that offset, and nowhere else.
#[case(rule = BUFFER_MAP, needs = [Kernels])]
fn map_writes_its_part(gpu: &Device, #[each(Storage::ALL)] storage: Storage) -> Outcome {
    let old = gpu.pattern();
    let buffer = buffer_holding(gpu, storage, old)?;
    let part = buffer.span().slice(OFFSET, LEN);

    for flags in [
        UR_MAP_FLAG_WRITE,
        UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE,
        UR_MAP_FLAG_WRITE_INVALIDATE_REGION,
    ] {
        let new = gpu.pattern();
        let mapped = gpu.map(&part, flags)?;
        mapped.host_writes(new)?;
        mapped.unmap()?;
        gpu.kernel_sees(&part, new)
            .during(format_args!("with map flags {flags:#x}"))?;
    }

    gpu.kernel_sees(&buffer.span().slice(0, OFFSET), old)?;
    gpu.kernel_sees(
        &buffer.span().slice(OFFSET + LEN, LEN),
        old.skip_words((OFFSET + LEN) as u64 / 4),
    )
}

/// Two parts are mapped at once, and each shows its own data.
#[case(rule = BUFFER_MAP)]
fn two_maps_at_once(gpu: &Device, #[each(Storage::ALL)] storage: Storage) -> Outcome {
    let pattern = gpu.pattern();
    let buffer = buffer_holding(gpu, storage, pattern)?;
    let (head, tail) = (buffer.span().slice(0, LEN), buffer.span().slice(LEN, LEN));

    let first = gpu.map(&head, UR_MAP_FLAG_READ)?;
    let second = gpu.map(&tail, UR_MAP_FLAG_READ)?;

    first.host_sees(pattern)?;
    second.host_sees(pattern.skip_words(LEN as u64 / 4))
}

/// Part of a buffer is mapped, written and unmapped, and the buffer is released. The host's array
/// then holds the new data in that part, and the old data before it.
#[case(rule = BUFFER_WRITE_BACK)]
fn mapped_writes_reach_the_array(gpu: &Device, #[each([0, 4])] offset: usize) -> Outcome {
    let (old, new) = (gpu.pattern(), gpu.pattern());
    let array = array_holding(gpu, offset, old)?;
    let buffer = gpu.buffer_from(&array, HostPointer::Use)?;

    let part = buffer.span().slice(OFFSET, LEN);
    let mapped = gpu.map(&part, UR_MAP_FLAG_WRITE)?;
    mapped.host_writes(new)?;
    mapped.unmap()?;
    buffer.release()?;

    array.part(OFFSET, LEN).host_sees(new)?;
    array.part(0, OFFSET).host_sees(old)
}

/// A map follows a kernel that a gate holds on the same queue, and shows that kernel's data.
#[case(rule = MAP_ORDER, needs = [Gate])]
fn map_waits_for_its_queue(
    gpu: &Device,
    #[each([Storage::Runtime, Storage::Misaligned])] storage: Storage,
) -> Outcome {
    let (old, new) = (gpu.pattern(), gpu.pattern());
    let (buffer, queue) = (buffer_holding(gpu, storage, old)?, gpu.queue());
    // A runtime may put off the buffer's first upload until a kernel needs it.
    gpu.kernel_sees(&buffer, old)?;

    let gate = queue.gate()?;
    let (write, mapped) = gate.open_after(|| {
        Ok((
            queue.start_write(&buffer, new, &[])?,
            queue.start_map(&buffer, UR_MAP_FLAG_READ, &[])?,
        ))
    })?;

    mapped.host_sees(new)?;
    write.finish()
}

/// A map waits for a kernel on another queue that its wait list names.
#[case(rule = MAP_ORDER, needs = [Gate])]
fn map_honours_its_wait_list(gpu: &Device) -> Outcome {
    let (old, new) = (gpu.pattern(), gpu.pattern());
    let buffer = buffer_holding(gpu, Storage::Runtime, old)?;
    let other = gpu.new_queue()?;

    let gate = other.gate()?;
    let write = other.start_write(&buffer, new, &[])?;
    let mapped = gate.open_after(|| {
        gpu.queue()
            .start_map(&buffer, UR_MAP_FLAG_READ, &[write.event()])
    })?;

    mapped.host_sees(new)?;
    write.finish()
}

//! Bugs in buffers on integrated GPUs, which share the host's memory where they can.

use super::rules::usm_import::*;
use crate::prelude::*;
use crate::sources::ur_commit;

/// The driver refused to import a misaligned host pointer, and the adapter took that for success.
/// <https://github.com/intel/llvm/pull/22169> describes it too.
#[case(
    rule = BUFFER_FROM_HOST,
    needs = [Kernels],
    source = "https://github.com/intel/llvm/pull/23050",
)]
fn rejected_import_counted_as_success(gpu: &Device) -> Outcome {
    let pattern = gpu.pattern();
    let misaligned = gpu.heap(Size::SMALL)?.guarded_part(4, 2 * page());
    misaligned.host_writes(pattern);

    let buffer = gpu.buffer_from(&misaligned, HostPointer::Use)?;

    gpu.kernel_sees(&buffer, pattern)
}

/// A host-pointer buffer ignored the offset of a map, and was not written back when released.
#[case(rule = BUFFER_WRITE_BACK, source = ur_commit!("a92e638c8"))]
fn offset_and_write_back_were_lost(gpu: &Device) -> Outcome {
    let (array, old, new) = (gpu.heap(Size(2 * page()))?, gpu.pattern(), gpu.pattern());
    array.host_writes(old);
    let buffer = gpu.buffer_from(&array, HostPointer::Use)?;
    let second_half = buffer.span().slice(page(), page());

    let mapped = gpu.map(&second_half, UR_MAP_FLAG_WRITE)?;
    mapped.host_writes(new)?;
    mapped.unmap()?;
    buffer.release()?;

    array
        .part(0, page())
        .host_sees(old)
        .during("before the offset")?;
    array.part(page(), page()).host_sees(new)
}

/// A map of a host-pointer buffer copied the data on a command list of its own, ahead of the work
/// in its queue.
#[case(rule = MAP_ORDER, needs = [Gate], source = ur_commit!("b1a96ffae"))]
fn map_overtook_queued_work(gpu: &Device) -> Outcome {
    // A misaligned array cannot be imported, so the buffer is a copy and the map has work to do.
    let array = gpu.heap(Size::SMALL)?.guarded_part(4, page());
    let pattern = gpu.pattern();
    let (buffer, queue) = (gpu.buffer_from(&array, HostPointer::Use)?, gpu.queue());

    let (write, mapped) = queue.gate()?.open_after(|| {
        let write = queue.start_write(&buffer, pattern, &[])?;
        Ok((write, queue.start_map(&buffer, UR_MAP_FLAG_READ, &[])?))
    })?;

    mapped.host_sees(pattern)?;
    write.finish()
}

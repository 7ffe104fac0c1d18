//! Bugs of sub-buffers, queue-ordered free and native buffers.

use super::rules::allocation::*;
use crate::prelude::*;
use crate::sources::ur_commit;

/// In the Level Zero v1 adapter, a sub-buffer retained its parent and never released it.
#[case(rule = NO_LEAK, needs = [SubBuffers], source = ur_commit!("555831685"))]
fn sub_buffer_kept_its_parent(gpu: &Device) -> Outcome {
    expect_no_leak(&[gpu], CYCLES, || {
        let parent = gpu.bare_buffer(Size::SMALL, gpu.pattern())?;
        parent.sub_buffer(0, Size::PAGE)?.release()?;
        parent.release()
    })
}

/// PoCL tracks where the contents of each sub-buffer are by itself, so one that overlaps another
/// can miss what another device wrote there.
#[case(
    rule = SUB_BUFFER_IS_A_REGION,
    needs = [SubBuffers, Kernels, SecondDevice],
    source = "https://github.com/pocl/pocl/issues/1969",
)]
fn overlapping_sub_buffers_drifted_apart(gpu: &Device) -> Outcome {
    let ((here, others), pattern, page) = (gpu.joint_context()?, gpu.pattern(), Size::PAGE.bytes());
    let parent = here.bare_buffer(Size(3 * page), gpu.pattern())?;
    let (lower, upper) = (
        parent.sub_buffer(0, Size(2 * page))?,
        parent.sub_buffer(page, Size(2 * page))?,
    );
    let (in_lower, in_upper) = (lower.span().slice(page, page), upper.span().slice(0, page));

    let writing = others[0].queue().start_write(&in_lower, pattern, &[])?;
    here.queue()
        .start_check(&in_upper, pattern, &[writing.event()])?
        .finish()?;

    writing.finish()
}

/// The Level Zero v2 adapter kept the event of a queue-ordered free with the memory, and took no
/// reference for that. The next allocation used the event after the application had released it.
#[case(rule = NO_LEAK, needs = [QueueOrderedUsm, Kernels], source = ur_commit!("27b0151dd"))]
fn event_of_a_free_was_used_after_its_release(gpu: &Device) -> Outcome {
    let (mut first, _) = gpu.start_allocation(Size::SMALL, &[])?;
    first.start_free(&[])?.release()?;

    let (second, _) = gpu.start_allocation(Size::SMALL, &[])?;

    gpu.kernel_writes(&second, gpu.pattern())
}

/// The Level Zero v2 adapter gave a buffer on native host memory a copy on the device, and left
/// that copy empty.
#[case(rule = NATIVE_HOST_MEMORY, needs = [NativeBuffers, NativeImport, Kernels], source = ur_commit!("12f57b54f"))]
fn native_host_memory_was_not_copied(gpu: &Device) -> Outcome {
    let pattern = gpu.pattern();

    let buffer = gpu.buffer_owning_native_memory(Size::SMALL, pattern)?;

    gpu.kernel_sees(&buffer, pattern)
}

//! Buffers that are made from native handles.

use super::rules::*;
use crate::prelude::*;

/// A buffer made from another's native handle shows that buffer's data, and writes to its memory.
#[case(rule = NATIVE_BUFFER, needs = [NativeBuffers, Kernels])]
fn shares_the_memory(gpu: &Device) -> Outcome {
    let (there, back) = (gpu.pattern(), gpu.pattern());
    let buffer = gpu.bare_buffer(Size::SMALL, there)?;

    let twin = buffer.through_native_handle()?;
    gpu.kernel_sees(&twin, there)?;
    gpu.kernel_writes(&twin, back)?;
    twin.release()?;

    gpu.kernel_sees(&buffer, back)
}

/// It names the context that it was made in, and is no smaller than its memory.
#[case(rule = NATIVE_BUFFER, needs = [NativeBuffers])]
fn describes_itself(gpu: &Device) -> Outcome {
    let twin = gpu
        .bare_buffer(Size::SMALL, gpu.pattern())?
        .through_native_handle()?;

    let size = ask!(gpu, urMemGetInfo(twin.handle(), UR_MEM_INFO_SIZE) as usize)?;
    expect!(
        size >= Size::SMALL.bytes(),
        "a buffer on {} says that it has {size} bytes",
        Size::SMALL
    );
    let context = ask!(
        gpu,
        urMemGetInfo(twin.handle(), UR_MEM_INFO_CONTEXT) as ur_context_handle_t
    )?;
    expect_eq!(context, gpu.context());
    Ok(())
}

/// Buffers that borrow a native handle keep nothing of it.
#[case(rule = NO_LEAK, needs = [NativeBuffers])]
fn borrowing_leaks_nothing(gpu: &Device) -> Outcome {
    expect_no_leak(&[gpu], CYCLES, || {
        gpu.bare_buffer(Size::SMALL, gpu.pattern())?
            .through_native_handle()?
            .release()
    })
}

/// A buffer that is given its native memory frees it.
#[case(rule = NO_LEAK, needs = [NativeBuffers, NativeImport])]
fn owner_frees_the_memory(gpu: &Device) -> Outcome {
    expect_no_leak(&[gpu], CYCLES, || {
        gpu.buffer_owning_native_memory(Size::SMALL, gpu.pattern())?
            .release()
    })
}

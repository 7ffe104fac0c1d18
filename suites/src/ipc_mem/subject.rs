//! What a handle stands for: the very pointer that was exported, for as long as it is allocated.

use super::rules::*;
use crate::prelude::*;

/// A pointer into the middle of an allocation is exported. The opened pointer shows the data that
/// starts there.
#[case(rule = INTERIOR_POINTER, needs = [IpcMem, Kernels], undefined)]
fn interior_pointer(gpu: &Device) -> Outcome {
    let (memory, pattern) = (gpu.device_usm(Size::SMALL)?, gpu.pattern());
    gpu.kernel_writes(&memory, pattern)?;
    let importer = gpu.in_context(1)?;
    let (mut data, mut size, mut opened) = (null_mut(), 0, null_mut());
    let (home, inside) = (gpu.context(), memory.pointer());
    let (context, device, to) = (importer.context(), importer.handle(), &raw mut opened);

    // SAFETY: the pointer is device USM, and each cleanup ends what the call before it began.
    let (_put, _close, span) = unsafe {
        ur!(
            gpu,
            urIPCGetMemHandleExp(home, inside, &raw mut data, &raw mut size)
        )?;
        let handle = data as usize;
        let put = Cleanup::new(gpu, move |gpu| {
            ur!(gpu, urIPCPutMemHandleExp(gpu.context(), handle as _))
        });
        ur!(
            importer,
            urIPCOpenMemHandleExp(context, device, data, size, to)
        )?;
        let pointer = opened as usize;
        let close = Cleanup::new(&importer, move |gpu| {
            ur!(gpu, urIPCCloseMemHandleExp(gpu.context(), pointer as _))
        });
        let span = Span::of_pointer(Some(&importer), opened, Size::SMALL.bytes());
        (put, close, span)
    };

    importer.kernel_sees(&span, pattern)
}

/// Two allocations are exported and one is freed. Only the other's handle still opens.
#[case(rule = FREE_REVOKES, needs = [IpcMem], undefined)]
fn freed_before_the_put(gpu: &Device, importer: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let freed = gpu.share_usm(Size::SMALL, gpu.pattern())?;
    let kept = gpu.share_usm(Size::SMALL, pattern)?;

    freed.memory.release()?;

    expect_any_error(importer.open_usm(&freed.export, Size::SMALL))?;
    importer.kernel_sees(&importer.open_usm(&kept.export, Size::SMALL)?, pattern)?;
    freed.export.put().map(drop)
}

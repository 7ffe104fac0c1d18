//! Bugs in sharing device USM.

use super::rules::ipc_mem::*;
use crate::prelude::*;
use crate::sources::ur_commit;

/// Each Open made a descriptor that Close did not give back.
#[case(
    rule = NO_LEAK,
    needs = [IpcMem],
    source = "https://github.com/intel/compute-runtime/issues/974",
)]
fn each_open_leaked_a_descriptor(gpu: &Device, exporter: &Peer) -> Outcome {
    let memory = exporter.device_usm(Size::SMALL)?;
    let export = memory.export()?;

    expect_no_leak(&[gpu, exporter], CYCLES, || {
        gpu.open_usm(&export, Size::SMALL)?.release()
    })
}

/// Get returned a copy of the handle, although Put needed the original.
#[case(
    rule = SIDES_ARE_INDEPENDENT,
    needs = [IpcMem],
    source = ur_commit!("97e4fb5ac"),
)]
fn put_could_not_take_the_handle(gpu: &Device, importer: &Peer) -> Outcome {
    let (memory, pattern) = (gpu.device_usm(Size::SMALL)?, gpu.pattern());
    gpu.kernel_writes(&memory, pattern)?;

    rounds(4, || {
        let export = memory.export()?;
        importer.kernel_sees(&importer.open_usm(&export, Size::SMALL)?, pattern)?;
        export.put().map(drop)
    })
}

/// The driver made memory resident for indirect access only when its count of allocations had
/// changed, and Open did not change that count. To show this, the case runs the kernel once before
/// it opens the memory.
#[case(
    rule = OPENED_IS_DEVICE_USM,
    needs = [IpcMem],
    source = "https://github.com/intel/compute-runtime/commit/a0ba92a202",
)]
fn opened_memory_was_not_resident(gpu: &Device, exporter: &Peer) -> Outcome {
    let (own, pattern) = (gpu.device_usm(Size::SMALL)?, gpu.pattern());
    let holder = gpu.device_usm(Size(size_of::<usize>()))?;
    gpu.kernel_writes(&own, pattern)?;
    gpu.kernel_sees_through(&holder, &own, pattern)?;

    let pattern = gpu.pattern();
    let shared = exporter.share_usm(Size::SMALL, pattern)?;
    let opened = gpu.open_usm(&shared.export, Size::SMALL)?;

    gpu.kernel_sees_through(&holder, &opened, pattern)
}

/// Threads that got, put, opened and closed handles at once crashed. UR does not promise this in
/// a shared context, so there only the reference is held to it.
#[case(
    rule = if contexts == Contexts::Shared { THREADS_SHARE_CONTEXT } else { THREADS },
    needs = [IpcMem],
    undefined = contexts == Contexts::Shared,
    source = "https://github.com/oneapi-src/unified-memory-framework/issues/1169",
)]
fn concurrent_handle_calls_crashed(
    gpu: &Device,
    exporter: &Peer,
    #[each(Contexts::ALL)] contexts: Contexts,
) -> Outcome {
    // CUDA opens an allocation in one context at a time, so each thread has its own to open.
    let theirs = (0..3).map(|_| exporter.share_usm(Size::HUGE_PAGE, gpu.pattern()));
    let theirs = theirs.collect::<Outcome<Vec<_>>>()?;

    contexts.on_threads(gpu, |gpu, nth| {
        let own = gpu.device_usm(Size::PAGE)?;
        rounds(48, || {
            own.export()?.put()?;
            gpu.open_usm(&theirs[nth].export, Size::HUGE_PAGE)?
                .release()
        })
    })
}

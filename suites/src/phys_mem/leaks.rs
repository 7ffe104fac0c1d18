//! Many cycles, and many threads.

use super::rules::*;
use crate::prelude::*;

/// Creating, mapping, unmapping and releasing gives everything back.
#[case(rule = NO_LEAK, needs = [VirtualMemory])]
fn create_map_release(gpu: &Device) -> Outcome {
    expect_no_leak(&[gpu], CYCLES, || {
        let memory = gpu.phys_mem(Size::SMALL)?;
        memory.map()?.unmap()?;
        memory.release()
    })
}

/// Put gives back all that Get took.
#[case(rule = NO_LEAK, needs = [IpcPhysMem])]
fn get_and_put(gpu: &Device) -> Outcome {
    let memory = gpu.ipc_phys_mem(Size::SMALL)?;
    expect_no_leak(&[gpu], CYCLES, || memory.export()?.put().map(drop))
}

param! {
    /// The call that gives up the last reference to an opened object.
    enum LastCall { Close, Release }
}

/// Giving up the last reference returns all that Open took, whether Close or Release does it.
#[case(rule = rule_at(place, NO_LEAK), needs = [IpcPhysMem])]
fn open_and(
    gpu: &Device,
    #[each(LastCall::ALL)] last: LastCall,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let memory = gpu.ipc_phys_mem(Size::SMALL)?;
    let export = memory.export()?;

    expect_no_leak(&[gpu, &importer], CYCLES, || {
        let opened = importer.open_phys_mem(&export)?;
        if last == LastCall::Close {
            return opened.close();
        }
        let kept = opened.retain()?;
        opened.close()?;
        kept.release()
    })
}

/// Nothing leaks when each cycle creates, exports, opens, reads and releases a new object.
#[case(rule = NO_LEAK, needs = [IpcPhysMem])]
fn whole_life(gpu: &Device, importer: &Peer) -> Outcome {
    expect_no_leak(&[gpu, importer], CYCLES, || {
        let pattern = gpu.pattern();
        let shared = gpu.share_phys_mem(Size::SMALL, pattern)?;
        let opened = importer.open_phys_mem(&shared.export)?;
        importer.kernel_sees(&opened.map()?, pattern)
    })
}

/// An Open that is refused keeps nothing.
#[case(rule = NO_LEAK, needs = [IpcPhysMem])]
fn failed_opens(gpu: &Device, importer: &Peer) -> Outcome {
    let memory = gpu.ipc_phys_mem(Size::SMALL)?;
    let export = memory.export()?;
    let too_long = WrongSize::Longer.of(&export);

    expect_no_leak(&[gpu, importer], CYCLES, || {
        expect_any_error(importer.open_phys_mem(&too_long))
    })
}

/// Three threads create and export objects at once, while three threads of a peer open, check and
/// close them. Each must find its own data.
#[case(
    rule = if contexts == Contexts::Shared { THREADS_SHARE_CONTEXT } else { THREADS },
    needs = [IpcPhysMem],
    undefined = contexts == Contexts::Shared,
)]
fn threads(gpu: &Device, importer: &Peer, #[each(Contexts::ALL)] contexts: Contexts) -> Outcome {
    let importers = contexts.devices(importer)?;
    contexts.on_threads(gpu, |gpu, nth| {
        rounds(24, || {
            let pattern = gpu.pattern();
            let shared = gpu.share_phys_mem(Size::SMALL, pattern)?;
            let opened = importers[nth].open_phys_mem(&shared.export)?;
            importers[nth].kernel_sees(&opened.map()?, pattern)
        })
    })
}

/// Threads get, open, close and put handles of one object at once.
#[case(rule = THREADS_SHARE_CONTEXT, needs = [IpcPhysMem], undefined)]
fn threads_on_one_object(gpu: &Device) -> Outcome {
    let pattern = gpu.pattern();
    let shared = gpu.share_phys_mem(Size::SMALL, pattern)?;

    Contexts::Shared.on_threads(gpu, |gpu, _| {
        rounds(24, || {
            let export = shared.memory.export()?;
            let opened = gpu.open_phys_mem(&export)?;
            gpu.kernel_sees(&opened.map()?, pattern)
        })
    })?;

    expect_eq!(shared.memory.ref_count()?, 1);
    Ok(())
}

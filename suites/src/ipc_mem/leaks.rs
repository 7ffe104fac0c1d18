//! Many cycles, and many threads.

use super::rules::*;
use crate::prelude::*;

/// Put gives back all that Get took.
#[case(rule = NO_LEAK, needs = [IpcMem])]
fn get_and_put(gpu: &Device) -> Outcome {
    let memory = gpu.device_usm(Size::SMALL)?;
    expect_no_leak(&[gpu], CYCLES, || memory.export()?.put().map(drop))
}

/// Close gives back all that Open took.
#[case(rule = rule_at(place, NO_LEAK), needs = [IpcMem])]
fn open_and_close(
    gpu: &Device,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = gpu.share_usm(Size::SMALL, gpu.pattern())?;

    expect_no_leak(&[gpu, &importer], CYCLES, || {
        importer.open_usm(&shared.export, Size::SMALL)?.release()
    })
}

/// Nothing leaks when each cycle allocates, exports, opens, reads and releases new memory.
#[case(rule = NO_LEAK, needs = [IpcMem])]
fn whole_life(gpu: &Device, importer: &Peer) -> Outcome {
    expect_no_leak(&[gpu, importer], CYCLES, || {
        let pattern = gpu.pattern();
        let shared = gpu.share_usm(Size::PAGE, pattern)?;
        importer.kernel_sees(&importer.open_usm(&shared.export, Size::PAGE)?, pattern)
    })
}

/// An Open that is refused keeps nothing.
#[case(rule = NO_LEAK, needs = [IpcMem])]
fn failed_opens(gpu: &Device, importer: &Peer) -> Outcome {
    let shared = gpu.share_usm(Size::SMALL, gpu.pattern())?;
    let too_long = WrongSize::Longer.of(&shared.export);

    expect_no_leak(&[gpu, importer], CYCLES, || {
        expect_any_error(importer.open_usm(&too_long, Size::SMALL))
    })
}

/// Three threads work at once. Each exports memory of its own and opens memory of a peer.
#[case(
    rule = if contexts == Contexts::Shared { THREADS_SHARE_CONTEXT } else { THREADS },
    needs = [IpcMem],
    undefined = contexts == Contexts::Shared,
)]
fn threads(gpu: &Device, exporter: &Peer, #[each(Contexts::ALL)] contexts: Contexts) -> Outcome {
    // CUDA opens an allocation in one context at a time, so each thread has its own, which is too
    // large to share a pool.
    let patterns = [(); 3].map(|()| gpu.pattern());
    let theirs = patterns.map(|pattern| exporter.share_usm(Size::HUGE_PAGE, pattern));
    let theirs = theirs.into_iter().collect::<Outcome<Vec<_>>>()?;

    contexts.on_threads(gpu, |gpu, nth| {
        let own = gpu.device_usm(Size::PAGE)?;
        rounds(24, || {
            let export = own.export()?;
            let view = gpu.open_usm(&theirs[nth].export, Size::HUGE_PAGE)?;
            gpu.kernel_sees(&view.span().slice(0, Size::PAGE.0), patterns[nth])?;
            export.put().map(drop)
        })
    })
}

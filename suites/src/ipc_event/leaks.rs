//! Many cycles, and many threads.

use super::Shared;
use super::rules::*;
use crate::prelude::*;

/// Creating, signalling and releasing an IPC event gives everything back.
#[case(rule = NO_LEAK, needs = [IpcEvent])]
fn create_and_release(gpu: &Device) -> Outcome {
    expect_no_leak(&[gpu], CYCLES, || {
        let event = gpu.ipc_event()?;
        gpu.queue().signal(&event)?;
        event.wait()?;
        event.release()
    })
}

/// Put gives back all that Get took.
#[case(rule = NO_LEAK, needs = [IpcEvent])]
fn get_and_put(gpu: &Device) -> Outcome {
    let event = gpu.ipc_event()?;
    expect_no_leak(&[gpu], CYCLES, || event.export()?.put().map(drop))
}

/// There is no close call, so the last Release must give back all that Open took.
#[case(rule = rule_at(place, NO_LEAK), needs = [IpcEvent])]
fn open_and_release(
    gpu: &Device,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let source = gpu.ipc_event()?;
    gpu.queue().signal(&source)?;
    let export = source.export()?;

    expect_no_leak(&[gpu, &importer], 3 * CYCLES, || {
        let opened = importer.open_event(&export)?;
        opened.wait()?;
        opened.release()
    })
}

/// Nothing leaks when each cycle creates, exports, opens, signals and releases a new event.
#[case(rule = NO_LEAK, needs = [IpcEvent])]
fn whole_life(gpu: &Device, consumer: &Peer) -> Outcome {
    expect_no_leak(&[gpu, consumer], CYCLES, || {
        let shared = Shared::new(gpu, consumer)?;
        gpu.queue().signal(&shared.source)?;
        shared.opened.wait()
    })
}

/// An Open that is refused keeps nothing.
#[case(rule = NO_LEAK, needs = [IpcEvent])]
fn failed_opens(gpu: &Device, importer: &Peer) -> Outcome {
    let shared = Shared::new(gpu, importer)?;
    let too_long = WrongSize::Longer.of(&shared.export);

    expect_no_leak(&[gpu, importer], CYCLES, || {
        expect_any_error(importer.open_event(&too_long))
    })
}

/// Three threads create, export and signal events at once, while three threads of a peer open them
/// and wait.
#[case(rule = THREADS, needs = [IpcEvent])]
fn threads(gpu: &Device, importer: &Peer) -> Outcome {
    let importers = Contexts::OneEach.devices(importer)?;
    Contexts::OneEach.on_threads(gpu, |gpu, nth| {
        rounds(32, || {
            let shared = Shared::new(gpu, &importers[nth])?;
            gpu.queue().signal(&shared.source)?;
            shared.opened.wait()?;
            expect_eq!(shared.opened.status()?, UR_EVENT_STATUS_COMPLETE);
            Ok(())
        })
    })
}

//! What is left when one side lets go, or dies. Only the reference promises most of this.

use super::rules::*;
use super::{Shared, expect_linked, signal_behind_gate};
use crate::prelude::*;

/// A handle that was put no longer opens.
#[case(rule = STALE_REFUSED, needs = [IpcEvent], undefined)]
fn open_after_put(
    gpu: &Device,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let source = gpu.ipc_event()?;
    let export = source.export()?;
    importer.open_event(&export)?.release()?;

    let stale = export.put()?;

    expect_any_error(importer.open_event(&stale))
}

/// A stale handle does not open the event that has since taken over its descriptor.
#[case(rule = STALE_REFUSED, needs = [IpcEvent], undefined)]
fn stale_handle_after_reuse(gpu: &Device, importer: &Peer) -> Outcome {
    let old = gpu.ipc_event()?;
    let stale = old.export()?.put()?;
    old.release()?;

    let _successor = Shared::new(gpu, importer)?;

    expect_any_error(importer.open_event(&stale))
}

/// Bytes that never were a handle are refused.
#[case(rule = STALE_REFUSED, needs = [IpcEvent], undefined)]
fn garbage(gpu: &Device, exporter: &Peer) -> Outcome {
    let control = Shared::new(exporter, gpu)?;
    expect_garbage_refused(&control.export, |bytes| gpu.open_event(bytes))
}

/// After the source is released, the opened event can still be signalled and waited for.
#[case(rule = OUTLIVES_SOURCE, needs = [IpcEvent, Gate], undefined)]
fn source_released(
    gpu: &Device,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = Shared::new(gpu, &importer)?;
    let second = importer.open_event(&shared.export)?;

    shared.export.put()?;
    shared.source.release()?;

    expect_linked(&shared.opened, &[&shared.opened, &second])
}

/// A signal that is pending when its source is released still arrives.
#[case(rule = OUTLIVES_SOURCE, needs = [IpcEvent, Gate], undefined)]
fn source_released_while_pending(gpu: &Device, consumer: &Peer) -> Outcome {
    let shared = Shared::new(gpu, consumer)?;
    let gate = signal_behind_gate(&shared.source)?;

    shared.export.put()?;
    shared.source.release()?;

    shared.opened.expect_pending()?;
    gate.open()?;
    shared.opened.wait()
}

/// An exporter finishes its signal and exits. Its event stays complete, and can be used again.
#[case(rule = OUTLIVES_SOURCE, needs = [IpcEvent, Gate], undefined)]
fn exporter_exits(gpu: &Device, exporter: &Peer) -> Outcome {
    let shared = Shared::new(exporter, gpu)?;
    expect_linked(&shared.source, &[&shared.opened])?;

    exporter.exit()?;

    shared.opened.wait()?;
    expect_linked(&shared.opened, &[&shared.opened])
}

/// The producer is killed while a gate still holds its signal. Every kind of wait for the event
/// ends with an error.
#[case(rule = DEATH_ENDS_WAITS, needs = [IpcEvent, Gate], undefined)]
fn producer_is_killed(gpu: &Device, producer: &Peer) -> Outcome {
    let (shared, consumer) = (Shared::new(producer, gpu)?, gpu.new_queue()?);
    let _gate = signal_behind_gate(&shared.source)?;
    let host_wait = shared.opened.start_wait()?;
    let queue_wait = consumer.marker(&[&shared.opened])?;
    host_wait.expect_blocked()?;

    producer.kill()?;

    expect_any_error(host_wait.join()).during("the host's wait")?;
    expect_any_error(queue_wait.wait()).during("the queue's wait")?;
    expect_any_error(shared.opened.wait()).during("a later wait")?;
    expect_eq!(shared.opened.status()?, UR_EVENT_STATUS_ERROR);
    Ok(())
}

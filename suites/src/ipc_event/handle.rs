//! Get, Open and Put.

use super::rules::*;
use super::{Shared, expect_linked, signal_behind_gate};
use crate::prelude::*;

/// The plainest use: signal, export, open, wait.
#[case(rule = rule_at(place, HANDLE_OPENS), needs = [IpcEvent])]
fn opens_after_a_signal(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let source = gpu.ipc_event()?;
    gpu.queue().signal(&source)?;
    source.wait()?;

    let export = source.export()?;
    let opened = importer.open_event(&export)?;

    expect_eq!(opened.status()?, UR_EVENT_STATUS_COMPLETE);
    opened.wait()
}

/// An event is exported while a gate still holds its signal. The opened event is pending too.
#[case(rule = rule_at(place, HANDLE_OPENS), needs = [IpcEvent, Gate])]
fn opens_while_pending(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let source = gpu.ipc_event()?;
    let gate = signal_behind_gate(&source)?;

    let export = source.export()?;
    let opened = importer.open_event(&export)?;

    let pending = opened.expect_pending();
    gate.open()?;
    pending.and(opened.wait())
}

/// One handle opens three times, and all three follow the source.
#[case(rule = rule_at(place, HANDLE_OPENS), needs = [IpcEvent, Gate])]
fn opens_many_times(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = Shared::new(gpu, &importer)?;
    let second = importer.open_event(&shared.export)?;
    let third = importer.open_event(&shared.export)?;

    expect_linked(&shared.source, &[&shared.opened, &second, &third])
}

/// One event is exported, opened, released and put again and again, and works each time.
#[case(rule = rule_at(place, HANDLE_OPENS), needs = [IpcEvent, Gate])]
fn round_trips_repeat(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let source = gpu.ipc_event()?;
    rounds(4, || {
        let export = source.export()?;
        let opened = importer.open_event(&export)?;
        expect_linked(&source, &[&opened])?;
        opened.release()?;
        export.put().map(drop)
    })
}

/// An event has two handles. Putting one leaves the other good.
#[case(rule = HANDLE_OPENS, needs = [IpcEvent, Gate])]
fn two_handles_are_independent(gpu: &Device, importer: &Peer) -> Outcome {
    let source = gpu.ipc_event()?;
    let (first, second) = (source.export()?, source.export()?);

    first.put()?;

    expect_linked(&source, &[&importer.open_event(&second)?])
}

/// Two events are exported, and each handle opens its own event: one completes while a gate holds
/// the other.
#[case(rule = HANDLE_OPENS, needs = [IpcEvent, Gate])]
fn handles_name_their_own_events(gpu: &Device, importer: &Peer) -> Outcome {
    let (early, late) = (Shared::new(gpu, importer)?, Shared::new(gpu, importer)?);
    let queue = gpu.queue();

    queue.signal(&early.source)?;
    let gate = queue.gate()?;
    queue.signal(&late.source)?;

    early.opened.wait()?;
    late.opened.expect_pending()?;
    gate.open()?;
    late.opened.wait()
}

/// After Put, the source still signals, and an event opened earlier still follows it.
#[case(rule = rule_at(place, PUT_IS_HARMLESS), needs = [IpcEvent, Gate])]
fn put_leaves_both_events_working(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = Shared::new(gpu, &importer)?;

    shared.export.put()?;

    expect_eq!(shared.source.ref_count()?, 1);
    expect_linked(&shared.source, &[&shared.source, &shared.opened])
}

/// Put does not end a wait that is under way.
#[case(rule = PUT_IS_HARMLESS, needs = [IpcEvent, Gate])]
fn put_during_a_wait(gpu: &Device, importer: &Peer) -> Outcome {
    let shared = Shared::new(gpu, importer)?;
    let gate = signal_behind_gate(&shared.source)?;
    let waiter = shared.opened.start_wait()?;

    shared.export.put()?;

    waiter.expect_blocked()?;
    gate.open()?;
    waiter.join()
}

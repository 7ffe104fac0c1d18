//! An opened event is an event like any other.

use super::rules::*;
use super::{Shared, expect_linked};
use crate::prelude::*;

/// An opened event starts with one reference, and its count follows Retain and Release.
#[case(rule = rule_at(place, OPENED_IS_ORDINARY), needs = [IpcEvent])]
fn counts_references(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = Shared::new(gpu, &importer)?;
    expect_eq!(shared.opened.ref_count()?, 1);

    let kept = shared.opened.retain()?;
    expect_eq!(shared.opened.ref_count()?, 2);

    kept.release()?;
    expect_eq!(shared.opened.ref_count()?, 1);
    Ok(())
}

/// An opened event belongs to the context that opened it.
#[case(rule = rule_at(place, OPENED_IS_ORDINARY), needs = [IpcEvent])]
fn is_in_the_importers_context(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = Shared::new(gpu, &importer)?;

    expect_eq!(shared.opened.context()?, importer.context());
    Ok(())
}

/// Only the last Release closes an opened event, so one that was retained still follows its source.
#[case(rule = rule_at(place, OPENED_IS_ORDINARY), needs = [IpcEvent, Gate])]
fn release_respects_retain(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = Shared::new(gpu, &importer)?;
    let kept = shared.opened.retain()?;

    shared.opened.release()?;

    expect_linked(&shared.source, &[&kept])
}

/// Releasing one opened event disturbs neither the source nor another opened one.
#[case(rule = rule_at(place, OPENED_IS_ORDINARY), needs = [IpcEvent, Gate])]
fn release_leaves_the_others(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = Shared::new(gpu, &importer)?;

    importer.open_event(&shared.export)?.release()?;

    expect_linked(&shared.source, &[&shared.source, &shared.opened])
}

/// Waits for an opened event whose source was never signalled.
#[case(rule = NEVER_SIGNALLED, needs = [IpcEvent])]
fn wait_before_any_signal(gpu: &Device, importer: &Peer) -> Outcome<Observation> {
    let shared = Shared::new(gpu, importer)?;
    if shared.opened.status()? == UR_EVENT_STATUS_COMPLETE {
        shared.opened.wait()?;
        return Ok(Observation::new(
            "it counts as complete, and a wait returns",
        ));
    }
    let waiter = shared.opened.start_wait()?;
    let blocked = match waiter.expect_blocked() {
        Ok(()) => true,
        Err(early) if early.kind == FailureKind::Failed => false,
        Err(other) => return Err(other),
    };
    gpu.queue().signal(&shared.source)?;
    shared.source.wait()?;
    if !blocked {
        return Ok(Observation::new(
            "it is not complete, but a wait returns at once",
        ));
    }
    waiter.join()?;
    Ok(Observation::new(
        "it is not complete until its first signal",
    ))
}

//! Events shared between processes, and the reusable events that they are made from.

mod errors;
mod handle;
mod leaks;
mod lifetime;
mod opened;
mod order;
mod reusable;
pub(crate) mod rules;
mod waits;

use crate::prelude::*;

/// An event and the same event opened somewhere else. The fields are in the order to drop them.
struct Shared {
    opened: Event,
    export: Export<Event>,
    source: Event,
}

impl Shared {
    /// Exports an event that was never signalled.
    fn new(exporter: &Device, importer: &Device) -> Outcome<Self> {
        let source = exporter.ipc_event()?;
        let export = source.export()?;
        Ok(Self {
            opened: importer.open_event(&export)?,
            export,
            source,
        })
    }
}

/// Signals `event` behind a closed gate, so that it stays pending until the gate is opened.
#[track_caller]
fn signal_behind_gate(event: &Event) -> Outcome<Gate> {
    let queue = event.device().queue();
    let gate = queue.gate()?;
    queue.signal(event)?;
    Ok(gate)
}

/// Signals `signalled` from behind a gate, and expects each of `watching` to be pending until the
/// gate opens and complete afterwards. Only events that share their state can pass this.
#[track_caller]
fn expect_linked(signalled: &Event, watching: &[&Event]) -> Outcome {
    let gate = signal_behind_gate(signalled)?;
    for event in watching {
        event.expect_pending()?;
    }
    gate.open()?;
    for event in watching {
        event.wait()?;
        expect_eq!(
            event.status()?,
            UR_EVENT_STATUS_COMPLETE,
            "after a wait, the status"
        );
    }
    signalled.device().queue().finish()
}

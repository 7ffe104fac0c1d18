//! Bugs in sharing events.

use super::rules::ipc_event::*;
use crate::prelude::*;

/// An imported event was not reclaimed when it was closed.
#[case(rule = NO_LEAK, needs = [IpcEvent], source = "https://github.com/intel/llvm/pull/22445")]
fn closed_event_was_not_reclaimed(gpu: &Device, exporter: &Peer) -> Outcome {
    let source = exporter.ipc_event()?;
    let export = source.export()?;

    expect_no_leak(&[gpu, exporter], 3 * CYCLES, || {
        gpu.open_event(&export)?.release()
    })
}

/// An event could not be exported before its first signal.
#[case(
    rule = HANDLE_OPENS,
    needs = [IpcEvent, Gate],
    source = "https://github.com/intel/compute-runtime/commit/4e57b39ade",
)]
fn unsignalled_event_did_not_export(gpu: &Device, consumer: &Peer) -> Outcome {
    let source = gpu.ipc_event()?;
    let export = source.export()?;
    let opened = consumer.open_event(&export)?;

    let gate = gpu.queue().gate()?;
    gpu.queue().signal(&source)?;

    opened.expect_pending()?;
    gate.open()?;
    opened.wait()
}

param! {
    /// Which of the two events is released first.
    enum First { Opened, Source }
}

/// An event that was opened in its own process shared memory with its source, and both freed it.
/// Only the reference promises that an opened event outlives its source.
#[case(
    rule = if first == First::Opened { OPENS_AT_HOME } else { OUTLIVES_SOURCE },
    needs = [IpcEvent],
    undefined = first == First::Source,
    source = "https://github.com/intel/compute-runtime/commit/134c718a25",
)]
fn opening_at_home_freed_twice(gpu: &Device, #[each(First::ALL)] first: First) -> Outcome {
    let source = gpu.ipc_event()?;
    gpu.queue().signal(&source)?;
    let export = source.export()?;
    let opened = gpu.open_event(&export)?;
    opened.wait()?;
    export.put()?;

    let (first, last) = match first {
        First::Opened => (opened, source),
        First::Source => (source, opened),
    };
    first.release()?;

    expect_eq!(last.status()?, UR_EVENT_STATUS_COMPLETE);
    last.release()
}

//! Events that are created first and signalled later, within one process.

use super::expect_linked;
use super::rules::*;
use crate::prelude::*;

param! {
    /// The flags of a reusable event.
    enum Kind { Plain needs [ReusableEvents], Ipc needs [IpcEvent] }
}

impl Kind {
    fn create(self, gpu: &Device) -> Outcome<Event> {
        gpu.reusable_event(if self == Self::Ipc {
            UR_EXP_EVENT_FLAG_IPC_EXP
        } else {
            0
        })
    }
}

/// A new event is in its context, and its count follows Retain and Release.
#[case(rule = REUSABLE)]
fn counts_references(gpu: &Device, #[each(Kind::ALL)] kind: Kind) -> Outcome {
    let event = kind.create(gpu)?;
    expect_eq!(event.context()?, gpu.context());
    expect_eq!(event.ref_count()?, 1);

    let kept = event.retain()?;
    expect_eq!(event.ref_count()?, 2);

    event.release()?;
    expect_eq!(kept.ref_count()?, 1);
    Ok(())
}

/// Each signal makes the event pending again, until the work before that signal is done.
#[case(rule = REUSABLE, needs = [Gate])]
fn signals_again(gpu: &Device, #[each(Kind::ALL)] kind: Kind) -> Outcome {
    let event = kind.create(gpu)?;
    rounds(3, || expect_linked(&event, &[&event]))
}

/// A signal waits for its own wait list, which here is another queue's gated work.
#[case(rule = REUSABLE, needs = [Gate])]
fn signal_honours_its_wait_list(gpu: &Device, #[each(Kind::ALL)] kind: Kind) -> Outcome {
    let (event, other_queue) = (kind.create(gpu)?, gpu.new_queue()?);
    let gate = gpu.queue().gate()?;

    other_queue.signal_after(&event, &[gate.event()])?;

    event.expect_pending()?;
    gate.open()?;
    event.wait()
}

/// An event that is created with the profiling flag has a start and an end timestamp.
#[case(rule = PROFILING, needs = [ReusableEvents, EventProfiling])]
fn profiling_flag_gives_timestamps(gpu: &Device) -> Outcome {
    expect_timestamps(
        &gpu.queue(),
        &gpu.reusable_event(UR_EXP_EVENT_FLAG_ENABLE_PROFILING)?,
    )
}

/// An event that is created without the profiling flag has timestamps once a profiling queue has
/// signalled it.
#[case(rule = PROFILING, needs = [ReusableEvents])]
fn profiling_queue_gives_timestamps(gpu: &Device) -> Outcome {
    expect_timestamps(
        &queue_with(gpu, UR_QUEUE_FLAG_PROFILING_ENABLE, "profiling")?,
        &gpu.reusable_event(0)?,
    )
}

fn expect_timestamps(queue: &Queue, event: &Event) -> Outcome {
    queue.signal(event)?;
    event.wait()?;
    let start = event.timestamp(UR_PROFILING_INFO_COMMAND_START)?;
    let end = event.timestamp(UR_PROFILING_INFO_COMMAND_END)?;
    expect!(
        is_not_after(start, end),
        "the event ended {} ns before it started",
        start - end
    );
    Ok(())
}

/// There are no timestamps when profiling is off for both the event and its queue.
#[case(rule = PROFILING, needs = [ReusableEvents])]
fn no_profiling_no_timestamps(gpu: &Device) -> Outcome {
    let event = gpu.reusable_event(0)?;
    gpu.queue().signal(&event)?;
    event.wait()?;

    let start = event.timestamp(UR_PROFILING_INFO_COMMAND_START);

    expect_error(start, UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE)
}

/// Asks an event that was never enqueued for its queue.
#[case(rule = NEVER_SIGNALLED)]
fn queue_before_any_signal(gpu: &Device, #[each(Kind::ALL)] kind: Kind) -> Outcome<Observation> {
    Ok(Observation::new(match kind.create(gpu)?.queue() {
        Ok(queue) if queue.is_null() => "its queue is null",
        Ok(_) => "its queue is not null, although it never had one",
        refused => return Observation::of_call(refused),
    }))
}

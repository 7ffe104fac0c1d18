//! Less common ways to wait for a shared event: other commands, long lists and other queues.

use std::sync::Barrier;

use super::rules::*;
use super::{Shared, signal_behind_gate};
use crate::prelude::*;

/// More events than fit in any array that a runtime keeps on its stack for the usual case.
const CROWD: usize = 40;

fn crowd(exporter: &Device, importer: &Device) -> Outcome<Vec<Shared>> {
    (0..CROWD)
        .map(|_| Shared::new(exporter, importer))
        .collect()
}

fn signal_all(queue: &Queue, events: &[Shared]) -> Outcome {
    events.iter().try_for_each(|it| queue.signal(&it.source))
}

/// Every kind of command waits for an opened event in its wait list.
#[case(rule = ORDERS_WORK, needs = [IpcEvent, Gate, DeviceUsm])]
fn every_kind_of_command_waits(
    gpu: &Device,
    producer: &Peer,
    #[each(Command::ALL)] command: Command,
) -> Outcome {
    let (shared, operands) = (Shared::new(producer, gpu)?, gpu.operands()?);
    // Whatever the runtime sets up on first use must not happen behind the gate.
    gpu.queue().start_command(command, &operands, &[])?.wait()?;
    let gate = signal_behind_gate(&shared.source)?;

    let done = gpu
        .queue()
        .start_command(command, &operands, &[&shared.opened])?;

    let pending = done.expect_pending();
    gate.open()?;
    pending.and(done.wait())
}

/// A command waits for a whole long list, whether its one slow event is first, inside or last.
#[case(rule = ORDERS_WORK, needs = [IpcEvent, Gate])]
fn command_waits_for_a_long_list(gpu: &Device, producer: &Peer) -> Outcome {
    with_one_slow_event(gpu, producer, |list, _, gate| {
        let all = gpu.queue().marker(list)?;

        all.expect_pending()?;
        gate.open()?;
        all.wait()
    })
}

/// A host wait for a long list returns only when the list's one slow event is complete.
#[case(rule = WAIT_BLOCKS, needs = [IpcEvent, Gate])]
fn host_waits_for_a_long_list(gpu: &Device, producer: &Peer) -> Outcome {
    with_one_slow_event(gpu, producer, |list, slow, gate| {
        // Before the wait: UR does not let two threads use one event at once.
        slow.expect_pending()?;
        let started = Barrier::new(2);
        let status = std::thread::scope(|scope| {
            let waiter = scope.spawn(|| {
                started.wait();
                gpu.wait_for_all(list).and_then(|()| slow.status())
            });
            started.wait();
            gate.open_after(|| Ok(()))?;
            join(waiter)
        })?;

        expect_eq!(
            status,
            UR_EVENT_STATUS_COMPLETE,
            "after the wait, the slow event's status"
        );
        Ok(())
    })
}

/// Calls `check` with lists of opened events in which all are complete except one, which a gate
/// holds. `check` also gets that event and the gate.
fn with_one_slow_event(
    gpu: &Device,
    producer: &Peer,
    check: impl Fn(&[&Event], &Event, Gate) -> Outcome,
) -> Outcome {
    let crowd = crowd(producer, gpu)?;
    let list: Vec<_> = crowd.iter().map(|shared| &shared.opened).collect();
    let queue = producer.queue();
    signal_all(&queue, &crowd)?;

    [0, CROWD / 2, CROWD - 1].into_iter().try_for_each(|slow| {
        queue.finish()?;
        let gate = queue.gate()?;
        queue.signal(&crowd[slow].source)?;
        check(&list, list[slow], gate).during(format_args!("with event {slow} of {CROWD} held"))
    })
}

/// A signal is a barrier, so it waits for earlier work even on an out-of-order queue.
#[case(rule = WAIT_BLOCKS, needs = [IpcEvent, Gate])]
fn signal_on_an_out_of_order_queue(gpu: &Device, consumer: &Peer) -> Outcome {
    let shared = Shared::new(gpu, consumer)?;
    let flag = UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let queue = queue_with(gpu, flag, "out-of-order")?;
    let gate = queue.gate()?;

    queue.signal(&shared.source)?;

    shared.opened.expect_pending()?;
    gate.open()?;
    shared.opened.wait()
}

/// Many events are exported and open at once, and each handle opens its own event. Those that are
/// signalled before a gate complete, and those behind it do not.
#[case(rule = HANDLE_OPENS, needs = [IpcEvent, Gate])]
fn many_handles_are_out_at_once(gpu: &Device, consumer: &Peer) -> Outcome {
    let crowd = crowd(gpu, consumer)?;
    let ((early, late), queue) = (crowd.split_at(CROWD / 2), gpu.queue());

    signal_all(&queue, early)?;
    let gate = queue.gate()?;
    signal_all(&queue, late)?;

    gate.expect_no_blocking(|| early.iter().try_for_each(|shared| shared.opened.wait()))?;
    for shared in late {
        expect!(
            shared.opened.status()? != UR_EVENT_STATUS_COMPLETE,
            "an event is complete while a closed gate holds its signal"
        );
    }
    gate.open()?;
    late.iter().try_for_each(|shared| shared.opened.wait())
}

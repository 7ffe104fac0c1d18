//! What the events are for: one side's work comes before the other's.
//!
//! A gate holds the producer's queue, so a consumer that does not wait runs too early every time.

use super::rules::*;
use super::{Shared, expect_linked, signal_behind_gate};
use crate::prelude::*;

param! {
    /// Which side signals.
    enum Signaller { Exporter, Importer }
}

impl Signaller {
    /// Some drivers share events in one direction only. A rule of its own for the importer's
    /// signals makes that one finding instead of several.
    fn rule(self, for_the_exporter: Rule) -> Rule {
        if self == Self::Exporter {
            for_the_exporter
        } else {
            TWO_WAY
        }
    }

    /// The event to signal and the event to wait for.
    fn ends(self, shared: &Shared) -> (&Event, &Event) {
        match self {
            Self::Exporter => (&shared.source, &shared.opened),
            Self::Importer => (&shared.opened, &shared.source),
        }
    }
}

param! {
    /// How the consumer's work comes to wait for the event.
    enum Wait { InItsWaitList, BehindABarrier, BehindAMarker }
}

/// The other side's status query says "not yet" while the gate is closed, and "complete" after.
#[case(rule = rule_at(place, signaller.rule(STATUS_IS_SHARED)), needs = [IpcEvent, Gate])]
fn status_follows_the_signal(
    gpu: &Device,
    #[each(Signaller::ALL)] signaller: Signaller,
    #[each(Place::ALL)] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = Shared::new(gpu, &importer)?;
    let (signalled, watching) = signaller.ends(&shared);

    let gate = signal_behind_gate(signalled)?;
    watching.expect_pending()?;

    gate.open()?;
    signalled.device().queue().finish()?;
    expect_eq!(
        watching.status()?,
        UR_EVENT_STATUS_COMPLETE,
        "with the producer idle, the status"
    );
    Ok(())
}

/// A host wait on the other side blocks while the gate is closed, and returns once it opens.
#[case(rule = rule_at(place, signaller.rule(WAIT_BLOCKS)), needs = [IpcEvent, Gate])]
fn host_wait_blocks(
    gpu: &Device,
    #[each(Signaller::ALL)] signaller: Signaller,
    #[each(Place::ALL)] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = Shared::new(gpu, &importer)?;
    let (signalled, watching) = signaller.ends(&shared);
    let gate = signal_behind_gate(signalled)?;

    let waiter = watching.start_wait()?;

    waiter.expect_blocked()?;
    gate.open()?;
    waiter.join()
}

/// Once a host wait has returned, a kernel sees the producer's data without waiting for the event
/// itself.
#[case(rule = WAIT_BLOCKS, needs = [IpcEvent, IpcMem])]
fn host_wait_covers_the_data(gpu: &Device, consumer: &Peer) -> Outcome {
    let payload = gpu.share_usm(Size::mib(16), gpu.pattern())?;
    let view = consumer.open_usm(&payload.export, Size::mib(16))?;
    let shared = Shared::new(gpu, consumer)?;
    let pattern = gpu.pattern();

    let writing = gpu.queue().start_write(&payload.memory, pattern, &[])?;
    gpu.queue().signal(&shared.source)?;
    shared.opened.wait()?;

    consumer.kernel_sees(&view, pattern)?;
    writing.finish()
}

/// A kernel that is enqueued while the producer is still held sees what the producer then writes.
#[case(rule = rule_at(place, signaller.rule(ORDERS_WORK)), needs = [IpcEvent, IpcMem, Gate])]
fn kernel_sees_the_producers_data(
    gpu: &Device,
    #[each(Signaller::ALL)] signaller: Signaller,
    #[each(Wait::ALL)] wait: Wait,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let payload = gpu.share_usm(Size::SMALL, gpu.pattern())?;
    let view = importer.open_usm(&payload.export, Size::SMALL)?;
    let shared = Shared::new(gpu, &importer)?;
    let (signalled, awaited) = signaller.ends(&shared);
    match signaller {
        Signaller::Exporter => hand_over((&payload.memory, signalled), (&view, awaited), wait),
        Signaller::Importer => hand_over((&view, signalled), (&payload.memory, awaited), wait),
    }
}

/// Has the producer write and signal behind a gate, while the consumer waits and reads. Each pair
/// of arguments is one side's view of the memory and its end of the event.
fn hand_over(
    (written, signalled): (&Usm, &Event),
    (read, awaited): (&Usm, &Event),
    wait: Wait,
) -> Outcome {
    let (producer, consumer) = (signalled.device().queue(), awaited.device().new_queue()?);
    let pattern = signalled.device().pattern();

    let gate = producer.gate()?;
    let writing = producer.start_write(written, pattern, &[])?;
    producer.signal(signalled)?;
    let marker = (wait == Wait::BehindAMarker)
        .then(|| consumer.marker(&[awaited]))
        .transpose()?;
    let checking = match wait {
        Wait::InItsWaitList => consumer.start_check(read, pattern, &[awaited])?,
        Wait::BehindAMarker => consumer.start_check(read, pattern, marker.as_ref().as_slice())?,
        Wait::BehindABarrier => {
            consumer.wait_for(awaited)?;
            consumer.start_check(read, pattern, &[])?
        }
    };

    checking.event().expect_pending()?;
    gate.open()?;
    writing.finish()?;
    checking.finish()
}

/// A copy waits for the event as a kernel does.
#[case(rule = ORDERS_WORK, needs = [IpcEvent, IpcMem, Gate])]
fn copy_sees_the_producers_data(gpu: &Device, consumer: &Peer) -> Outcome {
    let payload = gpu.share_usm(Size::SMALL, gpu.pattern())?;
    let view = consumer.open_usm(&payload.export, Size::SMALL)?;
    let copy = consumer.device_usm(Size::SMALL)?;
    let shared = Shared::new(gpu, consumer)?;
    let pattern = gpu.pattern();

    let gate = gpu.queue().gate()?;
    let writing = gpu.queue().start_write(&payload.memory, pattern, &[])?;
    gpu.queue().signal(&shared.source)?;
    let copied = consumer.queue().copy(&copy, &view, &[&shared.opened])?;

    copied.expect_pending()?;
    gate.open()?;
    copied.wait()?;
    writing.finish()?;
    consumer.kernel_sees(&copy, pattern)
}

/// A command waits for every event of its list, wherever in the list the slow one is.
#[case(rule = ORDERS_WORK, needs = [IpcEvent, Gate])]
fn every_event_of_a_wait_list_counts(gpu: &Device, consumer: &Peer) -> Outcome {
    let (quick, slow) = (Shared::new(gpu, consumer)?, Shared::new(gpu, consumer)?);
    let producer = gpu.queue();
    for list in [[&quick.opened, &slow.opened], [&slow.opened, &quick.opened]] {
        producer.signal(&quick.source)?;
        let gate = producer.gate()?;
        producer.signal(&slow.source)?;
        gate.expect_no_blocking(|| quick.opened.wait())?;

        let both = consumer.queue().marker(&list)?;

        both.expect_pending()?;
        gate.open()?;
        both.wait()?;
    }
    Ok(())
}

/// Two consumers wait for one signal, and both see the data.
#[case(rule = ORDERS_WORK, needs = [IpcEvent, IpcMem, Gate])]
fn several_consumers(gpu: &Device, first: &Peer, second: &Peer) -> Outcome {
    let payload = gpu.share_usm(Size::SMALL, gpu.pattern())?;
    let first_view = first.open_usm(&payload.export, Size::SMALL)?;
    let second_view = second.open_usm(&payload.export, Size::SMALL)?;
    let shared = Shared::new(gpu, first)?;
    let second_event = second.open_event(&shared.export)?;
    let pattern = gpu.pattern();

    let gate = gpu.queue().gate()?;
    let writing = gpu.queue().start_write(&payload.memory, pattern, &[])?;
    gpu.queue().signal(&shared.source)?;
    let first_check = first
        .queue()
        .start_check(&first_view, pattern, &[&shared.opened])?;
    let second_check = second
        .queue()
        .start_check(&second_view, pattern, &[&second_event])?;

    first_check.event().expect_pending()?;
    second_check.event().expect_pending()?;
    gate.open()?;
    writing.finish()?;
    first_check.finish()?;
    second_check.finish()
}

/// A middle process waits for one event and signals another, so the last process waits for the
/// first one's work.
#[case(rule = ORDERS_WORK, needs = [IpcEvent, Gate])]
fn chain_through_a_third_process(gpu: &Device, middle: &Peer, last: &Peer) -> Outcome {
    let (inward, onward) = (Shared::new(gpu, middle)?, Shared::new(middle, last)?);

    let gate = signal_behind_gate(&inward.source)?;
    middle
        .queue()
        .signal_after(&onward.source, &[&inward.opened])?;

    onward.opened.expect_pending()?;
    gate.open()?;
    onward.opened.wait()
}

/// An event that is opened once hands over new data round after round.
#[case(rule = FOLLOWS_EVERY_SIGNAL, needs = [IpcEvent, IpcMem, Gate])]
fn data_round_after_round(gpu: &Device, consumer: &Peer) -> Outcome {
    let payload = gpu.share_usm(Size::SMALL, gpu.pattern())?;
    let view = consumer.open_usm(&payload.export, Size::SMALL)?;
    let Shared { opened, source, .. } = &Shared::new(gpu, consumer)?;

    rounds(4, || {
        hand_over(
            (&payload.memory, source),
            (&view, opened),
            Wait::InItsWaitList,
        )
    })
}

/// An event that was complete when it was opened becomes pending with the next signal.
#[case(rule = rule_at(place, FOLLOWS_EVERY_SIGNAL), needs = [IpcEvent, Gate])]
fn signal_after_the_export(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let source = gpu.ipc_event()?;
    gpu.queue().signal(&source)?;
    let export = source.export()?;
    let opened = importer.open_event(&export)?;
    opened.wait()?;

    expect_linked(&source, &[&opened])
}

/// After 300 signals, which is more than a byte can count, the opened event still follows its
/// source.
#[case(rule = FOLLOWS_EVERY_SIGNAL, needs = [IpcEvent, Gate])]
fn after_many_signals(gpu: &Device, consumer: &Peer) -> Outcome {
    let shared = Shared::new(gpu, consumer)?;
    rounds(300, || {
        gpu.queue().signal(&shared.source)?;
        shared.opened.wait()
    })?;

    expect_linked(&shared.source, &[&shared.opened])
}

/// The signal may come from a different queue each time.
#[case(rule = FOLLOWS_EVERY_SIGNAL, needs = [IpcEvent, Gate])]
fn signal_from_another_queue(gpu: &Device, consumer: &Peer) -> Outcome {
    let (shared, other_queue) = (Shared::new(gpu, consumer)?, gpu.new_queue()?);
    expect_linked(&shared.source, &[&shared.opened])?;

    let gate = other_queue.gate()?;
    other_queue.signal(&shared.source)?;

    shared.opened.expect_pending()?;
    gate.open()?;
    shared.opened.wait()
}

/// The two sides take turns to signal one event.
#[case(rule = TWO_WAY, needs = [IpcEvent, Gate])]
fn sides_take_turns(gpu: &Device, importer: &Peer) -> Outcome {
    let shared = Shared::new(gpu, importer)?;
    rounds(2, || {
        expect_linked(&shared.source, &[&shared.opened])?;
        expect_linked(&shared.opened, &[&shared.source])
    })
}

/// One importer's signal reaches another importer.
#[case(rule = TWO_WAY, needs = [IpcEvent, Gate])]
fn importer_signals_importer(gpu: &Device, first: &Peer, second: &Peer) -> Outcome {
    let shared = Shared::new(gpu, first)?;

    expect_linked(&shared.opened, &[&second.open_event(&shared.export)?])
}

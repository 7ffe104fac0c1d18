//! Creating, exporting, opening and releasing IPC events.

use super::any_handle::*;
use super::event_state::always_complete;
use crate::kit::*;

type Handle = ur_event_handle_t;
type Get = urIPCGetEventHandleExp;
type Open = urIPCOpenEventHandleExp;

faults!(
    /// An event cannot be exported before its first signal.
    #[needs("ipc-event")]
    #[breaks("ipc-event.handle-opens")]
    #[source(source::UNSIGNALLED_EXPORT)]
    fn unsignalled_export_fails(layer: &mut Layer) {
        let unsignalled = layer.ledger::<Handle, ()>();
        layer.made(move |_, _: urEventCreateExp, event| unsignalled.add(*event));
        layer.after(move |_, call: urEnqueueEventsWaitWithBarrierExt| {
            call.event().map(|event| unsignalled.take(event));
        });
        layer.answer(INVALID_ARGUMENT, move |_, call: Get| {
            unsignalled.has(call.hEvent)
        });
    }

    /// An event that is opened in its own process is freed twice, once through each object.
    #[needs("ipc-event")]
    #[breaks("ipc-event.opens-at-home")]
    #[source(source::DOUBLE_FREE)]
    fn event_at_home_frees_twice(layer: &mut Layer) {
        let (origins, shared) = (layer.origins::<Event>(), Ledger::new());
        layer.made(move |_, _: Open, event| {
            if let Some(origin) = origins.get(*event).filter(|origin| origin.is_here()) {
                shared.add(origin.object);
                shared.add(event.0 as u64);
            }
        });
        Handle::on_last_release(layer, move |_, event| {
            if shared.take(event.0 as u64).is_some() && shared.len() == 0 {
                double_free();
            }
        });
    }

    /// A released event that was opened is not reclaimed, and the 100th Open finds no slot.
    #[needs("ipc-event")]
    #[breaks("ipc-event.no-leak")]
    #[source(source::EVENT_REVIEW)]
    fn opened_events_run_out(layer: &mut Layer) {
        let opens = Ledger::new();
        layer.answer(OUT_OF_RESOURCES, move |_, _: Open| opens.count(()) >= 100);
    }

    /// Releasing an opened event does not free it.
    #[needs("ipc-event")]
    #[breaks("ipc-event.no-leak")]
    #[source(source::EVENT_REVIEW)]
    fn opened_event_not_reclaimed(layer: &mut Layer) {
        let opened = layer.opened::<Event>();
        layer.answer(SUCCESS, move |ur, call: urEventRelease| {
            opened.has(call.hEvent) && call.hEvent.references(ur) == 1
        });
    }

    /// Putting an event handle leaks its buffer.
    #[needs("ipc-event")]
    #[breaks("ipc-event.no-leak")]
    fn event_put_leaks_heap(layer: &mut Layer) {
        layer.after(|_, _: urIPCPutEventHandleExp| leak_heap(RECORD));
    }

    /// An opened event starts with two references.
    #[needs("ipc-event")]
    #[breaks("ipc-event.opened-is-ordinary")]
    fn opened_event_has_two_references(layer: &mut Layer) {
        // SAFETY: the event has just been opened.
        layer.made(|ur, _: Open, event| _ = unsafe { ur.urEventRetain(*event) });
    }

    /// An opened event names no context.
    #[needs("ipc-event")]
    #[breaks("ipc-event.opened-is-ordinary")]
    fn opened_event_has_no_context(layer: &mut Layer) {
        let opened = layer.opened::<Event>();
        layer.falsify(
            UR_EVENT_INFO_CONTEXT,
            move |query: urEventGetInfo, context| {
                if opened.has(query.hEvent) {
                    *context = ur_context_handle_t::NULL;
                }
            },
        );
    }

    /// Get gives the size of an event handle as 0.
    #[needs("ipc-event")]
    #[breaks("ipc-event.handle-opens")]
    fn event_handle_has_no_size(layer: &mut Layer) {
        // SAFETY: Get has just stored a size there.
        layer.after(|_, call: Get| unsafe { *call.pIPCEventHandleDataSizeRet = 0 });
    }

    /// An event handle opens only in the exporting process.
    #[needs("ipc-event", "peer-process")]
    #[breaks("ipc-event.handle-opens")]
    fn event_opens_only_at_home(layer: &mut Layer) {
        refuses_origin::<Event>(layer, |origin| !origin.is_here());
    }

    /// An event handle does not open in the exporting process, as with CUDA's own IPC.
    #[needs("ipc-event")]
    #[breaks("ipc-event.opens-at-home")]
    fn event_never_opens_at_home(layer: &mut Layer) {
        refuses_origin::<Event>(layer, Origin::is_here);
    }

    /// An event handle opens only once.
    #[needs("ipc-event")]
    #[breaks("ipc-event.handle-opens")]
    fn event_handle_opens_once(layer: &mut Layer) {
        wears_out::<Event>(layer, 1);
    }

    /// An event can be exported only once.
    #[needs("ipc-event")]
    #[breaks("ipc-event.handle-opens")]
    fn event_exports_once(layer: &mut Layer) {
        exports_only::<Event>(layer, 1);
    }

    /// A second live event handle opens the first event.
    #[needs("ipc-event")]
    #[breaks("ipc-event.handle-opens")]
    fn handle_opens_other_event(layer: &mut Layer) {
        get_returns_cached_handle::<Event>(layer, |_, _| 0);
    }

    /// Put cuts an event off, so that no later signal reaches those who opened it.
    #[needs("ipc-event")]
    #[breaks("ipc-event.put-is-harmless")]
    fn put_disconnects_event(layer: &mut Layer) {
        let cut = layer.ledger::<Handle, ()>();
        layer.after_put::<Event>(move |_, _, event| cut.add(event));
        layer.after(move |_, call: Get| _ = cut.take(call.hEvent));
        layer.before(move |_, call: &mut urEnqueueEventsWaitWithBarrierExt| {
            if call.event().is_some_and(|event| cut.has(event)) {
                call.phEvent = null_mut();
            }
        });
    }

    /// An opened event stops working when its source is released or its process ends.
    #[needs("ipc-event")]
    #[breaks("ipc-event.outlives-source")]
    fn opened_event_dies_with_source(layer: &mut Layer) {
        let (exported, origins) = (layer.exported::<Event>(), layer.origins::<Event>());
        always_complete(layer, move |event| {
            origins
                .get(event)
                .is_some_and(|origin| match origin.is_here() {
                    true => !exported.has(ur_event_handle_t(origin.object as _)),
                    false => !origin.is_alive(),
                })
        });
    }

    /// Put does nothing, so a stale event handle still opens.
    #[needs("ipc-event")]
    #[breaks("ipc-event.stale-refused")]
    fn event_put_does_nothing(layer: &mut Layer) {
        put_does_nothing::<Event>(layer);
    }

    /// Opening an event accepts a handle that is too long.
    #[needs("ipc-event")]
    #[breaks("ipc-event.wrong-size")]
    fn event_accepts_longer_handle(layer: &mut Layer) {
        accepts_longer_handle::<Event>(layer);
    }

    /// Exporting a plain or an opened event gives the wrong error.
    #[needs("ipc-event")]
    #[breaks("ipc-event.not-exportable")]
    fn unexportable_event_misreported(layer: &mut Layer) {
        layer.misreport::<Get>(INVALID_EVENT, INVALID_ARGUMENT);
    }

    /// A device with no event IPC answers UNKNOWN, not UNSUPPORTED_FEATURE.
    #[needs("ipc-event-calls")]
    #[breaks("ipc-event.unsupported")]
    fn unsupported_event_ipc_misreported(layer: &mut Layer) {
        layer.misreport::<urEventCreateExp>(UNSUPPORTED_FEATURE, UNKNOWN);
        layer.misreport::<Get>(UNSUPPORTED_FEATURE, UNKNOWN);
        layer.misreport::<Open>(UNSUPPORTED_FEATURE, UNKNOWN);
    }

    /// Exporting an event crashes on a null output pointer.
    #[needs("ipc-event")]
    #[breaks("ipc-event.null-argument")]
    fn event_get_trusts_outputs(layer: &mut Layer) {
        get_trusts_outputs::<Event>(layer);
    }

    /// Putting a null event handle succeeds.
    #[needs("ipc-event")]
    #[breaks("ipc-event.null-argument")]
    fn event_put_accepts_null(layer: &mut Layer) {
        put_accepts_null::<Event>(layer);
    }

    /// Opening an event reports a null context as a null pointer.
    #[needs("ipc-event")]
    #[breaks("ipc-event.null-argument")]
    fn event_open_confuses_nulls(layer: &mut Layer) {
        open_confuses_nulls::<Event>(layer);
    }

    /// Putting one handle of an event ends its other handles too.
    #[needs("ipc-event")]
    #[breaks("ipc-event.handle-opens")]
    fn event_put_ends_every_handle(layer: &mut Layer) {
        put_ends_every_handle::<Event>(layer);
    }

    /// A stale event handle opens the event that was opened last.
    #[needs("ipc-event")]
    #[breaks("ipc-event.stale-refused")]
    fn stale_handle_opens_other_event(layer: &mut Layer) {
        stale_opens_successor::<Event>(layer);
    }

    /// An Open of an event that fails leaks a descriptor.
    #[needs("ipc-event")]
    #[breaks("ipc-event.no-leak")]
    fn failed_event_open_leaks(layer: &mut Layer) {
        failure_leaks::<Event>(layer);
    }

    /// Threads that get, put and open event handles at once crash.
    #[needs("ipc-event")]
    #[breaks("ipc-event.threads")]
    fn event_handles_race(layer: &mut Layer) {
        races::<Event>(layer);
    }

    /// A process can have only 32 event handles out at a time.
    #[needs("ipc-event")]
    #[breaks("ipc-event.handle-opens")]
    fn event_handle_table_is_small(layer: &mut Layer) {
        holds_only::<Event>(layer, 32);
    }
);

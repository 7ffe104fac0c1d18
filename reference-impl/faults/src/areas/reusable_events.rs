//! Events that are created first and signalled later, inside one process.

use super::event_state::goes_stale;
use crate::kit::*;

type Create = urEventCreateExp;

const NO_TIMESTAMPS: ur_result_t = PROFILING_INFO_NOT_AVAILABLE;

faults!(
    /// A reusable event takes only its first signal, and stays complete afterwards.
    #[needs("reusable-events")]
    #[breaks("ipc-event.reusable")]
    fn reusable_event_signals_once(layer: &mut Layer) {
        let created = layer.ledger();
        layer.made(move |_, _: Create, event| created.add(*event));
        goes_stale(layer, created, 1);
    }

    /// A signal does not wait for its own wait list.
    #[needs("reusable-events")]
    #[breaks("ipc-event.reusable")]
    fn signal_ignores_wait_list(layer: &mut Layer) {
        layer.ignore_in_wait_list_of::<urEnqueueEventsWaitWithBarrierExt>(|_, _, _| true);
    }

    /// An event's reference count is always given as 1.
    #[needs("reusable-events")]
    #[breaks("ipc-event.reusable", "ipc-event.opened-is-ordinary")]
    fn event_count_is_always_one(layer: &mut Layer) {
        layer.falsify(UR_EVENT_INFO_REFERENCE_COUNT, |_: urEventGetInfo, count| {
            *count = 1_u32
        });
    }

    /// A reusable event never has timestamps.
    #[needs("reusable-events")]
    #[breaks("ipc-event.profiling")]
    fn timestamps_are_missing(layer: &mut Layer) {
        layer.misreport::<urEventGetProfilingInfo>(SUCCESS, NO_TIMESTAMPS);
    }

    /// Asking for a timestamp succeeds although profiling is off.
    #[needs("reusable-events")]
    #[breaks("ipc-event.profiling")]
    fn timestamps_without_profiling(layer: &mut Layer) {
        layer.misreport::<urEventGetProfilingInfo>(NO_TIMESTAMPS, SUCCESS);
    }

    /// Creating an event ignores flags that it does not know.
    #[needs("reusable-events")]
    #[breaks("ipc-event.unknown-flag")]
    fn event_ignores_unknown_flags(layer: &mut Layer) {
        create_anyway(layer, INVALID_ENUMERATION, 0);
    }

    /// An event can be created with both IPC and profiling.
    #[needs("ipc-event")]
    #[breaks("ipc-event.no-profiling")]
    fn ipc_with_profiling_accepted(layer: &mut Layer) {
        create_anyway(layer, INVALID_VALUE, UR_EXP_EVENT_FLAG_IPC_EXP);
    }

    /// An event can be created for a device outside its context.
    #[needs("ipc-event", "second-device")]
    #[breaks("ipc-event.foreign-device")]
    fn event_accepts_foreign_device(layer: &mut Layer) {
        let first = layer.first_devices();
        layer.retry(INVALID_DEVICE, move |call: &mut Create| {
            call.hDevice = first.get(call.hContext).unwrap_or(call.hDevice);
        });
    }

    /// Creating an event reports a null pointer as an invalid value.
    #[needs("ipc-event")]
    #[breaks("ipc-event.null-argument")]
    fn event_create_misreports_null(layer: &mut Layer) {
        layer.misreport::<Create>(INVALID_NULL_POINTER, INVALID_VALUE);
    }

    /// Creating an event leaks the mapping of its counter.
    #[needs("ipc-event")]
    #[breaks("ipc-event.no-leak")]
    fn event_create_leaks_mapping(layer: &mut Layer) {
        layer.after(|_, _: Create| leak_mapping());
    }
);

/// Where creation would fail with `error`, it makes an event with `flags` instead.
fn create_anyway(layer: &mut Layer, error: ur_result_t, flags: ur_exp_event_flags_t) {
    layer.amend(move |ur, mut call: Create, result| {
        if result != error {
            return result;
        }
        let description = ur_exp_event_desc_t {
            flags,
            ..Default::default()
        };
        call.pEventDesc = &description;
        // SAFETY: the caller's own call, with another description.
        unsafe { call.send(ur) }
    });
}

//! Prefetch and advice.

use crate::kit::*;

faults!(
    /// A prefetch to the host ignores its wait list.
    #[needs("usm-hints", "gate")]
    #[breaks("commands.prefetch-waits")]
    #[source(source::PREFETCH_TO_HOST)]
    fn prefetch_to_host_ignores_wait_list(layer: &mut Layer) {
        layer.before(|_, call: &mut urEnqueueUSMPrefetch| {
            if call.flags == UR_USM_MIGRATION_FLAG_DEVICE_TO_HOST {
                (call.numEventsInWaitList, call.phEventWaitList) = (0, null());
            }
        });
    }

    /// Giving memory a preferred location moves it there without its contents.
    #[needs("usm-hints")]
    #[breaks("commands.hints-keep-data")]
    fn preferred_location_loses_data(layer: &mut Layer) {
        layer.after(|ur, call: urEnqueueUSMAdvise| {
            if call.advice & UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION != 0 {
                // SAFETY: the range is the caller's USM.
                unsafe {
                    Place::of_queue(ur, call.hQueue).scrub(ur, Range::new(call.pMem, call.size))
                };
            }
        });
    }

    /// A prefetch of no bytes, or of too many, reports success.
    #[needs("usm-hints")]
    #[breaks("commands.hint-errors", "commands.misuse-refused")]
    fn bad_prefetch_is_accepted(layer: &mut Layer) {
        layer.swallow::<urEnqueueUSMPrefetch>(|result| result == INVALID_SIZE);
    }

    /// Each prefetch leaks the driver's record of it.
    #[needs("usm-hints")]
    #[breaks("commands.no-leak")]
    fn prefetch_leaks_a_record(layer: &mut Layer) {
        layer.after(|_, _: urEnqueueUSMPrefetch| leak_heap(RECORD));
    }
);

//! Peer access, and the connection query with its hinted constructors.

use crate::kit::*;

type Enable = urUsmP2PEnablePeerAccessExp;
type Disable = urUsmP2PDisablePeerAccessExp;
type Ask = memctsGetConnection;

faults!(
    /// The peer access query has its two devices swapped.
    #[needs("one-way-peer-link")]
    #[breaks("connection.peer-access")]
    #[source(source::SWAPPED_PEERS)]
    fn peer_query_swaps_devices(layer: &mut Layer) {
        layer.before(|_, call: &mut urUsmP2PPeerAccessGetInfoExp| {
            std::mem::swap(&mut call.commandDevice, &mut call.peerDevice);
        });
    }

    /// A copy between two devices is refused unless peer access is enabled.
    #[needs("second-device")]
    #[breaks("connection.copy-needs-no-peer-access")]
    #[source(source::REFUSED_COPY)]
    fn copy_needs_peer_access(layer: &mut Layer) {
        let enabled = enabled_pairs(layer);
        layer.answer(INVALID_OPERATION, move |ur, call: urEnqueueUSMMemcpy| {
            between_devices(ur, call)
                .is_some_and(|(a, b)| !enabled.has((a, b)) && !enabled.has((b, a)))
        });
    }

    /// With peer access enabled, a copy between the two devices silently delivers half its data.
    #[needs("peer-link")]
    #[breaks("connection.copy-needs-no-peer-access")]
    #[source(source::CORRUPT_PEER_COPY)]
    fn peer_copy_corrupts(layer: &mut Layer) {
        let enabled = enabled_pairs(layer);
        layer.before(move |ur, call: &mut urEnqueueUSMMemcpy| {
            if between_devices(ur, *call)
                .is_some_and(|(a, b)| enabled.has((a, b)) || enabled.has((b, a)))
            {
                call.size = call.size.div_ceil(2);
            }
        });
    }

    /// What a kernel writes to a peer's memory is lost.
    #[needs("peer-link")]
    #[breaks("connection.usm-claim-holds", "connection.peer-access")]
    fn peer_kernel_is_dropped(layer: &mut Layer) {
        layer.drop_commands(|ur, launch: Launch| {
            let place = Place::of_queue(ur, launch.hQueue);
            let owner = launch
                .pointer()
                .and_then(|pointer| owner(ur, place.context, pointer as _));
            owner.is_some_and(|owner| owner != place.device)
        });
    }

    /// Disabling peer access does nothing.
    #[needs("peer-link", "connection")]
    #[breaks("connection.class-follows-peer-access")]
    fn disable_peer_does_nothing(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, _: Disable| true);
    }

    /// Peer access cannot be enabled again once it has been disabled.
    #[needs("peer-link")]
    #[breaks("connection.peer-access")]
    fn peer_access_enables_once(layer: &mut Layer) {
        let disabled = Ledger::new();
        layer.after(move |_, call: Disable| disabled.add((call.commandDevice, call.peerDevice)));
        layer.answer(INVALID_OPERATION, move |_, call: Enable| {
            disabled
                .take((call.commandDevice, call.peerDevice))
                .is_some()
        });
    }

    /// The peer access query says whether access is enabled, not whether it is possible.
    #[needs("peer-link")]
    #[breaks("connection.peer-query")]
    fn peer_query_follows_enabling(layer: &mut Layer) {
        let (enabled, query) = (
            enabled_pairs(layer),
            UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT,
        );
        layer.falsify(
            query,
            move |call: urUsmP2PPeerAccessGetInfoExp, answer: &mut i32| {
                if enabled.has((call.commandDevice, call.peerDevice)) {
                    *answer = 0;
                }
            },
        );
    }

    /// Memory that must be moved is claimed to be usable as it is.
    #[needs("connection", "second-device")]
    #[breaks("connection.claim-holds", "connection.usm-claim-holds")]
    fn migratable_claimed_unified(layer: &mut Layer) {
        reclassify(
            layer,
            MEMCTS_CONNECTION_MIGRATABLE,
            MEMCTS_CONNECTION_UNIFIED,
        );
    }

    /// Endpoints with no connection are claimed to be able to copy.
    #[needs("connection")]
    #[breaks("connection.claim-holds")]
    fn none_claimed_migratable(layer: &mut Layer) {
        reclassify(layer, MEMCTS_CONNECTION_NONE, MEMCTS_CONNECTION_MIGRATABLE);
    }

    /// An endpoint is not unified with itself.
    #[needs("connection")]
    #[breaks("connection.least-class")]
    fn endpoint_not_unified_with_itself(layer: &mut Layer) {
        reclassify(
            layer,
            MEMCTS_CONNECTION_UNIFIED,
            MEMCTS_CONNECTION_MIGRATABLE,
        );
    }

    /// Every seventh connection query answers NONE.
    #[needs("connection")]
    #[breaks("connection.stable")]
    fn connection_answers_flicker(layer: &mut Layer) {
        let queries = Ledger::new();
        layer.made(move |_, _: Ask, class| {
            if queries.count(()).is_multiple_of(7) {
                *class = MEMCTS_CONNECTION_NONE;
            }
        });
    }

    /// The connection query has its two endpoints swapped.
    #[needs("connection", "one-way-peer-link")]
    #[breaks("connection.class-follows-peer-access")]
    fn connection_swaps_endpoints(layer: &mut Layer) {
        layer.before(|_, call: &mut Ask| {
            std::mem::swap(&mut call.hSrcContext, &mut call.hDstContext);
            std::mem::swap(&mut call.hSrcDevice, &mut call.hDstDevice);
        });
    }

    /// The extension reports a null handle as an invalid value.
    #[needs("connection")]
    #[breaks("connection.extension-arguments")]
    fn extension_misreports_null(layer: &mut Layer) {
        misreport_extension(layer, INVALID_NULL_HANDLE, INVALID_VALUE);
    }

    /// The extension reports a device outside its context as an invalid value.
    #[needs("connection", "second-device")]
    #[breaks("connection.extension-arguments")]
    fn extension_misreports_foreign_device(layer: &mut Layer) {
        misreport_extension(layer, INVALID_DEVICE, INVALID_VALUE);
    }

    /// A copy between buffers with no connection does nothing, and reports success.
    #[needs("connection")]
    #[breaks("connection.none-is-refused")]
    fn impossible_copy_succeeds(layer: &mut Layer) {
        layer.swallow::<urEnqueueMemBufferCopy>(|result| result != SUCCESS);
    }

    /// Enabling peer access leaks a mapping.
    #[needs("peer-link")]
    #[breaks("connection.no-leak")]
    fn enable_peer_leaks_mapping(layer: &mut Layer) {
        layer.after(|_, _: Enable| leak_mapping());
    }

    /// The peer calls report a null device as an invalid one.
    #[needs("peer-link")]
    #[breaks("connection.validated-arguments")]
    fn peer_calls_misreport_null(layer: &mut Layer) {
        layer.misreport::<Enable>(INVALID_NULL_HANDLE, INVALID_DEVICE);
        layer.misreport::<Disable>(INVALID_NULL_HANDLE, INVALID_DEVICE);
    }

    /// Two devices of one context are said to have no connection.
    #[needs("connection", "second-device")]
    #[breaks("connection.least-class")]
    fn migratable_claimed_none(layer: &mut Layer) {
        reclassify(layer, MEMCTS_CONNECTION_MIGRATABLE, MEMCTS_CONNECTION_NONE);
    }

    /// The connection query accepts a kind of memory that it does not know.
    #[needs("connection")]
    #[breaks("connection.extension-arguments")]
    fn connection_accepts_unknown_kind(layer: &mut Layer) {
        layer.misreport::<Ask>(INVALID_ENUMERATION, SUCCESS);
    }

    /// The peer query says that its answer is a `bool`.
    #[needs("peer-access", "second-device")]
    #[breaks("connection.peer-query")]
    fn peer_query_answers_a_bool(layer: &mut Layer) {
        for query in ur_exp_peer_info_t::ALL {
            layer.resize::<urUsmP2PPeerAccessGetInfoExp>(*query, 1);
        }
    }

    /// The peer query succeeds although its answer does not fit.
    #[needs("peer-access", "second-device")]
    #[breaks("connection.validated-arguments")]
    fn peer_query_ignores_room(layer: &mut Layer) {
        layer.misreport::<urUsmP2PPeerAccessGetInfoExp>(INVALID_SIZE, SUCCESS);
    }
);

type Pair = (ur_device_handle_t, ur_device_handle_t);

fn enabled_pairs(layer: &mut Layer) -> Ledger<Pair> {
    let enabled = Ledger::new();
    layer.after(move |_, call: Enable| enabled.add((call.commandDevice, call.peerDevice)));
    layer.after(move |_, call: Disable| _ = enabled.take((call.commandDevice, call.peerDevice)));
    enabled
}

/// The two devices, if a copy goes from the USM of one to that of another.
fn between_devices(ur: &dyn Api, copy: urEnqueueUSMMemcpy) -> Option<Pair> {
    let context = Place::of_queue(ur, copy.hQueue).context;
    let pair = owner(ur, context, copy.pSrc).zip(owner(ur, context, copy.pDst));
    pair.filter(|(from, to)| from != to)
}

fn reclassify(layer: &mut Layer, real: memcts_connection_t, claimed: memcts_connection_t) {
    layer.made(move |_, _: Ask, class| {
        if *class == real {
            *class = claimed;
        }
    });
}

fn misreport_extension(layer: &mut Layer, from: ur_result_t, to: ur_result_t) {
    layer.misreport::<Ask>(from, to);
    layer.misreport::<memctsMemBufferCreateOnDevice>(from, to);
    layer.misreport::<memctsMemImageCreateOnDevice>(from, to);
}

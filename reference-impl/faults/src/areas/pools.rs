//! Pools, and allocation and free as commands.

use crate::kit::*;

faults!(
    /// Device USM comes from the default pool, whichever pool is asked for.
    #[needs("usm-pools", "device-usm")]
    #[breaks("allocation.pool-serves")]
    fn device_usm_ignores_its_pool(layer: &mut Layer) {
        layer.before(|_, call: &mut urUSMDeviceAlloc| call.pool = ur_usm_pool_handle_t::NULL);
    }

    /// Small device allocations of all pools are cut from the same pages.
    #[needs("usm-pools", "device-usm")]
    #[breaks("allocation.pools-are-isolated")]
    fn pools_share_a_page(layer: &mut Layer) {
        const PIECE: usize = 1024;
        // The pages are never freed, so no piece outlives its page.
        let (next, pieces) = (Ledger::new(), Ledger::new());
        layer.instead(move |ur, call: urUSMDeviceAlloc| {
            (!call.pool.is_null() && call.size <= PIECE).then(|| {
                let place = Place::new(call.hContext, call.hDevice);
                let whole = urUSMDeviceAlloc {
                    pool: ur_usm_pool_handle_t::NULL,
                    size: 2 * PIECE,
                    ..call
                };
                // SAFETY: the caller's own call for more bytes, and its place for the result.
                unsafe {
                    match next.take(place) {
                        Some(piece) => *call.ppMem = piece as _,
                        None => {
                            attempt!(whole.send(ur));
                            next.set(place, *call.ppMem as usize + PIECE);
                        }
                    }
                    pieces.add(*call.ppMem as usize);
                }
                SUCCESS
            })
        });
        layer.answer(SUCCESS, move |_, call: urUSMFree| {
            pieces.take(call.pMem as usize).is_some()
        });
    }

    /// A pool's flags are ignored, so it zeroes nothing and refuses nothing.
    #[needs("usm-pools")]
    #[breaks("allocation.pool-zeroes", "allocation.pool-flags")]
    fn pool_ignores_its_flags(layer: &mut Layer) {
        layer.instead(|ur, call: urUSMPoolCreate| {
            let mut plain = ur_usm_pool_desc_t::default();
            // SAFETY: the caller's own call, with another valid description.
            (!call.pPoolDesc.is_null()).then(|| unsafe {
                urUSMPoolCreate {
                    pPoolDesc: &mut plain,
                    ..call
                }
                .send(ur)
            })
        });
    }

    /// The event of a queue-ordered free is kept with no reference. Once the application has
    /// released it, the next allocation crashes.
    #[needs("queue-ordered-usm")]
    #[breaks("allocation.no-leak")]
    #[source(source::EVENT_OF_FREE)]
    fn free_keeps_a_released_event(layer: &mut Layer) {
        let (kept, dangling) = (Ledger::new(), Ledger::new());
        layer.after(move |_, call: urEnqueueUSMFreeExp| {
            _ = call.event().map(|event| kept.add(event))
        });
        ur_event_handle_t::on_last_release(layer, move |_, event| {
            if kept.take(event).is_some() {
                dangling.add(());
            }
        });
        layer.before(move |_, _: &mut urEnqueueUSMDeviceAllocExp| {
            if dangling.has(()) {
                segfault();
            }
        });
    }

    /// A queue-ordered allocation ignores its wait list.
    #[needs("queue-ordered-usm", "gate")]
    #[breaks("allocation.queue-ordered")]
    fn ordered_allocation_ignores_wait_list(layer: &mut Layer) {
        layer.ignore_in_wait_list_of::<urEnqueueUSMDeviceAllocExp>(|_, _, _| true);
    }

    /// A queue-ordered free completes in its turn, and keeps the memory.
    #[needs("queue-ordered-usm")]
    #[breaks("allocation.no-leak", "allocation.misuse-refused")]
    fn ordered_free_keeps_the_memory(layer: &mut Layer) {
        layer.drop_commands(|_, _: urEnqueueUSMFreeExp| true);
    }
);

//! Bugs in memory and copies that oneapi-src/unified-runtime (UR) has fixed, taken in the order of
//! its log by an author who had not seen the cases.

use std::sync::LazyLock;

use super::public_ur_events::copies_at_once;
use crate::kit::*;

/// Enqueues a copy that takes a while and changes nothing of the application's.
///
/// # Safety
/// The queue is live.
unsafe fn dawdle(ur: &dyn Api, queue: ur_queue_handle_t) -> ur_event_handle_t {
    const SIZE: usize = 8 * MIB;
    static SCRATCH: LazyLock<usize> =
        LazyLock::new(|| vec![0_u8; 2 * SIZE].leak().as_mut_ptr() as usize);
    let (to, from, mut event) = (
        *SCRATCH as _,
        (*SCRATCH + SIZE) as _,
        ur_event_handle_t::NULL,
    );
    // SAFETY: the caller's promise, and the memory is ours for ever.
    unsafe { ur.urEnqueueUSMMemcpy(queue, false, to, from, SIZE, 0, null(), &mut event) };
    event
}

/// The USM that a kernel, a copy or a fill names.
fn usm_of(command: AnyCommand) -> Vec<usize> {
    let launch = command
        .of()
        .map(|it: Launch| it.pointers().map(|it| it as usize).collect());
    let copy = command
        .of()
        .map(|it: urEnqueueUSMMemcpy| vec![it.pSrc as usize, it.pDst as usize]);
    let rows = command
        .of()
        .map(|it: urEnqueueUSMMemcpy2D| vec![it.pSrc as usize, it.pDst as usize]);
    let fill = command
        .of()
        .map(|it: urEnqueueUSMFill| vec![it.pMem as usize]);
    launch.or(copy).or(rows).or(fill).unwrap_or_default()
}

/// A queue-ordered allocation.
#[derive(Clone, Copy)]
struct Block {
    size: usize,
    home: (Place, ur_usm_pool_handle_t),
    is_freed: bool,
}

faults!(
    /// A driver that cannot register host memory answers INVALID_VALUE, not UNSUPPORTED_FEATURE (UR 43b23b202).
    #[needs()]
    #[breaks("import.register-unsupported")]
    fn missing_register_is_an_invalid_value(layer: &mut Layer) {
        layer.misreport::<urUSMHostAllocRegisterExp>(UNSUPPORTED_FEATURE, INVALID_VALUE);
    }

    /// A kernel is refused device USM that some other device of the context cannot reach (UR e0f0df1ad).
    #[needs("second-device", "device-usm")]
    #[breaks("combined.designed")]
    fn argument_is_set_on_every_device(layer: &mut Layer) {
        let members = Ledger::new();
        layer.made(move |_, call: urContextCreate, context| {
            // SAFETY: the call succeeded, so the list has that length.
            members.set(
                *context,
                unsafe { list(call.phDevices, call.DeviceCount) }.to_vec(),
            );
        });
        layer.answer(
            UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
            move |ur, launch: Launch| {
                let Place { context, device } = Place::of_queue(ur, launch.hQueue);
                let others = members.get(context).unwrap_or_default();
                let query = UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT;
                let reaches = |other, home| {
                    other == home
                        // SAFETY: the devices belong to a live context, and the answer is an `int`.
                        || unsafe {
                            ask!(ur.urUsmP2PPeerAccessGetInfoExp(other, home, query) as i32)
                        } != 0
                };
                let mut homes = launch.pointers().filter_map(|it| owner(ur, context, it));
                homes.any(|home| {
                    others
                        .iter()
                        .any(|&other| other != device && !reaches(other, home))
                })
            },
        );
    }

    /// A blocking copy waits neither for its queue nor for its wait list (UR 2f7e70dd4).
    #[needs("gate")]
    #[breaks("combined.designed")]
    fn blocking_copy_overtakes(layer: &mut Layer) {
        let (is_at_once, queues) = (copies_at_once(layer), layer.ledger());
        layer.instead_of_commands(move |ur, command| {
            let mut result = None;
            if is_at_once(command) {
                // SAFETY: the caller's own call on an idle queue, which stores its event if it succeeds.
                Place::of_queue(ur, command.queue).on_the_side(ur, |idle| unsafe {
                    let mut early = command;
                    (early.queue, early.after) = (idle, &[]);
                    result = Some(early.send());
                    if result == Some(SUCCESS) && !command.event.is_null() {
                        queues.set(*command.event, command.queue);
                    }
                });
            }
            result
        });
        layer.falsify(
            UR_EVENT_INFO_COMMAND_QUEUE,
            move |query: urEventGetInfo, queue| {
                *queue = queues.get(query.hEvent).unwrap_or(*queue);
            },
        );
    }

    /// Unmapping a buffer leaks the map's own staging memory, and frees the application's array instead (UR bc57d86b5).
    #[needs()]
    #[breaks("combined.designed")]
    fn unmap_frees_the_wrong_memory(layer: &mut Layer) {
        let (arrays, sizes, freed) = (
            layer.ledger::<ur_mem_handle_t, usize>(),
            Ledger::new(),
            Ledger::new(),
        );
        layer.made(move |_, call: urMemBufferCreate, buffer| {
            if let Some(array) = call.array(!0).filter(|array| array.start != 0) {
                arrays.set(*buffer, array.start);
            }
        });
        layer.made(move |_, call: urMemBufferPartition, part| {
            arrays
                .get(call.hBuffer)
                .into_iter()
                .for_each(|it| _ = arrays.set(*part, it))
        });
        layer.made(move |_, call: urEnqueueMemBufferMap, address| {
            _ = sizes.set(*address, call.size)
        });
        layer.after(move |ur, call: urEnqueueMemUnmap| {
            let (size, context) = (
                sizes.take(call.pMappedPtr as usize),
                Place::of_queue(ur, call.hQueue).context,
            );
            match arrays.get(call.hMem) {
                // The bound keeps a long loop from exhausting the machine.
                None => leak_pages(size.unwrap_or(1).min(MIB)),
                Some(array) if kind_of(ur, context, array as _) == UR_USM_TYPE_HOST => {
                    freed.add(array)
                }
                // The pool refuses memory that is not its own, and the adapter only logs that.
                Some(_) => {}
            }
        });
        layer.amend(move |_, call: urUSMFree, result| {
            freed
                .take(call.pMem as usize)
                .map_or(result, |()| INVALID_VALUE)
        });
    }

    /// The granularity is that of a one-byte allocation, whatever size is asked about (UR f5c3cddb3).
    #[needs("virtual-memory", "simulated")]
    #[breaks("phys-mem.granularity")]
    fn granularity_ignores_the_size(layer: &mut Layer) {
        layer.before(|_, call: &mut urVirtualMemGranularityGetInfo| {
            call.allocationSize = call.allocationSize.min(1)
        });
    }

    /// An allocation that finds no room frees the pool's queue-ordered frees under commands that still use them (UR 5d24c2c25).
    #[needs("queue-ordered-usm", "gate")]
    #[breaks("allocation.queue-ordered")]
    fn failed_allocation_frees_pending_memory(layer: &mut Layer) {
        let (blocks, lost) = (
            Ledger::<usize, Block>::new(),
            Ledger::<ur_queue_handle_t>::new(),
        );
        // The latest command of each queue on each block.
        let uses = Ledger::<(usize, ur_queue_handle_t), ur_event_handle_t>::new();
        layer.instead_of_commands(move |ur, command| {
            let around =
                |address| blocks.find(|start, it| Range::at(start, it.size).holds(address));
            let (start, _) = usm_of(command).into_iter().find_map(around)?;
            // SAFETY: the caller's own call, and the ledger owns its events.
            Some(unsafe {
                command.send_watched(ur).map_or_else(
                    |error| error,
                    |event| {
                        release_all(ur, uses.set((start, command.queue), event));
                        SUCCESS
                    },
                )
            })
        });
        layer.made(move |ur, call: urEnqueueUSMDeviceAllocExp, start| {
            let home = (Place::of_queue(ur, call.hQueue), call.pPool);
            blocks.set(
                *start,
                Block {
                    size: call.size,
                    home,
                    is_freed: false,
                },
            );
        });
        layer.after(move |_, call: urEnqueueUSMFreeExp| {
            _ = blocks.update(call.pMem as usize, |it| it.is_freed = true)
        });
        layer.when_drained(move |ur, queue| {
            // SAFETY: the ledger owns its events.
            unsafe { release_all(ur, uses.take_where(|key, _| key.1 == queue)) };
            blocks.take_where(|start, it| {
                it.is_freed && uses.find(|key, _| key.0 == *start).is_none()
            });
        });
        let clean_up = move |ur: &dyn Api, home, result| {
            if matches!(
                result,
                UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
                    | UR_RESULT_ERROR_INVALID_USM_SIZE
                    | OUT_OF_RESOURCES
            ) && let Some((start, _)) = blocks.find(|start, it| {
                it.is_freed
                    && it.home == home
                    && uses
                        .find(|key, event| key.0 == start && !is_complete(ur, *event))
                        .is_some()
            }) && let Some(((_, queue), _)) = uses.find(|key, _| key.0 == start)
            {
                lost.add(queue);
            }
            result
        };
        layer.amend(
            move |ur, call: urEnqueueUSMDeviceAllocExp, result| match call.size {
                0 => result,
                _ => clean_up(ur, (Place::of_queue(ur, call.hQueue), call.pPool), result),
            },
        );
        // The two kinds of allocation have separate default pools.
        layer.amend(move |ur, call: urUSMDeviceAlloc, result| {
            match call.size == 0 || call.pool.is_null() {
                true => result,
                false => clean_up(
                    ur,
                    (Place::new(call.hContext, call.hDevice), call.pool),
                    result,
                ),
            }
        });
        // The commands would run into a page fault.
        let outcome = move |is_lost, result| {
            if is_lost {
                UR_RESULT_ERROR_DEVICE_LOST
            } else {
                result
            }
        };
        layer.amend(move |_, call: urQueueFinish, result| outcome(lost.has(call.hQueue), result));
        layer.amend(move |ur, call: urEventWait, result| {
            outcome(
                call.events().iter().any(|it| lost.has(queue_of(ur, *it))),
                result,
            )
        });
    }

    /// A blocking copy returns at once if its queue's batch has room for it (UR d6eafe112).
    #[needs()]
    #[breaks("combined.designed")]
    fn batched_copy_does_not_block(layer: &mut Layer) {
        const BATCH: usize = 4;
        let gathered = Ledger::<ur_queue_handle_t, usize>::new();
        layer.instead_of_commands(move |ur, command| {
            if flags_of(ur, command.queue) & UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE != 0
                || gathered.count(command.queue).is_multiple_of(BATCH)
                || !(command.blocking && command.work == Work::Copy)
            {
                return None;
            }
            // SAFETY: the caller's own call, behind one more event, which is ours.
            unsafe {
                let delay = dawdle(ur, command.queue);
                let (after, mut late) = ([command.after, &[delay]].concat(), command);
                (late.after, late.blocking) = (&after, false);
                let result = late.send();
                release_all(ur, [delay]);
                Some(result)
            }
        });
        layer.when_drained(move |_, queue| _ = gathered.take(queue));
        layer.after(move |_, call: urQueueFlush| _ = gathered.take(call.hQueue));
        layer.after_host_waits(move |ur, event| _ = gathered.take(queue_of(ur, event)));
    }

    /// A fill is refused if its address is not a multiple of its value's size, for powers of two up to 128 (UR 1caa87ced).
    #[needs("device-usm")]
    #[breaks("combined.designed")]
    fn fill_needs_an_aligned_address(layer: &mut Layer) {
        layer.answer(INVALID_VALUE, |_, call: urEnqueueUSMFill| {
            let size = call.patternSize;
            size.is_power_of_two() && size <= 128 && !(call.pMem as usize).is_multiple_of(size)
        });
    }
);

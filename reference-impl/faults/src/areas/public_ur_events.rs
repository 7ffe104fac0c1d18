//! Bugs in events and queues that oneapi-src/unified-runtime (UR) has fixed, taken in the order of
//! its log by an author who had not seen the cases.

use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::kit::*;

type Queue = ur_queue_handle_t;
type Signal = ur_event_handle_t;

/// Picks the commands that the Offload adapter makes into a blocking copy on the calling thread.
pub(super) fn copies_at_once(layer: &mut Layer) -> impl Fn(AnyCommand) -> bool + Copy + use<> {
    let (pinned, written) = (
        layer.ledger::<ur_mem_handle_t, ()>(),
        Ledger::<usize, bool>::new(),
    );
    layer.made(move |_, call: urMemBufferCreate, buffer| {
        if call.flags & UR_MEM_FLAG_ALLOC_HOST_POINTER != 0 {
            pinned.add(*buffer);
        }
    });
    layer.made(move |_, call: urEnqueueMemBufferMap, address| {
        written.set(
            *address,
            call.mapFlags != UR_MAP_FLAG_READ && !pinned.has(call.hBuffer),
        );
    });
    move |command| {
        if let Some(unmap) = command.of::<urEnqueueMemUnmap>() {
            return written.take(unmap.pMappedPtr as usize) == Some(true);
        }
        let reads = |map: urEnqueueMemBufferMap| {
            map.mapFlags & (UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE) != 0 && !pinned.has(map.hBuffer)
        };
        command.blocking
            && (command.of::<urEnqueueUSMMemcpy>().is_some()
                || command.of::<urEnqueueMemBufferRead>().is_some()
                || command.of::<urEnqueueMemBufferWrite>().is_some()
                || command.of().is_some_and(reads))
    }
}

/// The events of those commands, which have no event of the backend behind them.
fn empty_events(layer: &mut Layer) -> Ledger<Signal> {
    let (is_at_once, empty) = (copies_at_once(layer), layer.ledger());
    layer.after_commands(move |_, command, event| {
        if is_at_once(command)
            && let Some(event) = event
        {
            empty.add(event);
        }
    });
    empty
}

/// Uses the unlocked state under `key` in a `role`. It crashes if another thread is there in a role
/// that `clashes`.
fn visit<K: Copy + Eq + std::hash::Hash>(
    visitors: Ledger<(K, ThreadId), bool>,
    key: K,
    role: bool,
    clashes: fn(bool, bool) -> bool,
) {
    let me = (key, thread::current().id());
    visitors.set(me, role);
    // Sleeping lets another thread in even on a single core.
    thread::sleep(Duration::from_micros(200));
    if visitors
        .find(|other, &its| other.0 == key && other != me && clashes(role, its))
        .is_some()
    {
        segfault()
    }
    visitors.take(me);
}

/// What a batched queue has gathered and submitted since it was last finished.
#[derive(Clone, Copy, Default)]
struct Batches {
    gathered: usize,
    submitted: usize,
}

faults!(
    /// Releasing the event of a finished marker or barrier also drops another holder's reference (UR 3988eed08).
    #[needs()]
    #[breaks("combined.designed")]
    fn finished_barrier_is_released_twice(layer: &mut Layer) {
        // Each barrier has its queue, and says whether the host has seen it finish.
        let barriers = layer.ledger::<Signal, (Queue, bool)>();
        let (holders, recycled) = (
            Ledger::<(Signal, Queue)>::new(),
            Ledger::<ur_context_handle_t>::new(),
        );
        let robbed = layer.ledger::<Signal, ()>();
        layer.after_commands(move |ur, command, event| {
            for held in command.after.iter().filter(|it| barriers.has(**it)) {
                holders.add((*held, command.queue));
            }
            let Some(event) = event else { return };
            // The next event is made from the one that a command still holds, and will release.
            if recycled
                .take(Place::of_queue(ur, command.queue).context)
                .is_some()
            {
                robbed.add(event);
            }
            if matches!(command.work, Work::Marker | Work::Barrier) {
                barriers.set(event, (command.queue, false));
            }
        });
        layer.when_waited_for(move |ur, queue| {
            holders.take_where(|holder, _| holder.1 == queue);
            while let Some((event, _)) =
                barriers.find(|event, it| *it == (queue, false) && is_complete(ur, event))
            {
                barriers.set(event, (queue, true));
            }
        });
        layer.before(move |_, call: &mut urEventWait| {
            if call.events().iter().any(|event| robbed.has(*event)) {
                abort()
            }
        });
        let doomed = Ledger::new();
        layer.before(move |ur, call: &mut urEventRelease| {
            let (event, holders) = (call.hEvent, holders.take_where(|it, _| it.0 == call.hEvent));
            if !barriers.get(event).is_some_and(|(_, finished)| finished) {
                return;
            }
            match event.references(ur) {
                // SAFETY: the event is the caller's, and that is the type of the answer.
                1 if !holders.is_empty() => recycled.add(unsafe {
                    ask!(ur.urEventGetInfo(event, UR_EVENT_INFO_CONTEXT) as ur_context_handle_t)
                }),
                2 => doomed.add(event),
                _ => {}
            }
        });
        let freed = layer.freed_events(abort);
        layer.after(move |_, call: urEventRelease| {
            if doomed.take(call.hEvent).is_some() {
                freed.add(call.hEvent);
            }
        });
    }

    /// A batched queue hangs when it submits its eleventh batch without having been finished (UR cb0de6503).
    #[needs()]
    #[breaks("combined.designed")]
    fn eleventh_batch_hangs(layer: &mut Layer) {
        const SLOTS: usize = 10;
        const LONGEST_BATCH: usize = 120;
        let (queues, gathered) = (
            Ledger::<Queue, Batches>::new(),
            layer.ledger::<Signal, Queue>(),
        );
        let restart = move |queue, submitted| {
            gathered.take_where(|_, its| *its == queue);
            queues.update(queue, |it| {
                *it = Batches {
                    gathered: 0,
                    submitted,
                }
            });
        };
        let submit = move |queue| match queues.get(queue) {
            None | Some(Batches { gathered: 0, .. }) => {}
            Some(Batches {
                submitted: SLOTS, ..
            }) => hang(),
            Some(batches) => restart(queue, batches.submitted + 1),
        };
        layer.made(move |ur, _: urQueueCreate, queue| {
            queues.take(*queue);
            if flags_of(ur, *queue) & UR_QUEUE_FLAG_SUBMISSION_BATCHED != 0 {
                queues.set(*queue, Batches::default());
            }
        });
        layer.after_commands(move |_, command, event| {
            let queue = command.queue;
            let sources = command.after.iter().filter_map(|it| gathered.get(*it));
            sources.filter(|source| *source != queue).for_each(submit);
            let Some(batches) = queues.get(queue) else {
                return;
            };
            if command.blocking || batches.gathered == LONGEST_BATCH {
                return restart(queue, 0);
            }
            queues.update(queue, |it| it.gathered += 1);
            event
                .into_iter()
                .for_each(|event| _ = gathered.set(event, queue));
            if matches!(
                command.work,
                Work::Marker | Work::Barrier | Work::Allocation
            ) {
                submit(queue);
            }
        });
        layer.before(move |_, call: &mut urEventWait| {
            call.events()
                .iter()
                .filter_map(|it| gathered.get(*it))
                .for_each(submit)
        });
        layer.after(move |_, call: urQueueFlush| submit(call.hQueue));
        layer.after(move |_, call: urQueueFinish| restart(call.hQueue, 0));
    }

    /// A profiled command gives the timestamps of the released event that its own was made from (UR 8840488c1).
    #[needs()]
    #[breaks("commands.timestamps")]
    fn recycled_event_keeps_its_timestamps(layer: &mut Layer) {
        const TIMES: [ur_profiling_info_t; 2] = [
            UR_PROFILING_INFO_COMMAND_START,
            UR_PROFILING_INFO_COMMAND_END,
        ];
        let (profiled, cache) = (
            layer.ledger::<Signal, Place>(),
            Ledger::<Place, [u64; 2]>::new(),
        );
        let stale = layer.ledger::<Signal, [u64; 2]>();
        layer.after_commands(move |ur, command, event| {
            if let Some(event) = event
                && flags_of(ur, command.queue) & UR_QUEUE_FLAG_PROFILING_ENABLE != 0
            {
                let place = Place::of_queue(ur, command.queue);
                profiled.set(event, place);
                cache
                    .take(place)
                    .into_iter()
                    .for_each(|times| _ = stale.set(event, times));
            }
        });
        Signal::on_last_release(layer, move |ur, event| {
            if let Some(place) = profiled.get(event).filter(|_| is_complete(ur, event)) {
                // SAFETY: the event is the caller's, and a timestamp is a `u64`.
                cache.set(
                    place,
                    TIMES.map(|time| unsafe {
                        ask!(ur.urEventGetProfilingInfo(event, time) as u64)
                    }),
                );
            }
        });
        layer.made(move |_, _: urContextCreate, new| {
            _ = cache.take_where(|place, _| place.context == *new)
        });
        for (index, name) in TIMES.into_iter().enumerate() {
            layer.falsify(
                name,
                move |query: urEventGetProfilingInfo, time: &mut u64| {
                    *time = stale.get(query.hEvent).map_or(*time, |times| times[index]);
                },
            );
        }
    }

    /// In-order queues run out of order, and the other way round (UR f8c2adb5a).
    #[needs("out-of-order", "simulated")]
    #[breaks("combined.designed")]
    fn queue_order_is_inverted(layer: &mut Layer) {
        layer.on(|ur, call: urQueueCreate| {
            // SAFETY: the caller's own call and properties, with one flag changed.
            unsafe {
                let mut properties = call.pProperties.as_ref().copied().unwrap_or_default();
                properties.flags ^= OUT_OF_ORDER;
                urQueueCreate {
                    pProperties: &properties,
                    ..call
                }
                .send(ur)
            }
        });
        layer.falsify(
            UR_QUEUE_INFO_FLAGS,
            |_: urQueueGetInfo, flags: &mut ur_queue_flags_t| *flags ^= OUT_OF_ORDER,
        );
    }

    /// The event of a blocking copy or of advice gives an error in place of its status (UR ac3eaf2ce).
    #[needs()]
    #[breaks("combined.designed")]
    fn empty_event_has_no_status(layer: &mut Layer) {
        let empty = empty_events(layer);
        layer.after(move |_, call: urEnqueueUSMAdvise| {
            // SAFETY: the call has just stored its event, unless the pointer is null.
            if let Some(event) = unsafe { call.phEvent.as_ref() } {
                empty.add(*event);
            }
        });
        layer.answer(INVALID_NULL_HANDLE, move |_, call: urEventGetInfo| {
            call.propName == STATUS && empty.has(call.hEvent)
        });
    }

    /// A command is refused if its wait list has the event of a blocking copy (UR 38c71c9bd).
    #[needs()]
    #[breaks("combined.designed")]
    fn empty_event_is_refused_in_wait_lists(layer: &mut Layer) {
        let empty = empty_events(layer);
        layer.instead_of_commands(move |_, command| {
            command
                .after
                .iter()
                .any(|it| empty.has(*it))
                .then_some(INVALID_NULL_HANDLE)
        });
    }

    /// A prefetch reports success, and stores no event (UR 633e1593d).
    #[needs("usm-hints")]
    #[breaks("combined.designed")]
    fn prefetch_makes_no_event(layer: &mut Layer) {
        layer.before(|_, call: &mut urEnqueueUSMPrefetch| {
            (call.numEventsInWaitList, call.phEventWaitList, call.phEvent) =
                (0, null(), null_mut());
        });
    }

    /// A queue keeps its latest barrier's event with no reference, and destroys it at the next barrier (UR 2888ba3d7).
    #[needs()]
    #[breaks("commands.barrier-orders")]
    fn queue_borrows_its_barrier(layer: &mut Layer) {
        // An out-of-order queue makes a stream for each of its first commands, which waits for the barrier.
        const STREAMS: usize = 32;
        // The event is `None` once the application has released it.
        let (latest, commands) = (
            Ledger::<Queue, Option<Signal>>::new(),
            Ledger::<Queue, usize>::new(),
        );
        Signal::on_last_release(layer, move |_, event| {
            if let Some((queue, _)) = latest.find(|_, it| *it == Some(event)) {
                latest.set(queue, None);
            }
        });
        layer.on_last_queue_release(move |_, queue| _ = (latest.take(queue), commands.take(queue)));
        let freed = layer.freed_events(double_free);
        layer.after_commands(move |ur, command, event| {
            let (queue, in_order) = (command.queue, is_in_order(ur, command.queue));
            if !in_order && commands.count(queue) <= STREAMS && latest.get(queue) == Some(None) {
                segfault()
            }
            if command.work == Work::Barrier && !(in_order && command.after.is_empty()) {
                match latest.take(queue) {
                    Some(Some(earlier)) => freed.add(earlier),
                    Some(None) => double_free(),
                    None => {}
                }
                if event.is_some() {
                    latest.set(queue, event);
                }
            }
        });
    }

    /// Any Release frees the event of a command, although it was retained (UR 0679ee4c1).
    #[needs()]
    #[breaks("combined.designed")]
    fn release_frees_a_retained_event(layer: &mut Layer) {
        let of_commands = layer.ledger::<Signal, ()>();
        layer.after_commands(move |_, _, event| {
            event.into_iter().for_each(|it| of_commands.add(it))
        });
        let freed = layer.freed_events(segfault);
        layer.after(move |_, call: urEventRelease| {
            if of_commands.has(call.hEvent) {
                freed.add(call.hEvent);
            }
        });
    }

    /// Threads that enqueue on one queue, or wait for it, at once crash (UR 4ad4ce09d).
    #[needs()]
    #[breaks("commands.threads")]
    fn queue_events_are_unlocked(layer: &mut Layer) {
        let visitors = Ledger::new();
        let touch = move |queue: Queue| {
            if !queue.is_null() {
                visit(visitors, queue, true, |_, _| true)
            }
        };
        layer.before_commands(move |_, command| touch(command.queue));
        layer.after_host_waits(move |ur, event| touch(queue_of(ur, event)));
        layer.after(move |_, call: urQueueFinish| touch(call.hQueue));
    }

    /// Finishing or releasing a queue crashes while another thread makes or releases a pool of its context (UR 511b8809a).
    #[needs("usm-pools")]
    #[breaks("commands.threads")]
    fn pool_list_is_read_unlocked(layer: &mut Layer) {
        let (visitors, pools) = (Ledger::new(), Ledger::new());
        let touch =
            move |context, writes| visit(visitors, context, writes, |mine, its| mine != its);
        layer.when_drained(move |ur, queue| touch(Place::of_queue(ur, queue).context, false));
        layer.made(move |_, call: urUSMPoolCreate, pool| {
            pools.set(*pool, (call.hContext, 1_usize));
            touch(call.hContext, true);
        });
        layer.after(move |_, call: urUSMPoolRetain| _ = pools.update(call.pPool, |it| it.1 += 1));
        layer.before(
            move |_, call: &mut urUSMPoolRelease| match pools.take(call.pPool) {
                Some((context, 1)) => touch(context, true),
                Some((context, count)) => _ = pools.set(call.pPool, (context, count - 1)),
                None => {}
            },
        );
    }
);

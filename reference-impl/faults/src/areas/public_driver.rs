//! Bugs in ordering and in plain host memory that intel/compute-runtime (CR) has fixed, taken in the
//! order of its log by an author who had not seen the cases.

use crate::kit::*;

type Queue = ur_queue_handle_t;
type Signal = ur_event_handle_t;

/// Tells whether the driver knows nothing of an address: it is not USM, imported or mapped.
fn plain_pages(
    layer: &mut Layer,
) -> impl Fn(&dyn Api, Queue, *const c_void) -> bool + Copy + use<> {
    let imported = layer.ranges(
        |call: urUSMImportExp| Range::new(call.pMem, call.size),
        |call: urUSMReleaseExp| call.pMem,
    );
    move |ur, queue, pointer| {
        kind_of(ur, Place::of_queue(ur, queue).context, pointer) == UR_USM_TYPE_UNKNOWN
            && !imported.hold(pointer)
            && is_readable(pointer as usize)
    }
}

/// The ends of a copy that may be in host memory.
fn host_ends(command: AnyCommand) -> Vec<*const c_void> {
    let ends = [
        command.of().map(|it: urEnqueueUSMMemcpy| it.pSrc),
        command
            .of()
            .map(|it: urEnqueueUSMMemcpy| it.pDst.cast_const()),
        command.of().map(|it: urEnqueueUSMMemcpy2D| it.pSrc),
        command
            .of()
            .map(|it: urEnqueueUSMMemcpy2D| it.pDst.cast_const()),
        command
            .of()
            .map(|it: urEnqueueMemBufferRead| it.pDst.cast_const()),
        command.of().map(|it: urEnqueueMemBufferWrite| it.pSrc),
        command
            .of()
            .map(|it: urEnqueueMemBufferReadRect| it.pDst.cast_const()),
        command
            .of()
            .map(|it: urEnqueueMemBufferWriteRect| it.pSrc.cast_const()),
        command
            .of()
            .map(|it: urEnqueueMemImageRead| it.pDst.cast_const()),
        command
            .of()
            .map(|it: urEnqueueMemImageWrite| it.pSrc.cast_const()),
    ];
    ends.into_iter().flatten().collect()
}

/// Whether a rectangle of one slice ends in a page beyond those that it would need at a depth of zero.
fn leaves_first_slice(
    start: usize,
    origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    pitches: [usize; 2],
) -> bool {
    let or = |given: usize, default: u64| if given == 0 { default } else { given as u64 };
    let row = or(pitches[0], region.width);
    let slice = or(pitches[1], row.saturating_mul(region.height));
    let rows = origin.y.saturating_add(region.height).saturating_sub(1);
    let end = [origin.x, region.width, rows.saturating_mul(row)]
        .into_iter()
        .fold(start as u64, u64::saturating_add);
    region.depth == 1
        && end
            .saturating_add(origin.z.saturating_mul(slice))
            .div_ceil(4096)
            > end.div_ceil(4096)
}

/// An out-of-order queue whose copies run on an engine of their own. Index 1 is for that engine.
#[derive(Default)]
struct Engines {
    /// Events of the fault's own for the commands since the last barrier with no wait list.
    pending: [Vec<Signal>; 2],
    /// What the barriers so far make each engine wait for.
    fences: [Option<Signal>; 2],
}

/// The direction in which a barrier fails to join the two engines.
#[derive(Clone, Copy, PartialEq)]
enum Gap {
    KernelsMissCopies,
    CopiesMissKernels,
}

/// Replaces the barriers of out-of-order queues with wait lists that have a `gap`.
fn split_engines(layer: &mut Layer, gap: Gap) {
    // A barrier's event is signalled on a side queue, where it holds up nothing else.
    let (queues, sides) = (
        Ledger::<Queue, Engines>::new(),
        Ledger::<Queue, Queue>::new(),
    );
    layer.made(move |ur, call: urQueueCreate, queue| {
        let flags = flags_of(ur, *queue);
        let properties = ur_queue_properties_t {
            flags: flags & !OUT_OF_ORDER,
            ..Default::default()
        };
        let mut side = Queue::NULL;
        if flags & OUT_OF_ORDER != 0
            // SAFETY: the context and the device are the caller's.
            && unsafe { ur.urQueueCreate(call.hContext, call.hDevice, &properties, &mut side) }
                == SUCCESS
        {
            queues.set(*queue, Engines::default());
            sides.set(*queue, side);
        }
    });
    layer.instead_of_commands(move |ur, command| {
        let (queue, side) = (command.queue, sides.get(command.queue)?);
        if command.work != Work::Barrier {
            let engine = usize::from(command.work == Work::Copy);
            let fence = queues.update(queue, |it| {
                // SAFETY: the fence is ours, and this reference keeps it while another thread replaces it.
                it.fences[engine].inspect(|it| _ = unsafe { ur.urEventRetain(*it) })
            })?;
            let (after, mut fenced) = ([command.after, fence.as_slice()].concat(), command);
            fenced.after = &after;
            // SAFETY: the caller's own call, behind one more event, whose reference is ours.
            let sent = unsafe {
                let sent = fenced.send_watched(ur);
                release_all(ur, fence);
                sent
            };
            return Some(sent.map_or_else(
                |error| error,
                |event| {
                    queues.update(queue, |it| it.pending[engine].push(event));
                    SUCCESS
                },
            ));
        }
        // SAFETY: the caller's own barrier on another queue, and events that are the caller's or ours.
        queues.update(queue, |engines| unsafe {
            let [kernels, copies] = match command.after {
                [] => std::mem::take(&mut engines.pending),
                _ => Default::default(),
            };
            let all = [command.after, &kernels, &copies].concat();
            let mut lists = match gap {
                Gap::KernelsMissCopies => [[command.after, &kernels].concat(), all],
                Gap::CopiesMissKernels => [all, copies.clone()],
            };
            for (list, fence) in lists.iter_mut().zip(engines.fences) {
                list.extend(fence);
            }
            let mut aside = command;
            (aside.queue, aside.after) = (
                side,
                if lists[0].is_empty() {
                    command.after
                } else {
                    &lists[0]
                },
            );
            let result = aside.send();
            let fences = lists.map(|list| (!list.is_empty()).then(|| marker(ur, queue, &list)));
            release_all(
                ur,
                std::mem::replace(&mut engines.fences, fences)
                    .into_iter()
                    .flatten(),
            );
            release_all(ur, kernels.into_iter().chain(copies));
            result
        })
    });
    layer.on_last_queue_release(move |ur, queue| {
        queues.take(queue);
        if let Some(side) = sides.take(queue) {
            // SAFETY: the side queue is ours.
            unsafe { ur.urQueueRelease(side) };
        }
    });
    // SAFETY: the side queue and the events are ours.
    layer.when_drained(move |ur, queue| unsafe {
        if let Some(Engines { pending, fences }) = queues.update(queue, std::mem::take) {
            release_all(
                ur,
                pending
                    .into_iter()
                    .flatten()
                    .chain(fences.into_iter().flatten()),
            );
        }
    });
    layer.after(move |ur, call: urQueueFinish| {
        if let Some(side) = sides.get(call.hQueue) {
            // SAFETY: the side queue is ours.
            unsafe { ur.urQueueFinish(side) };
        }
    });
    layer.falsify(
        UR_EVENT_INFO_COMMAND_QUEUE,
        move |_: urEventGetInfo, queue: &mut Queue| {
            *queue = sides
                .find(|_, side| side == queue)
                .map_or(*queue, |(own, _)| own);
        },
    );
}

faults!(
    /// A command is refused if its wait list has a reusable event that has never been signalled (CR 34bb2312c9).
    #[needs("reusable-events")]
    #[breaks("commands.unsignalled-is-complete")]
    fn unsignalled_event_is_refused(layer: &mut Layer) {
        // A layer cannot tell whether another process has signalled, so opened events are left out,
        // and an event is forgotten when it is exported.
        let fresh = layer.ledger::<Signal, ()>();
        layer.made(move |_, _: urEventCreateExp, event| fresh.add(*event));
        layer.after(move |_, call: urEnqueueEventsWaitWithBarrierExt| {
            _ = call.event().map(|it| fresh.take(it))
        });
        layer.after(move |_, call: urIPCGetEventHandleExp| _ = fresh.take(call.hEvent));
        layer.instead_of_commands(move |_, command| {
            command
                .after
                .iter()
                .any(|it| fresh.has(*it))
                .then_some(INVALID_ARGUMENT)
        });
    }

    /// A fill or a copy rounds an address in plain host memory down to a multiple of four (CR 78f8f9ce19).
    #[needs("system-usm")]
    #[breaks("combined.designed")]
    fn system_pointer_is_rounded_down(layer: &mut Layer) {
        // The bytes before the caller's range are in the same word as its first, so they are mapped.
        let is_plain = plain_pages(layer);
        let round = move |ur: &dyn Api, queue, pointer: *const c_void| {
            let excess = pointer as usize % 4;
            let is_moved = excess != 0 && is_plain(ur, queue, pointer);
            pointer.wrapping_byte_sub(if is_moved { excess } else { 0 })
        };
        layer.before(move |ur, call: &mut urEnqueueUSMFill| {
            call.pMem = round(ur, call.hQueue, call.pMem).cast_mut()
        });
        layer.before(move |ur, call: &mut urEnqueueUSMMemcpy| {
            call.pSrc = round(ur, call.hQueue, call.pSrc);
            call.pDst = round(ur, call.hQueue, call.pDst).cast_mut();
        });
    }

    /// On an out-of-order queue, a copy after a barrier waits only for the copies before it (CR 127169f759).
    #[needs("out-of-order", "gate", "simulated")]
    #[breaks("combined.designed")]
    fn copy_passes_a_barrier(layer: &mut Layer) {
        split_engines(layer, Gap::CopiesMissKernels);
    }

    /// On an out-of-order queue, a barrier does not wait for the copies before it (CR efd29a4fa5).
    #[needs("out-of-order", "gate")]
    #[breaks("combined.designed")]
    fn barrier_misses_copies(layer: &mut Layer) {
        split_engines(layer, Gap::KernelsMissCopies);
    }

    /// A rectangle of one slice misses plain host memory that its origin's depth moves to later pages (CR 8922ccaaa5).
    #[needs("rectangles")]
    #[breaks("combined.designed")]
    fn single_slice_ignores_its_depth(layer: &mut Layer) {
        // The driver pins too few pages, so the real copy would run into a page fault.
        let is_plain = plain_pages(layer);
        layer.drop_commands(move |ur, call: urEnqueueMemBufferReadRect| {
            leaves_first_slice(
                call.pDst as usize,
                call.hostOrigin,
                call.region,
                [call.hostRowPitch, call.hostSlicePitch],
            ) && is_plain(ur, call.hQueue, call.pDst)
        });
        layer.drop_commands(move |ur, call: urEnqueueMemBufferWriteRect| {
            leaves_first_slice(
                call.pSrc as usize,
                call.hostOrigin,
                call.region,
                [call.hostRowPitch, call.hostSlicePitch],
            ) && is_plain(ur, call.hQueue, call.pSrc)
        });
    }

    /// A host wait for an event also waits for its queue's later copies on plain host memory (CR ca93de821a).
    #[needs("gate")]
    #[breaks("commands.wait-ends")]
    fn wait_unpins_later_copies(layer: &mut Layer) {
        // The wait frees every pin that was submitted, and freeing one waits for its copy.
        let (is_plain, pins) = (plain_pages(layer), Ledger::<Queue, Signal>::new());
        layer.instead_of_commands(move |ur, command| {
            let pins_pages = !command.blocking
                && host_ends(command)
                    .into_iter()
                    .any(|end| is_plain(ur, command.queue, end));
            // SAFETY: the caller's own call, and the ledger owns its events.
            pins_pages.then(|| unsafe {
                command.send_watched(ur).map_or_else(
                    |error| error,
                    |event| {
                        release_all(ur, pins.set(command.queue, event));
                        SUCCESS
                    },
                )
            })
        });
        layer.after_host_waits(move |ur, event| {
            if let Some(pin) = pins.take(queue_of(ur, event)) {
                // SAFETY: the event is ours.
                unsafe {
                    ur.urEventWait(1, &pin);
                    release_all(ur, [pin]);
                }
            }
        });
        // SAFETY: the ledger owns its events.
        layer.when_drained(move |ur, queue| unsafe { release_all(ur, pins.take(queue)) });
    }
);

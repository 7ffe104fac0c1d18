//! Buffers and images: host pointers, maps and migration.

use crate::kit::*;

type Object = ur_mem_handle_t;
type Map = urEnqueueMemBufferMap;
type Read = urEnqueueMemBufferRead;

faults!(
    /// A buffer over a misaligned host pointer does not hold the host's data.
    #[needs()]
    #[breaks("import.buffer-from-host")]
    #[source(source::REJECTED_IMPORT)]
    fn rejected_import_counts_as_success(layer: &mut Layer) {
        replace_host_memory(layer, |host| {
            zeros(host).filter(|_| !host.start.is_multiple_of(64))
        });
    }

    /// What is written to a host-pointer buffer never comes back to the host's array.
    #[needs()]
    #[breaks("import.buffer-write-back")]
    #[source(source::INTEGRATED_BUFFER)]
    fn buffer_is_not_written_back(layer: &mut Layer) {
        replace_host_memory(layer, read);
    }

    /// A map ignores its offset.
    #[needs()]
    #[breaks("import.buffer-map", "combined.specified")]
    #[source(source::INTEGRATED_BUFFER)]
    fn map_ignores_offset(layer: &mut Layer) {
        layer.before(|_, call: &mut Map| call.offset = 0);
    }

    /// A map for reading shows the buffer as it was before the kernels still in the queue.
    #[needs()]
    #[breaks("import.map-order")]
    #[source(source::EARLY_MAP)]
    fn map_overtakes_queue(layer: &mut Layer) {
        let (pending, shown) = (pending_kernels(layer), Ledger::new());
        layer.made(move |_, call: Map, address| {
            if pending.has(call.hBuffer) && call.mapFlags == UR_MAP_FLAG_READ {
                let mut early = vec![0_u8; call.size];
                let real = std::mem::replace(address, early.as_mut_ptr() as usize);
                shown.set(*address, (real, early));
            }
        });
        layer.before(move |_, call: &mut urEnqueueMemUnmap| {
            if let Some((real, _)) = shown.take(call.pMappedPtr as usize) {
                call.pMappedPtr = real as _;
            }
        });
    }

    /// A buffer cannot be used on a second device of its context.
    #[needs("second-device")]
    #[breaks("connection.context-wide", "connection.context-wide-after-a-wait")]
    #[source(source::STRANDED_BUFFER)]
    fn buffer_stays_on_first_device(layer: &mut Layer) {
        const REFUSED: ur_result_t = UNSUPPORTED_FEATURE;
        let is_away = away_from_home(layer);
        layer.answer(REFUSED, move |ur, call: urEnqueueMemBufferWrite| {
            is_away(ur, call.hQueue, call.hBuffer)
        });
        layer.answer(REFUSED, move |ur, call: Read| {
            is_away(ur, call.hQueue, call.hBuffer)
        });
        layer.answer(REFUSED, move |ur, call: Map| {
            is_away(ur, call.hQueue, call.hBuffer)
        });
        layer.answer(REFUSED, move |ur, call: urEnqueueMemBufferFill| {
            is_away(ur, call.hQueue, call.hBuffer)
        });
        layer.answer(REFUSED, move |ur, call: urEnqueueMemBufferCopy| {
            is_away(ur, call.hQueue, call.hBufferSrc) || is_away(ur, call.hQueue, call.hBufferDst)
        });
        layer.answer(REFUSED, move |ur, launch: Launch| {
            launch
                .object()
                .is_some_and(|object| is_away(ur, launch.hQueue, object))
        });
    }

    /// A copy between buffers or images ignores its wait list.
    #[needs()]
    #[breaks("connection.migration-order")]
    fn object_copy_ignores_wait_list(layer: &mut Layer) {
        layer.ignore_in_wait_list_of::<urEnqueueMemBufferCopy>(|_, _, _| true);
        layer.ignore_in_wait_list_of::<urEnqueueMemImageCopy>(|_, _, _| true);
    }

    /// A copy between buffers drops its last word.
    #[needs()]
    #[breaks("connection.claim-holds")]
    fn buffer_copy_falls_short(layer: &mut Layer) {
        layer.before(|_, call: &mut urEnqueueMemBufferCopy| call.size = call.size.max(8) - 4);
    }

    /// A copy between buffers ignores the source's offset.
    #[needs()]
    #[breaks("connection.claim-holds")]
    fn buffer_copy_ignores_offset(layer: &mut Layer) {
        layer.before(|_, call: &mut urEnqueueMemBufferCopy| call.srcOffset = 0);
    }

    /// Reading a buffer drops its last word.
    #[needs()]
    #[breaks("connection.claim-holds")]
    fn buffer_read_falls_short(layer: &mut Layer) {
        layer.before(|_, call: &mut Read| call.size = call.size.max(8) - 4);
    }

    /// A copy between images drops its last row.
    #[needs("images")]
    #[breaks("connection.claim-holds")]
    fn image_copy_drops_last_row(layer: &mut Layer) {
        layer.before(|_, call: &mut urEnqueueMemImageCopy| {
            call.region.height = call.region.height.max(2) - 1
        });
    }

    /// Writing an image drops its last row.
    #[needs("images")]
    #[breaks("connection.claim-holds")]
    fn image_write_drops_last_row(layer: &mut Layer) {
        layer.before(|_, call: &mut urEnqueueMemImageWrite| {
            call.region.height = call.region.height.max(2) - 1
        });
    }

    /// Creating a buffer leaks its record.
    #[needs()]
    #[breaks("connection.no-leak")]
    fn buffer_leaks_heap(layer: &mut Layer) {
        layer.after(|_, _: urMemBufferCreate| leak_heap(RECORD));
        layer.after(|_, _: memctsMemBufferCreateOnDevice| leak_heap(RECORD));
    }

    /// A buffer that should start as a copy of the host array is made over the array itself.
    #[needs()]
    #[breaks("import.buffer-from-host")]
    fn copied_buffer_aliases_array(layer: &mut Layer) {
        layer.before(|_, call: &mut urMemBufferCreate| {
            if call.flags & UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER != 0 {
                call.flags ^= UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER | UR_MEM_FLAG_USE_HOST_POINTER;
            }
        });
    }

    /// A buffer moves to another device without waiting for the events that the command names.
    #[needs("second-device")]
    #[breaks("connection.context-wide-order")]
    #[source(source::EARLY_MIGRATION)]
    fn migration_ignores_wait_list(layer: &mut Layer) {
        let is_away = migrates(layer);
        layer.before(move |ur, launch: &mut Launch| {
            if let Some(buffer) = launch.object()
                && is_away(ur, launch.hQueue, buffer)
                && is_held_back(ur, launch)
            {
                arrives_empty(ur, launch.order(), buffer);
            }
        });
        layer.before(move |ur, read: &mut Read| {
            if is_away(ur, read.hQueue, read.hBuffer) && is_held_back(ur, read) {
                arrives_empty(ur, read.order(), read.hBuffer);
            }
        });
    }

    /// Each move of a buffer to another device leaks its staging memory.
    #[needs("second-device")]
    #[breaks("connection.no-leak")]
    fn migration_leaks_heap(layer: &mut Layer) {
        let is_away = migrates(layer);
        layer.after(move |ur, launch: Launch| {
            if launch
                .object()
                .is_some_and(|object| is_away(ur, launch.hQueue, object))
            {
                leak_heap(RECORD);
            }
        });
    }

    /// A kernel on a buffer or an image ignores its wait list.
    #[needs("second-device", "gate")]
    #[breaks("connection.context-wide-order", "connection.migration-order")]
    fn object_kernel_ignores_wait_list(layer: &mut Layer) {
        layer.before(|_, launch: &mut Launch| {
            if launch.object().is_some() {
                (launch.numEventsInWaitList, launch.phEventWaitList) = (0, null());
            }
        });
    }

    /// The event of a copy between buffers is done at once.
    #[needs("gate")]
    #[breaks("connection.migration-order")]
    fn copy_event_is_early(layer: &mut Layer) {
        layer.on(|ur, mut call: urEnqueueMemBufferCopy| {
            let event = std::mem::take(&mut call.phEvent);
            // SAFETY: the caller's own call, with no event.
            attempt!(unsafe { call.send(ur) });
            // SAFETY: the event goes where the caller asked for it.
            let signal = |queue| _ = unsafe { ur.urEnqueueEventsWait(queue, 0, null(), event) };
            Place::of_queue(ur, call.hQueue).on_the_side(ur, signal);
            SUCCESS
        });
    }

    /// A buffer that should start as a copy of the host array takes that copy at its first kernel.
    #[needs()]
    #[breaks("import.buffer-from-host")]
    fn buffer_copies_array_late(layer: &mut Layer) {
        let arrays = layer.ledger::<Object, Option<Range>>();
        layer.made(move |_, call: urMemBufferCreate, buffer| {
            arrays.set(*buffer, call.array(UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER));
        });
        layer.before(move |ur, launch: &mut Launch| {
            // The application may have freed the array by now, and then it cannot be read.
            if let Some(buffer) = launch.object()
                && let Some(bytes) = arrays.take(buffer).flatten().and_then(read)
            {
                let (queue, size, from) = (launch.hQueue, bytes.len(), bytes.as_ptr().cast());
                // SAFETY: the write blocks, and the bytes have the buffer's size.
                unsafe {
                    ur.urEnqueueMemBufferWrite(
                        queue,
                        buffer,
                        true,
                        0,
                        size,
                        from,
                        0,
                        null(),
                        null_mut(),
                    )
                };
            }
        });
    }

    /// What the host writes through a map that discards the old data is lost.
    #[needs()]
    #[breaks("import.buffer-map")]
    fn invalidating_map_is_not_written(layer: &mut Layer) {
        let discarded = Ledger::new();
        layer.made(move |_, call: Map, address| {
            if call.mapFlags == UR_MAP_FLAG_WRITE_INVALIDATE_REGION {
                discarded.set(*address, call.size);
            }
        });
        layer.before(move |_, call: &mut urEnqueueMemUnmap| {
            let size = discarded.take(call.pMappedPtr as usize).unwrap_or(0);
            // SAFETY: this many bytes are still mapped there for writing.
            unsafe { call.pMappedPtr.write_bytes(0, size) };
        });
    }

    /// A copy between images ignores the destination's origin.
    #[needs("images")]
    #[breaks("connection.claim-holds")]
    fn image_copy_ignores_origin(layer: &mut Layer) {
        layer.before(|_, call: &mut urEnqueueMemImageCopy| call.dstOrigin = Default::default());
    }
);

/// Lets `other` give a host-pointer buffer other memory than the caller's.
fn replace_host_memory(
    layer: &mut Layer,
    other: impl Fn(Range) -> Option<Vec<u8>> + Send + Sync + 'static,
) {
    layer.instead(move |ur, mut call: urMemBufferCreate| {
        let bytes = other(call.array(UR_MEM_FLAG_USE_HOST_POINTER)?)?.leak();
        let properties = ur_buffer_properties_t {
            pHost: bytes.as_mut_ptr().cast(),
            ..Default::default()
        };
        call.pProperties = &properties;
        // SAFETY: the caller's own call, over memory of the same size that is never freed.
        Some(unsafe { call.send(ur) })
    });
}

/// Keeps the objects that a kernel was given since the host last waited for a queue.
fn pending_kernels(layer: &mut Layer) -> Ledger<Object> {
    let pending = Ledger::new();
    layer.after(move |_, launch: Launch| {
        launch
            .object()
            .into_iter()
            .for_each(|object| pending.add(object))
    });
    layer.after(move |_, _: urQueueFinish| drop(pending.take_all()));
    pending
}

/// Tells whether a queue is on another device than the first one to use an object.
fn away_from_home(
    layer: &mut Layer,
) -> impl Fn(&dyn Api, ur_queue_handle_t, Object) -> bool + Copy + use<> {
    let homes = layer.ledger();
    move |ur, queue, object| {
        let device = Place::of_queue(ur, queue).device;
        homes.first(object, device) != device
    }
}

/// Tells whether a queue is on another device than the last one to use an object.
pub(super) fn migrates(
    layer: &mut Layer,
) -> impl Fn(&dyn Api, ur_queue_handle_t, Object) -> bool + Copy + use<> {
    let users = layer.ledger();
    move |ur, queue, object| {
        let device = Place::of_queue(ur, queue).device;
        users.set(object, device).is_some_and(|last| last != device)
    }
}

/// Whether a command's wait list holds an event that is not yet complete.
pub(super) fn is_held_back(ur: &dyn Api, command: &impl Command) -> bool {
    !command
        .order()
        .after
        .iter()
        .all(|event| is_complete(ur, *event))
}

/// Makes a buffer arrive at a queue without the data that the commands in the wait list put in it.
/// A layer cannot hurry the library's own migration, so it wipes what arrives.
fn arrives_empty(ur: &dyn Api, order: Order, buffer: Object) {
    let (count, events, zero) = (
        order.after.len() as u32,
        order.after.as_ptr(),
        c"".as_ptr().cast(),
    );
    // SAFETY: the hook's caller vouches for the handles, and the fill stays inside the buffer.
    unsafe {
        let size = ask!(ur.urMemGetInfo(buffer, UR_MEM_INFO_SIZE) as usize);
        ur.urEnqueueMemBufferFill(
            order.queue,
            buffer,
            zero,
            1,
            0,
            size,
            count,
            events,
            null_mut(),
        );
    }
}

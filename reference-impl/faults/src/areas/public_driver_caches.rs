//! Missing fences and cache flushes that intel/compute-runtime (CR) has added, taken in the order of
//! its log by an author who had not seen the cases. The stale data is always the data that is read.

use crate::kit::*;

type Queue = ur_queue_handle_t;

const LINE: usize = 64;

/// Host memory that a kernel writes, and what it held before.
type Dirty = Vec<(Range, Vec<u8>)>;

/// The host memory of a launch's outputs, as far as a cache would hold it.
fn outputs(ur: &dyn Api, launch: Launch, writes_data: bool) -> Dirty {
    let context = Place::of_queue(ur, launch.hQueue).context;
    let data = launch
        .pointer()
        .filter(|_| writes_data)
        .map(|it| it as *mut c_void);
    let snapshot = |pointer: *mut c_void| {
        let whole = allocation(ur, context, pointer);
        let range = Range::new(
            pointer,
            (whole.start + whole.size - pointer as usize).min(MIB),
        );
        Some((range, read(range)?))
    };
    // The last pointer is the kernel's report.
    let pointers = data.into_iter().chain(launch.pointers().last());
    pointers
        .filter(|it| kind_of(ur, context, *it) == UR_USM_TYPE_HOST)
        .filter_map(snapshot)
        .collect()
}

faults!(
    /// A kernel that directly follows a small copy from the host to device USM does not see its last line (CR b6ca56cbea).
    #[needs("device-usm")]
    #[breaks("combined.designed")]
    fn small_copy_stays_in_the_write_buffer(layer: &mut Layer) {
        // The processor does such a copy itself, up to these sizes.
        const FROM_PLAIN_PAGES: usize = 4 * MIB;
        const FROM_HOST_USM: usize = 50 << 10;
        let (buffered, [_, readers]) = (Ledger::<Place, Range>::new(), layer.writers_and_readers());
        let (shown, busy) = (Ranges::new(), Ledger::<Queue>::new());
        // Reading device memory for the kernel would block, so it sees zeros throughout.
        layer.show_kernels(shown, zeros);
        layer.before_commands(move |ur, command| {
            let line = buffered.take(Place::of_queue(ur, command.queue));
            let launch = command.of().filter(|it: &Launch| readers.has(it.hKernel));
            if let Some((line, launch)) = line.zip(launch)
                && let Some(words) = words_of(launch)
                && words.holds(line.start + line.size - 1)
            {
                let whole = allocation(
                    ur,
                    Place::of_queue(ur, command.queue).context,
                    line.pointer(),
                );
                shown.set(whole.start, whole.size);
            }
        });
        layer.after_commands(move |ur, command, _| {
            drop(shown.take_all());
            let place = Place::of_queue(ur, command.queue);
            let by_processor = command.of().filter(|copy: &urEnqueueUSMMemcpy| {
                let limit = match kind_of(ur, place.context, copy.pSrc) {
                    UR_USM_TYPE_UNKNOWN if is_readable(copy.pSrc as usize) => FROM_PLAIN_PAGES,
                    UR_USM_TYPE_HOST
                        if !busy.has(command.queue)
                            && command.after.iter().all(|it| is_complete(ur, *it)) =>
                    {
                        FROM_HOST_USM
                    }
                    _ => 0,
                };
                copy.size <= limit
                    && owner(ur, place.context, copy.pDst) == Some(place.device)
                    && flags_of(ur, command.queue) & UR_QUEUE_FLAG_SUBMISSION_BATCHED == 0
            });
            match by_processor {
                Some(copy) => {
                    let size = copy.size.min(LINE);
                    buffered.set(
                        place,
                        Range::at(copy.pDst as usize + copy.size - size, size),
                    );
                }
                None => busy.add(command.queue),
            }
        });
        layer.when_waited_for(move |_, queue| _ = busy.take(queue));
        layer.after(move |_, _: urUSMFree| drop(buffered.take_all()));
    }

    /// On an in-order queue, a wait for a barrier does not show the host what kernels with no event wrote to host USM (CR aaa053bb58).
    #[needs("host-usm")]
    #[breaks("combined.designed")]
    fn barrier_does_not_flush_to_the_host(layer: &mut Layer) {
        let [writers, _] = layer.writers_and_readers();
        let (cached, barriers) = (
            Ledger::<Queue, Dirty>::new(),
            layer.ledger::<ur_event_handle_t, Queue>(),
        );
        // The new bytes of the ranges that show their old ones, and those old ones.
        let hidden = Ledger::<Range, (Vec<u8>, Vec<u8>)>::new();
        let write_back = move || {
            for (range, (new, old)) in hidden.take_all() {
                // SAFETY: the range is host USM, and every Free comes here first.
                let bytes = unsafe { range.bytes() };
                if *bytes == *old {
                    bytes.copy_from_slice(&new);
                }
            }
        };
        layer.before_commands(move |ur, command| {
            write_back();
            match command.of::<Launch>() {
                Some(launch) if command.event.is_null() && is_in_order(ur, command.queue) => {
                    let mut dirty = cached.take(command.queue).unwrap_or_default();
                    let mut new = outputs(ur, launch, writers.has(launch.hKernel));
                    new.retain(|(range, _)| dirty.iter().all(|(known, _)| known != range));
                    dirty.extend(new);
                    cached.set(command.queue, dirty);
                }
                // Any other command that the host can wait for flushes the cache.
                _ if command.work != Work::Barrier
                    && (command.blocking || !command.event.is_null()) =>
                {
                    drop(cached.take(command.queue))
                }
                _ => {}
            }
        });
        layer.after_commands(move |_, command, _| {
            // SAFETY: the command has just stored its event, unless the pointer is null.
            match unsafe { command.event.as_ref() } {
                Some(event) if command.work == Work::Barrier => {
                    _ = barriers.set(*event, command.queue)
                }
                // A kernel after the barrier may still be running when the host looks.
                _ => _ = barriers.take_where(|_, queue| *queue == command.queue),
            }
        });
        layer.after_host_waits(move |_, event| {
            let dirty = barriers.take(event).and_then(|queue| cached.take(queue));
            for (range, old) in dirty.into_iter().flatten() {
                // SAFETY: the range is host USM that has not been freed, and its kernel is done.
                let bytes = unsafe { range.bytes() };
                hidden.first(range, (bytes.to_vec(), old.clone()));
                bytes.copy_from_slice(&old);
            }
        });
        layer.when_drained(move |_, queue| {
            write_back();
            cached.take(queue);
        });
        let forget = move || {
            write_back();
            cached.take_all();
        };
        layer.before(move |_, _: &mut urUSMFree| forget());
        layer.before(move |_, _: &mut urUSMHostAllocUnregisterExp| forget());
        layer.before(move |_, _: &mut urContextRelease| forget());
    }

    /// On an in-order queue, a kernel does not see the USM that the kernel just before it wrote, if that one has no event (CR 3013eeed42).
    #[needs("device-usm")]
    #[breaks("combined.designed")]
    fn kernel_without_an_event_stays_in_its_cache(layer: &mut Layer) {
        let ([writers, readers], shown) = (layer.writers_and_readers(), Ranges::new());
        let unflushed = Ledger::<Queue, Range>::new();
        layer.show_kernels(shown, zeros);
        layer.before_commands(move |ur, command| {
            let written = unflushed.take(command.queue);
            let Some((launch, words)) = command
                .of()
                .and_then(|it: Launch| Some((it, words_of(it)?)))
            else {
                return;
            };
            if writers.has(launch.hKernel)
                && command.event.is_null()
                && is_in_order(ur, command.queue)
            {
                unflushed.set(command.queue, words);
            }
            if readers.has(launch.hKernel)
                && written.is_some_and(|it| it.holds(words.start) || words.holds(it.start))
                && let Some(start) = launch.pointer()
            {
                shown.set(start, words.start + words.size - start);
            }
        });
        layer.after(move |_, _: Launch| drop(shown.take_all()));
        layer.when_drained(move |_, queue| _ = unflushed.take(queue));
    }

    /// A kernel that reads an image again does not see what has been written to it since (CR 30c8ba15f6).
    #[needs("images")]
    #[breaks("combined.designed")]
    fn texture_cache_is_not_invalidated(layer: &mut Layer) {
        let [writers, readers] = layer.writers_and_readers();
        // The pointer in a description is no use later, so only its numbers are kept.
        let shapes = layer.ledger::<ur_mem_handle_t, (ur_image_format_t, usize, usize)>();
        // The device that has cached the image, and whether the image has changed since.
        let cached = layer.ledger::<ur_mem_handle_t, (ur_device_handle_t, bool)>();
        let change = move |image| _ = cached.update(image, |it| it.1 = true);
        layer.made(move |_, call: urMemImageCreate, image| {
            // SAFETY: the call succeeded, so both pointers are valid.
            let (format, description) = unsafe { (*call.pImageFormat, &*call.pImageDesc) };
            shapes.set(*image, (format, description.width, description.height));
        });
        layer.after(move |_, call: urEnqueueMemImageWrite| change(call.hImage));
        layer.after(move |_, call: urEnqueueMemImageCopy| change(call.hImageDst));
        // Reading any image back did invalidate the cache.
        layer.after(move |_, _: urEnqueueMemImageRead| drop(cached.take_all()));
        layer.instead(move |ur, launch: Launch| {
            let (image, place) = (launch.object()?, Place::of_queue(ur, launch.hQueue));
            let (format, width, height) = shapes.get(image)?;
            if writers.has(launch.hKernel) {
                change(image);
            }
            if !readers.has(launch.hKernel)
                || cached.set(image, (place.device, false)) != Some((place.device, true))
            {
                return None;
            }
            // A new image stands for the old pixels.
            let description = ur_image_desc_t {
                r#type: UR_MEM_TYPE_IMAGE2D,
                width,
                height,
                depth: 1,
                ..Default::default()
            };
            let (mut stale, mut arguments) = (ur_mem_handle_t::NULL, launch.arguments().to_vec());
            // SAFETY: the caller's own launch on an image of the same shape, which its command keeps alive.
            unsafe {
                let made = ur.urMemImageCreate(
                    place.context,
                    UR_MEM_FLAG_READ_WRITE,
                    &format,
                    &description,
                    null_mut(),
                    &mut stale,
                );
                (made == SUCCESS).then(|| {
                    arguments
                        .iter_mut()
                        .filter(|it| it.index == 0)
                        .for_each(|it| it.value.memObjTuple.hMem = stale);
                    let result = Launch {
                        pArgs: arguments.as_ptr(),
                        ..launch
                    }
                    .send(ur);
                    ur.urMemRelease(stale);
                    result
                })
            }
        });
    }
);

/// The USM that a fill or check kernel covers: it takes a pointer, an offset and a count of words.
fn words_of(launch: Launch) -> Option<Range> {
    let number = |index| {
        let is_number = |it: &&Argument| {
            it.index == index && it.r#type == UR_EXP_KERNEL_ARG_TYPE_VALUE && it.size == 8
        };
        let argument = launch.arguments().iter().find(is_number)?;
        // SAFETY: the type says which member is set, and it points to that many bytes.
        Some(unsafe { argument.value.value.cast::<usize>().read_unaligned() })
    };
    Some(Range::at(
        launch.pointer()? + 4 * number(1)?,
        4 * number(2)?,
    ))
}

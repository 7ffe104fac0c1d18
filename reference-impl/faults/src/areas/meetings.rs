//! Public bugs that show only where features meet. No case was written for any of them: each must be
//! caught by the suite `combined`. UR is oneapi-src/unified-runtime, and CR intel/compute-runtime.

use crate::kit::*;

fn is_on_plain_pages(ur: &dyn Api, queue: ur_queue_handle_t, pointer: *const c_void) -> bool {
    kind_of(ur, Place::of_queue(ur, queue).context, pointer) == UR_USM_TYPE_UNKNOWN
}

fn page_of(address: usize) -> *mut c_void {
    (address & !4095) as *mut c_void
}

/// Whether the page around `address` is locked. New pages at the same address are not.
fn is_locked(address: usize) -> bool {
    // SAFETY: this writes nothing, and fails with EBUSY for a locked page.
    unsafe { libc::msync(page_of(address), 1, libc::MS_ASYNC | libc::MS_INVALIDATE) != 0 }
}

faults!(
    /// A copy on another device stops at the end of the first mapping of its source (CR#995).
    #[needs("virtual-memory", "peer-link")]
    #[breaks("combined.designed")]
    fn peer_copy_stops_at_the_first_mapping(layer: &mut Layer) {
        let (homes, mappings) = (
            Ledger::new(),
            Ledger::<usize, (usize, ur_device_handle_t)>::new(),
        );
        layer.after(move |_, call: urPhysicalMemCreate| {
            // SAFETY: the call has just stored the object.
            _ = homes.set(unsafe { *call.phPhysicalMem }, call.hDevice)
        });
        layer.after(move |_, call: urVirtualMemMap| {
            if let Some(home) = homes.get(call.hPhysicalMem) {
                mappings.set(call.pStart as usize, (call.size, home));
            }
        });
        layer.after(move |_, call: urVirtualMemUnmap| _ = mappings.take(call.pStart as usize));
        layer.before(move |ur, call: &mut urEnqueueUSMMemcpy| {
            let (source, device) = (call.pSrc as usize, Place::of_queue(ur, call.hQueue).device);
            if let Some((start, (size, _))) = mappings
                .find(|start, &(size, home)| home != device && Range::at(start, size).holds(source))
            {
                call.size = call.size.min(start + size - source);
            }
        });
    }

    /// An opened event holds up commands only on the first device of its context (CR 2aacc04ffd).
    #[needs("ipc-event", "second-device", "gate")]
    #[breaks("combined.designed")]
    fn opened_event_knows_one_device(layer: &mut Layer) {
        let (first, opened) = (layer.first_devices(), layer.opened::<Event>());
        layer.ignore_in_wait_lists(move |ur, order, event| {
            let place = Place::of_queue(ur, order.queue);
            opened.has(event) && first.get(place.context) != Some(place.device)
        });
    }

    /// Releasing a buffer unregisters the application's pages that it was made on (intel/llvm#21725).
    #[needs("host-register")]
    #[breaks("combined.designed")]
    fn buffer_unregisters_its_array(layer: &mut Layer) {
        let arrays = Ledger::new();
        layer.made(move |_, call: urMemBufferCreate, buffer| {
            if let Some(array) = call.array(UR_MEM_FLAG_USE_HOST_POINTER) {
                arrays.set(*buffer, (call.hContext, array.start));
            }
        });
        layer.after(move |ur, call: urMemRelease| {
            if let Some((context, start)) = arrays.take(call.hMem) {
                // SAFETY: the call only looks the address up, and refuses one that is not registered.
                unsafe { ur.urUSMHostAllocUnregisterExp(context, start as _) };
            }
        });
    }

    /// One wait refuses events of two contexts (UR 6156ceb37).
    #[needs()]
    #[breaks("combined.designed")]
    fn wait_takes_one_context(layer: &mut Layer) {
        layer.answer(INVALID_CONTEXT, |ur, call: urEventWait| {
            let context_of = |&event: &ur_event_handle_t| {
                let mut context = ur_context_handle_t::NULL;
                // SAFETY: the event is the caller's, and there is room for the size that is passed.
                unsafe {
                    ur.urEventGetInfo(
                        event,
                        UR_EVENT_INFO_CONTEXT,
                        size_of_val(&context),
                        (&raw mut context).cast(),
                        null_mut(),
                    )
                };
                context
            };
            call.events()
                .windows(2)
                .any(|pair| context_of(&pair[0]) != context_of(&pair[1]))
        });
    }

    /// What a kernel with no event writes to a buffer never reaches another device (UR 73456403c).
    #[needs("second-device")]
    #[breaks("combined.designed")]
    fn write_without_an_event_stays_behind(layer: &mut Layer) {
        let unrecorded = layer.ledger::<ur_mem_handle_t, ur_device_handle_t>();
        let is_stale = move |ur: &dyn Api, queue, buffer| {
            unrecorded
                .get(buffer)
                .is_some_and(|writer| writer != Place::of_queue(ur, queue).device)
        };
        layer.after(move |ur, launch: Launch| {
            // SAFETY: the first argument is a memory object if `object` says so.
            let is_written = |_: &_| unsafe { launch.arguments()[0].value.memObjTuple.flags } != UR_MEM_FLAG_READ_ONLY;
            match launch.object().filter(is_written) {
                Some(buffer) if launch.phEvent.is_null() => _ = unrecorded.set(buffer, Place::of_queue(ur, launch.hQueue).device),
                Some(buffer) => _ = unrecorded.take(buffer),
                None => {}
            }
        });
        // The reader's own copy of the buffer is old, so its destination gets nothing new.
        layer.drop_commands(move |ur, call: urEnqueueMemBufferRead| {
            is_stale(ur, call.hQueue, call.hBuffer)
        });
    }

    /// A fill repeats only a power of two of its value's bytes (UR b8e15e295).
    #[needs("device-usm")]
    #[breaks("combined.designed")]
    fn fill_assumes_a_power_of_two(layer: &mut Layer) {
        layer.before(|_, call: &mut urEnqueueUSMFill| {
            call.patternSize &= call.patternSize.wrapping_neg()
        });
    }

    /// An event that is opened again after its release no longer holds anything up (ROCm/rocm-systems#11511).
    #[needs("ipc-event", "gate")]
    #[breaks("combined.designed")]
    fn reopened_event_is_detached(layer: &mut Layer) {
        let (handles, released, detached) = (
            Ledger::new(),
            Ledger::<u64>::new(),
            layer.ledger::<ur_event_handle_t, ()>(),
        );
        layer.made(move |_, call: urIPCOpenEventHandleExp, event| {
            // SAFETY: the caller gave these bytes.
            let bytes = unsafe {
                Range::new(call.pIPCEventHandleData, call.ipcEventHandleDataSize).bytes()
            };
            let digest = bytes.iter().fold(0u64, |sum, &byte| {
                sum.wrapping_mul(1_000_003) ^ u64::from(byte)
            });
            handles.set(*event, digest);
            if released.has(digest) {
                detached.add(*event);
            }
        });
        layer.after(move |_, call: urEventRelease| {
            handles
                .take(call.hEvent)
                .into_iter()
                .for_each(|it| released.add(it))
        });
        layer.ignore_in_wait_lists(move |_, _, event| detached.has(event));
    }

    /// A copy from plain pages reads the pages that an earlier copy found at that address (CR 77470acf7a).
    #[needs("device-usm")]
    #[breaks("combined.designed")]
    fn copy_keeps_old_pages(layer: &mut Layer) {
        // The driver's temporary allocation pins the source of the latest such copy.
        let pinned = Ledger::<(), (Range, &'static [u8])>::new();
        layer.before(move |ur, call: &mut urEnqueueUSMMemcpy| {
            let source = Range::new(call.pSrc, call.size);
            if call.size > MIB || !is_on_plain_pages(ur, call.hQueue, call.pSrc) {
                return;
            }
            let earlier = pinned.take(());
            if let Some((old, bytes)) = earlier.filter(|(old, _)| {
                old.holds(source.start) && old.holds(source.start + source.size - 1)
            }) && !is_locked(old.start)
            {
                call.pSrc = bytes[source.start - old.start..].as_ptr().cast();
                return;
            }
            // SAFETY: locking changes no data, and the caller's source is host memory of this size.
            let bytes = unsafe {
                earlier
                    .iter()
                    .for_each(|(old, _)| _ = libc::munlock(page_of(old.start), 1));
                (libc::mlock(page_of(source.start), 1) == 0).then(|| source.bytes().to_vec().leak())
            };
            bytes
                .into_iter()
                .for_each(|bytes| _ = pinned.set((), (source, bytes)));
        });
    }

    /// Free does not wait for a kernel that reaches the memory through a stored pointer (intel/llvm#4928).
    #[needs("gate", "host-usm", "device-usm")]
    #[breaks("combined.designed")]
    fn free_misses_stored_pointers(layer: &mut Layer) {
        // Until the host has waited for it, such a kernel is taken to be pending.
        let (indirect, followed) = (Ledger::new(), Ledger::<usize, Place>::new());
        layer.after(move |_, call: urKernelSetExecInfo| indirect.add(call.hKernel));
        layer.after(move |ur, launch: Launch| {
            let place = Place::of_queue(ur, launch.hQueue);
            let is_readable =
                |&holder: &usize| kind_of(ur, place.context, holder as _) == UR_USM_TYPE_HOST;
            if let Some(holder) = launch
                .pointer()
                .filter(|_| indirect.has(launch.hKernel))
                .filter(is_readable)
            {
                // SAFETY: the kernel's first argument is host USM that holds an address.
                followed.set(unsafe { *(holder as *const usize) }, place);
            }
        });
        layer.after(move |_, _: urEventWait| drop(followed.take_all()));
        layer.after(move |_, _: urQueueFinish| drop(followed.take_all()));
        layer.before(move |ur, call: &mut urUSMFree| {
            let freed = allocation(ur, call.hContext, call.pMem);
            if let Some((_, place)) = followed.find(|address, _| freed.holds(address)) {
                // SAFETY: the caller is giving this memory up, so its next user may write to it.
                unsafe { place.scrub(ur, freed) };
            }
        });
    }
);

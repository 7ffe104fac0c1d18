//! Physical memory that crosses between processes.

use super::any_handle::*;
use crate::kit::*;

type Object = ur_physical_mem_handle_t;
type Get = urIPCGetPhysMemHandleExp;
type Open = urIPCOpenPhysMemHandleExp;
type Close = urIPCClosePhysMemHandleExp;

faults!(
    /// Close destroys an object that was retained.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    #[source(source::PHYS_MEM_REVIEW)]
    fn close_ignores_retain(layer: &mut Layer) {
        // The object is only marked, so that using it afterwards is an error and not a wild access.
        const GONE: ur_result_t = UR_RESULT_ERROR_INVALID_MEM_OBJECT;
        let gone = layer.ledger::<Object, ()>();
        layer.before(move |ur, call: &mut Close| {
            if call.hPhysMem.references(ur) > 1 {
                gone.add(call.hPhysMem);
            }
        });
        layer.answer(GONE, move |_, call: urPhysicalMemGetInfo| {
            gone.has(call.hPhysicalMem)
        });
        layer.answer(GONE, move |_, call: urPhysicalMemRetain| {
            gone.has(call.hPhysicalMem)
        });
        layer.answer(GONE, move |_, call: urVirtualMemMap| {
            gone.has(call.hPhysicalMem)
        });
    }

    /// Close keeps its reference, so an opened object is never freed.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn close_keeps_reference(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, call: Close| {
            !call.hContext.is_null() && !call.hPhysMem.is_null()
        });
    }

    /// Close frees the object, and the release of a retained reference frees it again.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn release_after_close_frees_twice(layer: &mut Layer) {
        let closed = layer.ledger::<Object, ()>();
        layer.before(move |_, call: &mut Close| closed.add(call.hPhysMem));
        layer.before(move |_, call: &mut urPhysicalMemRelease| {
            if closed.has(call.hPhysicalMem) {
                double_free();
            }
        });
    }

    /// An opened object has size 0.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    #[source(source::PHYS_MEM_REVIEW)]
    fn opened_size_is_zero(layer: &mut Layer) {
        falsify_opened(layer, UR_PHYSICAL_MEM_INFO_SIZE, |size: &mut usize| {
            *size = 0
        });
    }

    /// An opened object answers no info query but its reference count.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    #[source(source::PHYS_MEM_REVIEW)]
    fn opened_info_unsupported(layer: &mut Layer) {
        let opened = layer.opened::<PhysMem>();
        layer.answer(
            UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
            move |_, call: urPhysicalMemGetInfo| {
                opened.has(call.hPhysicalMem)
                    && call.propName != UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT
            },
        );
    }

    /// An opened object names no device.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn opened_device_is_null(layer: &mut Layer) {
        falsify_opened(layer, UR_PHYSICAL_MEM_INFO_DEVICE, |device: &mut usize| {
            *device = 0
        });
    }

    /// An opened object starts with two references.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn opened_with_two_references(layer: &mut Layer) {
        layer.after(|ur, call: Open| _ = ur.urPhysicalMemRetain(*call.phPhysMem));
    }

    /// Opening physical memory leaks the descriptor that it duplicated.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    #[source(source::PHYS_MEM_REVIEW)]
    fn leaked_descriptor(layer: &mut Layer) {
        layer.after(|_, _: Open| leak_descriptor());
    }

    /// An Open that fails leaks what it had built so far.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    #[source(source::PHYS_MEM_REVIEW)]
    fn failed_open_leaks(layer: &mut Layer) {
        layer.amend(|_, _: Open, result| {
            if result != SUCCESS {
                leak_descriptor();
            }
            result
        });
    }

    /// Exporting physical memory leaks a descriptor.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    #[source(source::EXPORT_LEAK)]
    fn export_leaks_descriptor(layer: &mut Layer) {
        layer.after(|_, _: Get| leak_descriptor());
    }

    /// Every fourth Open of physical memory leaks a mapping.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn open_sometimes_leaks_mapping(layer: &mut Layer) {
        let opens = Ledger::new();
        layer.after(move |_, _: Open| {
            if opens.count(()).is_multiple_of(4) {
                leak_mapping();
            }
        });
    }

    /// The handle is a bare descriptor number, so it opens only in the exporting process.
    #[needs("ipc-phys-mem", "peer-process")]
    #[breaks()]
    #[source(source::PHYS_MEM_REVIEW)]
    fn opens_only_at_home(layer: &mut Layer) {
        refuses_origin::<PhysMem>(layer, |origin| !origin.is_here());
    }

    /// Physical memory does not open in the exporting process.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn never_opens_at_home(layer: &mut Layer) {
        refuses_origin::<PhysMem>(layer, Origin::is_here);
    }

    /// Physical memory opens only on a context's first device, whatever the peer access.
    #[needs("ipc-phys-mem", "peer-link")]
    #[breaks()]
    fn opens_only_on_creating_device(layer: &mut Layer) {
        let first = Ledger::new();
        layer.after(move |_, call: urContextCreate| _ = first.first((), *call.phDevices));
        layer.answer(UR_RESULT_ERROR_INVALID_DEVICE, move |_, call: Open| {
            !call.hDevice.is_null() && first.get(()) != Some(call.hDevice)
        });
    }

    /// Open gives a new object with a copy of the data, so later writes do not travel.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn open_makes_a_copy(layer: &mut Layer) {
        layer.after(|ur, call: Open| {
            let (shared, copy) = (*call.phPhysMem, call.phPhysMem);
            let properties = ur_physical_mem_properties_t {
                flags: UR_PHYSICAL_MEM_FLAG_ENABLE_IPC,
                ..Default::default()
            };
            ur.urPhysicalMemCreate(
                call.hContext,
                call.hDevice,
                size_of_object(ur, shared),
                &properties,
                copy,
            );
            while_mapped(ur, shared, |_, from| {
                while_mapped(ur, *copy, |place, to| place.copy(ur, from, to));
            });
            ur.urIPCClosePhysMemHandleExp(call.hContext, shared);
        });
    }

    /// A second live handle opens the memory of the first, as when a descriptor number is reused.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn handle_opens_other_object(layer: &mut Layer) {
        get_returns_cached_handle::<PhysMem>(layer);
    }

    /// A physical memory handle opens only once.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn phys_mem_handle_opens_once(layer: &mut Layer) {
        wears_out::<PhysMem>(layer, 1);
    }

    /// Put closes the object's only descriptor, so the object cannot be exported again.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn no_export_after_put(layer: &mut Layer) {
        let spent = layer.ledger::<Object, ()>();
        layer.after_put::<PhysMem>(move |_, _, object| spent.add(object));
        layer.answer(UR_RESULT_ERROR_INVALID_VALUE, move |_, call: Get| {
            spent.has(call.hPhysMem)
        });
    }

    /// Put gives the pages of physical memory back, although it has been opened.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn put_frees_phys_mem(layer: &mut Layer) {
        layer.after_put::<PhysMem>(|ur, _, object| scrub_object(ur, object));
    }

    /// The exporter's last release gives the pages back, although another object still has them.
    #[needs("ipc-phys-mem", "connection")]
    #[breaks()]
    fn exporter_release_frees_pages(layer: &mut Layer) {
        let exported = layer.exported::<PhysMem>();
        Object::on_last_release(layer, move |ur, object| {
            if exported.has(object) {
                scrub_object(ur, object);
            }
        });
    }

    /// Closing an opened object gives back the pages that the exporter still uses.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn close_frees_pages(layer: &mut Layer) {
        let opened = layer.opened::<PhysMem>();
        Object::on_last_release(layer, move |ur, object| {
            if opened.has(object) {
                scrub_object(ur, object);
            }
        });
    }

    /// Opened physical memory loses its pages when the exporting process ends.
    #[needs("ipc-phys-mem", "peer-process", "connection")]
    #[breaks()]
    fn pages_die_with_exporter(layer: &mut Layer) {
        let origins = layer.origins::<PhysMem>();
        layer.before(move |ur, _: &mut Launch| {
            if let Some((orphan, _)) = origins.find(|_, origin| !origin.is_alive()) {
                origins.take(orphan);
                scrub_object(ur, orphan);
            }
        });
    }

    /// Threads that handle physical memory handles at once crash.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn phys_mem_handles_race(layer: &mut Layer) {
        races::<PhysMem>(layer, || segfault());
    }

    /// Two threads that export physical memory in one context deadlock.
    #[needs("ipc-phys-mem", "connection")]
    #[breaks()]
    fn shared_context_deadlocks(layer: &mut Layer) {
        let states = Ledger::new();
        layer.after(move |_, call: urContextCreate| {
            _ = states.set(*call.phContext, Unlocked::new())
        });
        layer.before(move |_, call: &mut Get| {
            if states.get(call.hContext).is_some_and(Unlocked::collides) {
                hang();
            }
        });
    }

    /// Put does nothing, so a stale physical memory handle still opens.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn phys_mem_put_does_nothing(layer: &mut Layer) {
        put_does_nothing::<PhysMem>(layer);
    }

    /// Open crashes on bytes that are no handle.
    #[needs("ipc-phys-mem", "connection")]
    #[breaks()]
    fn garbage_handle_crashes(layer: &mut Layer) {
        let sizes = Ledger::new();
        layer.after(move |_, call: Get| sizes.add(handle_bytes::<PhysMem>(call).len()));
        layer.amend(move |_, call: Open, result| {
            let well_formed = sizes.has(call.ipcPhysMemHandleDataSize);
            if well_formed && result == UR_RESULT_ERROR_INVALID_VALUE {
                segfault()
            } else {
                result
            }
        });
    }

    /// Opening physical memory accepts a handle that is too long.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn phys_mem_accepts_longer_handle(layer: &mut Layer) {
        accepts_longer_handle::<PhysMem>(layer);
    }

    /// Exporting an object that was created without the IPC flag gives the wrong error.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn export_without_flag_misreported(layer: &mut Layer) {
        layer.misreport::<Get>(UR_RESULT_ERROR_INVALID_ARGUMENT, UR_RESULT_ERROR_UNKNOWN);
    }

    /// Exporting physical memory crashes on a null output pointer.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn phys_mem_get_trusts_outputs(layer: &mut Layer) {
        get_trusts_outputs::<PhysMem>(layer);
    }

    /// Putting a null physical memory handle succeeds.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn phys_mem_put_accepts_null(layer: &mut Layer) {
        put_accepts_null::<PhysMem>(layer);
    }

    /// Opening physical memory calls a null handle a null pointer.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn phys_mem_open_confuses_nulls(layer: &mut Layer) {
        open_confuses_nulls::<PhysMem>(layer);
    }

    /// Closing a null object succeeds.
    #[needs("ipc-phys-mem")]
    #[breaks()]
    fn close_accepts_null(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, call: Close| call.hPhysMem.is_null());
    }
);

/// # Safety
/// `T` is the type of the answer.
unsafe fn falsify_opened<T: 'static>(
    layer: &mut Layer,
    name: ur_physical_mem_info_t,
    change: fn(&mut T),
) {
    let opened = layer.opened::<PhysMem>();
    let hook = move |_: &dyn Api, query: urPhysicalMemGetInfo, answer: &mut T| {
        if opened.has(query.hPhysicalMem) {
            change(answer);
        }
    };
    // SAFETY: the caller's promise.
    unsafe { layer.falsify(name, hook) };
}

fn size_of_object(ur: &dyn Api, object: Object) -> usize {
    // SAFETY: the hook's caller vouches for the object, and a size is a `usize`.
    unsafe { ask!(ur.urPhysicalMemGetInfo(object, UR_PHYSICAL_MEM_INFO_SIZE) as usize) }
}

/// Does `work` on a mapping of the whole object.
fn while_mapped(ur: &dyn Api, object: Object, work: impl FnOnce(Place, Range)) {
    let (size, mut start) = (size_of_object(ur, object), null_mut());
    // SAFETY: the hook's caller vouches for the object, and the range is ours until it is freed.
    unsafe {
        let context = ask!(
            ur.urPhysicalMemGetInfo(object, UR_PHYSICAL_MEM_INFO_CONTEXT) as ur_context_handle_t
        );
        let device = ask!(
            ur.urPhysicalMemGetInfo(object, UR_PHYSICAL_MEM_INFO_DEVICE) as ur_device_handle_t
        );
        if ur.urVirtualMemReserve(context, null(), size, &mut start) != SUCCESS {
            return;
        }
        let access = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE;
        if ur.urVirtualMemMap(context, start, size, object, 0, access) == SUCCESS {
            work(Place { context, device }, Range::new(start, size));
            ur.urVirtualMemUnmap(context, start, size);
        }
        ur.urVirtualMemFree(context, start, size);
    }
}

pub(super) fn scrub_object(ur: &dyn Api, object: Object) {
    // SAFETY: the range is mapped for writing.
    while_mapped(ur, object, |place, range| unsafe { place.scrub(ur, range) });
}

//! Exporting and opening physical memory: what opens, what it says of itself, and the errors.

use super::any_handle::*;
use crate::kit::*;

type Object = ur_physical_mem_handle_t;
type Get = urIPCGetPhysMemHandleExp;
type Open = urIPCOpenPhysMemHandleExp;
type Close = urIPCClosePhysMemHandleExp;

faults!(
    /// An opened object has size 0.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.opened-info")]
    #[source(source::PHYS_MEM_REVIEW)]
    fn opened_size_is_zero(layer: &mut Layer) {
        falsify_opened(layer, UR_PHYSICAL_MEM_INFO_SIZE, |_| 0);
    }

    /// An opened object answers no info query but its reference count.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.opened-info")]
    #[source(source::PHYS_MEM_REVIEW)]
    fn opened_info_unsupported(layer: &mut Layer) {
        let opened = layer.opened::<PhysMem>();
        layer.answer(
            UNSUPPORTED_ENUMERATION,
            move |_, call: urPhysicalMemGetInfo| {
                opened.has(call.hPhysicalMem)
                    && call.propName != UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT
            },
        );
    }

    /// An opened object names no device.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.opened-info")]
    fn opened_device_is_null(layer: &mut Layer) {
        falsify_opened(layer, UR_PHYSICAL_MEM_INFO_DEVICE, |_| 0);
    }

    /// An opened object starts with two references.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.opened-info")]
    fn opened_with_two_references(layer: &mut Layer) {
        // SAFETY: the object has just been opened.
        layer.made(|ur, _: Open, object| _ = unsafe { ur.urPhysicalMemRetain(*object) });
    }

    /// The handle is a bare descriptor number, so it opens only in the exporting process.
    #[needs("ipc-phys-mem", "peer-process")]
    #[breaks("phys-mem.shared-both-ways")]
    #[source(source::PHYS_MEM_REVIEW)]
    fn opens_only_at_home(layer: &mut Layer) {
        refuses_origin::<PhysMem>(layer, |origin| !origin.is_here());
    }

    /// Physical memory does not open in the exporting process.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.opens-at-home")]
    fn never_opens_at_home(layer: &mut Layer) {
        refuses_origin::<PhysMem>(layer, Origin::is_here);
    }

    /// Physical memory opens only on a context's first device, whatever the peer access.
    #[needs("ipc-phys-mem", "peer-link")]
    #[breaks("phys-mem.opens-on-peer-device")]
    fn opens_only_on_creating_device(layer: &mut Layer) {
        let first = Ledger::new();
        let devices = layer.first_devices();
        layer.made(move |_, _: urContextCreate, new| _ = first.first((), devices.get(*new)));
        layer.answer(INVALID_DEVICE, move |_, call: Open| {
            !call.hDevice.is_null() && first.get(()).flatten() != Some(call.hDevice)
        });
    }

    /// A second live handle opens the memory of the first, as when a descriptor number is reused.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.handle-names-its-object")]
    fn handle_opens_other_object(layer: &mut Layer) {
        get_returns_cached_handle::<PhysMem>(layer, |ur, call| size_of_object(ur, call.hPhysMem));
    }

    /// A physical memory handle opens only once.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.shared-both-ways")]
    fn phys_mem_handle_opens_once(layer: &mut Layer) {
        wears_out::<PhysMem>(layer, 1);
    }

    /// Put closes the object's only descriptor, so the object cannot be exported again.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.handle-names-its-object")]
    fn no_export_after_put(layer: &mut Layer) {
        let spent = layer.ledger::<Object, ()>();
        layer.after_put::<PhysMem>(move |_, _, object| spent.add(object));
        layer.answer(INVALID_VALUE, move |_, call: Get| spent.has(call.hPhysMem));
    }

    /// Close closes a descriptor number that Open has already given back.
    #[needs("ipc-phys-mem", "peer-process")]
    #[breaks("phys-mem.spares-descriptors")]
    fn descriptor_is_closed_twice(layer: &mut Layer) {
        let numbers = Ledger::new();
        layer.made(move |_, _: Open, new| _ = numbers.set(*new, lowest_free_descriptor()));
        layer.after(move |_, call: Close| {
            if let Some(number) = numbers.take(call.hPhysMem) {
                close_stale_descriptor(number);
            }
        });
    }

    /// Threads that handle physical memory handles at once crash.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.threads")]
    fn phys_mem_handles_race(layer: &mut Layer) {
        races::<PhysMem>(layer);
    }

    /// Two threads that export physical memory in one context deadlock.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.threads-share-context")]
    fn shared_context_deadlocks(layer: &mut Layer) {
        let states = Ledger::new();
        layer.made(move |_, _: urContextCreate, new| _ = states.set(*new, Unlocked::new()));
        layer.before(move |_, call: &mut Get| {
            if let Some(state) = states.get(call.hContext) {
                state.touch(hang);
            }
        });
    }

    /// Put does nothing, so a stale physical memory handle still opens.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.stale-refused")]
    fn phys_mem_put_does_nothing(layer: &mut Layer) {
        put_does_nothing::<PhysMem>(layer);
    }

    /// Open crashes on bytes that are no handle.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.stale-refused")]
    fn garbage_handle_crashes(layer: &mut Layer) {
        let sizes = Ledger::new();
        layer.after_get::<PhysMem>(move |_, _, bytes| sizes.add(bytes.len()));
        layer.amend(move |_, call: Open, result| {
            let well_formed = sizes.has(call.ipcPhysMemHandleDataSize);
            if well_formed && result == INVALID_VALUE {
                segfault()
            } else {
                result
            }
        });
    }

    /// Opening physical memory accepts a handle that is too long.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.wrong-size")]
    fn phys_mem_accepts_longer_handle(layer: &mut Layer) {
        accepts_longer_handle::<PhysMem>(layer);
    }

    /// Exporting an object that was created without the IPC flag gives the wrong error.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.needs-ipc-flag")]
    fn export_without_flag_misreported(layer: &mut Layer) {
        layer.misreport::<Get>(INVALID_ARGUMENT, UNKNOWN);
    }

    /// Exporting physical memory crashes on a null output pointer.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.null-argument")]
    fn phys_mem_get_trusts_outputs(layer: &mut Layer) {
        get_trusts_outputs::<PhysMem>(layer);
    }

    /// Putting a null physical memory handle succeeds.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.null-argument")]
    fn phys_mem_put_accepts_null(layer: &mut Layer) {
        put_accepts_null::<PhysMem>(layer);
    }

    /// Opening physical memory reports a null handle as a null pointer.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.null-argument")]
    fn phys_mem_open_confuses_nulls(layer: &mut Layer) {
        open_confuses_nulls::<PhysMem>(layer);
    }

    /// Closing a null object succeeds.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.null-argument")]
    fn close_accepts_null(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, call: Close| call.hPhysMem.is_null());
    }

    /// Putting one handle of an object ends its other handles too.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.handle-names-its-object")]
    fn phys_mem_put_ends_every_handle(layer: &mut Layer) {
        put_ends_every_handle::<PhysMem>(layer);
    }

    /// A stale handle opens the physical memory that was opened last.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.stale-refused")]
    fn stale_handle_opens_other_object(layer: &mut Layer) {
        stale_opens_successor::<PhysMem>(layer);
    }

    /// A process can have only 32 physical memory handles out at a time.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.handle-names-its-object")]
    fn phys_mem_handle_table_is_small(layer: &mut Layer) {
        holds_only::<PhysMem>(layer, 32);
    }

    /// Open looks up the objects that it already has by descriptor alone, so it gives another exporter's.
    #[needs("ipc-phys-mem", "peer-process")]
    #[breaks("phys-mem.handle-names-its-object")]
    fn open_confuses_exporters(layer: &mut Layer) {
        let origins = layer.origins::<PhysMem>();
        layer.made(move |ur, call: Open, new| {
            let pid = origins.get(*new).map(|origin| origin.pid);
            if let Some((old, _)) = origins.find(|_, origin| Some(origin.pid) != pid) {
                // SAFETY: both are live, and the caller will never see the new one.
                unsafe {
                    ur.urIPCClosePhysMemHandleExp(call.hContext, *new);
                    ur.urPhysicalMemRetain(old);
                }
                *new = old;
            }
        });
    }

    /// The size in a handle counts to 32 MiB at most.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.shared-both-ways")]
    fn opened_size_stops_at_32mib(layer: &mut Layer) {
        falsify_opened(layer, UR_PHYSICAL_MEM_INFO_SIZE, |size| size.min(32 * MIB));
    }

    /// Open gives a new object with a copy of the data, so later writes do not travel.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.shared-both-ways", "phys-mem.sides-are-independent")]
    fn open_makes_a_copy(layer: &mut Layer) {
        layer.made(|ur, call: Open, object| {
            let shared = std::mem::replace(object, copy_of_object(ur, *object));
            // SAFETY: the caller will never see the object that was opened.
            unsafe { ur.urIPCClosePhysMemHandleExp(call.hContext, shared) };
        });
    }
);

/// Changes the answer of opened objects to a query for a size or a handle.
fn falsify_opened(layer: &mut Layer, name: ur_physical_mem_info_t, change: fn(usize) -> usize) {
    let opened = layer.opened::<PhysMem>();
    layer.falsify(name, move |query: urPhysicalMemGetInfo, answer| {
        if opened.has(query.hPhysicalMem) {
            *answer = change(*answer);
        }
    });
}

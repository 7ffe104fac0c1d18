//! Who frees shared physical memory, and when: too early, twice, or never.

use super::any_handle::*;
use crate::kit::*;

type Object = ur_physical_mem_handle_t;
type Get = urIPCGetPhysMemHandleExp;
type Open = urIPCOpenPhysMemHandleExp;
type Close = urIPCClosePhysMemHandleExp;

faults!(
    /// Close destroys an object that was retained.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.close-is-release")]
    #[source(source::PHYS_MEM_REVIEW)]
    fn close_ignores_retain(layer: &mut Layer) {
        // The object is only marked, so that using it afterwards is an error and not a wild access.
        const GONE: ur_result_t = INVALID_MEM_OBJECT;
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
    #[breaks("phys-mem.close-is-release", "phys-mem.no-leak")]
    fn close_keeps_reference(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, call: Close| {
            !call.hContext.is_null() && !call.hPhysMem.is_null()
        });
    }

    /// Close frees the object, and the release of a retained reference frees it again.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.close-is-release")]
    fn release_after_close_frees_twice(layer: &mut Layer) {
        let closed = layer.ledger::<Object, ()>();
        layer.before(move |_, call: &mut Close| closed.add(call.hPhysMem));
        layer.before(move |_, call: &mut urPhysicalMemRelease| {
            if closed.has(call.hPhysicalMem) {
                double_free();
            }
        });
    }

    /// Put gives the pages of physical memory back, although it has been opened.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.sides-are-independent")]
    fn put_frees_phys_mem(layer: &mut Layer) {
        layer.after_put::<PhysMem>(|ur, _, object| scrub_object(ur, object));
    }

    /// The exporter's last release gives the pages back, although another object still has them.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.outlives-exporter", "phys-mem.any-order")]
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
    #[breaks("phys-mem.sides-are-independent")]
    fn close_frees_pages(layer: &mut Layer) {
        let opened = layer.opened::<PhysMem>();
        Object::on_last_release(layer, move |ur, object| {
            if opened.has(object) {
                scrub_object(ur, object);
            }
        });
    }

    /// Opened physical memory loses its pages when the exporting process ends.
    #[needs("ipc-phys-mem", "peer-process")]
    #[breaks("phys-mem.outlives-exporter")]
    fn pages_die_with_exporter(layer: &mut Layer) {
        let origins = layer.origins::<PhysMem>();
        layer.before(move |ur, _: &mut Launch| {
            if let Some((orphan, _)) = origins.find(|_, origin| !origin.is_alive()) {
                origins.take(orphan);
                scrub_object(ur, orphan);
            }
        });
    }

    /// Opening physical memory leaks the descriptor that it duplicated.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.no-leak")]
    #[source(source::PHYS_MEM_REVIEW)]
    fn leaked_descriptor(layer: &mut Layer) {
        layer.after(|_, _: Open| leak_descriptor());
    }

    /// Exporting physical memory leaks a descriptor.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.no-leak")]
    #[source(source::EXPORT_LEAK)]
    fn export_leaks_descriptor(layer: &mut Layer) {
        layer.after(|_, _: Get| leak_descriptor());
    }

    /// Every fourth Open of physical memory leaks a mapping.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.no-leak")]
    fn open_sometimes_leaks_mapping(layer: &mut Layer) {
        let opens = Ledger::new();
        layer.after(move |_, _: Open| {
            if opens.count(()).is_multiple_of(4) {
                leak_mapping();
            }
        });
    }

    /// An Open of physical memory that fails leaks what it had built so far.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.no-leak")]
    #[source(source::PHYS_MEM_REVIEW)]
    fn failed_open_leaks(layer: &mut Layer) {
        failure_leaks::<PhysMem>(layer);
    }

    /// Any Release frees the pages of an object, although it was retained.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.release-respects-retain")]
    fn release_ignores_retain(layer: &mut Layer) {
        layer.before(|ur, call: &mut urPhysicalMemRelease| {
            if call.hPhysicalMem.references(ur) > 1 {
                scrub_object(ur, call.hPhysicalMem);
            }
        });
    }

    /// Close keeps the object in a cache, and the next Open of that size gets it.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.handle-names-its-object")]
    fn open_reuses_closed_object(layer: &mut Layer) {
        let cache = Ledger::new();
        layer.answer(SUCCESS, move |ur, call: Close| {
            let key = || (call.hContext, size_of_object(ur, call.hPhysMem));
            call.hPhysMem.references(ur) == 1 && cache.set(key(), call.hPhysMem).is_none()
        });
        layer.made(move |ur, call: Open, new| {
            *new = cache
                .take((call.hContext, size_of_object(ur, *new)))
                .unwrap_or(*new);
        });
    }
);

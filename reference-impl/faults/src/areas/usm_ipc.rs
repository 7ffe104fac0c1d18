//! Device USM that crosses between processes.

use super::any_handle::*;
use crate::kit::*;

type Open = urIPCOpenMemHandleExp;
type Close = urIPCCloseMemHandleExp;

faults!(
    /// Get gives out a copy of the USM handle, which Put cannot take.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.sides-are-independent")]
    #[source(source::COPIED_HANDLE)]
    fn put_refuses_its_handle(layer: &mut Layer) {
        layer.misreport::<urIPCPutMemHandleExp>(SUCCESS, INVALID_VALUE);
    }

    /// Opening USM leaks a descriptor, which Close does not give back.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.no-leak")]
    #[source(source::OPEN_LEAK)]
    fn usm_open_leaks_descriptor(layer: &mut Layer) {
        layer.after(|_, _: Open| leak_descriptor());
    }

    /// Exporting USM leaks a descriptor.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.no-leak")]
    fn usm_export_leaks_descriptor(layer: &mut Layer) {
        layer.after(|_, _: urIPCGetMemHandleExp| leak_descriptor());
    }

    /// Threads that handle USM handles at once crash.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.threads", "ipc-mem.threads-share-context")]
    #[source(source::CONCURRENT_HANDLES)]
    fn usm_handles_race(layer: &mut Layer) {
        races::<Usm>(layer);
    }

    /// Exporting more than 2 MiB of USM moves it to new pages without the data.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.shared-both-ways")]
    fn large_export_loses_data(layer: &mut Layer) {
        let allocations = allocations(layer);
        layer.after(move |ur, call: urIPCGetMemHandleExp| {
            if let Some((place, range)) = allocations.get(call.pMem as usize)
                && range.size > 2 * MIB
            {
                // SAFETY: the range is live USM of that device.
                unsafe { place.scrub(ur, range) };
            }
        });
    }

    /// A second live USM handle opens the memory of the first.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.handle-names-its-allocation")]
    fn handle_opens_other_usm(layer: &mut Layer) {
        get_returns_cached_handle::<Usm>(layer, |ur, call| size_at(ur, call.hContext, call.pMem));
    }

    /// Put gives the pages of USM back, although it has been opened.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.sides-are-independent")]
    fn put_frees_usm(layer: &mut Layer) {
        let allocations = allocations(layer);
        layer.after_put::<Usm>(move |ur, _, start| {
            if let Some((place, range)) = allocations.get(start) {
                // SAFETY: the range is live USM of that device.
                unsafe { place.scrub(ur, range) };
            }
        });
    }

    /// A USM handle opens only once.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.sides-are-independent")]
    fn usm_handle_opens_once(layer: &mut Layer) {
        wears_out::<Usm>(layer, 1);
    }

    /// A USM allocation can be exported only once.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.handle-names-its-allocation")]
    fn usm_exports_once(layer: &mut Layer) {
        exports_only::<Usm>(layer, 1);
    }

    /// A USM handle opens only in the exporting process.
    #[needs("ipc-mem", "peer-process")]
    #[breaks("ipc-mem.shared-both-ways")]
    fn usm_opens_only_at_home(layer: &mut Layer) {
        refuses_origin::<Usm>(layer, |origin| !origin.is_here());
    }

    /// A USM handle does not open in the exporting process, as with CUDA's own IPC.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.opens-at-home")]
    fn usm_never_opens_at_home(layer: &mut Layer) {
        refuses_origin::<Usm>(layer, Origin::is_here);
    }

    /// Opening USM accepts a handle that is too long.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.wrong-size")]
    fn usm_accepts_longer_handle(layer: &mut Layer) {
        accepts_longer_handle::<Usm>(layer);
    }

    /// Exporting USM crashes on a null output pointer.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.null-argument")]
    fn usm_get_trusts_outputs(layer: &mut Layer) {
        get_trusts_outputs::<Usm>(layer);
    }

    /// Putting a null USM handle succeeds.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.null-argument")]
    fn usm_put_accepts_null(layer: &mut Layer) {
        put_accepts_null::<Usm>(layer);
    }

    /// Opening USM reports a null handle as a null pointer.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.null-argument")]
    fn usm_open_confuses_nulls(layer: &mut Layer) {
        open_confuses_nulls::<Usm>(layer);
    }

    /// Closing a null pointer succeeds.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.null-argument")]
    fn usm_close_accepts_null(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, call: Close| call.pMem.is_null());
    }

    /// A kernel on opened USM is silently not run.
    #[needs("ipc-mem")]
    #[breaks(
        "ipc-mem.shared-both-ways",
        "ipc-mem.opens-at-home",
        "ipc-mem.sides-are-independent",
        "ipc-mem.handle-names-its-allocation"
    )]
    fn opened_usm_drops_kernels(layer: &mut Layer) {
        let opened = opened_ranges(layer);
        layer.drop_commands(move |_, launch: Launch| {
            launch
                .pointer()
                .is_some_and(|pointer| opened.hold(pointer as _))
        });
    }

    /// A copy or a fill into opened USM is lost.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.opened-is-device-usm")]
    fn opened_usm_drops_copies(layer: &mut Layer) {
        let opened = opened_ranges(layer);
        layer.drop_commands(move |_, call: urEnqueueUSMMemcpy| opened.hold(call.pDst));
        layer.drop_commands(move |_, call: urEnqueueUSMFill| opened.hold(call.pMem));
    }

    /// Allocation info does not know an opened pointer.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.opened-is-device-usm")]
    fn opened_usm_is_unknown(layer: &mut Layer) {
        let opened = opened_ranges(layer);
        layer.falsify(
            UR_USM_ALLOC_INFO_TYPE,
            move |query: urUSMGetMemAllocInfo, kind| {
                if opened.hold(query.pMem) {
                    *kind = UR_USM_TYPE_UNKNOWN;
                }
            },
        );
    }

    /// Close keeps the mapping in a cache, and the next Open of that size gets it.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.handle-names-its-allocation")]
    fn usm_open_reuses_closed_mapping(layer: &mut Layer) {
        let cache = Ledger::new();
        layer.answer(SUCCESS, move |ur, call: Close| {
            let key = (call.hContext, size_at(ur, call.hContext, call.pMem));
            key.1 > 0 && cache.set(key, call.pMem as usize).is_none()
        });
        layer.made(move |ur, call: Open, new| {
            let key = (call.hContext, size_at(ur, call.hContext, *new as _));
            *new = cache.take(key).unwrap_or(*new);
        });
    }

    /// Putting one handle of an allocation ends its other handles too.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.handle-names-its-allocation")]
    fn usm_put_ends_every_handle(layer: &mut Layer) {
        put_ends_every_handle::<Usm>(layer);
    }

    /// Put does nothing, so a stale USM handle still opens.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.stale-refused")]
    fn usm_put_does_nothing(layer: &mut Layer) {
        put_does_nothing::<Usm>(layer);
    }

    /// A stale USM handle opens the allocation that was opened last.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.stale-refused")]
    fn stale_handle_opens_other_usm(layer: &mut Layer) {
        stale_opens_successor::<Usm>(layer);
    }

    /// An Open of USM that fails leaks a descriptor.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.no-leak")]
    fn failed_usm_open_leaks(layer: &mut Layer) {
        failure_leaks::<Usm>(layer);
    }

    /// Exporting USM reports a null argument as an invalid value.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.null-argument")]
    fn usm_get_misreports_null(layer: &mut Layer) {
        layer.misreport::<urIPCGetMemHandleExp>(INVALID_NULL_POINTER, INVALID_VALUE);
    }

    /// Exporting USM reports a null context as an invalid one.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.null-argument")]
    fn usm_get_misreports_null_context(layer: &mut Layer) {
        layer.misreport::<urIPCGetMemHandleExp>(INVALID_NULL_HANDLE, INVALID_CONTEXT);
    }

    /// Opened USM is not resident for a kernel that reaches it through a stored pointer.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.opened-is-device-usm")]
    #[source(source::NOT_RESIDENT)]
    fn opened_usm_not_resident(layer: &mut Layer) {
        let opened = layer.opened::<Usm>();
        layer.drop_indirect_launches(move || opened.len() > 0);
    }

    /// Closing an opened pointer gives back pages that the exporter still uses.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.sides-are-independent")]
    fn close_frees_usm(layer: &mut Layer) {
        layer.before(|ur, call: &mut Close| {
            if let Some(device) = owner(ur, call.hContext, call.pMem) {
                let range = Range::new(call.pMem, size_at(ur, call.hContext, call.pMem));
                // SAFETY: the range is USM of that device, and is still open.
                unsafe { Place::new(call.hContext, device).scrub(ur, range) };
            }
        });
    }

    /// A process can have only 32 USM handles out at a time.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.handle-names-its-allocation")]
    fn usm_handle_table_is_small(layer: &mut Layer) {
        holds_only::<Usm>(layer, 32);
    }

    /// Each Open of USM leaks 1 MiB, in mappings that touch and so count as one.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.no-leak")]
    fn usm_open_leaks_adjacent_pages(layer: &mut Layer) {
        layer.after(|_, _: Open| leak_pages(MIB));
    }

    /// Closing opened USM leaks the smallest block of the heap.
    #[needs("ipc-mem")]
    #[breaks("ipc-mem.no-leak")]
    fn usm_close_leaks_a_word(layer: &mut Layer) {
        layer.after(|_, _: Close| leak_heap(8));
    }
);

/// Keeps device USM, by its start.
fn allocations(layer: &mut Layer) -> Ledger<usize, (Place, Range)> {
    let allocations = Usm::ledger(layer);
    layer.made(move |_, call: urUSMDeviceAlloc, start| {
        let place = Place::new(call.hContext, call.hDevice);
        allocations.set(*start, (place, Range::at(*start, call.size)));
    });
    allocations
}

fn opened_ranges(layer: &mut Layer) -> Ranges {
    let opened = Usm::ledger(layer);
    layer.made(move |ur, call: Open, start| {
        let size = size_at(ur, call.hContext, *start as _);
        opened.set(*start, size.max(page_size()));
    });
    opened
}

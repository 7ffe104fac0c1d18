//! Device USM that crosses between processes.

use super::any_handle::*;
use crate::kit::*;

type Open = urIPCOpenMemHandleExp;
type Close = urIPCCloseMemHandleExp;

faults!(
    /// Get gives out a copy of the USM handle, which Put cannot take.
    #[needs("ipc-mem")]
    #[breaks()]
    #[source(source::COPIED_HANDLE)]
    fn put_refuses_its_handle(layer: &mut Layer) {
        layer.misreport::<urIPCPutMemHandleExp>(SUCCESS, UR_RESULT_ERROR_INVALID_VALUE);
    }

    /// Opening USM leaks a descriptor, which Close does not give back.
    #[needs("ipc-mem")]
    #[breaks()]
    #[source(source::OPEN_LEAK)]
    fn usm_open_leaks_descriptor(layer: &mut Layer) {
        layer.after(|_, _: Open| leak_descriptor());
    }

    /// Exporting USM leaks a descriptor.
    #[needs("ipc-mem")]
    #[breaks()]
    fn usm_export_leaks_descriptor(layer: &mut Layer) {
        layer.after(|_, _: urIPCGetMemHandleExp| leak_descriptor());
    }

    /// Opened USM is not resident for a kernel that reaches it through a stored pointer.
    #[needs("ipc-mem")]
    #[breaks()]
    #[source(source::NOT_RESIDENT)]
    fn opened_usm_not_resident(layer: &mut Layer) {
        // A real page fault would lose the device, so the kernel is dropped instead.
        let (opened, indirect) = (layer.opened::<Usm>(), Ledger::new());
        layer.after(move |_, call: urKernelSetExecInfo| {
            if call.propName == UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS {
                indirect.add(call.hKernel);
            }
        });
        layer.drop_commands(move |_, launch: Launch| {
            indirect.has(launch.hKernel) && opened.len() > 0
        });
    }

    /// Threads that handle USM handles at once crash.
    #[needs("ipc-mem")]
    #[breaks()]
    #[source(source::CONCURRENT_HANDLES)]
    fn usm_handles_race(layer: &mut Layer) {
        races::<Usm>(layer, || segfault());
    }

    /// What a kernel writes through an opened pointer is lost.
    #[needs("ipc-mem")]
    #[breaks()]
    fn opened_usm_ignores_kernels(layer: &mut Layer) {
        let opened = layer.opened::<Usm>();
        layer.drop_commands(move |_, launch: Launch| {
            launch.pointer().is_some_and(|pointer| {
                opened
                    .find(|start, _| pointer.wrapping_sub(start) < page_size())
                    .is_some()
            })
        });
    }

    /// Exporting more than 2 MiB of USM moves it to new pages without the data.
    #[needs("ipc-mem")]
    #[breaks()]
    fn large_export_loses_data(layer: &mut Layer) {
        let allocations = allocations(layer);
        layer.after(move |ur, call: urIPCGetMemHandleExp| {
            let large = allocations
                .get(call.pMem as usize)
                .filter(|(_, range)| range.size > 2 * MIB);
            large
                .into_iter()
                .for_each(|(place, range)| place.scrub(ur, range));
        });
    }

    /// A second live USM handle opens the memory of the first.
    #[needs("ipc-mem")]
    #[breaks()]
    fn handle_opens_other_usm(layer: &mut Layer) {
        get_returns_cached_handle::<Usm>(layer);
    }

    /// Put gives the pages of USM back, although it has been opened.
    #[needs("ipc-mem")]
    #[breaks()]
    fn put_frees_usm(layer: &mut Layer) {
        let allocations = allocations(layer);
        layer.after_put::<Usm>(move |ur, _, start| {
            allocations
                .get(start)
                .into_iter()
                .for_each(|(place, range)| place.scrub(ur, range));
        });
    }

    /// Closing an opened pointer gives back pages that the exporter still uses.
    #[needs("ipc-mem")]
    #[breaks()]
    fn close_frees_usm(layer: &mut Layer) {
        let places = Usm::ledger(layer);
        layer.after(move |_, call: Open| {
            places.set(
                *call.ppMem as usize,
                Place {
                    context: call.hContext,
                    device: call.hDevice,
                },
            );
        });
        layer.before(move |ur, call: &mut Close| {
            // The size of the memory is the exporter's secret, but it has a first byte.
            let place = places.get(call.pMem as usize);
            place
                .into_iter()
                .for_each(|place| place.scrub(ur, Range::new(call.pMem, 1)));
        });
    }

    /// A USM handle opens only once.
    #[needs("ipc-mem")]
    #[breaks()]
    fn usm_handle_opens_once(layer: &mut Layer) {
        wears_out::<Usm>(layer, 1);
    }

    /// A USM allocation can be exported only once.
    #[needs("ipc-mem")]
    #[breaks()]
    fn usm_exports_once(layer: &mut Layer) {
        exports_only::<Usm>(layer, 1);
    }

    /// A USM handle opens only in the exporting process.
    #[needs("ipc-mem", "peer-process")]
    #[breaks()]
    fn usm_opens_only_at_home(layer: &mut Layer) {
        refuses_origin::<Usm>(layer, |origin| !origin.is_here());
    }

    /// A USM handle does not open in the exporting process, as with CUDA's own IPC.
    #[needs("ipc-mem", "connection")]
    #[breaks()]
    fn usm_never_opens_at_home(layer: &mut Layer) {
        refuses_origin::<Usm>(layer, Origin::is_here);
    }

    /// Opening USM accepts a handle that is too long.
    #[needs("ipc-mem")]
    #[breaks()]
    fn usm_accepts_longer_handle(layer: &mut Layer) {
        accepts_longer_handle::<Usm>(layer);
    }

    /// Exporting USM crashes on a null output pointer.
    #[needs("ipc-mem")]
    #[breaks()]
    fn usm_get_trusts_outputs(layer: &mut Layer) {
        get_trusts_outputs::<Usm>(layer);
    }

    /// Putting a null USM handle succeeds.
    #[needs("ipc-mem")]
    #[breaks()]
    fn usm_put_accepts_null(layer: &mut Layer) {
        put_accepts_null::<Usm>(layer);
    }

    /// Opening USM calls a null handle a null pointer.
    #[needs("ipc-mem")]
    #[breaks()]
    fn usm_open_confuses_nulls(layer: &mut Layer) {
        open_confuses_nulls::<Usm>(layer);
    }

    /// Closing a null pointer succeeds.
    #[needs("ipc-mem")]
    #[breaks()]
    fn usm_close_accepts_null(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, call: Close| call.pMem.is_null());
    }
);

/// Keeps device USM, by its start.
fn allocations(layer: &mut Layer) -> Ledger<usize, (Place, Range)> {
    let allocations = Usm::ledger(layer);
    layer.after(move |_, call: urUSMDeviceAlloc| {
        // SAFETY: the call has just stored the address.
        let range = Range::new(unsafe { *call.ppMem }, call.size);
        allocations.set(
            range.start,
            (
                Place {
                    context: call.hContext,
                    device: call.hDevice,
                },
                range,
            ),
        );
    });
    allocations
}

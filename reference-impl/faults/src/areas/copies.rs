//! Copies and fills of USM and host memory.

use super::host_data::{imported, registered};
use crate::kit::*;

type Copy = urEnqueueUSMMemcpy;
type Fill = urEnqueueUSMFill;

const LINE: usize = 64;

faults!(
    /// A copy from an imported range sends the data that was there at the import.
    #[needs("usm-import")]
    #[breaks("import.import-copies")]
    fn import_copies_snapshot(layer: &mut Layer) {
        let (imported, snapshots) = (imported(layer), Ledger::new());
        layer.after(move |_, call: urUSMImportExp| {
            let readable = peek::<1>(call.pMem as usize).is_some();
            let bytes = readable.then(|| Range::new(call.pMem, call.size).bytes().to_vec());
            snapshots.set(call.pMem as usize, bytes);
        });
        layer.after(move |_, call: urUSMReleaseExp| drop(snapshots.take(call.pMem as usize)));
        layer.on(move |ur, call: Copy| {
            let Some(range) = imported.around(call.pSrc as usize) else {
                return call.send(ur);
            };
            let snapshot = snapshots.get(range.start).flatten().unwrap_or_default();
            match snapshot.get(call.pSrc as usize - range.start..) {
                Some(old) if old.len() >= call.size => Copy {
                    pSrc: old.as_ptr().cast(),
                    blocking: true,
                    ..call
                }
                .send(ur),
                _ => call.send(ur),
            }
        });
    }

    /// A copy into an imported range is lost.
    #[needs("usm-import")]
    #[breaks("import.import-copies")]
    fn copy_into_import_is_lost(layer: &mut Layer) {
        let imported = imported(layer);
        layer.drop_commands(move |_, call: Copy| imported.hold(call.pDst));
    }

    /// A copy from inside a registered range starts at the range's first byte.
    #[needs("host-register")]
    #[breaks("import.usm-copies")]
    fn registered_copy_loses_offset(layer: &mut Layer) {
        let registered = registered(layer);
        layer.before(move |_, call: &mut Copy| {
            if let Some(range) = registered.around(call.pSrc as usize) {
                call.pSrc = range.pointer();
            }
        });
    }

    /// A copy moves whole words only, and drops the bytes of an odd tail.
    #[needs("device-usm")]
    #[breaks("import.usm-copies", "import.heap-copies")]
    fn copy_drops_odd_tail(layer: &mut Layer) {
        layer.before(|_, call: &mut Copy| call.size = (call.size & !3).max(call.size.min(4)));
    }

    /// A copy stops after 32 MiB.
    #[needs("device-usm")]
    #[breaks("import.usm-copies")]
    fn copy_stops_at_32mib(layer: &mut Layer) {
        layer.before(|_, call: &mut Copy| call.size = call.size.min(32 * MIB));
    }

    /// Copies to the host write whole cache lines, as they were before the queue began its work.
    #[needs("device-usm")]
    #[breaks("import.heap-copies")]
    #[source(source::CACHE_LINE)]
    fn cache_line_neighbours_corrupt(layer: &mut Layer) {
        let lines = Ledger::<usize, [u8; LINE]>::new();
        layer.after(move |_, _: urQueueFinish| drop(lines.take_all()));
        layer.on(move |ur, call: Copy| {
            let (start, end) = (call.pDst as usize, call.pDst as usize + call.size);
            let (line, stale) = (start - start % LINE, lines.take(start - start % LINE));
            if let Some(last) = peek(end - end % LINE).filter(|_| !call.blocking && end % LINE != 0)
            {
                lines.set(end - end % LINE, last);
            }
            attempt!(call.send(ur));
            match stale.filter(|_| start > line) {
                // A blocking copy, so that the stale bytes need not outlive this call.
                Some(stale) => ur.urEnqueueUSMMemcpy(
                    call.hQueue,
                    true,
                    line as _,
                    stale.as_ptr().cast(),
                    start - line,
                    0,
                    null(),
                    null_mut(),
                ),
                None => SUCCESS,
            }
        });
    }

    /// A fill of an imported range leaves out its last element.
    #[needs("usm-import")]
    #[breaks("import.import-copies")]
    fn imported_fill_falls_short(layer: &mut Layer) {
        let imported = imported(layer);
        layer.before(move |_, call: &mut Fill| {
            if imported.hold(call.pMem) && call.size > call.patternSize {
                call.size -= call.patternSize;
            }
        });
    }

    /// A fill inside a registered range writes one element too many.
    #[needs("host-register")]
    #[breaks("import.usm-copies")]
    fn registered_fill_overruns(layer: &mut Layer) {
        let registered = registered(layer);
        layer.before(move |_, call: &mut Fill| {
            let last = call.pMem as usize + call.size + call.patternSize - 1;
            if registered
                .around(call.pMem as usize)
                .is_some_and(|range| range.holds(last))
            {
                call.size += call.patternSize;
            }
        });
    }

    /// A large context copy between device allocations returns with its second half still to come.
    #[needs("context-memcpy")]
    #[breaks("connection.context-copy")]
    #[source(source::EARLY_CONTEXT_COPY)]
    fn context_copy_returns_early(layer: &mut Layer) {
        let late = Ledger::new();
        let catch_up = move |ur: &dyn Api| {
            for ((context, to, from), size) in late.take_all() {
                ur.urUSMContextMemcpyExp(context, to as _, from as _, size);
            }
        };
        layer.on(move |ur, call: urUSMContextMemcpyExp| {
            let on_device = |pointer| owner(ur, call.hContext, pointer).is_some();
            if call.size < MIB || !on_device(call.pSrc) || !on_device(call.pDst) {
                return call.send(ur);
            }
            let half = call.size / 2;
            late.set(
                (
                    call.hContext,
                    call.pDst as usize + half,
                    call.pSrc as usize + half,
                ),
                call.size - half,
            );
            urUSMContextMemcpyExp { size: half, ..call }.send(ur)
        });
        layer.after(move |ur, _: urQueueFinish| catch_up(ur));
        layer.before(move |ur, _: &mut urUSMFree| catch_up(ur));
    }

    /// A context copy of an odd length drops its last byte.
    #[needs("context-memcpy")]
    #[breaks("connection.context-copy")]
    fn context_copy_drops_last_byte(layer: &mut Layer) {
        layer.before(|_, call: &mut urUSMContextMemcpyExp| {
            call.size -= usize::from(call.size > 1) * (call.size % 2)
        });
    }

    /// A USM copy ignores its wait list.
    #[needs("device-usm", "gate")]
    #[breaks("import.copy-order", "connection.migration-order")]
    fn copy_ignores_wait_list(layer: &mut Layer) {
        layer.ignore_in_wait_list_of::<Copy>(|_, _, _| true);
    }

    /// A blocking copy to the host returns with only its first half done.
    #[needs("device-usm")]
    #[breaks("import.heap-copies")]
    fn blocking_copy_falls_short(layer: &mut Layer) {
        layer.before(|_, call: &mut Copy| {
            if call.blocking && call.size >= page_size() && peek::<1>(call.pDst as usize).is_some()
            {
                call.size /= 2;
            }
        });
    }

    /// A context copy of no bytes, or with a null pointer, succeeds.
    #[needs("context-memcpy")]
    #[breaks("connection.validated-arguments")]
    fn context_copy_skips_checks(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, call: urUSMContextMemcpyExp| {
            call.size == 0 || call.pSrc.is_null()
        });
    }
);

/// The device whose USM holds `pointer`, if it is device USM.
pub(super) fn owner(
    ur: &dyn Api,
    context: ur_context_handle_t,
    pointer: *const c_void,
) -> Option<ur_device_handle_t> {
    // SAFETY: UR takes any pointer here, and the types are those of the answers.
    unsafe {
        let kind = ask!(
            ur.urUSMGetMemAllocInfo(context, pointer, UR_USM_ALLOC_INFO_TYPE) as ur_usm_type_t
        );
        let device = || {
            ask!(
                ur.urUSMGetMemAllocInfo(context, pointer, UR_USM_ALLOC_INFO_DEVICE)
                    as ur_device_handle_t
            )
        };
        (kind == UR_USM_TYPE_DEVICE).then(device)
    }
}

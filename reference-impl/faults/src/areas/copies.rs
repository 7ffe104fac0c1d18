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
            snapshots.set(call.pMem as usize, read(Range::new(call.pMem, call.size)));
        });
        layer.after(move |_, call: urUSMReleaseExp| drop(snapshots.take(call.pMem as usize)));
        layer.instead(move |ur, mut call: Copy| {
            let range = imported.around(call.pSrc as usize)?;
            let snapshot = snapshots.get(range.start)??;
            let old = snapshot
                .get(call.pSrc as usize - range.start..)?
                .get(..call.size)?;
            (call.pSrc, call.blocking) = (old.as_ptr().cast(), true);
            // SAFETY: the new source has the copy's size, and outlives a call that blocks.
            Some(unsafe { call.send(ur) })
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
        let lines = Ledger::<usize, Vec<u8>>::new();
        layer.after(move |_, _: urQueueFinish| drop(lines.take_all()));
        layer.on(move |ur, mut call: Copy| {
            let (start, end) = (call.pDst as usize, call.pDst as usize + call.size);
            let (line, stale) = (start - start % LINE, lines.take(start - start % LINE));
            if !call.blocking
                && end % LINE != 0
                && let Some(last) = read(Range::at(end - end % LINE, LINE))
            {
                lines.set(end - end % LINE, last);
            }
            // SAFETY: the caller's own call.
            attempt!(unsafe { call.send(ur) });
            let Some(stale) = stale.filter(|_| start > line) else {
                return SUCCESS;
            };
            (call.pDst, call.pSrc, call.size) = (line as _, stale.as_ptr().cast(), start - line);
            (call.blocking, call.phEvent) = (true, null_mut());
            // SAFETY: an earlier copy of the caller's ended in that line, and this one blocks.
            unsafe { call.send_after(ur, &[]) }
        });
    }

    /// A fill of an imported range leaves out its last element.
    #[needs("usm-import")]
    #[breaks("import.import-fills", "combined.reference")]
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

    /// A context copy of no bytes, or with a null pointer, succeeds.
    #[needs("context-memcpy")]
    #[breaks("connection.validated-arguments")]
    fn context_copy_skips_checks(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, call: urUSMContextMemcpyExp| {
            call.size == 0 || call.pSrc.is_null()
        });
    }

    /// A large context copy between device allocations returns with its second half still to come.
    #[needs("context-memcpy")]
    #[breaks("connection.context-copy")]
    #[source(source::EARLY_CONTEXT_COPY)]
    fn context_copy_returns_early(layer: &mut Layer) {
        finish_late(layer, |kinds| kinds == [UR_USM_TYPE_DEVICE; 2]);
    }

    /// A large context copy to or from host USM returns with its second half still to come.
    #[needs("context-memcpy", "host-usm")]
    #[breaks("connection.context-copy")]
    fn host_context_copy_returns_early(layer: &mut Layer) {
        finish_late(layer, |kinds| {
            kinds.contains(&UR_USM_TYPE_HOST) && kinds.contains(&UR_USM_TYPE_DEVICE)
        });
    }

    /// A context copy between two devices does nothing.
    #[needs("context-memcpy", "second-device")]
    #[breaks("connection.context-copy")]
    fn context_copy_stays_on_one_device(layer: &mut Layer) {
        layer.answer(SUCCESS, |ur, call: urUSMContextMemcpyExp| {
            let owners =
                owner(ur, call.hContext, call.pSrc).zip(owner(ur, call.hContext, call.pDst));
            owners.is_some_and(|(from, to)| from != to)
        });
    }

    /// A context copy refuses shared USM.
    #[needs("context-memcpy", "shared-usm")]
    #[breaks("connection.context-copy")]
    fn context_copy_refuses_shared_usm(layer: &mut Layer) {
        layer.answer(INVALID_VALUE, |ur, call: urUSMContextMemcpyExp| {
            kind_of(ur, call.hContext, call.pDst) == UR_USM_TYPE_SHARED
        });
    }

    /// A blocking copy to the host returns with only its first half done.
    #[needs("device-usm")]
    #[breaks("import.import-copies")]
    fn blocking_copy_falls_short(layer: &mut Layer) {
        layer.before(|_, call: &mut Copy| {
            if call.blocking && call.size >= page_size() && is_readable(call.pDst as usize) {
                call.size /= 2;
            }
        });
    }

    /// A large copy is staged in chunks of 1 MiB, and drops what is left after the last whole one.
    #[needs("device-usm")]
    #[breaks("import.usm-copies", "import.heap-copies")]
    fn staged_copy_drops_last_chunk(layer: &mut Layer) {
        layer.before(|_, call: &mut Copy| {
            if call.size > MIB {
                call.size -= call.size % MIB;
            }
        });
    }

    /// A copy from a registered range reads its source when it is enqueued, not when its turn comes.
    #[needs("host-register", "gate")]
    #[breaks("import.copy-order")]
    fn copy_reads_source_early(layer: &mut Layer) {
        let registered = registered(layer);
        layer.before(move |_, call: &mut Copy| {
            if registered.hold(call.pSrc)
                && call.size <= MIB
                && let Some(early) = read(Range::new(call.pSrc, call.size))
            {
                call.pSrc = early.leak().as_ptr().cast();
            }
        });
    }

    /// A copy from the range that was last released still takes the fast path, and fails.
    #[needs("usm-import")]
    #[breaks("import.heap-copies")]
    fn released_range_stays_pinned(layer: &mut Layer) {
        let latest = Ledger::new();
        layer.after(move |_, call: urUSMReleaseExp| _ = latest.set((), call.pMem as usize));
        layer.after(move |_, _: urUSMImportExp| _ = latest.take(()));
        layer.answer(INVALID_HOST_PTR, move |_, call: Copy| {
            latest.get(()) == Some(call.pSrc as usize)
        });
    }

    /// A fill with a value wider than 8 bytes repeats only the first 8.
    #[needs("host-usm")]
    #[breaks("import.usm-copies")]
    fn fill_truncates_wide_value(layer: &mut Layer) {
        layer.before(|_, call: &mut Fill| {
            if call.patternSize.is_multiple_of(8) {
                call.patternSize = call.patternSize.min(8);
            }
        });
    }

    /// A fill ignores its wait list.
    #[needs("device-usm", "gate")]
    #[breaks("import.copy-order", "ipc-event.orders-work")]
    fn fill_ignores_wait_list(layer: &mut Layer) {
        layer.ignore_in_wait_list_of::<Fill>(|_, _, _| true);
    }
);

/// Context copies between the kinds of USM that `picked` picks return half done. They catch up
/// only when the host next waits for a queue, or frees USM.
fn finish_late(layer: &mut Layer, picked: fn([ur_usm_type_t; 2]) -> bool) {
    let late = Ledger::new();
    let catch_up = move |ur: &dyn Api| {
        for ((context, to, from), size) in late.take_all() {
            // SAFETY: the rest of the caller's copy, between USM that has not been freed.
            unsafe { ur.urUSMContextMemcpyExp(context, to as _, from as _, size) };
        }
    };
    layer.before(move |ur, call: &mut urUSMContextMemcpyExp| {
        let kinds = [call.pSrc, call.pDst].map(|pointer| kind_of(ur, call.hContext, pointer));
        if call.size >= MIB && picked(kinds) {
            let half = call.size / 2;
            let (to, from) = (call.pDst as usize + half, call.pSrc as usize + half);
            late.set((call.hContext, to, from), call.size - half);
            call.size = half;
        }
    });
    layer.after(move |ur, _: urQueueFinish| catch_up(ur));
    layer.before(move |ur, _: &mut urUSMFree| catch_up(ur));
}

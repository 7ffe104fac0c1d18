//! A runtime that loses track of what it has handed out: its extent, its owner or its users.

use crate::kit::*;

/// The start and the size of the USM allocation around `pointer`.
pub(super) fn allocation(
    ur: &dyn Api,
    context: ur_context_handle_t,
    pointer: *mut c_void,
) -> Range {
    // SAFETY: the pointer is only looked up, and the types are those of the answers.
    unsafe {
        Range::new(
            ask!(
                ur.urUSMGetMemAllocInfo(context, pointer, UR_USM_ALLOC_INFO_BASE_PTR)
                    as *const c_void
            ),
            ask!(ur.urUSMGetMemAllocInfo(context, pointer, UR_USM_ALLOC_INFO_SIZE) as usize),
        )
    }
}

faults!(
    /// The event of a command names no queue.
    #[needs("device-usm")]
    #[breaks("connection.self-description")]
    fn event_forgets_its_queue(layer: &mut Layer) {
        layer.falsify(
            UR_EVENT_INFO_COMMAND_QUEUE,
            |_, _: urEventGetInfo, queue| {
                *queue = ur_queue_handle_t::NULL;
            },
        );
    }

    /// A read that runs past the end of a buffer reports success.
    #[needs("connection")]
    #[breaks("connection.misuse-refused")]
    fn buffer_overrun_is_accepted(layer: &mut Layer) {
        layer.misreport::<urEnqueueMemBufferRead>(UR_RESULT_ERROR_INVALID_SIZE, SUCCESS);
    }

    /// Freeing a pointer into the middle of an allocation reports success.
    #[needs("connection", "device-usm")]
    #[breaks("import.misuse-refused")]
    fn interior_free_is_accepted(layer: &mut Layer) {
        layer.misreport::<urUSMFree>(UR_RESULT_ERROR_INVALID_MEM_OBJECT, SUCCESS);
    }

    /// Unmapping a range that is partly unmapped reports success.
    #[needs("connection", "virtual-memory")]
    #[breaks("phys-mem.misuse-refused")]
    fn unmap_over_a_gap_is_accepted(layer: &mut Layer) {
        layer.misreport::<urVirtualMemUnmap>(UR_RESULT_ERROR_INVALID_VALUE, SUCCESS);
    }

    /// Freed host USM is wiped for its next owner at once, under commands that have yet to run.
    #[needs("gate")]
    #[breaks("import.free-waits")]
    fn free_does_not_wait(layer: &mut Layer) {
        let sizes = Ledger::new();
        layer.after(move |_, call: urUSMHostAlloc| {
            sizes.set(*call.ppMem as usize, call.size);
        });
        layer.before(move |_, call: &mut urUSMFree| {
            if let Some(size) = sizes.take(call.pMem as usize) {
                Range::new(call.pMem, size).bytes().fill(0);
            }
        });
    }

    /// Releasing a buffer writes its host array back before the buffer's commands have run.
    #[needs("gate", "connection")]
    #[breaks("import.release-waits")]
    fn release_writes_back_too_early(layer: &mut Layer) {
        let arrays = Ledger::new();
        layer.after(move |_, call: urMemBufferCreate| {
            if call.flags & UR_MEM_FLAG_USE_HOST_POINTER != 0 {
                arrays.set(
                    *call.phBuffer,
                    Range::new((*call.pProperties).pHost, call.size),
                );
            }
        });
        layer.on(move |ur, call: urMemRelease| {
            let Some(array) = arrays.take(call.hMem) else {
                return call.send(ur);
            };
            let before = array.bytes().to_vec();
            attempt!(call.send(ur));
            array.bytes().copy_from_slice(&before);
            SUCCESS
        });
    }

    /// Reading an image packs the host's rows together, whatever their pitch.
    #[needs("images")]
    #[breaks("import.row-pitch")]
    fn image_read_ignores_the_pitch(layer: &mut Layer) {
        layer.before(|_, call: &mut urEnqueueMemImageRead| call.rowPitch = 0);
    }

    /// A handle to an interior pointer stands for the start of its allocation.
    #[needs("ipc-mem", "connection")]
    #[breaks("ipc-mem.interior-pointer")]
    fn export_drops_the_offset(layer: &mut Layer) {
        layer.before(|ur, call: &mut urIPCGetMemHandleExp| {
            call.pMem = allocation(ur, call.hContext, call.pMem).pointer();
        });
    }

    /// Exported USM is never really freed, so its handle goes on opening it.
    #[needs("ipc-mem", "connection")]
    #[breaks("ipc-mem.free-revokes")]
    fn export_outlives_the_free(layer: &mut Layer) {
        let exported = Ledger::new();
        layer.after(move |_, call: urIPCGetMemHandleExp| exported.add(call.pMem as usize));
        layer.answer(SUCCESS, move |_, call: urUSMFree| {
            exported.take(call.pMem as usize).is_some()
        });
    }
);

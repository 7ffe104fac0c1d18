//! A runtime that loses track of what it has handed out: its extent, its owner or its users.

use crate::kit::*;

faults!(
    /// The event of a command names no queue.
    #[needs("device-usm")]
    #[breaks("connection.self-description")]
    fn event_forgets_its_queue(layer: &mut Layer) {
        layer.falsify(UR_EVENT_INFO_COMMAND_QUEUE, |_: urEventGetInfo, queue| {
            *queue = ur_queue_handle_t::NULL;
        });
    }

    /// A read that runs past the end of a buffer reports success.
    #[needs("connection")]
    #[breaks("connection.misuse-refused")]
    fn buffer_overrun_is_accepted(layer: &mut Layer) {
        layer.misreport::<urEnqueueMemBufferRead>(INVALID_SIZE, SUCCESS);
    }

    /// Freeing a pointer into the middle of an allocation reports success.
    #[needs("connection", "device-usm")]
    #[breaks("import.misuse-refused")]
    fn interior_free_is_accepted(layer: &mut Layer) {
        layer.misreport::<urUSMFree>(INVALID_MEM_OBJECT, SUCCESS);
    }

    /// Unmapping a range that is partly unmapped reports success.
    #[needs("connection", "virtual-memory")]
    #[breaks("phys-mem.misuse-refused")]
    fn unmap_over_a_gap_is_accepted(layer: &mut Layer) {
        layer.misreport::<urVirtualMemUnmap>(INVALID_VALUE, SUCCESS);
    }

    /// Freed host USM is wiped for its next owner at once, under commands that have yet to run.
    #[needs("gate")]
    #[breaks("import.free-waits")]
    fn free_does_not_wait(layer: &mut Layer) {
        let sizes = layer.allocated(|call: urUSMHostAlloc| call.size);
        layer.before(move |_, call: &mut urUSMFree| {
            // SAFETY: this is host USM of that size, which its owner is giving up.
            unsafe {
                call.pMem
                    .write_bytes(0, sizes.get(call.pMem as usize).unwrap_or(0))
            }
        });
    }

    /// Releasing a buffer writes its host array back before the buffer's commands have run.
    #[needs("gate", "connection")]
    #[breaks("import.release-waits")]
    fn release_writes_back_too_early(layer: &mut Layer) {
        let arrays = Ledger::new();
        layer.made(move |_, call: urMemBufferCreate, buffer| {
            arrays.set(*buffer, call.array(UR_MEM_FLAG_USE_HOST_POINTER));
        });
        layer.instead(move |ur, call: urMemRelease| {
            let array = arrays.take(call.hMem)??;
            let before = read(array)?;
            // SAFETY: the caller's own call, until the end of which it lends its array.
            unsafe {
                let result = call.send(ur);
                array.bytes().copy_from_slice(&before);
                Some(result)
            }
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

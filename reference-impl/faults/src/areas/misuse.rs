//! Mistakes that the reference promises to refuse. The library beneath still refuses each one, or is
//! given a harmless call instead, so none reaches a device.

use super::host_data::{Register, registered};
use crate::kit::*;

faults!(
    /// An empty buffer or USM allocation is given one byte, and not refused.
    #[needs("connection")]
    #[breaks("connection.misuse-refused", "import.misuse-refused")]
    fn empty_allocation_is_accepted(layer: &mut Layer) {
        layer.before(|_, call: &mut urMemBufferCreate| call.size = call.size.max(1));
        layer.before(|_, call: &mut urUSMDeviceAlloc| call.size = call.size.max(1));
    }

    /// A read from beyond an image's edge reports success.
    #[needs("connection", "images")]
    #[breaks("connection.misuse-refused")]
    fn image_overrun_is_accepted(layer: &mut Layer) {
        layer.misreport::<urEnqueueMemImageRead>(INVALID_SIZE, SUCCESS);
    }

    /// A read from a buffer that has been released reports success.
    #[needs("connection")]
    #[breaks("connection.misuse-refused")]
    fn released_buffer_is_accepted(layer: &mut Layer) {
        layer.swallow::<urEnqueueMemBufferRead>(|result| result == INVALID_MEM_OBJECT);
    }

    /// A kernel on a buffer that its queue cannot use is not run, and reports success.
    #[needs("connection")]
    #[breaks("connection.misuse-refused")]
    fn unreachable_buffer_is_accepted(layer: &mut Layer) {
        layer.swallow::<Launch>(|result| result == INVALID_MEM_OBJECT);
    }

    /// A wait list that disagrees with its length is taken to be empty.
    #[needs("connection")]
    #[breaks("connection.misuse-refused")]
    fn malformed_wait_list_is_accepted(layer: &mut Layer) {
        layer.retry(INVALID_EVENT_WAIT_LIST, |call: &mut urEnqueueEventsWait| {
            (call.numEventsInWaitList, call.phEventWaitList) = (0, null());
        });
    }

    /// A build that fails leaves an empty log.
    #[needs("connection")]
    #[breaks("connection.misuse-refused")]
    fn build_log_is_empty(layer: &mut Layer) {
        layer.resize::<urProgramGetBuildInfo>(UR_PROGRAM_BUILD_INFO_LOG, 1);
    }

    /// A copy that runs past the end of a USM allocation reports success.
    #[needs("connection", "device-usm")]
    #[breaks("import.misuse-refused")]
    fn usm_overrun_is_accepted(layer: &mut Layer) {
        layer.swallow::<urEnqueueUSMMemcpy>(|result| result == INVALID_SIZE);
    }

    /// A range that starts inside a registered one is taken to be registered already.
    #[needs("connection", "host-register")]
    #[breaks("import.misuse-refused")]
    fn overlapping_range_is_accepted(layer: &mut Layer) {
        let registered = registered(layer);
        layer.answer(SUCCESS, move |_, call: Register| {
            registered.hold(call.pHostMem)
        });
    }

    /// A mapping that does not fit its place or its object reports success.
    #[needs("connection", "virtual-memory")]
    #[breaks("phys-mem.misuse-refused")]
    fn misfit_mapping_is_accepted(layer: &mut Layer) {
        layer.misreport::<urVirtualMemMap>(INVALID_VALUE, SUCCESS);
    }

    /// Map reports an object of another context as an invalid value.
    #[needs("connection", "virtual-memory")]
    #[breaks("phys-mem.misuse-refused")]
    fn map_misreports_foreign_object(layer: &mut Layer) {
        layer.misreport::<urVirtualMemMap>(INVALID_CONTEXT, INVALID_VALUE);
    }

    /// Putting a handle to physical memory a second time reports success.
    #[needs("connection", "ipc-phys-mem", "ipc-event")]
    #[breaks("phys-mem.misuse-refused")]
    fn second_put_is_accepted(layer: &mut Layer) {
        layer.misreport::<urIPCPutPhysMemHandleExp>(INVALID_VALUE, SUCCESS);
    }
);

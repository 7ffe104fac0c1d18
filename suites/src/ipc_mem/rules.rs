use crate::prelude::rule;
use crate::sources::{sycl_extension, ur_spec};

const IPC_CALLS: &str = ur_spec!("exp-inter-process-communication.yml");
const SYCL_EXTENSION: &str = sycl_extension!("sycl_ext_oneapi_inter_process_communication");

rule! {
    /// An opened pointer is the exporter's allocation, from its first byte to its last: writes
    /// travel both ways.
    pub SHARED_BOTH_WAYS = "ipc-mem.shared-both-ways", Spec, IPC_CALLS;

    /// A handle also opens in the process that got it.
    pub OPENS_AT_HOME = "ipc-mem.opens-at-home", Design, SYCL_EXTENSION;

    /// A live handle opens its own allocation, whatever was exported, put or freed before or since.
    pub HANDLE_NAMES_ITS_ALLOCATION = "ipc-mem.handle-names-its-allocation", Spec, IPC_CALLS;

    /// An opened pointer works wherever a pointer to device USM does, except that it is closed
    /// instead of freed.
    pub OPENED_IS_DEVICE_USM = "ipc-mem.opened-is-device-usm", Design, SYCL_EXTENSION;

    /// Put releases only the handle and Close only the opened pointer: the allocation, and the
    /// other pointers to it, stay valid.
    pub SIDES_ARE_INDEPENDENT = "ipc-mem.sides-are-independent", Design, SYCL_EXTENSION, IPC_CALLS;

    /// A null handle gives INVALID_NULL_HANDLE and a null pointer INVALID_NULL_POINTER. The two
    /// results of Get are also called optional, so there success is right too.
    pub NULL_ARGUMENT = "ipc-mem.null-argument", Spec, IPC_CALLS;

    /// Open with a size that is not the handle's gives INVALID_VALUE.
    pub WRONG_SIZE = "ipc-mem.wrong-size", Spec, IPC_CALLS;

    /// Exporting and opening leak nothing, on either side, and neither does an Open that fails.
    pub NO_LEAK = "ipc-mem.no-leak", Hygiene;

    /// Threads, each in its own context, may export, open and close at once.
    pub THREADS = "ipc-mem.threads", Hygiene;

    /// Threads may do so in one shared context too.
    pub THREADS_SHARE_CONTEXT = "ipc-mem.threads-share-context", Reference;

    /// Open refuses a handle that was put, and bytes that never were one.
    pub STALE_REFUSED = "ipc-mem.stale-refused", Reference;

    /// A handle to a pointer inside an allocation opens at that pointer.
    pub INTERIOR_POINTER = "ipc-mem.interior-pointer", Reference;

    /// Freeing an allocation makes its handles stale, and no others. They can still be put.
    pub FREE_REVOKES = "ipc-mem.free-revokes", Reference;

    /// Nobody says what an opened pointer shows once the exporter has freed the allocation.
    pub AFTER_FREE = "ipc-mem.after-free", Unspecified;

    /// Nobody says what Get does with a pointer that is not to device USM.
    pub OTHER_USM = "ipc-mem.other-usm", Unspecified;
}

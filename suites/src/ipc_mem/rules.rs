//! What is promised of device USM that is shared between processes, and by whom.

use crate::prelude::*;
use crate::sources::{sycl_extension, ur_spec};

const IPC_CALLS: &str = ur_spec!("exp-inter-process-communication.yml");
const SYCL_EXTENSION: &str = sycl_extension!("sycl_ext_oneapi_inter_process_communication");

rule! {
    /// An opened pointer reaches the exporter's whole allocation, and each side sees what the other
    /// writes.
    pub SHARED_BOTH_WAYS = "ipc-mem.shared-both-ways", Spec, IPC_CALLS;

    /// A handle also opens in the process that got it, and the opened pointer then works as it does
    /// in another process.
    pub OPENS_AT_HOME = "ipc-mem.opens-at-home", Design, SYCL_EXTENSION;

    /// Until it is put, a handle opens the allocation that it was got for, whatever else is
    /// exported, put or freed.
    pub HANDLE_NAMES_ITS_ALLOCATION = "ipc-mem.handle-names-its-allocation", Spec, IPC_CALLS;

    /// An opened pointer works wherever a pointer to device USM does, except that it is closed
    /// instead of freed.
    pub OPENED_IS_DEVICE_USM = "ipc-mem.opened-is-device-usm", Design, SYCL_EXTENSION;

    /// Put releases only the handle, and Close releases only the opened pointer. The allocation and
    /// the other pointers to it stay valid.
    pub SIDES_ARE_INDEPENDENT = "ipc-mem.sides-are-independent", Design, SYCL_EXTENSION, IPC_CALLS;

    /// A null handle gives INVALID_NULL_HANDLE, and a null pointer gives INVALID_NULL_POINTER. The
    /// specification also marks Get's two output arguments as optional, so Get may succeed when one
    /// of them is null.
    pub NULL_ARGUMENT = "ipc-mem.null-argument", Spec, IPC_CALLS;

    /// Open with a size that is not the handle's gives INVALID_VALUE.
    pub WRONG_SIZE = "ipc-mem.wrong-size", Spec, IPC_CALLS;

    /// Exporting and opening leak nothing, on either side, and neither does an Open that fails.
    pub NO_LEAK = "ipc-mem.no-leak", Hygiene;

    /// Threads, each in its own context, may export, open and close at once.
    pub THREADS = "ipc-mem.threads", Hygiene;

    /// Threads that share one context may export, open and close at once.
    pub THREADS_SHARE_CONTEXT = "ipc-mem.threads-share-context", Reference;

    /// Open refuses a handle that was put, and bytes that never were one.
    pub STALE_REFUSED = "ipc-mem.stale-refused", Reference;

    /// If a pointer into the middle of an allocation is exported, the opened pointer points to that
    /// same byte.
    pub INTERIOR_POINTER = "ipc-mem.interior-pointer", Reference;

    /// Once an allocation is freed, its handles no longer open, but they can still be put. The
    /// handles of other allocations are not affected.
    pub FREE_REVOKES = "ipc-mem.free-revokes", Reference;

    /// Nobody says what an opened pointer shows once the exporter has freed the allocation.
    pub AFTER_FREE = "ipc-mem.after-free", Unspecified;

    /// Nobody says what Get does with a pointer that is not to device USM.
    pub OTHER_USM = "ipc-mem.other-usm", Unspecified;
}

/// `between_processes` if the other side is in a peer, and otherwise [`OPENS_AT_HOME`].
pub(super) fn rule_at(place: Place, between_processes: Rule) -> Rule {
    match place {
        Place::Peer => between_processes,
        _ => OPENS_AT_HOME,
    }
}

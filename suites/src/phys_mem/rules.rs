//! What is promised of physical memory and its mappings, and by whom.

use crate::prelude::*;
use crate::sources::{sycl_extension, ur_spec};

const VIRTUAL_MEMORY: &str = ur_spec!("virtual_memory.yml");
const SYCL_VIRTUAL_MEMORY: &str = sycl_extension!("sycl_ext_oneapi_virtual_mem");
const IPC_CALLS: &str = ur_spec!("exp-inter-process-communication.yml");
/// The review of a draft that found Close, the info queries and the descriptors wrong. The merged
/// implementation does what it asked for.
pub(crate) const REVIEW: &str = "https://github.com/intel/llvm/pull/22092";
const IMPLEMENTATION: &str = "https://github.com/intel/llvm/pull/22115";
const OTHER_DEVICE: &str = "https://github.com/intel/llvm/pull/22150";

rule! {
    /// A kernel that uses a mapped range reaches the physical memory at the offset that the range
    /// was mapped from.
    pub MAP_SHOWS_MEMORY = "phys-mem.map-shows-memory", Spec, VIRTUAL_MEMORY;

    /// A pointer into a mapped range works wherever a pointer to device USM does: in copies, in
    /// fills, and stored in memory for a kernel to follow.
    pub MAPPED_IS_DEVICE_USM = "phys-mem.mapped-is-device-usm", Design, SYCL_VIRTUAL_MEMORY;

    /// If one process maps the same physical memory twice at once, both mappings show the same
    /// data. Neither UR nor Level Zero promises this, and Intel's driver refuses to map an object
    /// twice.
    pub ALIASES = "phys-mem.aliases", Reference;

    /// The data belongs to the object, not to the address: it survives Unmap, and a range that is
    /// mapped again shows the new object.
    pub REMAP = "phys-mem.remap", Spec, VIRTUAL_MEMORY;

    /// Each mapping has the access mode that Map or SetAccess last gave it, and reports that mode.
    /// When the mode changes, the mapping still shows the same memory.
    pub ACCESS = "phys-mem.access", Spec, VIRTUAL_MEMORY;

    /// SetAccess can change the mode of part of a mapping, and leaves the rest as it was. UR does
    /// not say so. The SYCL extension takes any range here, although it forbids unmapping part of a
    /// mapping.
    pub ACCESS_OF_A_PART = "phys-mem.access-of-a-part", Design, SYCL_VIRTUAL_MEMORY;

    /// Any size that is a multiple of the granularity reported for that size can be created,
    /// reserved and mapped.
    pub GRANULARITY = "phys-mem.granularity", Spec, VIRTUAL_MEMORY;

    /// A created object reports its context, device, size, properties and reference count.
    pub INFO = "phys-mem.info", Spec, VIRTUAL_MEMORY;

    /// An opened object reports its context, device, size, properties and reference count, and its
    /// size is the exporter's.
    pub OPENED_INFO = "phys-mem.opened-info", Design, IMPLEMENTATION, REVIEW;

    /// An object lives until its last reference is released.
    pub RELEASE_RESPECTS_RETAIN = "phys-mem.release-respects-retain", Spec, VIRTUAL_MEMORY;

    /// An object that is opened in another process is the exporter's memory, and each side sees
    /// what the other writes.
    pub SHARED_BOTH_WAYS = "phys-mem.shared-both-ways", Spec, IPC_CALLS, IMPLEMENTATION;

    /// A handle also opens in the process that got it, and the opened object then works as it does
    /// in another process. The specification is silent, but UR's own conformance tests do this.
    pub OPENS_AT_HOME = "phys-mem.opens-at-home", Design, IMPLEMENTATION;

    /// Until it is put, a handle opens the object that it was got for, whatever else is exported or
    /// put.
    pub HANDLE_NAMES_ITS_OBJECT = "phys-mem.handle-names-its-object", Spec, IPC_CALLS;

    /// A handle opens on another device when the two have peer access to each other.
    pub OPENS_ON_PEER_DEVICE = "phys-mem.opens-on-peer-device", Design, OTHER_DEVICE;

    /// Close gives up one reference; it does not destroy a retained object.
    pub CLOSE_IS_RELEASE = "phys-mem.close-is-release", Design, IMPLEMENTATION, REVIEW;

    /// Put, Unmap and Close on one side leave the memory valid on the other.
    pub SIDES_ARE_INDEPENDENT = "phys-mem.sides-are-independent", Design, IMPLEMENTATION, REVIEW;

    /// A null handle gives INVALID_NULL_HANDLE and a null pointer INVALID_NULL_POINTER.
    pub NULL_ARGUMENT = "phys-mem.null-argument", Spec, IPC_CALLS, VIRTUAL_MEMORY;

    /// Get on an object that was created without ENABLE_IPC gives INVALID_ARGUMENT.
    pub NEEDS_IPC_FLAG = "phys-mem.needs-ipc-flag", Spec, IPC_CALLS;

    /// Open with a size that is not the handle's gives INVALID_VALUE.
    pub WRONG_SIZE = "phys-mem.wrong-size", Spec, IPC_CALLS;

    /// Creating an object whose size is not a multiple of the granularity gives INVALID_SIZE.
    pub OFF_GRANULARITY = "phys-mem.off-granularity", Spec, VIRTUAL_MEMORY;

    /// An unknown creation or access flag gives INVALID_ENUMERATION.
    pub UNKNOWN_FLAG = "phys-mem.unknown-flag", Spec, VIRTUAL_MEMORY;

    /// Creating, mapping, exporting and opening leak nothing, on either side, and neither does an
    /// Open that fails.
    pub NO_LEAK = "phys-mem.no-leak", Hygiene;

    /// Opening and closing physical memory closes none of the application's file descriptors.
    pub SPARES_DESCRIPTORS = "phys-mem.spares-descriptors", Hygiene;

    /// Threads, each in its own context, may create, export, open and close at once.
    pub THREADS = "phys-mem.threads", Hygiene;

    /// Threads that share one context may create, export, open and close at once.
    pub THREADS_SHARE_CONTEXT = "phys-mem.threads-share-context", Reference;

    /// Opened memory stays valid after the exporter releases its object, exits or is killed.
    pub OUTLIVES_EXPORTER = "phys-mem.outlives-exporter", Reference;

    /// After the last reference to an object is gone, its mappings keep working and its handles can
    /// still be put.
    pub ANY_ORDER = "phys-mem.any-order", Reference;

    /// Open refuses a handle that was put, and bytes that never were a handle. The refusal leaks
    /// nothing.
    pub STALE_REFUSED = "phys-mem.stale-refused", Reference;

    /// These mistakes are refused and change nothing: mapping over a mapping, mapping past the end
    /// of an object or a reservation, changing a range that is not mapped, and using an object or a
    /// handle in the wrong context or call.
    pub MISUSE_REFUSED = "phys-mem.misuse-refused", Reference;

    /// Nobody says what happens to a kernel that breaks the access mode of a range.
    pub FORBIDDEN_ACCESS = "phys-mem.forbidden-access", Unspecified;
}

/// `between_processes` if the other side is in a peer, and otherwise [`OPENS_AT_HOME`].
pub(super) fn rule_at(place: Place, between_processes: Rule) -> Rule {
    match place {
        Place::Peer => between_processes,
        _ => OPENS_AT_HOME,
    }
}

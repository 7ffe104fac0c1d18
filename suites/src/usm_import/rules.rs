//! What is promised of host memory that a device uses, and by whom.

use crate::prelude::*;
use crate::sources::{sycl_extension, ur_commit, ur_spec};

const USM: &str = ur_spec!("usm.yml");
const ENQUEUE: &str = ur_spec!("enqueue.yml");
const MEMORY: &str = ur_spec!("memory.yml");
const IMPORT: &str = ur_spec!("EXP-USM-IMPORT-RELEASE.rst");
const REGISTER: &str = ur_spec!("EXP-USM-HOST-ALLOC-REGISTER.rst");
const REGISTER_CALLS: &str = ur_spec!("exp-usm-host-alloc-register.yml");
const REGISTER_CHECKS: &str = ur_commit!("144a62a8ad6807c358d2e08a9057d0c987e51293");
const SYCL_REGISTER: &str = sycl_extension!("sycl_ext_oneapi_register_host_memory");
const SYCL_IMPORT: &str = sycl_extension!("sycl_ext_oneapi_copy_optimize");
const NATIVE_FLAG: &str = "https://github.com/intel/compute-runtime/blob/master/level_zero/include/level_zero/driver_experimental/zex_memory.h";
pub(crate) const ZERO_REPORT: &str = "https://github.com/oneapi-src/unified-runtime/issues/2848";

rule! {
    /// A kernel and the host see each other's writes to host USM and to shared USM.
    pub USM_VISIBLE = "import.usm-visible", Spec, USM;

    /// A kernel sees the host's data in a registered range, and the host sees the kernel's.
    pub REGISTER_VISIBLE = "import.register-visible", Spec, REGISTER, SYCL_REGISTER;

    /// If Level Zero's driver accepts `ZEX_HOST_MEM_ALLOC_FLAG_USE_HOST_PTR`, then kernels, copies
    /// and fills that go through UR use the application's own memory, and freeing the import leaves
    /// that memory as it is.
    pub NATIVE_VISIBLE = "import.native-visible", Design, NATIVE_FLAG, ZERO_REPORT;

    /// On a device that reports system shared USM, kernels and fills use plain heap memory.
    pub SYSTEM_VISIBLE = "import.system-visible", Spec, ur_spec!("device.yml");

    /// Registration makes no copy: the device uses the very pages that the host has mapped.
    pub REGISTER_ZERO_COPY = "import.register-zero-copy", Spec, REGISTER;

    /// Kernels and copies can read a range that is registered READ_ONLY.
    pub REGISTER_READ_ONLY = "import.register-read-only", Spec, REGISTER_CALLS, SYCL_REGISTER;

    /// While a range is registered, the allocation queries report it as one allocation of host USM.
    /// Once it is unregistered, they no longer do.
    pub REGISTER_INFO = "import.register-info", Design, SYCL_REGISTER,
        ur_commit!("d6067ab14f01fb5b037e2fc2457ab9d733bbdda8");

    /// Copies and fills write exactly the bytes that they are given, in USM or a registered range.
    pub USM_COPIES = "import.usm-copies", Spec, ENQUEUE, REGISTER;

    /// Copies to and from an imported range move exactly the bytes that they are given.
    pub IMPORT_COPIES = "import.import-copies", Spec, IMPORT, ENQUEUE;

    /// Fills write exactly the bytes that they are given, in an imported range. UR and SYCL
    /// describe an import only as an aid to copies.
    pub IMPORT_FILLS = "import.import-fills", Reference;

    /// Copies to and from plain heap memory work, before any import and after its release.
    pub HEAP_COPIES = "import.heap-copies", Design, SYCL_IMPORT;

    /// A copy or a fill waits for its wait list. A copy moves what the memory holds after that
    /// wait, not what it held when the copy was enqueued.
    pub COPY_ORDER = "import.copy-order", Spec, ENQUEUE;

    /// Importing or registering memory changes none of its data, and neither does undoing that. The
    /// memory still belongs to the application afterwards.
    pub DATA_SURVIVES = "import.data-survives", Design, SYCL_REGISTER, SYCL_IMPORT;

    /// After a range is released, it can be imported or registered again, and so can new memory at
    /// the same address. The runtime then uses the memory that is there now.
    pub RELEASE_FORGETS = "import.release-forgets", Design, SYCL_REGISTER, SYCL_IMPORT;

    /// Ranges that do not overlap are independent, however close they lie.
    pub RANGES_INDEPENDENT = "import.ranges-independent", Design, SYCL_REGISTER, SYCL_IMPORT;

    /// Imports and registrations that were undone or refused leave nothing behind.
    pub NO_LEAK = "import.no-leak", Hygiene;

    /// Several threads may import and register ranges of their own in one context.
    pub THREADS = "import.threads", Reference;

    /// With parameter validation on, a null context gives INVALID_NULL_HANDLE and a null pointer
    /// INVALID_NULL_POINTER. Register also gives INVALID_ENUMERATION for an unknown flag, and
    /// INVALID_VALUE for a size of zero.
    pub VALIDATED_ARGUMENTS = "import.validated-arguments", Spec, REGISTER_CALLS,
        ur_spec!("exp-usm-import-release.yml");

    /// Register refuses a size that is not a whole number of pages. The specification forbids such
    /// a size, but does not say that it is refused.
    pub REGISTER_SIZE = "import.register-size", Design, SYCL_REGISTER, REGISTER_CHECKS;

    /// Register gives INVALID_VALUE for an unaligned pointer, and for a range that wraps around the
    /// address space.
    pub REGISTER_RANGE = "import.register-range", Design, SYCL_REGISTER, REGISTER_CHECKS;

    /// A device that cannot register host memory says that the feature is unsupported, and does not
    /// blame the arguments.
    pub REGISTER_UNSUPPORTED = "import.register-unsupported", Design, ur_commit!("43b23b202");

    /// Unregister gives INVALID_VALUE for a pointer that is not registered.
    pub UNREGISTER_UNKNOWN = "import.unregister-unknown", Spec, REGISTER_CALLS;

    /// A buffer that is made from a host pointer starts with that memory's data, however it is
    /// aligned. If the data was only copied, the buffer and that memory are independent afterwards.
    pub BUFFER_FROM_HOST = "import.buffer-from-host", Spec, MEMORY,
        "https://github.com/intel/llvm/pull/23050";

    /// Mapping part of a buffer shows that part, and what the host writes there goes to that part.
    pub BUFFER_MAP = "import.buffer-map", Spec, ENQUEUE;

    /// What is written through a map of a USE_HOST_POINTER buffer is in the host's array after the
    /// buffer is released.
    pub BUFFER_WRITE_BACK = "import.buffer-write-back", Design,
        ur_commit!("a92e638c8c7d6112d0fd3c441fa7c15ac132e7c3");

    /// A map waits for its wait list, and for earlier work on its in-order queue.
    pub MAP_ORDER = "import.map-order", Spec, ENQUEUE,
        ur_commit!("b1a96ffae0a4b053156f8483fdee09142354ab95");

    /// An image that is made from host memory, or read into it, honours the row pitch.
    pub ROW_PITCH = "import.row-pitch", Spec, MEMORY, ENQUEUE;

    /// `urUSMFree` waits for the commands that were enqueued on the memory.
    pub FREE_WAITS = "import.free-waits", Spec, USM;

    /// The last release of a buffer waits for the commands that were enqueued on it. If the buffer
    /// uses a host array, that array then holds what they wrote.
    pub RELEASE_WAITS = "import.release-waits", Reference;

    /// These mistakes are refused: allocating an impossible size, copying past the end of an
    /// allocation, freeing a pointer that is not an allocation's start, and registering a range
    /// that overlaps a registered one.
    pub MISUSE_REFUSED = "import.misuse-refused", Reference;

    /// Import only promises to help copies. Nothing says what a kernel finds in an imported range.
    pub IMPORT_KERNEL = "import.import-kernel", Unspecified, IMPORT, ZERO_REPORT;

    /// Without system shared USM, nothing says what a kernel or a fill does with plain heap memory.
    pub HEAP_UNPROMISED = "import.heap-unpromised", Unspecified, ENQUEUE;

    /// Nothing says which addresses Level Zero's own import accepts. Intel's driver works in units of
    /// 64 KiB on discrete GPUs, so the other cases give it ranges that start on one and share none.
    pub NATIVE_SHAPE = "import.native-shape", Unspecified, NATIVE_FLAG;

    /// Nothing says which sizes and alignments Import accepts.
    pub IMPORT_SHAPE = "import.import-shape", Unspecified, ur_spec!("exp-usm-import-release.yml");

    /// Nothing says what happens when ranges overlap, when a copy crosses the end of a range, or
    /// when a release names a pointer that is not the start of a range.
    pub RANGE_MISUSE = "import.range-misuse", Unspecified, SYCL_REGISTER, SYCL_IMPORT;
}

/// The rule that lets a kernel use memory that was got by `way`.
pub(crate) fn kernel_rule(way: Way) -> Rule {
    match way {
        Way::SharedUsm | Way::HostUsm => USM_VISIBLE,
        Way::Register => REGISTER_VISIBLE,
        Way::Native => NATIVE_VISIBLE,
        Way::System => SYSTEM_VISIBLE,
        Way::Import => IMPORT_KERNEL,
        Way::Heap => HEAP_UNPROMISED,
    }
}

/// The rule that lets a copy use memory that was got by `way`.
pub(crate) fn copy_rule(way: Way) -> Rule {
    match way {
        Way::SharedUsm | Way::HostUsm | Way::Register => USM_COPIES,
        Way::Native => NATIVE_VISIBLE,
        Way::System => SYSTEM_VISIBLE,
        Way::Import => IMPORT_COPIES,
        Way::Heap => HEAP_COPIES,
    }
}

/// The rule that lets a fill use memory that was got by `way`.
pub(crate) fn fill_rule(way: Way) -> Rule {
    match way {
        Way::Import => IMPORT_FILLS,
        _ => copy_rule(way),
    }
}

/// `rule`, unless the import is a native one, which the sources of `rule` do not cover.
pub(crate) fn unless_native(way: Way, rule: Rule) -> Rule {
    match way {
        Way::Native => NATIVE_VISIBLE,
        _ => rule,
    }
}

/// The rule for kernels if `way` lets kernels use the memory, and otherwise the rule for copies.
pub(crate) fn access_rule(way: Way) -> Rule {
    if way.serves_kernels() {
        kernel_rule(way)
    } else {
        copy_rule(way)
    }
}

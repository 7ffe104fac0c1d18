//! The rules that a program must keep. Those of the suites are for the library.

use serde::Serialize;

/// One duty of a program.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Rule {
    pub id: &'static str,
    pub statement: &'static str,
    pub sources: &'static [&'static str],
}

macro_rules! sycl_extension {
    ($folder:literal, $name:literal) => {
        concat!(
            "https://github.com/intel/llvm/blob/sycl/sycl/doc/extensions/",
            $folder,
            "/sycl_ext_oneapi_",
            $name,
            ".asciidoc"
        )
    };
}

macro_rules! ur {
    ($file:literal) => {
        concat!(
            "https://github.com/oneapi-src/unified-runtime/blob/main/scripts/core/",
            $file
        )
    };
}

const USM: &str = "https://registry.khronos.org/SYCL/specs/sycl-2020/html/sycl-2020.html#sec:usm";
const COPY_OPTIMIZE: &str = sycl_extension!("experimental", "copy_optimize");
const REGISTER: &str = sycl_extension!("experimental", "register_host_memory");
const VIRTUAL: &str = sycl_extension!("experimental", "virtual_mem");
const IPC: &str = sycl_extension!("experimental", "inter_process_communication");
const PEER_ACCESS: &str = sycl_extension!("supported", "peer_access");

macro_rules! rules {
    ($($name:ident = $id:literal, $statement:literal, $sources:expr;)*) => {
        $(pub const $name: &Rule = &Rule {
            id: concat!("program.", $id),
            statement: $statement,
            sources: &$sources,
        };)*

        pub const ALL: &[&Rule] = &[$($name),*];
    };
}

rules! {
    IMPORT_IS_FOR_COPIES = "import-is-for-copies",
        "`prepare_for_device_copy` only speeds up explicit copies. It does not let a kernel use the memory.",
        [COPY_OPTIMIZE, ur!("EXP-USM-IMPORT-RELEASE.rst")];
    KERNELS_NEED_USM = "kernels-need-usm",
        "A kernel may use ordinary host memory only if its device has `aspect::usm_system_allocations`, and only while that memory is allocated.",
        [USM];
    FREE_ONCE = "free-once",
        "`sycl::free` takes the pointer that a USM allocation returned. After that the memory may be neither used nor freed again.",
        [USM];
    SAME_CONTEXT = "same-context",
        "Memory belongs to the context that it was made in, and may be used and given back only there.",
        [USM];
    PEER_ACCESS_FIRST = "peer-access-first",
        "A kernel may use the device memory of another device only after peer access to that device is enabled.",
        [PEER_ACCESS];
    IN_BOUNDS = "in-bounds",
        "A copy or a fill must end within the allocation or buffer in which it starts.",
        [ur!("enqueue.yml")];
    IMPORTS_PAIR_UP = "imports-pair-up",
        "Imported ranges must not overlap, and `release_from_device_copy` takes the pointer and the context of one that is not yet released.",
        [COPY_OPTIMIZE];
    RELEASE_BEFORE_FREE = "release-before-free",
        "An import lasts until `release_from_device_copy`. Nothing says that freeing the memory ends it, so later copies at that address may use the old pages.",
        [COPY_OPTIMIZE];
    REGISTERED_RANGE = "registered-range",
        "A registered range is whole pages, and overlaps no other. It is host USM until `unregister_host_memory` is given its start, and must stay allocated until then. It is not for `sycl::free`.",
        [REGISTER];
    MAPPED_ONLY = "mapped-only",
        "Virtual memory may be used only while it is mapped, with an access mode other than `none`.",
        [VIRTUAL];
    MAPPING_SHAPE = "mapping-shape",
        "Physical memory and mappings come in multiples of the granularity. A mapping lies within reserved, unmapped addresses and within live physical memory, and is unmapped whole.",
        [VIRTUAL, ur!("virtual_memory.yml")];
    CLOSE_ONCE = "close-once",
        "What is opened from an IPC handle is valid until it is closed. Each Open takes one Close, and not `sycl::free`.",
        [IPC];
    PUT_ONCE = "put-once",
        "Each IPC handle is put at most once.",
        [IPC, ur!("exp-inter-process-communication.yml")];
    GIVE_BACK = "give-back",
        "Imports, registrations, physical memory, IPC handles and what is opened from them each have a call that ends them. Linux takes them back at exit, but until then they pin memory or descriptors.",
        [COPY_OPTIMIZE, REGISTER, IPC];
    OPEN_NEEDS_PERMISSION = "open-needs-permission",
        "On Level Zero, opening an IPC handle duplicates a descriptor of the exporter with `pidfd_getfd`, which needs permission to trace that process.",
        [IPC];
}

#[test]
fn the_manual_lists_every_rule() {
    let page = include_str!("../../../docs/check.md");
    for rule in ALL {
        assert!(page.contains(&format!("`{}`", rule.id)), "{}", rule.id);
    }
}

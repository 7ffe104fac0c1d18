//! The public bugs that faults imitate.

macro_rules! links {
    ($($name:ident = $path:literal;)*) => {
        $(pub const $name: &str = concat!("https://github.com/", $path);)*
    };
}

links! {
    ZERO_IMPORT = "oneapi-src/unified-runtime/issues/2848";
    PHYS_MEM_REVIEW = "intel/llvm/pull/22092";
    EVENT_REVIEW = "intel/llvm/pull/22445";
    EXPORT_LEAK = "oneapi-src/unified-runtime/commit/1e5996ac3";
    OPEN_LEAK = "intel/compute-runtime/issues/974";
    COPIED_HANDLE = "oneapi-src/unified-runtime/commit/97e4fb5ac";
    ALLOCATION_INFO = "oneapi-src/unified-runtime/commit/d6067ab14";
    REGISTER_ERRORS = "oneapi-src/unified-runtime/commit/144a62a8a";
    REJECTED_IMPORT = "intel/llvm/pull/23050";
    INTEGRATED_BUFFER = "oneapi-src/unified-runtime/commit/a92e638c8";
    EARLY_MAP = "oneapi-src/unified-runtime/commit/b1a96ffae";
    CACHE_LINE = "intel/compute-runtime/issues/311";
    SWAPPED_PEERS = "oneapi-src/unified-runtime/commit/1858feaa2";
    REFUSED_COPY = "oneapi-src/unified-runtime/commit/dbe37fe32";
    STRANDED_BUFFER = "oneapi-src/unified-runtime/commit/6408d231e";
    EARLY_CONTEXT_COPY = "oneapi-src/unified-runtime/commit/01b3ef56a";
    EARLY_MIGRATION = "oneapi-src/unified-runtime/commit/daf52a475";
    CORRUPT_PEER_COPY = "NVIDIA/open-gpu-kernel-modules/issues/1257";
    UNSIGNALLED_EXPORT = "intel/compute-runtime/commit/4e57b39ade";
    DOUBLE_FREE = "intel/compute-runtime/commit/134c718a25";
    NOT_RESIDENT = "intel/compute-runtime/commit/a0ba92a202";
    PARTIAL_BARRIER = "oneapi-src/unified-runtime/commit/40b4592b2";
    PAGEABLE_2D = "oneapi-src/unified-runtime/commit/39741b3f6";
    PREFETCH_TO_HOST = "oneapi-src/unified-runtime/commit/dd11f8580";
    KEPT_PARENT = "oneapi-src/unified-runtime/commit/555831685";
    EVENT_OF_FREE = "oneapi-src/unified-runtime/commit/27b0151dd";
    NATIVE_HOST_MEMORY = "oneapi-src/unified-runtime/commit/12f57b54f";
    OVERLAPPING_PARTS = "pocl/pocl/issues/1969";
    CONCURRENT_HANDLES = "oneapi-src/unified-memory-framework/issues/1169";
}

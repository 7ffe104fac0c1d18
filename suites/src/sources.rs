//! The addresses of the documents that rules cite.

/// A file of UR's specification.
macro_rules! ur_spec {
    ($file:literal) => {
        concat!(
            "https://github.com/oneapi-src/unified-runtime/blob/main/scripts/core/",
            $file
        )
    };
}

/// A merged change to UR.
macro_rules! ur_commit {
    ($hash:literal) => {
        concat!(
            "https://github.com/oneapi-src/unified-runtime/commit/",
            $hash
        )
    };
}

/// An experimental SYCL extension.
macro_rules! sycl_extension {
    ($name:literal) => {
        concat!(
            "https://github.com/intel/llvm/blob/sycl/sycl/doc/extensions/experimental/",
            $name,
            ".asciidoc"
        )
    };
}

pub(crate) use {sycl_extension, ur_commit, ur_spec};

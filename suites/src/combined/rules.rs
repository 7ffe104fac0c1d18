//! What is promised when features meet. A history's rule is that of the weakest promise it leans on.

use memcts_histories::combined::Grounds;

use crate::prelude::*;
use crate::sources::{sycl_extension, ur_commit, ur_spec};

rule! {
    /// Commands that are ordered by their queue, a wait list or a host wait do exactly what they are
    /// given, whatever memory, queue and past they meet. None is complete before what it waits for.
    pub SPECIFIED = "combined.specified", Spec, ur_spec!("enqueue.yml"), ur_spec!("queue.yml"),
        ur_spec!("event.yml"), ur_spec!("usm.yml"), ur_spec!("memory.yml"),
        ur_spec!("virtual_memory.yml"), ur_spec!("exp-async-alloc.yml"), ur_spec!("exp-usm-p2p.yml"),
        ur_spec!("exp-inter-process-communication.yml"), ur_spec!("PROG.rst");

    /// Ordered commands do exactly what they are given, also where a program leans on a SYCL
    /// extension or a merged change, as it does when it copies to plain host memory.
    // The others: imports that end, mapped and opened pointers, handles opened at home or on another
    // device, objects that follow a host wait, copies without peer access, fills of any width, one
    // wait for several contexts, and an event that is signalled again.
    pub DESIGNED = "combined.designed", Design, sycl_extension!("sycl_ext_oneapi_copy_optimize"),
        sycl_extension!("sycl_ext_oneapi_register_host_memory"),
        sycl_extension!("sycl_ext_oneapi_virtual_mem"),
        sycl_extension!("sycl_ext_oneapi_inter_process_communication"),
        "https://github.com/intel/llvm/blob/0392481b04e4bb074087cf7c9abe06c8a6bfc057/sycl/doc/extensions/proposed/sycl_ext_oneapi_reusable_events.asciidoc",
        "https://github.com/intel/llvm/pull/22115", "https://github.com/intel/llvm/pull/22150",
        "https://github.com/intel/llvm/pull/22445", ur_commit!("4f5dc2e83"), ur_commit!("dbe37fe32"),
        ur_commit!("b8e15e295"), ur_commit!("6156ceb37"), crate::usm_import::rules::ZERO_REPORT;

    /// Ordered commands do exactly what they are given, also where a program fills an imported range,
    /// or releases a buffer or an image that a pending command uses.
    pub REFERENCE = "combined.reference", Reference;
}

pub(super) fn rule_on(grounds: Grounds) -> Rule {
    match grounds {
        Grounds::Spec => SPECIFIED,
        Grounds::Design => DESIGNED,
        Grounds::Reference => REFERENCE,
    }
}

//! `memcts explain` for the name of a SYCL or UR function, and for the rules of `check`.

use memcts_harness::Catalog;
use memcts_harness::console::field;
use memcts_reports::program::hint;

use crate::rules::{self, *};

/// Functions that belong together, and their rules.
struct Topic {
    sycl: &'static str,
    ur: &'static str,
    program: &'static [&'static Rule],
    /// How the ids of the library's rules begin.
    library: &'static str,
}

const TOPICS: [Topic; 11] = [
    Topic {
        sycl: "prepare_for_device_copy release_from_device_copy",
        ur: "urUSMImportExp urUSMReleaseExp",
        program: &[
            IMPORT_IS_FOR_COPIES,
            IMPORTS_PAIR_UP,
            RELEASE_BEFORE_FREE,
            GIVE_BACK,
        ],
        library: "import.import- import.data-survives import.range import.release-forgets import.no-leak",
    },
    Topic {
        sycl: "register_host_memory unregister_host_memory",
        ur: "urUSMHostAllocRegisterExp urUSMHostAllocUnregisterExp",
        program: &[REGISTERED_RANGE, GIVE_BACK],
        library: "import.register- import.unregister- import.data-survives import.range import.no-leak",
    },
    Topic {
        sycl: "malloc_host malloc_shared malloc_device free",
        ur: "urUSMHostAlloc urUSMSharedAlloc urUSMDeviceAlloc urUSMFree",
        program: &[KERNELS_NEED_USM, FREE_ONCE, SAME_CONTEXT, PEER_ACCESS_FIRST],
        library: "import.usm- import.free-waits connection.usm-claim-holds",
    },
    Topic {
        sycl: "async_malloc async_free",
        ur: "urEnqueueUSMDeviceAllocExp urEnqueueUSMFreeExp",
        program: &[FREE_ONCE, SAME_CONTEXT],
        library: "allocation.queue-ordered",
    },
    Topic {
        sycl: "memcpy memset fill",
        ur: "urEnqueueUSMMemcpy urEnqueueUSMFill",
        program: &[IN_BOUNDS, SAME_CONTEXT],
        library: "import.usm-copies import.heap-copies import.copy-order connection.copy-needs",
    },
    Topic {
        sycl: "parallel_for single_task",
        ur: "urEnqueueKernelLaunch urEnqueueKernelLaunchWithArgsExp",
        program: &[
            KERNELS_NEED_USM,
            IMPORT_IS_FOR_COPIES,
            SAME_CONTEXT,
            PEER_ACCESS_FIRST,
        ],
        library: "import.usm-visible import.system-visible import.heap-unpromised import.import-kernel",
    },
    Topic {
        sycl: "ext_oneapi_enable_peer_access ext_oneapi_disable_peer_access ext_oneapi_can_access_peer",
        ur: "urUsmP2PEnablePeerAccessExp urUsmP2PDisablePeerAccessExp urUsmP2PPeerAccessGetInfoExp",
        program: &[PEER_ACCESS_FIRST],
        library: "connection.peer- connection.copy-needs",
    },
    Topic {
        sycl: "physical_mem physical_mem::map unmap reserve_virtual_mem free_virtual_mem \
               set_access_mode get_mem_granularity",
        ur: "urPhysicalMemCreate urPhysicalMemRelease urVirtualMemMap urVirtualMemUnmap \
             urVirtualMemReserve urVirtualMemFree urVirtualMemSetAccess urVirtualMemGranularityGetInfo",
        program: &[MAPPED_ONLY, MAPPING_SHAPE, GIVE_BACK],
        library: "phys-mem.access phys-mem.granularity phys-mem.map phys-mem.off- phys-mem.re",
    },
    Topic {
        sycl: "ipc::memory::get ipc::memory::put ipc::memory::open ipc::memory::close",
        ur: "urIPCGetMemHandleExp urIPCPutMemHandleExp urIPCOpenMemHandleExp urIPCCloseMemHandleExp",
        program: &[CLOSE_ONCE, PUT_ONCE, OPEN_NEEDS_PERMISSION, GIVE_BACK],
        library: "ipc-mem.",
    },
    Topic {
        sycl: "ipc::physical_memory::get ipc::physical_memory::put ipc::physical_memory::open",
        ur: "urIPCGetPhysMemHandleExp urIPCPutPhysMemHandleExp urIPCOpenPhysMemHandleExp \
             urIPCClosePhysMemHandleExp",
        program: &[CLOSE_ONCE, PUT_ONCE, OPEN_NEEDS_PERMISSION, GIVE_BACK],
        library: "phys-mem.close- phys-mem.handle- phys-mem.needs- phys-mem.open phys-mem.s",
    },
    Topic {
        sycl: "ipc::event::get ipc::event::put ipc::event::open",
        ur: "urIPCGetEventHandleExp urIPCPutEventHandleExp urIPCOpenEventHandleExp",
        program: &[PUT_ONCE, OPEN_NEEDS_PERMISSION, GIVE_BACK],
        library: "ipc-event.",
    },
];

/// Explains `name` if it is a function, with or without its namespaces, or a rule for programs.
pub fn explain(name: &str, catalog: &Catalog) -> Option<String> {
    if let Some(rule) = rules::ALL.iter().find(|rule| rule.id == name) {
        return Some(explain_rule(rule));
    }
    // Before 2026.2, SYCL's `ipc::memory` was `ipc_memory`.
    let name = name.trim().trim_end_matches("()");
    let name = name.replace("ipc_memory::", "ipc::memory::");
    let is_meant = |known: &str| {
        let namespaces = name.strip_suffix(known);
        namespaces
            .is_some_and(|it| it.is_empty() || (it.starts_with("sycl::") && it.ends_with("::")))
    };
    let has_it = |topic: &&Topic| {
        [topic.sycl, topic.ur]
            .join(" ")
            .split_whitespace()
            .any(is_meant)
    };
    let topic = TOPICS.iter().find(has_it)?;

    let list = |names: &str| names.split_whitespace().collect::<Vec<_>>().join(", ");
    let mut text = format!("function {name}\n") + &field("in SYCL", &list(topic.sycl));
    text += &field("in UR", &list(topic.ur));
    text += &format!(
        "\nWhat a program must do, which {} looks for:\n",
        hint("check")
    );
    text.extend(
        topic
            .program
            .iter()
            .map(|it| format!("\n{}", explain_rule(it))),
    );
    let is_related = |id: &str| topic.library.split(' ').any(|start| id.starts_with(start));
    let related: Vec<_> = catalog
        .rules()
        .iter()
        .filter(|it| is_related(it.id()))
        .collect();
    if !related.is_empty() {
        text += &format!("\nWhat the library must do, which {} tests:\n", hint("run"));
    }
    for rule in related {
        text += &format!("\nrule {}\n{}", rule.id(), field("says", &rule.statement()));
        text += &field("basis", &rule.basis().to_string());
        text.extend(rule.sources().iter().map(|source| field("source", source)));
    }
    Some(text)
}

fn explain_rule(rule: &Rule) -> String {
    let mut text = format!("rule {}\n{}", rule.id, field("says", rule.statement));
    text.extend(rule.sources.iter().map(|source| field("source", source)));
    text
}

//! The structures that a caller fills in.

use std::ffi::{c_char, c_int, c_void};

use crate::*;

structures! {
    ze_init_driver_type_desc_t = ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_init_driver_type_flags_t,
    }
    ze_context_desc_t = ZE_STRUCTURE_TYPE_CONTEXT_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_context_flags_t,
    }
    ze_command_queue_desc_t = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        ordinal: u32,
        index: u32,
        flags: ze_command_queue_flags_t,
        mode: ze_command_queue_mode_t,
        priority: ze_command_queue_priority_t,
    }
    ze_command_list_desc_t = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        commandQueueGroupOrdinal: u32,
        flags: ze_command_list_flags_t,
    }
    ze_copy_region_t {
        originX: u32,
        originY: u32,
        originZ: u32,
        width: u32,
        height: u32,
        depth: u32,
    }
    ze_image_region_t {
        originX: u32,
        originY: u32,
        originZ: u32,
        width: u32,
        height: u32,
        depth: u32,
    }
    ze_group_count_t {
        groupCountX: u32,
        groupCountY: u32,
        groupCountZ: u32,
    }
    ze_group_size_t {
        groupSizeX: u32,
        groupSizeY: u32,
        groupSizeZ: u32,
    }
    ze_image_desc_t = ZE_STRUCTURE_TYPE_IMAGE_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_image_flags_t,
        r#type: ze_image_type_t,
        format: ze_image_format_t,
        width: u64,
        height: u32,
        depth: u32,
        arraylevels: u32,
        miplevels: u32,
    }
    ze_image_format_t {
        layout: ze_image_format_layout_t,
        r#type: ze_image_format_type_t,
        x: ze_image_format_swizzle_t,
        y: ze_image_format_swizzle_t,
        z: ze_image_format_swizzle_t,
        w: ze_image_format_swizzle_t,
    }
    ze_device_mem_alloc_desc_t = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_device_mem_alloc_flags_t,
        ordinal: u32,
    }
    ze_host_mem_alloc_desc_t = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_host_mem_alloc_flags_t,
    }
    ze_ipc_mem_handle_t {
        data: [c_char; ZE_MAX_IPC_HANDLE_SIZE],
    }
    ze_memory_free_ext_desc_t = ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        freePolicy: ze_driver_memory_free_policy_ext_flags_t,
    }
    ze_fence_desc_t = ZE_STRUCTURE_TYPE_FENCE_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_fence_flags_t,
    }
    ze_event_pool_desc_t = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_event_pool_flags_t,
        count: u32,
    }
    ze_event_desc_t = ZE_STRUCTURE_TYPE_EVENT_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        index: u32,
        signal: ze_event_scope_flags_t,
        wait: ze_event_scope_flags_t,
    }
    ze_event_counter_based_desc_t = ZE_STRUCTURE_TYPE_EVENT_COUNTER_BASED_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_event_counter_based_flags_t,
        signal: ze_event_scope_flags_t,
        wait: ze_event_scope_flags_t,
    }
    ze_ipc_event_counter_based_handle_t {
        data: [c_char; ZE_MAX_IPC_HANDLE_SIZE],
    }
    ze_module_desc_t = ZE_STRUCTURE_TYPE_MODULE_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        format: ze_module_format_t,
        inputSize: usize,
        pInputModule: *const u8,
        pBuildFlags: *const c_char,
        pConstants: *const ze_module_constants_t,
    }
    ze_module_constants_t {
        numConstants: u32,
        pConstantIds: *const u32,
        pConstantValues: *mut *const c_void,
    }
    ze_kernel_desc_t = ZE_STRUCTURE_TYPE_KERNEL_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_kernel_flags_t,
        pKernelName: *const c_char,
    }
    ze_physical_mem_desc_t = ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_physical_mem_flags_t,
        size: usize,
    }
    ze_base_desc_t {
        stype: ze_structure_type_t,
        pNext: *const c_void,
    }
    ze_external_memory_export_desc_t = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_external_memory_type_flags_t,
    }
    ze_external_memory_import_fd_t = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_external_memory_type_flags_t,
        fd: c_int,
    }
    ze_external_memory_export_fd_t = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_external_memory_type_flags_t,
        fd: c_int,
    }
    ze_external_memmap_sysmem_ext_desc_t = ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        pSystemMemory: *mut c_void,
        size: u64,
    }
    ze_relaxed_allocation_limits_exp_desc_t = ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_relaxed_allocation_limits_exp_flags_t,
    }
    ze_event_pool_counter_based_exp_desc_t = ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_event_pool_counter_based_exp_flags_t,
    }
}

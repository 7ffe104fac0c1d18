//! Unified shared memory, and virtual and physical memory.

use super::*;

enums! {
    /// The kind of a USM allocation.
    ur_usm_type_t {
        UR_USM_TYPE_UNKNOWN = 0,
        UR_USM_TYPE_HOST = 1,
        UR_USM_TYPE_DEVICE = 2,
        UR_USM_TYPE_SHARED = 3,
    }

    /// Queries for `urUSMGetMemAllocInfo`.
    ur_usm_alloc_info_t {
        UR_USM_ALLOC_INFO_TYPE = 0,
        UR_USM_ALLOC_INFO_BASE_PTR = 1,
        UR_USM_ALLOC_INFO_SIZE = 2,
        UR_USM_ALLOC_INFO_DEVICE = 3,
        UR_USM_ALLOC_INFO_POOL = 4,
    }

    /// Queries for `urUSMPoolGetInfo`.
    ur_usm_pool_info_t {
        UR_USM_POOL_INFO_REFERENCE_COUNT = 0,
        UR_USM_POOL_INFO_CONTEXT = 1,
        UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP = 0x2050,
        UR_USM_POOL_INFO_MAXIMUM_SIZE_EXP = 0x2051,
        UR_USM_POOL_INFO_RESERVED_CURRENT_EXP = 0x2052,
        UR_USM_POOL_INFO_RESERVED_HIGH_EXP = 0x2053,
        UR_USM_POOL_INFO_USED_CURRENT_EXP = 0x2054,
        UR_USM_POOL_INFO_USED_HIGH_EXP = 0x2055,
    }

    /// Queries for `urUsmP2PPeerAccessGetInfoExp`.
    ur_exp_peer_info_t {
        UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT = 0,
        UR_EXP_PEER_INFO_UR_PEER_ATOMICS_SUPPORT = 1,
    }

    /// Queries for `urVirtualMemGranularityGetInfo`.
    ur_virtual_mem_granularity_info_t {
        UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM = 0x30100,
        UR_VIRTUAL_MEM_GRANULARITY_INFO_RECOMMENDED = 0x30101,
    }

    /// Queries for `urVirtualMemGetInfo`.
    ur_virtual_mem_info_t {
        UR_VIRTUAL_MEM_INFO_ACCESS_MODE = 0,
    }

    /// Queries for `urPhysicalMemGetInfo`.
    ur_physical_mem_info_t {
        UR_PHYSICAL_MEM_INFO_CONTEXT = 0,
        UR_PHYSICAL_MEM_INFO_DEVICE = 1,
        UR_PHYSICAL_MEM_INFO_SIZE = 2,
        UR_PHYSICAL_MEM_INFO_PROPERTIES = 3,
        UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT = 4,
    }
}

flags! {
    /// Placement hints for a USM allocation.
    ur_usm_advice_flags_t, unknown: UR_USM_ADVICE_FLAGS_MASK = 0xfffe0000 {
        UR_USM_ADVICE_FLAG_DEFAULT = 1 << 0,
        UR_USM_ADVICE_FLAG_SET_READ_MOSTLY = 1 << 1,
        UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY = 1 << 2,
        UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION = 1 << 3,
        UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION = 1 << 4,
        UR_USM_ADVICE_FLAG_SET_NON_ATOMIC_MOSTLY = 1 << 5,
        UR_USM_ADVICE_FLAG_CLEAR_NON_ATOMIC_MOSTLY = 1 << 6,
        UR_USM_ADVICE_FLAG_BIAS_CACHED = 1 << 7,
        UR_USM_ADVICE_FLAG_BIAS_UNCACHED = 1 << 8,
        UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_DEVICE = 1 << 9,
        UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_DEVICE = 1 << 10,
        UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_HOST = 1 << 11,
        UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_HOST = 1 << 12,
        UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION_HOST = 1 << 13,
        UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION_HOST = 1 << 14,
        UR_USM_ADVICE_FLAG_SET_NON_COHERENT_MEMORY = 1 << 15,
        UR_USM_ADVICE_FLAG_CLEAR_NON_COHERENT_MEMORY = 1 << 16,
    }

    /// The direction of a prefetch. Before 2026.1 only the first flag exists.
    ur_usm_migration_flags_t, unknown: UR_USM_MIGRATION_FLAGS_MASK = 0xfffffffc {
        UR_USM_MIGRATION_FLAG_HOST_TO_DEVICE = 1 << 0,
        UR_USM_MIGRATION_FLAG_DEVICE_TO_HOST = 1 << 1,
    }

    /// Options of a pool.
    ur_usm_pool_flags_t, unknown: UR_USM_POOL_FLAGS_MASK = 0xfffffff8 {
        UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK = 1 << 0,
        UR_USM_POOL_FLAG_USE_NATIVE_MEMORY_POOL_EXP = 1 << 1,
        UR_USM_POOL_FLAG_READ_ONLY_EXP = 1 << 2,
    }

    /// Options of a queue-ordered allocation.
    ur_exp_async_usm_alloc_flags_t, unknown: UR_EXP_ASYNC_USM_ALLOC_FLAGS_MASK = 0xfffffffe {
        UR_EXP_ASYNC_USM_ALLOC_FLAG_TBD = 1 << 0,
    }

    /// Options of host USM.
    ur_usm_host_mem_flags_t, unknown: UR_USM_HOST_MEM_FLAGS_MASK = 0xfffffffe {
        UR_USM_HOST_MEM_FLAG_INITIAL_PLACEMENT = 1 << 0,
    }

    /// Options of device USM.
    ur_usm_device_mem_flags_t, unknown: UR_USM_DEVICE_MEM_FLAGS_MASK = 0xfffffff8 {
        UR_USM_DEVICE_MEM_FLAG_WRITE_COMBINED = 1 << 0,
        UR_USM_DEVICE_MEM_FLAG_INITIAL_PLACEMENT = 1 << 1,
        UR_USM_DEVICE_MEM_FLAG_DEVICE_READ_ONLY = 1 << 2,
    }

    /// Options of a registered host range.
    ur_exp_usm_host_alloc_register_flags_t, unknown: UR_EXP_USM_HOST_ALLOC_REGISTER_FLAGS_MASK = 0xfffffffe {
        UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY = 1 << 0,
    }

    /// Access to a mapped range.
    ur_virtual_mem_access_flags_t, unknown: UR_VIRTUAL_MEM_ACCESS_FLAGS_MASK = 0xfffffff8 {
        UR_VIRTUAL_MEM_ACCESS_FLAG_NONE = 1 << 0,
        UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE = 1 << 1,
        UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY = 1 << 2,
    }

    /// Options of a physical memory object.
    ur_physical_mem_flags_t, unknown: UR_PHYSICAL_MEM_FLAGS_MASK = 0xfffffffd {
        UR_PHYSICAL_MEM_FLAG_ENABLE_IPC = 1 << 1,
    }
}

structs! {
    /// Options for any USM allocation.
    ur_usm_desc_t: UR_STRUCTURE_TYPE_USM_DESC {
        stype: ur_structure_type_t,
        pNext: *const c_void,
        hints: ur_usm_advice_flags_t,
        align: u32,
    }

    /// Extends [`ur_usm_desc_t`] with host options.
    ur_usm_host_desc_t: UR_STRUCTURE_TYPE_USM_HOST_DESC {
        stype: ur_structure_type_t,
        pNext: *const c_void,
        flags: ur_usm_host_mem_flags_t,
    }

    /// Extends [`ur_usm_desc_t`] with device options.
    ur_usm_device_desc_t: UR_STRUCTURE_TYPE_USM_DEVICE_DESC {
        stype: ur_structure_type_t,
        pNext: *const c_void,
        flags: ur_usm_device_mem_flags_t,
    }

    /// The request given to `urUSMPoolCreate`.
    ur_usm_pool_desc_t: UR_STRUCTURE_TYPE_USM_POOL_DESC {
        stype: ur_structure_type_t,
        pNext: *const c_void,
        flags: ur_usm_pool_flags_t,
    }

    /// Options for `urEnqueueUSMDeviceAllocExp`.
    ur_exp_async_usm_alloc_properties_t: UR_STRUCTURE_TYPE_EXP_ASYNC_USM_ALLOC_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        flags: ur_exp_async_usm_alloc_flags_t,
    }

    /// Options for `urUSMHostAllocRegisterExp`.
    ur_exp_usm_host_alloc_register_properties_t: UR_STRUCTURE_TYPE_EXP_USM_HOST_ALLOC_REGISTER_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        flags: ur_exp_usm_host_alloc_register_flags_t,
    }

    /// Options for `urPhysicalMemCreate`.
    ur_physical_mem_properties_t: UR_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        flags: ur_physical_mem_flags_t,
    }
}

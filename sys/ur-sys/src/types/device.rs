//! Devices, their partitions, and contexts.

use super::*;

enums! {
    /// A class of device.
    ur_device_type_t {
        UR_DEVICE_TYPE_DEFAULT = 1,
        UR_DEVICE_TYPE_ALL = 2,
        UR_DEVICE_TYPE_GPU = 3,
        UR_DEVICE_TYPE_CPU = 4,
        UR_DEVICE_TYPE_FPGA = 5,
        UR_DEVICE_TYPE_MCA = 6,
        UR_DEVICE_TYPE_VPU = 7,
        UR_DEVICE_TYPE_CUSTOM = 8,
    }

    /// How to split a device.
    ur_device_partition_t {
        UR_DEVICE_PARTITION_EQUALLY = 0x1086,
        UR_DEVICE_PARTITION_BY_COUNTS = 0x1087,
        UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN = 0x1088,
        UR_DEVICE_PARTITION_BY_CSLICE = 0x1089,
    }

    /// Queries for `urContextGetInfo`.
    ur_context_info_t {
        UR_CONTEXT_INFO_NUM_DEVICES = 0,
        UR_CONTEXT_INFO_DEVICES = 1,
        UR_CONTEXT_INFO_REFERENCE_COUNT = 2,
        UR_CONTEXT_INFO_USM_MEMCPY2D_SUPPORT = 3,
        UR_CONTEXT_INFO_USM_FILL2D_SUPPORT = 4,
    }
}

flags! {
    /// Cache or NUMA levels at which a device splits.
    ur_device_affinity_domain_flags_t, unknown: UR_DEVICE_AFFINITY_DOMAIN_FLAGS_MASK = 0xffffffc0 {
        UR_DEVICE_AFFINITY_DOMAIN_FLAG_NUMA = 1 << 0,
        UR_DEVICE_AFFINITY_DOMAIN_FLAG_L4_CACHE = 1 << 1,
        UR_DEVICE_AFFINITY_DOMAIN_FLAG_L3_CACHE = 1 << 2,
        UR_DEVICE_AFFINITY_DOMAIN_FLAG_L2_CACHE = 1 << 3,
        UR_DEVICE_AFFINITY_DOMAIN_FLAG_L1_CACHE = 1 << 4,
        UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE = 1 << 5,
    }

    /// What a device may do with one kind of USM.
    ur_device_usm_access_capability_flags_t, unknown: UR_DEVICE_USM_ACCESS_CAPABILITY_FLAGS_MASK = 0xfffffff0 {
        UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS = 1 << 0,
        UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS = 1 << 1,
        UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS = 1 << 2,
        UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS = 1 << 3,
    }

    /// Options of a context.
    ur_context_flags_t, unknown: UR_CONTEXT_FLAGS_MASK = 0xfffffffe {
        UR_CONTEXT_FLAG_TBD = 1 << 0,
    }
}

unions! {
    /// The argument of a partition scheme.
    ur_device_partition_value_t {
        equally: u32,
        count: u32,
        affinity_domain: ur_device_affinity_domain_flags_t,
    }
}

structs! {
    /// A candidate for `urDeviceSelectBinary`.
    ur_device_binary_t: UR_STRUCTURE_TYPE_DEVICE_BINARY {
        stype: ur_structure_type_t,
        pNext: *const c_void,
        pDeviceTargetSpec: *const c_char,
    }

    /// One partition scheme with its argument.
    ur_device_partition_property_t {
        r#type: ur_device_partition_t,
        value: ur_device_partition_value_t,
    }

    /// The request given to `urDevicePartition`.
    ur_device_partition_properties_t: UR_STRUCTURE_TYPE_DEVICE_PARTITION_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        pProperties: *const ur_device_partition_property_t,
        PropCount: usize,
    }

    /// Options for `urContextCreate`.
    ur_context_properties_t: UR_STRUCTURE_TYPE_CONTEXT_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        flags: ur_context_flags_t,
    }
}

/// The target of a binary for no particular device.
pub const UR_DEVICE_BINARY_TARGET_UNKNOWN: &std::ffi::CStr = c"<unknown>";
/// The target of a binary for any 64-bit SPIR-V device.
pub const UR_DEVICE_BINARY_TARGET_SPIRV64: &std::ffi::CStr = c"spir64";
/// The target of a binary for an NVIDIA GPU.
pub const UR_DEVICE_BINARY_TARGET_NVPTX64: &std::ffi::CStr = c"nvptx64";

//! Programs, kernels and launches.

use super::*;

enums! {
    /// Which member of a metadata value is set.
    ur_program_metadata_type_t {
        UR_PROGRAM_METADATA_TYPE_UINT32 = 0,
        UR_PROGRAM_METADATA_TYPE_UINT64 = 1,
        UR_PROGRAM_METADATA_TYPE_BYTE_ARRAY = 2,
        UR_PROGRAM_METADATA_TYPE_STRING = 3,
    }

    /// How far a build has come.
    ur_program_build_status_t {
        UR_PROGRAM_BUILD_STATUS_NONE = 0,
        UR_PROGRAM_BUILD_STATUS_ERROR = 1,
        UR_PROGRAM_BUILD_STATUS_SUCCESS = 2,
        UR_PROGRAM_BUILD_STATUS_IN_PROGRESS = 3,
    }

    /// Queries for `urProgramGetBuildInfo`.
    ur_program_build_info_t {
        UR_PROGRAM_BUILD_INFO_STATUS = 0,
        UR_PROGRAM_BUILD_INFO_OPTIONS = 1,
        UR_PROGRAM_BUILD_INFO_LOG = 2,
        UR_PROGRAM_BUILD_INFO_BINARY_TYPE = 3,
    }

    /// Queries for `urKernelGetInfo`.
    ur_kernel_info_t {
        UR_KERNEL_INFO_FUNCTION_NAME = 0,
        UR_KERNEL_INFO_NUM_ARGS = 1,
        UR_KERNEL_INFO_REFERENCE_COUNT = 2,
        UR_KERNEL_INFO_CONTEXT = 3,
        UR_KERNEL_INFO_PROGRAM = 4,
        UR_KERNEL_INFO_ATTRIBUTES = 5,
        UR_KERNEL_INFO_NUM_REGS = 6,
        UR_KERNEL_INFO_SPILL_MEM_SIZE = 7,
    }

    /// Queries for `urKernelGetGroupInfo`.
    ur_kernel_group_info_t {
        UR_KERNEL_GROUP_INFO_GLOBAL_WORK_SIZE = 0,
        UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE = 1,
        UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE = 2,
        UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE = 3,
        UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE = 4,
        UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE = 5,
        UR_KERNEL_GROUP_INFO_COMPILE_MAX_WORK_GROUP_SIZE = 6,
        UR_KERNEL_GROUP_INFO_COMPILE_MAX_LINEAR_WORK_GROUP_SIZE = 7,
    }

    /// Settings for `urKernelSetExecInfo`.
    ur_kernel_exec_info_t {
        UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS = 0,
        UR_KERNEL_EXEC_INFO_USM_PTRS = 1,
        UR_KERNEL_EXEC_INFO_CACHE_CONFIG = 2,
    }

    /// Which member of a kernel argument is set.
    ur_exp_kernel_arg_type_t {
        UR_EXP_KERNEL_ARG_TYPE_VALUE = 0,
        UR_EXP_KERNEL_ARG_TYPE_POINTER = 1,
        UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ = 2,
        UR_EXP_KERNEL_ARG_TYPE_LOCAL = 3,
        UR_EXP_KERNEL_ARG_TYPE_SAMPLER = 4,
    }
}

flags! {
    /// Options of a launch.
    ur_kernel_launch_flags_t, unknown: UR_KERNEL_LAUNCH_FLAGS_MASK = 0xfffffffc {
        UR_KERNEL_LAUNCH_FLAG_COOPERATIVE = 1 << 0,
        UR_KERNEL_LAUNCH_FLAG_OPPORTUNISTIC_QUEUE_SERIALIZE = 1 << 1,
    }
}

unions! {
    /// The value of a metadata item.
    ur_program_metadata_value_t {
        data32: u32,
        data64: u64,
        pString: *mut c_char,
        pData: *mut c_void,
    }

    /// The value of a kernel argument.
    ur_exp_kernel_arg_value_t {
        value: *const c_void,
        pointer: *const c_void,
        memObjTuple: ur_exp_kernel_arg_mem_obj_tuple_t,
        sampler: ur_sampler_handle_t,
    }
}

structs! {
    /// A named item of program metadata.
    ur_program_metadata_t {
        pName: *const c_char,
        r#type: ur_program_metadata_type_t,
        size: usize,
        value: ur_program_metadata_value_t,
    }

    /// Options for creating a program.
    ur_program_properties_t: UR_STRUCTURE_TYPE_PROGRAM_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        count: u32,
        pMetadatas: *const ur_program_metadata_t,
    }

    /// Options for `urKernelSetExecInfo`.
    ur_kernel_exec_info_properties_t: UR_STRUCTURE_TYPE_KERNEL_EXEC_INFO_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
    }

    /// The access to a buffer or image argument, in releases that set arguments one by one.
    ur_kernel_arg_mem_obj_properties_t: UR_STRUCTURE_TYPE_KERNEL_ARG_MEM_OBJ_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        memoryAccess: ur_mem_flags_t,
    }

    /// Options for a launch.
    ur_kernel_launch_ext_properties_t: UR_STRUCTURE_TYPE_KERNEL_LAUNCH_EXT_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        flags: ur_kernel_launch_flags_t,
    }

    /// A buffer or image argument with its access.
    ur_exp_kernel_arg_mem_obj_tuple_t {
        hMem: ur_mem_handle_t,
        flags: ur_mem_flags_t,
    }

    /// One argument of a launch.
    ur_exp_kernel_arg_properties_t: UR_STRUCTURE_TYPE_EXP_KERNEL_ARG_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        r#type: ur_exp_kernel_arg_type_t,
        index: u32,
        size: usize,
        value: ur_exp_kernel_arg_value_t,
    }
}

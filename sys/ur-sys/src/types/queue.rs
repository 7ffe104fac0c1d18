//! Queues and events.

use super::*;

enums! {
    /// Queries for `urQueueGetInfo`.
    ur_queue_info_t {
        UR_QUEUE_INFO_CONTEXT = 0,
        UR_QUEUE_INFO_DEVICE = 1,
        UR_QUEUE_INFO_DEVICE_DEFAULT = 2,
        UR_QUEUE_INFO_FLAGS = 3,
        UR_QUEUE_INFO_REFERENCE_COUNT = 4,
        UR_QUEUE_INFO_SIZE = 5,
        UR_QUEUE_INFO_EMPTY = 6,
    }

    /// The command that an event stands for.
    ur_command_t {
        UR_COMMAND_KERNEL_LAUNCH = 0,
        UR_COMMAND_EVENTS_WAIT = 1,
        UR_COMMAND_EVENTS_WAIT_WITH_BARRIER = 2,
        UR_COMMAND_MEM_BUFFER_READ = 3,
        UR_COMMAND_MEM_BUFFER_WRITE = 4,
        UR_COMMAND_MEM_BUFFER_READ_RECT = 5,
        UR_COMMAND_MEM_BUFFER_WRITE_RECT = 6,
        UR_COMMAND_MEM_BUFFER_COPY = 7,
        UR_COMMAND_MEM_BUFFER_COPY_RECT = 8,
        UR_COMMAND_MEM_BUFFER_FILL = 9,
        UR_COMMAND_MEM_IMAGE_READ = 10,
        UR_COMMAND_MEM_IMAGE_WRITE = 11,
        UR_COMMAND_MEM_IMAGE_COPY = 12,
        UR_COMMAND_MEM_BUFFER_MAP = 14,
        UR_COMMAND_MEM_UNMAP = 16,
        UR_COMMAND_USM_FILL = 17,
        UR_COMMAND_USM_MEMCPY = 18,
        UR_COMMAND_USM_PREFETCH = 19,
        UR_COMMAND_USM_ADVISE = 20,
        UR_COMMAND_USM_FILL_2D = 21,
        UR_COMMAND_USM_MEMCPY_2D = 22,
        UR_COMMAND_DEVICE_GLOBAL_VARIABLE_WRITE = 23,
        UR_COMMAND_DEVICE_GLOBAL_VARIABLE_READ = 24,
        UR_COMMAND_READ_HOST_PIPE = 25,
        UR_COMMAND_WRITE_HOST_PIPE = 26,
        UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP = 0x1000,
        UR_COMMAND_EXTERNAL_SEMAPHORE_WAIT_EXP = 0x2000,
        UR_COMMAND_EXTERNAL_SEMAPHORE_SIGNAL_EXP = 0x2001,
        UR_COMMAND_TIMESTAMP_RECORDING_EXP = 0x2002,
        UR_COMMAND_ENQUEUE_NATIVE_EXP = 0x2004,
        UR_COMMAND_ENQUEUE_USM_DEVICE_ALLOC_EXP = 0x2050,
        UR_COMMAND_ENQUEUE_USM_SHARED_ALLOC_EXP = 0x2051,
        UR_COMMAND_ENQUEUE_USM_HOST_ALLOC_EXP = 0x2052,
        UR_COMMAND_ENQUEUE_USM_FREE_EXP = 0x2053,
        UR_COMMAND_ENQUEUE_GRAPH_EXP = 0x2100,
        UR_COMMAND_HOST_TASK_EXP = 0x2200,
    }

    /// How far a command has come.
    ur_event_status_t {
        UR_EVENT_STATUS_COMPLETE = 0,
        UR_EVENT_STATUS_RUNNING = 1,
        UR_EVENT_STATUS_SUBMITTED = 2,
        UR_EVENT_STATUS_QUEUED = 3,
        UR_EVENT_STATUS_ERROR = 4,
    }

    /// Queries for `urEventGetInfo`.
    ur_event_info_t {
        UR_EVENT_INFO_COMMAND_QUEUE = 0,
        UR_EVENT_INFO_CONTEXT = 1,
        UR_EVENT_INFO_COMMAND_TYPE = 2,
        UR_EVENT_INFO_COMMAND_EXECUTION_STATUS = 3,
        UR_EVENT_INFO_REFERENCE_COUNT = 4,
    }

    /// Queries for `urEventGetProfilingInfo`.
    ur_profiling_info_t {
        UR_PROFILING_INFO_COMMAND_QUEUED = 0,
        UR_PROFILING_INFO_COMMAND_SUBMIT = 1,
        UR_PROFILING_INFO_COMMAND_START = 2,
        UR_PROFILING_INFO_COMMAND_END = 3,
        UR_PROFILING_INFO_COMMAND_COMPLETE = 4,
    }
}

flags! {
    /// Options of a queue.
    ur_queue_flags_t, unknown: UR_QUEUE_FLAGS_MASK = 0xfffff000 {
        UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
        UR_QUEUE_FLAG_PROFILING_ENABLE = 1 << 1,
        UR_QUEUE_FLAG_ON_DEVICE = 1 << 2,
        UR_QUEUE_FLAG_ON_DEVICE_DEFAULT = 1 << 3,
        UR_QUEUE_FLAG_DISCARD_EVENTS = 1 << 4,
        UR_QUEUE_FLAG_PRIORITY_LOW = 1 << 5,
        UR_QUEUE_FLAG_PRIORITY_HIGH = 1 << 6,
        UR_QUEUE_FLAG_SUBMISSION_BATCHED = 1 << 7,
        UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE = 1 << 8,
        UR_QUEUE_FLAG_USE_DEFAULT_STREAM = 1 << 9,
        UR_QUEUE_FLAG_SYNC_WITH_DEFAULT_STREAM = 1 << 10,
        UR_QUEUE_FLAG_LOW_POWER_EVENTS_SUPPORT_EXP = 1 << 11,
    }

    /// Options of a reusable event.
    ur_exp_event_flags_t, unknown: UR_EXP_EVENT_FLAGS_MASK = 0xfffffffc {
        UR_EXP_EVENT_FLAG_ENABLE_PROFILING = 1 << 0,
        UR_EXP_EVENT_FLAG_IPC_EXP = 1 << 1,
    }

    /// Options of an extended barrier.
    ur_exp_enqueue_ext_flags_t, unknown: UR_EXP_ENQUEUE_EXT_FLAGS_MASK = 0xfffff7ff {
        UR_EXP_ENQUEUE_EXT_FLAG_LOW_POWER_EVENTS_SUPPORT = 1 << 11,
    }
}

structs! {
    /// Options for `urQueueCreate`.
    ur_queue_properties_t: UR_STRUCTURE_TYPE_QUEUE_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        flags: ur_queue_flags_t,
    }

    /// Options for `urEventCreateWithNativeHandle`.
    ur_event_native_properties_t: UR_STRUCTURE_TYPE_EVENT_NATIVE_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        isNativeHandleOwned: bool,
    }

    /// The request given to `urEventCreateExp`.
    ur_exp_event_desc_t: UR_STRUCTURE_TYPE_EXP_EVENT_DESC {
        stype: ur_structure_type_t,
        pNext: *const c_void,
        flags: ur_exp_event_flags_t,
    }

    /// Options for `urEnqueueEventsWaitWithBarrierExt`.
    ur_exp_enqueue_ext_properties_t: UR_STRUCTURE_TYPE_EXP_ENQUEUE_EXT_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        flags: ur_exp_enqueue_ext_flags_t,
    }
}

//! Handles, and the lengths of the arrays in structures.

handles! {
    ze_driver_handle_t,
    ze_device_handle_t,
    ze_context_handle_t,
    ze_image_handle_t,
    ze_command_queue_handle_t,
    ze_command_list_handle_t,
    ze_fence_handle_t,
    ze_event_handle_t,
    ze_kernel_handle_t,
    ze_event_pool_handle_t,
    ze_module_handle_t,
    ze_module_build_log_handle_t,
    ze_physical_mem_handle_t,
}

lengths! {
    ZE_MAX_DRIVER_UUID_SIZE = 16,
    ZE_MAX_EXTENSION_NAME = 256,
    ZE_MAX_DEVICE_UUID_SIZE = 16,
    ZE_MAX_DEVICE_NAME = 256,
    ZE_SUBGROUPSIZE_COUNT = 8,
    ZE_MAX_NATIVE_KERNEL_UUID_SIZE = 16,
    ZE_MAX_IPC_HANDLE_SIZE = 64,
    ZE_MAX_KERNEL_UUID_SIZE = 16,
    ZE_MAX_MODULE_UUID_SIZE = 16,
}

//! The loader, adapters and platforms.

enums! {
    /// The driver API beneath an adapter.
    ur_backend_t {
        UR_BACKEND_UNKNOWN = 0,
        UR_BACKEND_LEVEL_ZERO = 1,
        UR_BACKEND_OPENCL = 2,
        UR_BACKEND_CUDA = 3,
        UR_BACKEND_HIP = 4,
        UR_BACKEND_NATIVE_CPU = 5,
        UR_BACKEND_OFFLOAD = 256,
    }

    /// A version of the specification: major in the high 16 bits, minor in the low.
    ur_api_version_t {
        UR_API_VERSION_0_6 = 6,
        UR_API_VERSION_0_7 = 7,
        UR_API_VERSION_0_8 = 8,
        UR_API_VERSION_0_9 = 9,
        UR_API_VERSION_0_10 = 10,
        UR_API_VERSION_0_11 = 11,
        UR_API_VERSION_0_12 = 12,
        UR_API_VERSION_CURRENT = 12,
    }

    /// Queries for `urLoaderConfigGetInfo`.
    ur_loader_config_info_t {
        UR_LOADER_CONFIG_INFO_AVAILABLE_LAYERS = 0,
        UR_LOADER_CONFIG_INFO_REFERENCE_COUNT = 1,
    }

    /// Queries for `urAdapterGetInfo`.
    ur_adapter_info_t {
        UR_ADAPTER_INFO_BACKEND = 0,
        UR_ADAPTER_INFO_REFERENCE_COUNT = 1,
        UR_ADAPTER_INFO_VERSION = 2,
    }

    /// Queries for `urPlatformGetInfo`.
    ur_platform_info_t {
        UR_PLATFORM_INFO_NAME = 1,
        UR_PLATFORM_INFO_VENDOR_NAME = 2,
        UR_PLATFORM_INFO_VERSION = 3,
        UR_PLATFORM_INFO_EXTENSIONS = 4,
        UR_PLATFORM_INFO_PROFILE = 5,
        UR_PLATFORM_INFO_BACKEND = 6,
        UR_PLATFORM_INFO_ADAPTER = 7,
    }
}

flags! {
    /// Device classes for `urLoaderInit`.
    ur_device_init_flags_t, unknown: UR_DEVICE_INIT_FLAGS_MASK = 0xffffffe0 {
        UR_DEVICE_INIT_FLAG_GPU = 1 << 0,
        UR_DEVICE_INIT_FLAG_CPU = 1 << 1,
        UR_DEVICE_INIT_FLAG_FPGA = 1 << 2,
        UR_DEVICE_INIT_FLAG_MCA = 1 << 3,
        UR_DEVICE_INIT_FLAG_VPU = 1 << 4,
    }
}

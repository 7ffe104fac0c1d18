//! Buffers and images.

use super::*;

enums! {
    /// The shape of an image.
    ur_mem_type_t {
        UR_MEM_TYPE_IMAGE2D = 0,
        UR_MEM_TYPE_IMAGE3D = 1,
        UR_MEM_TYPE_IMAGE2D_ARRAY = 2,
        UR_MEM_TYPE_IMAGE1D = 3,
        UR_MEM_TYPE_IMAGE1D_ARRAY = 4,
        UR_MEM_TYPE_IMAGE_CUBEMAP_EXP = 0x2000,
        UR_MEM_TYPE_IMAGE_GATHER_EXP = 0x2001,
    }

    /// Queries for `urMemGetInfo`.
    ur_mem_info_t {
        UR_MEM_INFO_SIZE = 0,
        UR_MEM_INFO_CONTEXT = 1,
        UR_MEM_INFO_REFERENCE_COUNT = 2,
    }

    /// How `urMemBufferPartition` is told which part to take.
    ur_buffer_create_type_t {
        UR_BUFFER_CREATE_TYPE_REGION = 0,
    }

    /// The channels of a pixel.
    ur_image_channel_order_t {
        UR_IMAGE_CHANNEL_ORDER_A = 0,
        UR_IMAGE_CHANNEL_ORDER_R = 1,
        UR_IMAGE_CHANNEL_ORDER_RG = 2,
        UR_IMAGE_CHANNEL_ORDER_RA = 3,
        UR_IMAGE_CHANNEL_ORDER_RGB = 4,
        UR_IMAGE_CHANNEL_ORDER_RGBA = 5,
        UR_IMAGE_CHANNEL_ORDER_BGRA = 6,
        UR_IMAGE_CHANNEL_ORDER_ARGB = 7,
        UR_IMAGE_CHANNEL_ORDER_ABGR = 8,
        UR_IMAGE_CHANNEL_ORDER_INTENSITY = 9,
        UR_IMAGE_CHANNEL_ORDER_LUMINANCE = 10,
        UR_IMAGE_CHANNEL_ORDER_RX = 11,
        UR_IMAGE_CHANNEL_ORDER_RGX = 12,
        UR_IMAGE_CHANNEL_ORDER_RGBX = 13,
        UR_IMAGE_CHANNEL_ORDER_SRGBA = 14,
    }

    /// The encoding of a channel.
    ur_image_channel_type_t {
        UR_IMAGE_CHANNEL_TYPE_SNORM_INT8 = 0,
        UR_IMAGE_CHANNEL_TYPE_SNORM_INT16 = 1,
        UR_IMAGE_CHANNEL_TYPE_UNORM_INT8 = 2,
        UR_IMAGE_CHANNEL_TYPE_UNORM_INT16 = 3,
        UR_IMAGE_CHANNEL_TYPE_UNORM_SHORT_565 = 4,
        UR_IMAGE_CHANNEL_TYPE_UNORM_SHORT_555 = 5,
        UR_IMAGE_CHANNEL_TYPE_INT_101010 = 6,
        UR_IMAGE_CHANNEL_TYPE_SIGNED_INT8 = 7,
        UR_IMAGE_CHANNEL_TYPE_SIGNED_INT16 = 8,
        UR_IMAGE_CHANNEL_TYPE_SIGNED_INT32 = 9,
        UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8 = 10,
        UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16 = 11,
        UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32 = 12,
        UR_IMAGE_CHANNEL_TYPE_HALF_FLOAT = 13,
        UR_IMAGE_CHANNEL_TYPE_FLOAT = 14,
    }

    /// Queries for `urMemImageGetInfo`.
    ur_image_info_t {
        UR_IMAGE_INFO_FORMAT = 0,
        UR_IMAGE_INFO_ELEMENT_SIZE = 1,
        UR_IMAGE_INFO_ROW_PITCH = 2,
        UR_IMAGE_INFO_SLICE_PITCH = 3,
        UR_IMAGE_INFO_WIDTH = 4,
        UR_IMAGE_INFO_HEIGHT = 5,
        UR_IMAGE_INFO_DEPTH = 6,
        UR_IMAGE_INFO_ARRAY_SIZE = 7,
        UR_IMAGE_INFO_NUM_MIP_LEVELS = 8,
        UR_IMAGE_INFO_NUM_SAMPLES = 9,
    }
}

flags! {
    /// Access and host-pointer options of a buffer or image.
    ur_mem_flags_t, unknown: UR_MEM_FLAGS_MASK = 0xffffffc0 {
        UR_MEM_FLAG_READ_WRITE = 1 << 0,
        UR_MEM_FLAG_WRITE_ONLY = 1 << 1,
        UR_MEM_FLAG_READ_ONLY = 1 << 2,
        UR_MEM_FLAG_USE_HOST_POINTER = 1 << 3,
        UR_MEM_FLAG_ALLOC_HOST_POINTER = 1 << 4,
        UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER = 1 << 5,
    }

    /// What the host will do with a mapped buffer.
    ur_map_flags_t, unknown: UR_MAP_FLAGS_MASK = 0xfffffff8 {
        UR_MAP_FLAG_READ = 1 << 0,
        UR_MAP_FLAG_WRITE = 1 << 1,
        UR_MAP_FLAG_WRITE_INVALIDATE_REGION = 1 << 2,
    }
}

structs! {
    /// The format of a pixel.
    ur_image_format_t {
        channelOrder: ur_image_channel_order_t,
        channelType: ur_image_channel_type_t,
    }

    /// The dimensions of an image.
    ur_image_desc_t: UR_STRUCTURE_TYPE_IMAGE_DESC {
        stype: ur_structure_type_t,
        pNext: *const c_void,
        r#type: ur_mem_type_t,
        width: usize,
        height: usize,
        depth: usize,
        arraySize: usize,
        rowPitch: usize,
        slicePitch: usize,
        numMipLevel: u32,
        numSamples: u32,
    }

    /// Options for `urMemBufferCreate`.
    ur_buffer_properties_t: UR_STRUCTURE_TYPE_BUFFER_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        pHost: *mut c_void,
    }

    /// The part of a buffer that a sub-buffer covers.
    ur_buffer_region_t: UR_STRUCTURE_TYPE_BUFFER_REGION {
        stype: ur_structure_type_t,
        pNext: *const c_void,
        origin: usize,
        size: usize,
    }

    /// Options for `urMemBufferCreateWithNativeHandle`.
    ur_mem_native_properties_t: UR_STRUCTURE_TYPE_MEM_NATIVE_PROPERTIES {
        stype: ur_structure_type_t,
        pNext: *mut c_void,
        isNativeHandleOwned: bool,
    }

    /// A position in an image or a buffer.
    ur_rect_offset_t {
        x: u64,
        y: u64,
        z: u64,
    }

    /// An extent in an image or a buffer.
    ur_rect_region_t {
        width: u64,
        height: u64,
        depth: u64,
    }
}

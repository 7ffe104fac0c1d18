//! Names of extensions, and Intel's own additions.
//!
//! The `zex` items come from intel/compute-runtime, whose headers no package carries. They are
//! checked by Intel's adapters calling them, not by the header test.

use std::ffi::{CStr, c_void};

use crate::*;

pub const ZE_DEVICE_IP_VERSION_EXT_NAME: &CStr = c"ZE_extension_device_ip_version";
pub const ZE_DRIVER_DDI_HANDLES_EXT_NAME: &CStr = c"ZE_extension_driver_ddi_handles";
pub const ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME: &CStr = c"ZE_experimental_event_pool_counter_based";
pub const ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME: &CStr = c"ZE_extension_external_memmap_sysmem";
pub const ZE_GLOBAL_OFFSET_EXP_NAME: &CStr = c"ZE_experimental_global_offset";
pub const ZE_IMAGE_COPY_EXT_NAME: &CStr = c"ZE_extension_image_copy";
pub const ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME: &CStr =
    c"ZE_experimental_immediate_command_list_append";
pub const ZE_MEMORY_FREE_POLICIES_EXT_NAME: &CStr = c"ZE_extension_memory_free_policies";
pub const ZE_PCI_PROPERTIES_EXT_NAME: &CStr = c"ZE_extension_pci_properties";
pub const ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME: &CStr =
    c"ZE_experimental_relaxed_allocation_limits";

/// Makes `zeMemAllocHost` and `zeMemAllocShared` adopt the host memory that `*pptr` points to.
pub const ZEX_HOST_MEM_ALLOC_FLAG_USE_HOST_PTR: ze_host_mem_alloc_flags_t = 1 << 30;

/// The `stype` under which [`zexCounterBasedEventCreate2`] takes a
/// [`ze_event_counter_based_desc_t`]. The layout and the flags are the same.
pub const ZEX_STRUCTURE_COUNTER_BASED_EVENT_DESC: ze_structure_type_t =
    ze_structure_type_t(0x0003_001c);

/// What `zeEventCounterBasedCreate` was before Level Zero 1.15. Found by [`Loader::extension`].
pub type zexCounterBasedEventCreate2 = unsafe extern "C" fn(
    ze_context_handle_t,
    ze_device_handle_t,
    *const ze_event_counter_based_desc_t,
    *mut ze_event_handle_t,
) -> ze_result_t;

/// Prepares a host range for copies. Found by [`Loader::extension`].
pub type zexDriverImportExternalPointer =
    unsafe extern "C" fn(ze_driver_handle_t, *mut c_void, usize) -> ze_result_t;

/// Undoes [`zexDriverImportExternalPointer`]. Found by [`Loader::extension`].
pub type zexDriverReleaseImportedPointer =
    unsafe extern "C" fn(ze_driver_handle_t, *mut c_void) -> ze_result_t;

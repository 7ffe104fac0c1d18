//! The functions that 2026.2 changed or dropped. Each lists the releases that have this signature.

use crate::*;

/// Pointers to these are always null here, so their contents do not matter.
pub(crate) enum ur_kernel_launch_property_t {}
pub(crate) enum ur_kernel_arg_value_properties_t {}
pub(crate) enum ur_kernel_arg_local_properties_t {}
pub(crate) enum ur_kernel_arg_pointer_properties_t {}
pub(crate) enum ur_kernel_arg_sampler_properties_t {}

older_functions! {
    platforms_of_adapters: V2025_2 => urPlatformGet(*mut ur_adapter_handle_t, u32, u32,
        *mut ur_platform_handle_t, *mut u32);
    granularity_of_any_size: V2025_2 => urVirtualMemGranularityGetInfo(ur_context_handle_t,
        ur_device_handle_t, ur_virtual_mem_granularity_info_t, usize, *mut c_void, *mut usize);
    launch: V2025_2 => urEnqueueKernelLaunch(ur_queue_handle_t, ur_kernel_handle_t, u32,
        *const usize, *const usize, *const usize, u32, *const ur_event_handle_t,
        *mut ur_event_handle_t);
    launch_with_properties: V2025_3 => urEnqueueKernelLaunch(ur_queue_handle_t, ur_kernel_handle_t,
        u32, *const usize, *const usize, *const usize, u32, *const ur_kernel_launch_property_t, u32,
        *const ur_event_handle_t, *mut ur_event_handle_t);
    set_value: V2025_2 | V2025_3 => urKernelSetArgValue(ur_kernel_handle_t, u32, usize,
        *const ur_kernel_arg_value_properties_t, *const c_void);
    set_local: V2025_2 | V2025_3 => urKernelSetArgLocal(ur_kernel_handle_t, u32, usize,
        *const ur_kernel_arg_local_properties_t);
    set_pointer: V2025_2 | V2025_3 => urKernelSetArgPointer(ur_kernel_handle_t, u32,
        *const ur_kernel_arg_pointer_properties_t, *const c_void);
    set_sampler: V2025_2 | V2025_3 => urKernelSetArgSampler(ur_kernel_handle_t, u32,
        *const ur_kernel_arg_sampler_properties_t, ur_sampler_handle_t);
    set_mem_obj: V2025_2 | V2025_3 => urKernelSetArgMemObj(ur_kernel_handle_t, u32,
        *const ur_kernel_arg_mem_obj_properties_t, ur_mem_handle_t);
}

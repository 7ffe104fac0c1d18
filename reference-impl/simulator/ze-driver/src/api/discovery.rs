//! The driver and its contexts.

use std::ffi::CStr;

use super::Image;
use super::prelude::*;
use crate::driver::API_VERSION;
use crate::{dispatch, refusal};

/// 1.15.39000. Intel's adapter offers event IPC from build 38646 on.
const DRIVER_VERSION: u32 = 1 << 24 | 15 << 16 | 39000;

/// Each with the minor part of its version.
const EXTENSIONS: [(&CStr, u32); 10] = [
    (ZE_DEVICE_IP_VERSION_EXT_NAME, 0),
    (ZE_DRIVER_DDI_HANDLES_EXT_NAME, 1),
    (ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME, 0),
    (ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME, 0),
    (ZE_GLOBAL_OFFSET_EXP_NAME, 0),
    (ZE_IMAGE_COPY_EXT_NAME, 0),
    (ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME, 0),
    (ZE_MEMORY_FREE_POLICIES_EXT_NAME, 0),
    (ZE_PCI_PROPERTIES_EXT_NAME, 0),
    (ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME, 0),
];

pub fn zeInit(flags: ze_init_flags_t) -> Outcome {
    require(
        flags == 0 || flags & ZE_INIT_FLAG_GPU_ONLY != 0,
        ZE_RESULT_ERROR_UNINITIALIZED,
    )?;
    Driver::get().map(drop)
}

pub fn zeInitDrivers(
    count: &mut u32,
    drivers: Array<ze_driver_handle_t>,
    desc: &mut ze_init_driver_type_desc_t,
) -> Outcome {
    if desc.flags & ZE_INIT_DRIVER_TYPE_FLAG_GPU == 0 {
        return drivers.list(count, &[]);
    }
    zeDriverGet(count, drivers)
}

pub fn zeDriverGet(count: &mut u32, drivers: Array<ze_driver_handle_t>) -> Outcome {
    drivers.list(count, &[Driver::get()?.raw()])
}

pub fn zeDriverGetApiVersion(_: Handle<Driver>, version: &mut ze_api_version_t) -> Outcome {
    *version = API_VERSION;
    Ok(())
}

pub fn zeDriverGetProperties(
    _: Handle<Driver>,
    mut properties: Chained<ze_driver_properties_t>,
) -> Outcome {
    if let Some(ddi) = properties.extension_mut::<ze_driver_ddi_handles_ext_properties_t>() {
        ddi.flags = ZE_DRIVER_DDI_HANDLE_EXT_FLAG_DDI_HANDLE_EXT_SUPPORTED;
    }
    if let Some(free) = properties.extension_mut::<ze_driver_memory_free_ext_properties_t>() {
        free.freePolicies = ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE
            | ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_DEFER_FREE;
    }
    properties.uuid.id = *b"memcts-ze-driver";
    properties.driverVersion = DRIVER_VERSION;
    Ok(())
}

pub fn zeDriverGetIpcProperties(
    _: Handle<Driver>,
    properties: &mut ze_driver_ipc_properties_t,
) -> Outcome {
    properties.flags = ZE_IPC_PROPERTY_FLAG_MEMORY;
    Ok(())
}

pub fn zeDriverGetExtensionProperties(
    _: Handle<Driver>,
    count: &mut u32,
    extensions: Array<ze_driver_extension_properties_t>,
) -> Outcome {
    let all = EXTENSIONS.map(|(name, minor)| ze_driver_extension_properties_t {
        name: c_field(name.to_bytes()),
        version: make_version(1, minor),
    });
    extensions.list(count, &all)
}

pub fn zeDriverGetExtensionFunctionAddress(
    _: Handle<Driver>,
    name: &CStr,
    address: &mut *mut c_void,
) -> Outcome {
    *address = dispatch::extension_function(name).unwrap_or_default();
    require(!address.is_null(), ZE_RESULT_ERROR_INVALID_ARGUMENT)
}

pub fn zeDriverGetLastErrorDescription(_: Handle<Driver>, text: &mut *const c_char) -> Outcome {
    *text = refusal::last_description();
    Ok(())
}

pub fn zeContextCreate(
    driver: Handle<Driver>,
    _: &ze_context_desc_t,
    context: &mut ze_context_handle_t,
) -> Outcome {
    publish(Context(driver), context)
}

pub fn zeContextCreateEx(
    driver: Handle<Driver>,
    desc: &ze_context_desc_t,
    count: u32,
    devices: Array<ze_device_handle_t>,
    context: &mut ze_context_handle_t,
) -> Outcome {
    devices.handles::<Device>(count)?;
    zeContextCreate(driver, desc, context)
}

pub fn zeContextDestroy(context: Handle<Context>) -> Outcome {
    context.destroy()
}

pub fn zeContextGetStatus(context: Handle<Context>) -> Outcome {
    context
        .machine
        .devices()
        .try_for_each(|device| context.check(device))
}

/// Nothing is ever paged out, so this only checks the pointer.
pub fn zeContextMakeMemoryResident(
    context: Handle<Context>,
    _: Handle<Device>,
    pointer: Address,
    _size: usize,
) -> Outcome {
    require(
        context.usm.find(pointer).is_some(),
        ZE_RESULT_ERROR_INVALID_ARGUMENT,
    )
}

pub fn zeContextMakeImageResident(
    _: Handle<Context>,
    _: Handle<Device>,
    _: Handle<Image>,
) -> Outcome {
    Ok(())
}

pub use {
    zeContextMakeImageResident as zeContextEvictImage,
    zeContextMakeMemoryResident as zeContextEvictMemory,
};

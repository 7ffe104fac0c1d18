//! Contexts.

use super::prelude::*;

pub fn urContextCreate(
    count: u32,
    handles: List<ur_device_handle_t>,
    properties: Option<&ur_context_properties_t>,
    out: Out<ur_context_handle_t>,
) -> Result {
    ensure(
        count != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "a context needs a device",
    )?;
    ensure_known(
        properties.map_or(0, |properties| properties.flags),
        UR_CONTEXT_FLAGS_MASK,
    )?;
    let mut devices: Vec<Ref<Device>> = Vec::new();
    for &handle in handles.of(count)? {
        let device = Device::find(handle)?;
        let together = devices
            .iter()
            .all(|other| other.shares_platform_with(&device));
        ensure(
            together,
            UR_RESULT_ERROR_INVALID_DEVICE,
            "the devices are of different platforms",
        )?;
        if devices.iter().all(|other| other.id != device.id) {
            devices.push(device);
        }
    }
    Context::new(devices)?.publish_to(out)
}

pub fn urContextGetInfo(context: Ref<Context>, query: ur_context_info_t, reply: Reply) -> Result {
    let devices: Vec<_> = context
        .devices
        .iter()
        .map(|device| device.handle())
        .collect();
    match query {
        UR_CONTEXT_INFO_NUM_DEVICES => reply.value(devices.len() as u32),
        UR_CONTEXT_INFO_DEVICES => reply.values(&devices),
        UR_CONTEXT_INFO_REFERENCE_COUNT => reply.value(context.references()),
        UR_CONTEXT_INFO_USM_MEMCPY2D_SUPPORT => reply.flag(true),
        UR_CONTEXT_INFO_USM_FILL2D_SUPPORT => reply.flag(false),
        _ => unanswered(query.name()),
    }
}

pub fn urContextGetNativeHandle(context: Ref<Context>, out: Out<ur_native_handle_t>) -> Result {
    out.set(context.driver.native_handle()?)
}

//! Buffers to and from the driver's own handles.

use memcts_backend::Ownership;

use super::prelude::*;
use crate::mem::Mem;

pub fn urMemGetNativeHandle(
    buffer: Ref<Mem>,
    device: ur_device_handle_t,
    out: Out<ur_native_handle_t>,
) -> Result {
    ensure(
        buffer.buffer_bytes().is_ok(),
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "only a buffer has a native handle",
    )?;
    let device = match device.is_null() {
        true => None,
        false => Some(buffer.context.member(&Device::find(device)?)?),
    };
    let native = buffer.now_on(device)?.native_handle();
    buffer.context.native_buffers.add(native, &buffer);
    out.set(native)
}

pub fn urMemBufferCreateWithNativeHandle(
    native: ur_native_handle_t,
    context: Ref<Context>,
    properties: Option<&ur_mem_native_properties_t>,
    out: Out<ur_mem_handle_t>,
) -> Result {
    ensure(
        native != 0,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the native handle is null",
    )?;
    let ownership = match properties.is_some_and(|it| it.isNativeHandleOwned) {
        true => Ownership::Transferred,
        false => Ownership::Kept,
    };
    let ours = context.native_buffers.find(native);
    if let (Some(buffer), Ownership::Kept) = (&ours, ownership) {
        return buffer.alias().publish_to(out);
    }
    // OpenCL counts references, so there the application can give away one that it took itself.
    let has_an_owner = (ours.is_some() && !context.driver.has_context_wide_buffers())
        || context.regions.find(native).is_some();
    ensure(
        ownership == Ownership::Kept || !has_an_owner,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the memory belongs to a buffer or an allocation, so it cannot be given away",
    )?;
    // SAFETY: the entry point's contract is the backend's.
    let wrapped = unsafe { context.driver.wrap_buffer(native, ownership) }?;
    Mem::wrapping(context, wrapped).publish_to(out)
}

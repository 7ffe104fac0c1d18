//! The loader, adapters and platforms.

use std::ffi::CStr;

use super::prelude::*;
use crate::info::list;
use crate::platform::{Adapter, Platform, adapters};

/// The one layer that we offer. Its checks are always on.
const VALIDATION: &CStr = c"UR_LAYER_PARAMETER_VALIDATION";

/// A loader configuration, which has nothing to remember.
pub struct LoaderConfig;

pub fn urLoaderConfigCreate(out: Out<ur_loader_config_handle_t>) -> Result {
    LoaderConfig.publish_to(out)
}

pub fn urLoaderConfigEnableLayer(_: Ref<LoaderConfig>, name: &CStr) -> Result {
    ensure(
        name == VALIDATION,
        UR_RESULT_ERROR_LAYER_NOT_PRESENT,
        "the only layer is parameter validation",
    )
}

pub fn urLoaderInit(flags: ur_device_init_flags_t, _: ur_loader_config_handle_t) -> Result {
    ensure_known(flags, UR_DEVICE_INIT_FLAGS_MASK)
}

pub fn urAdapterGet(
    room: u32,
    out: Option<Out<ur_adapter_handle_t>>,
    count: Option<Out<u32>>,
) -> Result {
    let all: Vec<_> = adapters().iter().map(|adapter| adapter.handle()).collect();
    list(&all, room, out, count)
}

/// Gives the thread's last error, or why the adapter has no platform.
pub fn urAdapterGetLastError(
    adapter: Ref<Adapter>,
    message: Out<*const c_char>,
    code: Out<i32>,
) -> Result {
    if let Err(absent) = Adapter::platforms(&adapter) {
        absent.report();
    }
    let (text, last) = crate::error::last();
    message.set(text)?;
    code.set(last.0 as i32)
}

pub fn urAdapterGetInfo(adapter: Ref<Adapter>, query: ur_adapter_info_t, reply: Reply) -> Result {
    match query {
        UR_ADAPTER_INFO_BACKEND => reply.value(adapter.ur_backend()),
        _ => unanswered(query.name()),
    }
}

pub fn urPlatformGet(
    adapter: Ref<Adapter>,
    room: u32,
    out: Option<Out<ur_platform_handle_t>>,
    count: Option<Out<u32>>,
) -> Result {
    let asks = !matches!((&out, &count), (None, None));
    ensure(
        asks,
        UR_RESULT_ERROR_INVALID_VALUE,
        "phPlatforms and pNumPlatforms are both null",
    )?;
    let platforms = Adapter::platforms(&adapter).unwrap_or_default();
    let all: Vec<_> = platforms.iter().map(|platform| platform.handle()).collect();
    list(&all, room, out, count)
}

pub fn urPlatformGetInfo(
    platform: Ref<Platform>,
    query: ur_platform_info_t,
    reply: Reply,
) -> Result {
    match query {
        UR_PLATFORM_INFO_NAME => reply.text(&platform.driver.info().name),
        UR_PLATFORM_INFO_VENDOR_NAME => reply.text(&platform.driver.info().vendor),
        UR_PLATFORM_INFO_VERSION => reply.text(&platform.driver.info().version),
        UR_PLATFORM_INFO_BACKEND => reply.value(platform.adapter.ur_backend()),
        UR_PLATFORM_INFO_ADAPTER => reply.value(platform.adapter.handle()),
        _ => unanswered(query.name()),
    }
}

pub fn urPlatformGetNativeHandle(platform: Ref<Platform>, out: Out<ur_native_handle_t>) -> Result {
    out.set(platform.driver.native_handle()?)
}

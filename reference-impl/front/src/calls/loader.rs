//! The loader, adapters and platforms.

use std::ffi::CStr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::prelude::*;
use crate::info::list;
use crate::platform::{Adapter, Platform, adapters};

/// The layers that we offer, and whether each includes leak checking. The checks of parameters,
/// bounds and lifetimes are always on. There is no tracing layer and no sanitizer.
const LAYERS: [(&str, bool); 5] = [
    ("UR_LAYER_PARAMETER_VALIDATION", false),
    ("UR_LAYER_BOUNDS_CHECKING", false),
    ("UR_LAYER_LEAK_CHECKING", true),
    ("UR_LAYER_LIFETIME_VALIDATION", true),
    ("UR_LAYER_FULL_VALIDATION", true),
];

static CHECKS_LEAKS: AtomicBool = AtomicBool::new(false);

/// A loader configuration.
#[derive(Default)]
pub struct LoaderConfig {
    checks_leaks: AtomicBool,
}

pub fn urLoaderConfigCreate(out: Out<ur_loader_config_handle_t>) -> Result {
    LoaderConfig::default().publish_to(out)
}

pub fn urLoaderConfigGetInfo(
    config: Ref<LoaderConfig>,
    query: ur_loader_config_info_t,
    reply: Reply,
) -> Result {
    match query {
        UR_LOADER_CONFIG_INFO_AVAILABLE_LAYERS => reply.text(&LAYERS.map(|it| it.0).join(";")),
        UR_LOADER_CONFIG_INFO_REFERENCE_COUNT => reply.value(config.references()),
        _ => unanswered(query.name()),
    }
}

pub fn urLoaderConfigEnableLayer(config: Ref<LoaderConfig>, name: &CStr) -> Result {
    let layer = LAYERS.iter().find(|(known, _)| name.to_str() == Ok(known));
    let (_, checks_leaks) = layer.or_code(
        UR_RESULT_ERROR_LAYER_NOT_PRESENT,
        "the reference has only the validation layers",
    )?;
    config.checks_leaks.fetch_or(*checks_leaks, Relaxed);
    Ok(())
}

pub fn urLoaderInit(flags: ur_device_init_flags_t, config: ur_loader_config_handle_t) -> Result {
    ensure_known(flags, UR_DEVICE_INIT_FLAGS_MASK)?;
    if LoaderConfig::find(config).is_ok_and(|config| config.checks_leaks.load(Relaxed)) {
        CHECKS_LEAKS.store(true, Relaxed);
    }
    Ok(())
}

/// Frees nothing, since adapters last as long as the process. With leak checking, it prints how many
/// objects of each kind have not been released. As in UR's own layer, that is not an error.
pub fn urLoaderTearDown() -> Result {
    fn report<T: Object>(kind: &str) {
        if let live @ 1.. = T::table().read().len() {
            eprintln!("memcts: leak checking: {kind} that were never released: {live}");
        }
    }
    if CHECKS_LEAKS.load(Relaxed) {
        report::<Context>("contexts");
        report::<Queue>("queues");
        report::<crate::event::Event>("events");
        report::<crate::mem::Mem>("buffers and images");
        report::<crate::mappings::Physical>("physical memory objects");
        report::<super::Pool>("USM pools");
        report::<super::Program>("programs");
        report::<super::Kernel>("kernels");
    }
    Ok(())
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

pub fn urPlatformGetApiVersion(_: Ref<Platform>, out: Out<ur_api_version_t>) -> Result {
    out.set(UR_API_VERSION_CURRENT)
}

pub fn urPlatformGetNativeHandle(platform: Ref<Platform>, out: Out<ur_native_handle_t>) -> Result {
    out.set(platform.driver.native_handle()?)
}

//! The calls by which an application finds its endpoints.

use super::describes::{adapter_of, platform_of};
use super::native::UNTOUCHED;
use super::rules::*;
use crate::prelude::*;

/// Asks `call` how many handles there are, and then for the handles.
fn listed<T: Copy + Default>(call: impl Fn(u32, *mut T, *mut u32) -> Outcome) -> Outcome<Vec<T>> {
    let mut count = UNTOUCHED;
    call(0, null_mut(), &raw mut count)?;
    expect!(count != UNTOUCHED, "the call stored no count");
    let mut handles = vec![T::default(); count as usize];
    if count > 0 {
        call(count, handles.as_mut_ptr(), null_mut())?;
    }
    Ok(handles)
}

/// A configuration counts its references, and refuses a layer that does not exist.
#[case(rule = LOADER)]
fn configuration_is_an_object(gpu: &Device) -> Outcome {
    let mut config = ur_loader_config_handle_t::NULL;
    // SAFETY: there is room for the handle.
    unsafe { ur!(gpu, urLoaderConfigCreate(&raw mut config)) }?;
    expect!(!config.is_null(), "the call stored no configuration");
    // SAFETY: each call of this gives up a reference that the case holds.
    let release = move |gpu: &Device| unsafe { ur!(gpu, urLoaderConfigRelease(config)) };
    let _owner = Cleanup::new(gpu, release);
    let name = UR_LOADER_CONFIG_INFO_REFERENCE_COUNT;
    let count = || ask!(gpu, urLoaderConfigGetInfo(config, name) as u32);

    // SAFETY: the configuration is live.
    unsafe { ur!(gpu, urLoaderConfigRetain(config)) }?;
    expect_eq!(count()?, 2, "the count after Retain");
    release(gpu)?;
    expect_eq!(count()?, 1, "the count after Release");

    // SAFETY: the name is a C string.
    let enabled = unsafe {
        ur!(
            gpu,
            urLoaderConfigEnableLayer(config, c"NO_SUCH_LAYER".as_ptr())
        )
    };
    expect_error(enabled, UR_RESULT_ERROR_LAYER_NOT_PRESENT)
}

/// Init refuses each flag that UR does not define.
#[case(rule = LOADER)]
fn init_with_an_unknown_flag(gpu: &Device) -> Outcome {
    // SAFETY: the configuration is optional.
    expect_each_refused(UR_DEVICE_INIT_FLAGS_MASK, |flag| unsafe {
        ur!(gpu, urLoaderInit(flag, ur_loader_config_handle_t::NULL))
    })
}

/// The loader lists the device's adapter, which lists its platform, which has an API version.
#[case(rule = LOADER)]
fn leads_to_the_platform(gpu: &Device) -> Outcome {
    let (adapter, platform) = (adapter_of(gpu)?, platform_of(gpu)?);
    let mut version = ur_api_version_t::default();
    // SAFETY: `listed` gives room for the count that it passes, and each adapter that the loader
    // hands out is released once.
    let (adapters, platforms) = unsafe {
        let adapters = listed(|room, to, count| ur!(gpu, urAdapterGet(room, to, count)))?;
        for &listed in &adapters {
            ur!(gpu, urAdapterRelease(listed))?;
        }
        ur!(gpu, urPlatformGetApiVersion(platform, &raw mut version))?;
        (
            adapters,
            listed(|room, to, count| ur!(gpu, urPlatformGet(adapter, room, to, count)))?,
        )
    };

    expect!(
        adapters.contains(&adapter),
        "the device's adapter is not listed"
    );
    expect!(
        platforms.contains(&platform),
        "the device's platform is not listed"
    );
    expect!(
        version != ur_api_version_t::default(),
        "the platform has no API version"
    );
    Ok(())
}

/// A platform selects its device, unless the environment chooses other devices.
#[case(rule = LOADER)]
fn selects_the_device(gpu: &Device) -> Outcome {
    let (platform, all) = (platform_of(gpu)?, UR_DEVICE_TYPE_ALL);
    // SAFETY: `listed` gives room for the count that it passes.
    let selected = listed(|room, to, count| unsafe {
        ur!(gpu, urDeviceGetSelected(platform, all, room, to, count))
    })?;

    let is_chosen = std::env::var_os("ONEAPI_DEVICE_SELECTOR").is_some();
    expect!(
        is_chosen || selected.contains(&gpu.handle()),
        "the device is not selected"
    );
    Ok(())
}

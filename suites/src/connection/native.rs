//! The adapter and the native handles beneath an endpoint. A native import starts from these.

use super::describes::{adapter_of, platform_of};
use super::rules::*;
use crate::prelude::*;

/// Written where an answer will go, to show whether the call stored one. Zero would not do, since
/// it is a valid backend and a valid native handle.
pub(super) const UNTOUCHED: u32 = 0xA5A5_A5A5;

/// An adapter says which of UR's backends it is.
#[case(rule = SELF_DESCRIPTION)]
fn adapter_names_its_backend(gpu: &Device) -> Outcome {
    let (adapter, mut backend) = (adapter_of(gpu)?, ur_backend_t(UNTOUCHED));
    let (room, to) = (size_of_val(&backend), (&raw mut backend).cast());

    // SAFETY: there is room for the size that is passed.
    unsafe {
        ur!(
            gpu,
            urAdapterGetInfo(adapter, UR_ADAPTER_INFO_BACKEND, room, to, null_mut())
        )
    }?;

    expect!(
        backend != ur_backend_t(UNTOUCHED),
        "the call stored no backend"
    );
    Ok(())
}

/// A platform, a device and a context each give a native handle, or say that they have none.
#[case(rule = SELF_DESCRIPTION)]
fn handles_are_given_or_refused(gpu: &Device) -> Outcome {
    let (platform, mut natives) = (platform_of(gpu)?, [UNTOUCHED as ur_native_handle_t; 3]);
    let to = natives.each_mut().map(std::ptr::from_mut);
    // SAFETY: the handles are live.
    let outcomes = unsafe {
        [
            ur!(gpu, urPlatformGetNativeHandle(platform, to[0])),
            ur!(gpu, urDeviceGetNativeHandle(gpu.handle(), to[1])),
            ur!(gpu, urContextGetNativeHandle(gpu.context(), to[2])),
        ]
    };
    let outcomes = ["platform", "device", "context"].into_iter().zip(outcomes);
    for ((object, outcome), native) in outcomes.zip(natives) {
        match outcome {
            Ok(()) => expect!(
                native != UNTOUCHED as usize,
                "the call for the {object} stored no handle"
            ),
            refused => expect_success_or(refused, &NO_SUPPORT)?,
        }
    }
    Ok(())
}

/// An event that wraps a Level Zero event is pending until the host signals that.
#[case(rule = NATIVE_EVENT, needs = [NativeImport])]
fn wrapped_event_follows_its_source(gpu: &Device) -> Outcome {
    let source = gpu.host_event()?;
    let status = || source.event().status();
    expect!(
        status()? != UR_EVENT_STATUS_COMPLETE,
        "it is complete before the signal"
    );

    source.signal()?;

    source.event().wait()?;
    expect_eq!(
        status()?,
        UR_EVENT_STATUS_COMPLETE,
        "the status after the signal"
    );
    Ok(())
}

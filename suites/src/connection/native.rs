//! What lies beneath an endpoint. A native import starts from these answers.

use super::describes::SELF_DESCRIPTION;
use crate::prelude::*;

/// Stands in an answer's place beforehand, since zero is a valid backend and a valid native handle.
const UNTOUCHED: u32 = 0xA5A5_A5A5;

/// The target's platform, and that platform's adapter.
fn owners(gpu: &Device) -> Outcome<(ur_platform_handle_t, ur_adapter_handle_t)> {
    let (mut platform, mut adapter) = (ur_platform_handle_t::NULL, ur_adapter_handle_t::NULL);
    let room = size_of::<ur_platform_handle_t>();
    // SAFETY: each answer is one handle.
    unsafe {
        let to = (&raw mut platform).cast();
        ur!(
            gpu,
            urDeviceGetInfo(gpu.handle(), UR_DEVICE_INFO_PLATFORM, room, to, null_mut())
        )?;
        let to = (&raw mut adapter).cast();
        ur!(
            gpu,
            urPlatformGetInfo(platform, UR_PLATFORM_INFO_ADAPTER, room, to, null_mut())
        )?;
    }
    Ok((platform, adapter))
}

/// An adapter says which of UR's backends it is.
#[case(rule = SELF_DESCRIPTION)]
fn adapter_names_its_backend(gpu: &Device) -> Outcome {
    let ((_, adapter), mut backend) = (owners(gpu)?, ur_backend_t(UNTOUCHED));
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
    let ((platform, _), mut natives) = (owners(gpu)?, [UNTOUCHED as ur_native_handle_t; 3]);
    // SAFETY: the handles are live.
    let outcomes = unsafe {
        [
            (
                "platform",
                ur!(
                    gpu,
                    urPlatformGetNativeHandle(platform, &raw mut natives[0])
                ),
            ),
            (
                "device",
                ur!(
                    gpu,
                    urDeviceGetNativeHandle(gpu.handle(), &raw mut natives[1])
                ),
            ),
            (
                "context",
                ur!(
                    gpu,
                    urContextGetNativeHandle(gpu.context(), &raw mut natives[2])
                ),
            ),
        ]
    };
    for ((object, outcome), native) in outcomes.into_iter().zip(natives) {
        match outcome {
            Ok(()) => expect!(
                native != UNTOUCHED as usize,
                "the call for the {object} stored no handle"
            ),
            // The loader answers the second for an entry point that an adapter leaves out.
            refused => expect_one_of(
                refused,
                &[
                    UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                    UR_RESULT_ERROR_UNINITIALIZED,
                ],
            )?,
        }
    }
    Ok(())
}

//! Calls that must be refused. As its control, each case also makes the same call with good
//! arguments.

use super::Shared;
use super::rules::*;
use crate::prelude::*;

/// `urEventCreateExp` refuses a null argument.
#[case(rule = NULL_ARGUMENT, needs = [IpcEvent], validation)]
fn create_with_null(
    gpu: &Device,
    #[each([Null::Context, Null::Device, Null::Description, Null::Result])] null: Null,
) -> Outcome {
    gpu.ipc_event()?;
    let flags = UR_EXP_EVENT_FLAG_IPC_EXP;
    let description = ur_exp_event_desc_t {
        flags,
        ..Default::default()
    };
    let mut event = ur_event_handle_t::NULL;
    let context = null.or(Null::Context, gpu.context());
    let device = null.or(Null::Device, gpu.handle());
    let description = null.or(Null::Description, &raw const description);
    let result = null.or(Null::Result, &raw mut event);

    // SAFETY: the validation layer stops the null argument.
    let created = unsafe { ur!(gpu, urEventCreateExp(context, device, description, result)) };

    expect_error(created, null.error())
}

/// Get refuses a null argument.
#[case(rule = NULL_ARGUMENT, needs = [IpcEvent], validation)]
fn get_with_null(
    gpu: &Device,
    #[each([Null::Object, Null::Data, Null::Size])] null: Null,
) -> Outcome {
    let source = gpu.ipc_event()?;
    source.export()?.put()?;
    let (mut data, mut size) = (null_mut(), 0);
    let event = null.or(Null::Object, source.handle());
    let data = null.or(Null::Data, &raw mut data);
    let size = null.or(Null::Size, &raw mut size);

    // SAFETY: the validation layer stops the null argument.
    let got = unsafe { ur!(gpu, urIPCGetEventHandleExp(event, data, size)) };

    expect_error(got, null.error())
}

/// Put refuses a null argument, and the handle can still be put afterwards.
#[case(rule = NULL_ARGUMENT, needs = [IpcEvent], validation)]
fn put_with_null(gpu: &Device, #[each([Null::Context, Null::Data])] null: Null) -> Outcome {
    let source = gpu.ipc_event()?;
    let export = source.export()?;
    let context = null.or(Null::Context, gpu.context());
    let data = null.or(Null::Data, export.data());

    // SAFETY: the validation layer stops the null argument.
    let put = unsafe { ur!(gpu, urIPCPutEventHandleExp(context, data)) };

    expect_error(put, null.error())?;
    export.put().map(drop)
}

/// Open refuses a null argument.
#[case(rule = NULL_ARGUMENT, needs = [IpcEvent], validation)]
fn open_with_null(
    gpu: &Device,
    exporter: &Peer,
    #[each([Null::Context, Null::Data, Null::Result])] null: Null,
) -> Outcome {
    let control = Shared::new(exporter, gpu)?;
    let (bytes, mut event) = (control.export.bytes(), ur_event_handle_t::NULL);
    let context = null.or(Null::Context, gpu.context());
    let data = null.or(Null::Data, bytes.as_ptr().cast());
    let result = null.or(Null::Result, &raw mut event);

    // SAFETY: the validation layer stops the null argument.
    let opened = unsafe {
        ur!(
            gpu,
            urIPCOpenEventHandleExp(context, data, bytes.len(), result)
        )
    };

    expect_error(opened, null.error())
}

/// Open refuses the bytes of a good handle when they come with the wrong size.
#[case(rule = WRONG_SIZE, needs = [IpcEvent])]
fn open_with_wrong_size(
    gpu: &Device,
    exporter: &Peer,
    #[each(WrongSize::ALL)] size: WrongSize,
) -> Outcome {
    let control = Shared::new(exporter, gpu)?;

    expect_error(
        gpu.open_event(&size.of(&control.export)),
        UR_RESULT_ERROR_INVALID_VALUE,
    )
}

/// Each flag bit that has no meaning is refused.
#[case(rule = UNKNOWN_FLAG, needs = [ReusableEvents], validation)]
fn create_with_unknown_flag(gpu: &Device) -> Outcome {
    gpu.reusable_event(0)?;

    expect_each_refused(UR_EXP_EVENT_FLAGS_MASK, |flag| gpu.reusable_event(flag))
}

/// The IPC flag and the profiling flag are each accepted alone, but refused together.
#[case(rule = NO_PROFILING, needs = [IpcEvent, EventProfiling])]
fn create_with_ipc_and_profiling(gpu: &Device) -> Outcome {
    let ipc = UR_EXP_EVENT_FLAG_IPC_EXP;
    let profiling = UR_EXP_EVENT_FLAG_ENABLE_PROFILING;
    gpu.reusable_event(ipc)?;
    gpu.reusable_event(profiling)?;

    expect_error(
        gpu.reusable_event(ipc | profiling),
        UR_RESULT_ERROR_INVALID_VALUE,
    )
}

/// An event cannot be created for a device that is not in the context.
#[case(rule = FOREIGN_DEVICE, needs = [IpcEvent, SecondDevice])]
fn create_on_a_foreign_device(gpu: &Device) -> Outcome {
    gpu.reusable_event(0)?;
    let foreign = gpu.handle_of(gpu.siblings()[0].address)?;
    let (description, mut event) = (ur_exp_event_desc_t::default(), ur_event_handle_t::NULL);

    // SAFETY: both handles are live.
    let created = unsafe {
        ur!(
            gpu,
            urEventCreateExp(gpu.context(), foreign, &description, &raw mut event)
        )
    };

    expect_any_error(created)
}

param! {
    /// An event that cannot be exported.
    enum Private {
        FromACommand,
        WithoutTheFlag,
        Opened needs [PeerProcess],
        Profiling needs [EventProfiling],
    }
}

/// Only an event that was created with the IPC flag can be exported.
#[case(rule = NOT_EXPORTABLE, needs = [IpcEvent])]
fn get_on_a_private_event(gpu: &Device, #[each(Private::ALL)] kind: Private) -> Outcome {
    gpu.ipc_event()?.export()?.put()?;
    let (exporter, shared);
    let event = match kind {
        Private::FromACommand => gpu.queue().marker(&[])?,
        Private::WithoutTheFlag => gpu.reusable_event(0)?,
        Private::Opened => {
            exporter = gpu.peer()?;
            shared = Shared::new(&exporter, gpu)?;
            shared.opened
        }
        Private::Profiling => gpu.reusable_event(UR_EXP_EVENT_FLAG_ENABLE_PROFILING)?,
    };
    let allowed = [
        UR_RESULT_ERROR_INVALID_EVENT,
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
    ];

    expect_one_of(
        event.export(),
        &allowed[..if kind == Private::Profiling { 2 } else { 1 }],
    )
}

/// On a device without event IPC, either creating the event or getting its handle is refused as
/// unsupported.
#[case(rule = UNSUPPORTED, needs = [IpcEventCalls], lacks = [IpcEvent])]
fn get_without_support(gpu: &Device) -> Outcome {
    let got = gpu.ipc_event().and_then(|event| event.export().map(drop));

    expect_one_of(got, &NO_SUPPORT)
}

/// On a device without event IPC, Open is refused as unsupported. If no other device can supply a
/// good handle, the case passes a made-up one, and then INVALID_VALUE is right too.
#[case(rule = UNSUPPORTED, needs = [IpcEventCalls], lacks = [IpcEvent])]
fn open_without_support(gpu: &Device) -> Outcome {
    let siblings = gpu.siblings();
    let Some(able) = siblings
        .iter()
        .find(|it| it.capabilities.has(Capability::IpcEvent))
    else {
        let opened = gpu.open_event(&IpcHandle::from_bytes(vec![0]));
        return expect_one_of(
            opened,
            &[NO_SUPPORT[0], NO_SUPPORT[1], UR_RESULT_ERROR_INVALID_VALUE],
        );
    };
    gpu.require(&[Capability::PeerProcess])?;
    let peer = gpu.peer()?;
    let on_able = |side: &Device| Ok(side.kept_context(&[able.address], 0)?.remove(0));
    let control = Shared::new(&on_able(&peer)?, &on_able(gpu)?)?;

    expect_one_of(gpu.open_event(&control.export), &NO_SUPPORT)
}

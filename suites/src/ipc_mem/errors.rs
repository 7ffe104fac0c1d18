//! Calls that must be refused. As its control, each case also makes the same call with good
//! arguments.

use super::rules::*;
use crate::prelude::*;

/// Get refuses a null context.
#[case(rule = NULL_ARGUMENT, needs = [IpcMem], validation)]
fn get_with_null_context(gpu: &Device) -> Outcome {
    let memory = gpu.device_usm(Size::PAGE)?;
    let (context, mut data, mut size) = (ur_context_handle_t::NULL, null_mut(), 0);

    // SAFETY: the validation layer stops the null argument.
    let got = unsafe {
        ur!(
            gpu,
            urIPCGetMemHandleExp(context, memory.base(), &raw mut data, &raw mut size)
        )
    };

    expect_error(got, UR_RESULT_ERROR_INVALID_NULL_HANDLE)?;
    memory.export()?.put().map(drop)
}

/// Asks for the handle of a null pointer, for which the specification lists no error.
#[case(rule = OTHER_USM, needs = [IpcMem], undefined)]
fn get_on_a_null_pointer(gpu: &Device) -> Outcome<Observation> {
    let (mut data, mut size) = (null_mut(), 0);

    // SAFETY: this is the probe; its worker is thrown away.
    Observation::of_call(unsafe {
        ur!(
            gpu,
            urIPCGetMemHandleExp(gpu.context(), null_mut(), &raw mut data, &raw mut size)
        )
    })
}

/// Given a null pointer for the handle's data, Get either refuses or reports the handle's size.
#[case(rule = NULL_ARGUMENT, needs = [IpcMem], validation)]
fn get_with_no_place_for_the_data(gpu: &Device) -> Outcome {
    let (memory, mut size) = (gpu.device_usm(Size::PAGE)?, 0);
    let control = memory.export()?;

    // SAFETY: the specification lets this argument be null.
    let got = unsafe {
        ur!(
            gpu,
            urIPCGetMemHandleExp(gpu.context(), memory.base(), null_mut(), &raw mut size)
        )
    };

    if got.is_err() {
        return expect_error(got, UR_RESULT_ERROR_INVALID_NULL_POINTER);
    }
    expect_eq!(size, control.bytes().len());
    Ok(())
}

/// Given a null pointer for the handle's size, Get either refuses or returns a handle that can be
/// put.
#[case(rule = NULL_ARGUMENT, needs = [IpcMem], validation)]
fn get_with_no_place_for_the_size(gpu: &Device) -> Outcome {
    let (memory, mut data) = (gpu.device_usm(Size::PAGE)?, null_mut());
    memory.export()?.put()?;

    // SAFETY: the specification lets this argument be null, and `data` is what Get returned.
    unsafe {
        match ur!(
            gpu,
            urIPCGetMemHandleExp(gpu.context(), memory.base(), &raw mut data, null_mut())
        ) {
            Ok(()) => ur!(gpu, urIPCPutMemHandleExp(gpu.context(), data)),
            refused => expect_success_or(refused, &[UR_RESULT_ERROR_INVALID_NULL_POINTER]),
        }
    }
}

/// Put refuses a null argument, and the handle can still be put afterwards.
#[case(rule = NULL_ARGUMENT, needs = [IpcMem], validation)]
fn put_with_null(gpu: &Device, #[each([Null::Context, Null::Data])] null: Null) -> Outcome {
    let memory = gpu.device_usm(Size::PAGE)?;
    let export = memory.export()?;
    let context = null.or(Null::Context, gpu.context());
    let data = null.or(Null::Data, export.data());

    // SAFETY: the validation layer stops the null argument.
    let put = unsafe { ur!(gpu, urIPCPutMemHandleExp(context, data)) };

    expect_error(put, null.error())?;
    export.put().map(drop)
}

/// Open refuses a null argument.
#[case(rule = NULL_ARGUMENT, needs = [IpcMem], validation)]
fn open_with_null(
    gpu: &Device,
    exporter: &Peer,
    #[each([Null::Context, Null::Device, Null::Data, Null::Result])] null: Null,
) -> Outcome {
    let shared = exporter.share_usm(Size::PAGE, gpu.pattern())?;
    let (mut bytes, mut base) = (shared.export.bytes().to_vec(), null_mut());
    let context = null.or(Null::Context, gpu.context());
    let device = null.or(Null::Device, gpu.handle());
    let data = null.or(Null::Data, bytes.as_mut_ptr().cast());
    let result = null.or(Null::Result, &raw mut base);

    // SAFETY: the validation layer stops the null argument.
    let opened = unsafe {
        ur!(
            gpu,
            urIPCOpenMemHandleExp(context, device, data, bytes.len(), result)
        )
    };

    expect_error(opened, null.error())?;
    gpu.open_usm(&shared.export, Size::PAGE)?.release()
}

/// Close refuses a null argument, and the pointer stays open.
#[case(rule = NULL_ARGUMENT, needs = [IpcMem], validation)]
fn close_with_null(
    gpu: &Device,
    exporter: &Peer,
    #[each([Null::Context, Null::Data])] null: Null,
) -> Outcome {
    let pattern = gpu.pattern();
    let shared = exporter.share_usm(Size::PAGE, pattern)?;
    let view = gpu.open_usm(&shared.export, Size::PAGE)?;
    let context = null.or(Null::Context, gpu.context());
    let base = null.or(Null::Data, view.base());

    // SAFETY: the validation layer stops the null argument.
    let closed = unsafe { ur!(gpu, urIPCCloseMemHandleExp(context, base)) };

    expect_error(closed, null.error())?;
    gpu.kernel_sees(&view, pattern)?;
    view.release()
}

/// Open refuses the bytes of a good handle when they come with the wrong size.
#[case(rule = WRONG_SIZE, needs = [IpcMem])]
fn open_with_wrong_size(
    gpu: &Device,
    exporter: &Peer,
    #[each(WrongSize::ALL)] size: WrongSize,
) -> Outcome {
    let shared = exporter.share_usm(Size::PAGE, gpu.pattern())?;

    expect_error(
        gpu.open_usm(&size.of(&shared.export), Size::PAGE),
        UR_RESULT_ERROR_INVALID_VALUE,
    )?;
    gpu.open_usm(&shared.export, Size::PAGE)?.release()
}

/// Asks for the handle of host or shared USM.
#[case(rule = OTHER_USM, needs = [IpcMem])]
fn get_on_other_usm(
    gpu: &Device,
    #[each([UsmKind::Host, UsmKind::Shared])] kind: UsmKind,
) -> Outcome<Observation> {
    let memory = gpu.usm(kind, Size::PAGE)?;

    Observation::of_call(memory.export())
}

//! Calls that must be refused. As its control, each case also makes the same call with good
//! arguments.

use super::rules::*;
use crate::prelude::*;

/// `urPhysicalMemCreate` refuses a null argument.
#[case(rule = NULL_ARGUMENT, needs = [VirtualMemory], validation)]
fn create_with_null(
    gpu: &Device,
    #[each([Null::Context, Null::Device, Null::Result])] null: Null,
) -> Outcome {
    let size = gpu.phys_mem(Size::SMALL)?.size()?;
    let (properties, mut object) = (ur_physical_mem_properties_t::default(), Default::default());
    let context = null.or(Null::Context, gpu.context());
    let device = null.or(Null::Device, gpu.handle());
    let result = null.or(Null::Result, &raw mut object);

    // SAFETY: the validation layer stops the null argument.
    let created = unsafe {
        ur!(
            gpu,
            urPhysicalMemCreate(context, device, size.0, &properties, result)
        )
    };

    expect_error(created, null.error())
}

/// `urVirtualMemMap` refuses a null argument.
#[case(rule = NULL_ARGUMENT, needs = [VirtualMemory], validation)]
fn map_with_null(
    gpu: &Device,
    #[each([Null::Context, Null::Data, Null::Object])] null: Null,
) -> Outcome {
    let memory = gpu.phys_mem(Size::SMALL)?;
    let (size, access) = (memory.size()?, Access::ReadWrite);
    let range = gpu.reserve(size)?;
    let context = null.or(Null::Context, gpu.context());
    let start = null.or(Null::Data, range.start());
    let object = null.or(Null::Object, memory.handle());

    // SAFETY: the validation layer stops the null argument.
    let mapped = unsafe {
        ur!(
            gpu,
            urVirtualMemMap(context, start, size.0, object, 0, access.flags())
        )
    };

    expect_error(mapped, null.error())?;
    range.map(0, &memory, 0, size, access)?.unmap()
}

/// Get refuses a null argument.
#[case(rule = NULL_ARGUMENT, needs = [IpcPhysMem], validation)]
fn get_with_null(
    gpu: &Device,
    #[each([Null::Context, Null::Object, Null::Data, Null::Size])] null: Null,
) -> Outcome {
    let memory = gpu.ipc_phys_mem(Size::SMALL)?;
    let (mut data, mut size) = (null_mut(), 0);
    let context = null.or(Null::Context, gpu.context());
    let object = null.or(Null::Object, memory.handle());
    let data = null.or(Null::Data, &raw mut data);
    let size = null.or(Null::Size, &raw mut size);

    // SAFETY: the validation layer stops the null argument.
    let got = unsafe { ur!(gpu, urIPCGetPhysMemHandleExp(context, object, data, size)) };

    expect_error(got, null.error())?;
    memory.export()?.put().map(drop)
}

/// Put refuses a null argument, and the handle can still be put afterwards.
#[case(rule = NULL_ARGUMENT, needs = [IpcPhysMem], validation)]
fn put_with_null(gpu: &Device, #[each([Null::Context, Null::Data])] null: Null) -> Outcome {
    let memory = gpu.ipc_phys_mem(Size::SMALL)?;
    let export = memory.export()?;
    let context = null.or(Null::Context, gpu.context());
    let data = null.or(Null::Data, export.data());

    // SAFETY: the validation layer stops the null argument.
    let put = unsafe { ur!(gpu, urIPCPutPhysMemHandleExp(context, data)) };

    expect_error(put, null.error())?;
    export.put().map(drop)
}

/// Open refuses a null argument.
#[case(rule = NULL_ARGUMENT, needs = [IpcPhysMem], validation)]
fn open_with_null(
    gpu: &Device,
    exporter: &Peer,
    #[each([Null::Context, Null::Device, Null::Data, Null::Result])] null: Null,
) -> Outcome {
    let memory = exporter.ipc_phys_mem(Size::SMALL)?;
    let export = memory.export()?;
    let (bytes, mut object) = (export.bytes(), ur_physical_mem_handle_t::NULL);
    let context = null.or(Null::Context, gpu.context());
    let device = null.or(Null::Device, gpu.handle());
    let data = null.or(Null::Data, bytes.as_ptr().cast());
    let result = null.or(Null::Result, &raw mut object);

    // SAFETY: the validation layer stops the null argument.
    let opened = unsafe {
        ur!(
            gpu,
            urIPCOpenPhysMemHandleExp(context, device, data, bytes.len(), result)
        )
    };

    expect_error(opened, null.error())?;
    gpu.open_phys_mem(&export)?.close()
}

/// Close refuses a null argument, and the object keeps its reference.
#[case(rule = NULL_ARGUMENT, needs = [IpcPhysMem], validation)]
fn close_with_null(
    gpu: &Device,
    exporter: &Peer,
    #[each([Null::Context, Null::Object])] null: Null,
) -> Outcome {
    let memory = exporter.ipc_phys_mem(Size::SMALL)?;
    let export = memory.export()?;
    let opened = gpu.open_phys_mem(&export)?;
    let context = null.or(Null::Context, gpu.context());
    let object = null.or(Null::Object, opened.handle());

    // SAFETY: the validation layer stops the null argument.
    let closed = unsafe { ur!(gpu, urIPCClosePhysMemHandleExp(context, object)) };

    expect_error(closed, null.error())?;
    expect_eq!(opened.ref_count()?, 1);
    opened.close()
}

/// An object that was made without the flag, or without properties, cannot be exported.
#[case(rule = NEEDS_IPC_FLAG, needs = [IpcPhysMem])]
fn get_without_the_flag(gpu: &Device) -> Outcome {
    let size = gpu.round_up(Size::SMALL)?;
    gpu.ipc_phys_mem(size)?.export()?.put()?;

    for private in [gpu.phys_mem(size)?, gpu.phys_mem_without_properties(size)?] {
        expect_error(private.export(), UR_RESULT_ERROR_INVALID_ARGUMENT)?;
    }
    Ok(())
}

/// Open refuses the bytes of a good handle when they come with the wrong size.
#[case(rule = WRONG_SIZE, needs = [IpcPhysMem])]
fn open_with_wrong_size(
    gpu: &Device,
    exporter: &Peer,
    #[each(WrongSize::ALL)] size: WrongSize,
) -> Outcome {
    let memory = exporter.ipc_phys_mem(Size::SMALL)?;
    let export = memory.export()?;

    expect_error(
        gpu.open_phys_mem(&size.of(&export)),
        UR_RESULT_ERROR_INVALID_VALUE,
    )?;
    gpu.open_phys_mem(&export)?.close()
}

param! {
    /// A size that is no multiple of the granularity.
    enum Misfit { Tiny, OneMore, OneLess }
}

/// A size that is not a multiple of the granularity is refused, not rounded.
#[case(rule = OFF_GRANULARITY, needs = [VirtualMemory], validation)]
fn create_off_the_granularity(gpu: &Device, #[each(Misfit::ALL)] misfit: Misfit) -> Outcome {
    let good = gpu.round_up(Size::HUGE_PAGE)?;
    gpu.create_phys_mem(good, 0)?;
    let size = Size(match misfit {
        Misfit::Tiny => 100,
        Misfit::OneMore => good.0 + 1,
        Misfit::OneLess => good.0 - 1,
    });

    expect_error(gpu.create_phys_mem(size, 0), UR_RESULT_ERROR_INVALID_SIZE)
}

/// Each creation flag bit that has no meaning is refused.
#[case(rule = UNKNOWN_FLAG, needs = [IpcPhysMem], validation)]
fn create_with_unknown_flag(gpu: &Device) -> Outcome {
    let size = gpu.ipc_phys_mem(Size::SMALL)?.size()?;

    expect_each_refused(UR_PHYSICAL_MEM_FLAGS_MASK, |flag| {
        gpu.create_phys_mem(size, flag)
    })
}

/// Each access flag bit that has no meaning is refused, and the mode stays as it was.
#[case(rule = UNKNOWN_FLAG, needs = [VirtualMemory], validation)]
fn set_access_with_unknown_flag(gpu: &Device) -> Outcome {
    let memory = gpu.phys_mem(Size::SMALL)?;
    let size = memory.size()?;
    let range = gpu.reserve(size)?;
    let mapping = range.map(0, &memory, 0, size, Access::ReadWrite)?;

    // SAFETY: the range is mapped.
    expect_each_refused(UR_VIRTUAL_MEM_ACCESS_FLAGS_MASK, |flag| unsafe {
        ur!(
            gpu,
            urVirtualMemSetAccess(gpu.context(), range.start(), size.0, flag)
        )
    })?;

    expect_eq!(mapping.access()?, Access::ReadWrite);
    Ok(())
}

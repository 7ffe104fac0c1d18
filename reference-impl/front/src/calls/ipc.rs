//! Sharing USM, physical memory and events between processes.

use memcts_backend::UsmKind;

use super::prelude::*;
use crate::event::{Event, Origin};
use crate::ipc::{self, Kind, Subject};
use crate::mappings::Physical;
use crate::regions::{Region, Source};

pub fn urIPCGetMemHandleExp(
    context: Ref<Context>,
    Address(pointer): Address,
    data: Out<*mut c_void>,
    size: Out<usize>,
) -> Result {
    let found =
        context
            .regions
            .find(pointer)
            .and_then(|region| match (region.source, region.usm) {
                (Source::Allocated, Some(UsmKind::Device(device))) => Some((region, device)),
                _ => None,
            });
    let (region, device) = found.or_code(
        UR_RESULT_ERROR_INVALID_VALUE,
        "the pointer is not device USM that this context allocated",
    )?;
    context.device(device).require(|has| has.ipc_memory)?;
    let export = context.driver.export_usm(&*region.memory)?;
    let subject = Subject {
        kind: Kind::Usm,
        size: region.range.len(),
        offset: pointer - region.range.start,
    };
    ipc::get(
        &context,
        subject,
        Some(region.range.start),
        export,
        data,
        size,
    )
}

pub fn urIPCPutMemHandleExp(context: Ref<Context>, data: Address) -> Result {
    context.exports.put(Kind::Usm, data)
}

pub fn urIPCOpenMemHandleExp(
    context: Ref<Context>,
    device: Ref<Device>,
    data: Address,
    size: usize,
    out: Out<*mut c_void>,
) -> Result {
    let id = context.member(&device)?;
    device.require(|has| has.ipc_memory)?;
    let (subject, import) = ipc::open(&context, Kind::Usm, data, size)?;
    let memory = context.driver.open_usm(id, import)?;
    let start = memory.address();
    let pointer = start + subject.offset;
    let region = Region::new(
        start..start + subject.size,
        Source::Opened,
        Some(UsmKind::Device(id)),
        memory,
    );
    context.regions.add_opened(pointer, region);
    out.set(pointer as *mut c_void)
}

pub fn urIPCCloseMemHandleExp(context: Ref<Context>, Address(pointer): Address) -> Result {
    let region = context.regions.remove(pointer, Source::Opened);
    region.map(drop).or_code(
        UR_RESULT_ERROR_INVALID_VALUE,
        "the pointer was not opened in this context, or is closed",
    )
}

pub fn urIPCGetPhysMemHandleExp(
    context: Ref<Context>,
    physical: Ref<Physical>,
    data: Out<*mut c_void>,
    size: Out<usize>,
) -> Result {
    physical.ensure_in(&context)?;
    physical.device.require(|has| has.ipc_physical_memory)?;
    let exportable = has(physical.flags, UR_PHYSICAL_MEM_FLAG_ENABLE_IPC);
    ensure(
        exportable,
        UR_RESULT_ERROR_INVALID_ARGUMENT,
        "the physical memory was created without ENABLE_IPC",
    )?;
    let export = context.driver.export_physical(&*physical.memory)?;
    ipc::get(
        &context,
        Subject {
            kind: Kind::Physical,
            size: physical.size,
            offset: 0,
        },
        None,
        export,
        data,
        size,
    )
}

pub fn urIPCPutPhysMemHandleExp(context: Ref<Context>, data: Address) -> Result {
    context.exports.put(Kind::Physical, data)
}

pub fn urIPCOpenPhysMemHandleExp(
    context: Ref<Context>,
    device: Ref<Device>,
    data: Address,
    size: usize,
    out: Out<ur_physical_mem_handle_t>,
) -> Result {
    let id = context.member(&device)?;
    device.require(|has| has.ipc_physical_memory)?;
    let (Subject { size, .. }, import) = ipc::open(&context, Kind::Physical, data, size)?;
    let memory = context.driver.open_physical(id, import)?.into();
    let flags = UR_PHYSICAL_MEM_FLAG_ENABLE_IPC;
    Physical {
        memory,
        size,
        flags,
        device,
        context,
    }
    .publish_to(out)
}

/// Gives up one reference, as Release does.
pub fn urIPCClosePhysMemHandleExp(context: Ref<Context>, physical: Ref<Physical>) -> Result {
    physical.ensure_in(&context)?;
    physical.release()
}

pub fn urIPCGetEventHandleExp(
    event: Ref<Event>,
    data: Out<*mut c_void>,
    size: Out<usize>,
) -> Result {
    let context = &event.context;
    let Origin::Exportable(shared) = &event.origin else {
        context.require(|has| has.ipc_event)?;
        return Err(Error::new(
            UR_RESULT_ERROR_INVALID_EVENT,
            "only an event created with the IPC flag can be exported",
        ));
    };
    let export = context.driver.export_event(&**shared)?;
    ipc::get(
        context,
        Subject {
            kind: Kind::Event,
            size: 0,
            offset: 0,
        },
        None,
        export,
        data,
        size,
    )
}

pub fn urIPCPutEventHandleExp(context: Ref<Context>, data: Address) -> Result {
    context.exports.put(Kind::Event, data)
}

pub fn urIPCOpenEventHandleExp(
    context: Ref<Context>,
    data: Address,
    size: usize,
    out: Out<ur_event_handle_t>,
) -> Result {
    context.require(|has| has.ipc_event)?;
    let (_, import) = ipc::open(&context, Kind::Event, data, size)?;
    let origin = Origin::Opened(context.driver.open_event(import)?);
    Event::new(&context, origin, false).publish_to(out)
}

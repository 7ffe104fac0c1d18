//! Virtual and physical memory.

use std::ops::Range;
use std::sync::Arc;

use memcts_backend::Access;

use super::prelude::*;
use crate::mappings::Physical;
use crate::regions::{Region, Source, covers, span};

const ACCESS_FLAGS: [(Access, ur_virtual_mem_access_flags_t); 3] = [
    (Access::ReadWrite, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE),
    (Access::ReadOnly, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY),
    (Access::None, UR_VIRTUAL_MEM_ACCESS_FLAG_NONE),
];

/// The widest access that `flags` names.
fn access_of(flags: ur_virtual_mem_access_flags_t) -> Result<Access> {
    ensure_known(flags, UR_VIRTUAL_MEM_ACCESS_FLAGS_MASK)?;
    Ok(ACCESS_FLAGS
        .iter()
        .find(|(_, flag)| has(flags, *flag))
        .map_or(Access::None, |(access, _)| *access))
}

/// A range, and the reservation that it must lie in.
fn reserved(
    context: &Context,
    Address(start): Address,
    size: usize,
) -> Result<(Range<usize>, Arc<Region>)> {
    let reservation = context
        .regions
        .find(start)
        .filter(|region| region.source == Source::Reserved);
    (span(start, size).zip(reservation))
        .filter(|(range, reservation)| covers(&reservation.range, range))
        .or_code(
            UR_RESULT_ERROR_INVALID_VALUE,
            "the range is empty, or not inside one reservation",
        )
}

pub fn urVirtualMemGranularityGetInfo(
    context: Ref<Context>,
    device: ur_device_handle_t,
    bytes: usize,
    query: ur_virtual_mem_granularity_info_t,
    reply: Reply,
) -> Result {
    query
        .name()
        .or_code(UR_RESULT_ERROR_INVALID_ENUMERATION, "the query is unknown")?;
    let devices = if device.is_null() {
        context.devices.clone()
    } else {
        vec![Device::find(device)?]
    };
    let mut coarsest = 0;
    for device in &devices {
        device.require(|has| has.virtual_memory)?;
        coarsest = context
            .driver
            .granularity(context.member(device)?, bytes)?
            .max(coarsest);
    }
    reply.value(coarsest)
}

pub fn urVirtualMemReserve(
    context: Ref<Context>,
    hint: *const c_void,
    size: usize,
    out: Out<*mut c_void>,
) -> Result {
    context.require(|has| has.virtual_memory)?;
    ensure(size != 0, UR_RESULT_ERROR_INVALID_SIZE, "the size is zero")?;
    let memory = context.driver.reserve(hint as usize, size)?;
    let start = memory.address();
    context.regions.add(Region::new(
        start..start + size,
        Source::Reserved,
        None,
        memory,
    ));
    out.set(start as *mut c_void)
}

/// Also unmaps whatever is still mapped there.
pub fn urVirtualMemFree(context: Ref<Context>, start: Address, size: usize) -> Result {
    let (range, reservation) = reserved(&context, start, size)?;
    ensure(
        range == reservation.range,
        UR_RESULT_ERROR_INVALID_VALUE,
        "a reservation can only be freed whole",
    )?;
    context.regions.remove(range.start, Source::Reserved);
    context.mappings.clear(&range)
}

pub fn urVirtualMemMap(
    context: Ref<Context>,
    start: Address,
    size: usize,
    physical: Ref<Physical>,
    offset: usize,
    flags: ur_virtual_mem_access_flags_t,
) -> Result {
    let access = access_of(flags)?;
    let (range, _) = reserved(&context, start, size)?;
    physical.ensure_in(&context)?;
    let inside = span(offset, size).is_some_and(|part| covers(&(0..physical.size), &part));
    ensure(
        inside,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the mapping runs past the end of the physical memory",
    )?;
    context.mappings.map(range, &physical, offset, access)
}

pub fn urVirtualMemUnmap(context: Ref<Context>, start: Address, size: usize) -> Result {
    let (range, reservation) = reserved(&context, start, size)?;
    context.regions.wait_for_users(&reservation);
    context.mappings.unmap(&range)
}

pub fn urVirtualMemSetAccess(
    context: Ref<Context>,
    start: Address,
    size: usize,
    flags: ur_virtual_mem_access_flags_t,
) -> Result {
    let access = access_of(flags)?;
    context
        .mappings
        .set_access(&reserved(&context, start, size)?.0, access)
}

pub fn urVirtualMemGetInfo(
    context: Ref<Context>,
    Address(start): Address,
    _: usize,
    query: ur_virtual_mem_info_t,
    reply: Reply,
) -> Result {
    if query != UR_VIRTUAL_MEM_INFO_ACCESS_MODE {
        return unanswered(query.name());
    }
    let access = context.mappings.access_at(start)?;
    let flag = ACCESS_FLAGS
        .iter()
        .find(|(known, _)| *known == access)
        .map_or(0, |(_, flag)| *flag);
    reply.value(flag)
}

pub fn urPhysicalMemCreate(
    context: Ref<Context>,
    device: Ref<Device>,
    size: usize,
    properties: Option<&ur_physical_mem_properties_t>,
    out: Out<ur_physical_mem_handle_t>,
) -> Result {
    let flags = properties.map_or(0, |properties| properties.flags);
    ensure_known(flags, UR_PHYSICAL_MEM_FLAGS_MASK)?;
    let id = context.member(&device)?;
    device.require(|has| has.virtual_memory)?;
    let exportable = has(flags, UR_PHYSICAL_MEM_FLAG_ENABLE_IPC);
    if exportable {
        device.require(|has| has.ipc_physical_memory)?;
    }
    ensure(size != 0, UR_RESULT_ERROR_INVALID_SIZE, "the size is zero")?;
    let whole_pages = size.is_multiple_of(context.driver.granularity(id, size)?);
    ensure(
        whole_pages,
        UR_RESULT_ERROR_INVALID_SIZE,
        "the size is not a multiple of the granularity",
    )?;
    let memory = context.driver.create_physical(id, size, exportable)?.into();
    Physical {
        memory,
        size,
        flags,
        device,
        context,
    }
    .publish_to(out)
}

pub fn urPhysicalMemGetInfo(
    physical: Ref<Physical>,
    query: ur_physical_mem_info_t,
    reply: Reply,
) -> Result {
    match query {
        UR_PHYSICAL_MEM_INFO_CONTEXT => reply.value(physical.context.handle()),
        UR_PHYSICAL_MEM_INFO_DEVICE => reply.value(physical.device.handle()),
        UR_PHYSICAL_MEM_INFO_SIZE => reply.value(physical.size),
        UR_PHYSICAL_MEM_INFO_PROPERTIES => reply.value(ur_physical_mem_properties_t {
            flags: physical.flags,
            ..Default::default()
        }),
        UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT => reply.value(physical.references()),
        _ => unanswered(query.name()),
    }
}

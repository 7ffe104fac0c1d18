//! Unified shared memory: allocation, import, registration, copies and fills.

use std::sync::Arc;

use memcts_backend::{Access, Features, Place, UsmKind};

use super::pool::Pool;
use super::prelude::*;
use crate::regions::{Region, Source, span};

fn allocate(
    context: &Ref<Context>,
    kind: UsmKind,
    description: Option<&ur_usm_desc_t>,
    pool: ur_usm_pool_handle_t,
    size: usize,
    out: Out<*mut c_void>,
) -> Result {
    let ur_usm_desc_t { hints, align, .. } = description.copied().unwrap_or_default();
    ensure_known(hints, UR_USM_ADVICE_FLAGS_MASK)?;
    ensure(
        align.max(1).is_power_of_two(),
        UR_RESULT_ERROR_INVALID_VALUE,
        "the alignment is not a power of two",
    )?;
    let region = allocate_region(context, kind, pool, size, align as usize)?;
    let address = region.range.start;
    context.regions.add(region);
    out.set(address as *mut c_void)
}

/// Allocates USM that the context does not know yet.
pub(super) fn allocate_region(
    context: &Ref<Context>,
    kind: UsmKind,
    pool_handle: ur_usm_pool_handle_t,
    size: usize,
    align: usize,
) -> Result<Arc<Region>> {
    let pool = Pool::optional(pool_handle, context)?;
    context.retired.collect();
    // Two pools must not share a page, and drivers pack small allocations.
    let padding = pool.as_ref().map_or(0, |_| rustix::param::page_size());
    let memory = context.driver.allocate(kind, size + padding, align)?;
    let address = memory.address();
    if pool.is_some_and(|pool| pool.zeroes) {
        let device = match kind {
            UsmKind::Device(device) | UsmKind::Shared(device) => device,
            UsmKind::Host => context.devices[0].id,
        };
        // SAFETY: the memory is ours, and we wait for the fill.
        context.run_now(device, |queue| unsafe {
            queue.fill(Place::Pointer(address), &[0], size)
        })?;
    }
    Ok(Region::pooled(
        address..address + size,
        Source::Allocated,
        Some(kind),
        memory,
        pool_handle,
    ))
}

/// Fails unless `device` can allocate `size` bytes of the kind of USM that `feature` names.
pub(super) fn ensure_available(
    device: &Device,
    feature: fn(&Features) -> bool,
    size: usize,
) -> Result {
    ensure(
        feature(&device.info.features),
        UR_RESULT_ERROR_INVALID_OPERATION,
        "the device has no USM of this kind",
    )?;
    ensure(
        device.can_allocate(size),
        UR_RESULT_ERROR_INVALID_USM_SIZE,
        "the size is zero, or above the device's limit",
    )
}

pub fn urUSMHostAlloc(
    context: Ref<Context>,
    description: Option<&ur_usm_desc_t>,
    pool: ur_usm_pool_handle_t,
    size: usize,
    out: Out<*mut c_void>,
) -> Result {
    for device in &context.devices {
        ensure_available(device, |has| has.host_usm, size)?;
    }
    allocate(&context, UsmKind::Host, description, pool, size, out)
}

pub fn urUSMDeviceAlloc(
    context: Ref<Context>,
    device: Ref<Device>,
    description: Option<&ur_usm_desc_t>,
    pool: ur_usm_pool_handle_t,
    size: usize,
    out: Out<*mut c_void>,
) -> Result {
    ensure_available(&device, |has| has.device_usm, size)?;
    let kind = UsmKind::Device(context.member(&device)?);
    allocate(&context, kind, description, pool, size, out)
}

pub fn urUSMSharedAlloc(
    context: Ref<Context>,
    device: Ref<Device>,
    description: Option<&ur_usm_desc_t>,
    pool: ur_usm_pool_handle_t,
    size: usize,
    out: Out<*mut c_void>,
) -> Result {
    ensure_available(&device, |has| has.shared_usm, size)?;
    let kind = UsmKind::Shared(context.member(&device)?);
    allocate(&context, kind, description, pool, size, out)
}

pub fn urUSMFree(context: Ref<Context>, Address(pointer): Address) -> Result {
    let region = (context.regions.remove(pointer, Source::Allocated)).or_code(
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "the pointer is not the start of an allocation of this context",
    )?;
    // Before the memory goes, or a new allocation at its address could lose its handles instead.
    context.exports.revoke(region.range.start);
    Ok(())
}

pub fn urUSMGetMemAllocInfo(
    context: Ref<Context>,
    Address(pointer): Address,
    query: ur_usm_alloc_info_t,
    reply: Reply,
) -> Result {
    let region = context.regions.find(pointer);
    let pool = region
        .as_ref()
        .map_or(ur_usm_pool_handle_t::NULL, |it| it.pool);
    let found = region.and_then(|region| Some((region.usm?, region.range.clone())));
    let device = |id| context.device(id).handle();
    let (usm_type, device) = match found {
        None => (UR_USM_TYPE_UNKNOWN, ur_device_handle_t::NULL),
        Some((UsmKind::Host, _)) => (UR_USM_TYPE_HOST, ur_device_handle_t::NULL),
        Some((UsmKind::Device(id), _)) => (UR_USM_TYPE_DEVICE, device(id)),
        Some((UsmKind::Shared(id), _)) => (UR_USM_TYPE_SHARED, device(id)),
    };
    let range = || {
        found.map(|(_, range)| range).or_code(
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            "the pointer is not USM of this context",
        )
    };
    match query {
        UR_USM_ALLOC_INFO_TYPE => reply.value(usm_type),
        UR_USM_ALLOC_INFO_DEVICE => reply.value(device),
        UR_USM_ALLOC_INFO_BASE_PTR => reply.value(range()?.start),
        UR_USM_ALLOC_INFO_SIZE => reply.value(range()?.len()),
        UR_USM_ALLOC_INFO_POOL => reply.value(pool),
        _ => unanswered(query.name()),
    }
}

pub fn urUSMImportExp(context: Ref<Context>, Address(pointer): Address, size: usize) -> Result {
    context.require(|has| has.import)?;
    let range = span(pointer, size).or_code(
        UR_RESULT_ERROR_INVALID_SIZE,
        "the range is empty, or wraps around",
    )?;
    context.regions.adopt(&range, || {
        // SAFETY: the application keeps an imported range until it releases it.
        let memory = unsafe { context.driver.import_host(pointer, size) }?;
        Ok(Region::new(range.clone(), Source::Imported, None, memory))
    })
}

pub fn urUSMReleaseExp(context: Ref<Context>, Address(pointer): Address) -> Result {
    context.require(|has| has.import)?;
    let region = context.regions.remove(pointer, Source::Imported);
    region.map(drop).or_code(
        UR_RESULT_ERROR_INVALID_VALUE,
        "the pointer is not the start of an imported range",
    )
}

pub fn urUSMHostAllocRegisterExp(
    context: Ref<Context>,
    Address(pointer): Address,
    size: usize,
    properties: Option<&ur_exp_usm_host_alloc_register_properties_t>,
) -> Result {
    let flags = properties.map_or(0, |properties| properties.flags);
    ensure_known(flags, UR_EXP_USM_HOST_ALLOC_REGISTER_FLAGS_MASK)?;
    let range = span(pointer, size).or_code(
        UR_RESULT_ERROR_INVALID_VALUE,
        "the range is empty, or wraps around",
    )?;
    let aligned = [pointer, size]
        .iter()
        .all(|bytes| bytes.is_multiple_of(rustix::param::page_size()));
    ensure(
        aligned,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the pointer and the size must be multiples of the page size",
    )?;
    context.require(|has| has.register)?;
    let read_only = has(flags, UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY);
    let access = if read_only {
        Access::ReadOnly
    } else {
        Access::ReadWrite
    };
    context.regions.adopt(&range, || {
        // SAFETY: the application keeps a registered range until it unregisters it.
        let memory = unsafe { context.driver.register_host(pointer, size, access) }?;
        Ok(Region::new(
            range.clone(),
            Source::Registered,
            Some(UsmKind::Host),
            memory,
        ))
    })
}

pub fn urUSMHostAllocUnregisterExp(context: Ref<Context>, Address(pointer): Address) -> Result {
    context.require(|has| has.register)?;
    let region = context.regions.remove(pointer, Source::Registered);
    region.map(drop).or_code(
        UR_RESULT_ERROR_INVALID_VALUE,
        "the pointer is not the start of a registered range",
    )
}

pub fn urUSMContextMemcpyExp(
    context: Ref<Context>,
    Address(to): Address,
    Address(from): Address,
    size: usize,
) -> Result {
    let ends = [
        context.regions.access(to, size)?,
        context.regions.access(from, size)?,
    ];
    let owner = ends.iter().find_map(|end| match end.0.as_ref()?.usm? {
        UsmKind::Device(device) | UsmKind::Shared(device) => Some(device),
        UsmKind::Host => None,
    });
    context.run_now(owner.unwrap_or(context.devices[0].id), |queue| {
        // SAFETY: the application's pointers are good for the call, which waits for the copy.
        unsafe { queue.copy(Place::Pointer(to), Place::Pointer(from), size) }
    })
}

pub fn urEnqueueUSMMemcpy(
    queue: Ref<Queue>,
    blocking: bool,
    Address(to): Address,
    Address(from): Address,
    size: usize,
    events: Events,
) -> Result {
    let regions = &queue.context.regions;
    let ends = [regions.access(to, size)?, regions.access(from, size)?];
    let enqueued = Command::new(&queue, UR_COMMAND_USM_MEMCPY, events)?.run(|driver| {
        // SAFETY: the application keeps its memory until the command is done, and we keep ours.
        Ok(unsafe { driver.copy(Place::Pointer(to), Place::Pointer(from), size) }?)
    })?;
    ends.iter().for_each(|end| end.by(&enqueued.ticket));
    enqueued.block_if(blocking)
}

pub fn urEnqueueUSMFill(
    queue: Ref<Queue>,
    Address(to): Address,
    pattern_size: usize,
    pattern: Address,
    size: usize,
    events: Events,
) -> Result {
    let filled = queue.context.regions.access(to, size)?;
    ensure(
        size.is_multiple_of(pattern_size),
        UR_RESULT_ERROR_INVALID_SIZE,
        "the size is not a multiple of the pattern's",
    )?;
    let enqueued = Command::new(&queue, UR_COMMAND_USM_FILL, events)?.run(|driver| {
        // SAFETY: the application keeps its memory until the command is done, and we keep ours.
        Ok(unsafe { driver.fill(Place::Pointer(to), pattern.bytes(pattern_size), size) }?)
    })?;
    filled.by(&enqueued.ticket);
    Ok(())
}

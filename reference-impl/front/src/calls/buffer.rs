//! Buffers.

use std::ops::Range;

use memcts_backend::{DeviceId, Place};

use super::prelude::*;
use crate::mem::{HostData, Mapped, Mem, Shape, Use};
use crate::regions::{covers, span};

/// Checks the flags of a buffer or an image against its host pointer.
pub(super) fn host_data(
    flags: ur_mem_flags_t,
    host: *mut c_void,
    row_pitch: usize,
) -> Result<Option<HostData>> {
    ensure_known(flags, UR_MEM_FLAGS_MASK)?;
    let wanted =
        has(flags, UR_MEM_FLAG_USE_HOST_POINTER) || has(flags, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER);
    ensure(
        wanted != host.is_null(),
        UR_RESULT_ERROR_INVALID_HOST_PTR,
        "the flags and the host pointer disagree",
    )?;
    Ok(wanted.then_some(HostData {
        address: host as usize,
        row_pitch,
    }))
}

fn create(
    context: Ref<Context>,
    hint: Option<DeviceId>,
    flags: ur_mem_flags_t,
    size: usize,
    properties: Option<&ur_buffer_properties_t>,
    out: Out<ur_mem_handle_t>,
) -> Result {
    let data = host_data(flags, properties.copied().unwrap_or_default().pHost, 0)?;
    ensure(
        context.can_allocate(size),
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        "the size is zero, or above a device's limit",
    )?;
    Mem::new(context, hint, Shape::Buffer(size), flags, data)?.publish_to(out)
}

pub fn urMemBufferCreate(
    context: Ref<Context>,
    flags: ur_mem_flags_t,
    size: usize,
    properties: Option<&ur_buffer_properties_t>,
    out: Out<ur_mem_handle_t>,
) -> Result {
    create(context, None, flags, size, properties, out)
}

pub fn memctsMemBufferCreateOnDevice(
    context: Ref<Context>,
    device: Ref<Device>,
    flags: ur_mem_flags_t,
    size: usize,
    properties: Option<&ur_buffer_properties_t>,
    out: Out<ur_mem_handle_t>,
) -> Result {
    let hint = context.member(&device)?;
    create(context, Some(hint), flags, size, properties, out)
}

pub fn urMemBufferPartition(
    buffer: Ref<Mem>,
    flags: ur_mem_flags_t,
    kind: ur_buffer_create_type_t,
    region: &ur_buffer_region_t,
    out: Out<ur_mem_handle_t>,
) -> Result {
    ensure_known(flags, UR_MEM_FLAGS_MASK)?;
    ensure(
        kind == UR_BUFFER_CREATE_TYPE_REGION,
        UR_RESULT_ERROR_INVALID_ENUMERATION,
        "the kind of partition is unknown",
    )?;
    let bytes = buffer.buffer_bytes()?;
    ensure(
        !buffer.is_sub_buffer(),
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "a sub-buffer cannot be partitioned",
    )?;
    let range = (span(region.origin, region.size).filter(|part| covers(&(0..bytes), part)))
        .or_code(
            UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
            "the region is empty, or runs past the end of the buffer",
        )?;
    // As in OpenCL, the host pointer is the parent's affair, and access can only be narrowed.
    let access = UR_MEM_FLAG_READ_WRITE | UR_MEM_FLAG_READ_ONLY | UR_MEM_FLAG_WRITE_ONLY;
    let allowed = match buffer.flags & (UR_MEM_FLAG_READ_ONLY | UR_MEM_FLAG_WRITE_ONLY) {
        0 => access,
        narrow => narrow,
    };
    ensure(
        !has(flags, !allowed),
        UR_RESULT_ERROR_INVALID_VALUE,
        "a sub-buffer takes only access flags, and none that its parent lacks",
    )?;
    let is_aligned = buffer
        .context
        .devices
        .iter()
        .all(|device| range.start.is_multiple_of(device.sub_buffer_alignment()));
    ensure(
        is_aligned,
        UR_RESULT_ERROR_MISALIGNED_SUB_BUFFER_OFFSET,
        "the origin is not a multiple of UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN bits",
    )?;
    buffer.part(range, flags).publish_to(out)
}

pub fn urMemGetInfo(mem: Ref<Mem>, query: ur_mem_info_t, reply: Reply) -> Result {
    match query {
        UR_MEM_INFO_SIZE => reply.value(mem.shape.bytes()),
        UR_MEM_INFO_CONTEXT => reply.value(mem.context.handle()),
        UR_MEM_INFO_REFERENCE_COUNT => reply.value(mem.references()),
        _ => unanswered(query.name()),
    }
}

/// Checks that `queue` may use this part of a buffer in this way.
pub(super) fn part(
    buffer: &Mem,
    queue: &Queue,
    usage: Use,
    offset: usize,
    size: usize,
) -> Result<Range<usize>> {
    let bytes = buffer.buffer_bytes()?;
    buffer.allow(queue, usage)?;
    (span(offset, size).filter(|part| covers(&(0..bytes), part))).or_code(
        UR_RESULT_ERROR_INVALID_SIZE,
        "the range is empty, or runs past the end of the buffer",
    )
}

/// What a command does between part of a buffer and the host.
#[derive(Clone, Copy)]
enum Transfer {
    ToHost(usize),
    FromHost(usize),
    Nothing,
}

fn transfer(
    command: Command<'_>,
    buffer: &Mem,
    part: &Range<usize>,
    transfer: Transfer,
    blocking: bool,
) -> Result {
    let queue = command.queue;
    let enqueued = command.run(|driver| {
        let memory = buffer.on(driver)?;
        let inside = Place::Buffer(&*memory, part.start);
        let (to, from) = match transfer {
            Transfer::ToHost(host) => (Place::Pointer(host), inside),
            Transfer::FromHost(host) => (inside, Place::Pointer(host)),
            Transfer::Nothing => return Ok(()),
        };
        // SAFETY: the application keeps its memory until the command is done, and we keep ours.
        Ok(unsafe { driver.copy(to, from, part.len()) }?)
    })?;
    buffer.users.add(&enqueued.ticket);
    if let Transfer::ToHost(host) | Transfer::FromHost(host) = transfer {
        queue.context.regions.at(host).by(&enqueued.ticket);
    }
    enqueued.block_if(blocking)
}

pub fn urEnqueueMemBufferRead(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    blocking: bool,
    offset: usize,
    size: usize,
    Address(to): Address,
    events: Events,
) -> Result {
    let part = part(&buffer, &queue, Use::Direct, offset, size)?;
    let command = Command::new(&queue, UR_COMMAND_MEM_BUFFER_READ, events)?;
    transfer(command, &buffer, &part, Transfer::ToHost(to), blocking)
}

pub fn urEnqueueMemBufferWrite(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    blocking: bool,
    offset: usize,
    size: usize,
    Address(from): Address,
    events: Events,
) -> Result {
    let part = part(&buffer, &queue, Use::Direct, offset, size)?;
    let command = Command::new(&queue, UR_COMMAND_MEM_BUFFER_WRITE, events)?;
    transfer(command, &buffer, &part, Transfer::FromHost(from), blocking)
}

pub fn urEnqueueMemBufferCopy(
    queue: Ref<Queue>,
    from: Ref<Mem>,
    to: Ref<Mem>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    events: Events,
) -> Result {
    part(&from, &queue, Use::Copy, from_offset, size)?;
    part(&to, &queue, Use::Copy, to_offset, size)?;
    let enqueued = Command::new(&queue, UR_COMMAND_MEM_BUFFER_COPY, events)?.run(|driver| {
        let (from, to) = (from.on(driver)?, to.on(driver)?);
        // SAFETY: neither end is a pointer.
        Ok(unsafe {
            driver.copy(
                Place::Buffer(&*to, to_offset),
                Place::Buffer(&*from, from_offset),
                size,
            )
        }?)
    })?;
    from.users.add(&enqueued.ticket);
    to.users.add(&enqueued.ticket);
    Ok(())
}

pub fn urEnqueueMemBufferFill(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    pattern: Address,
    pattern_size: usize,
    offset: usize,
    size: usize,
    events: Events,
) -> Result {
    part(&buffer, &queue, Use::Direct, offset, size)?;
    let invalid = UR_RESULT_ERROR_INVALID_SIZE;
    ensure(
        pattern_size.is_power_of_two(),
        invalid,
        "the pattern's size is not a power of two",
    )?;
    let whole = [offset, size]
        .iter()
        .all(|bytes| bytes.is_multiple_of(pattern_size));
    ensure(
        whole,
        invalid,
        "the offset and the size must be multiples of the pattern's size",
    )?;
    let enqueued = Command::new(&queue, UR_COMMAND_MEM_BUFFER_FILL, events)?.run(|driver| {
        let memory = buffer.on(driver)?;
        // SAFETY: the place is not a pointer.
        Ok(unsafe {
            driver.fill(
                Place::Buffer(&*memory, offset),
                pattern.bytes(pattern_size),
                size,
            )
        }?)
    })?;
    buffer.users.add(&enqueued.ticket);
    Ok(())
}

pub fn urEnqueueMemBufferMap(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    blocking: bool,
    flags: ur_map_flags_t,
    offset: usize,
    size: usize,
    events: Events,
    out: Out<*mut c_void>,
) -> Result {
    ensure_known(flags, UR_MAP_FLAGS_MASK)?;
    let range = part(&buffer, &queue, Use::Direct, offset, size)?;
    let command = Command::new(&queue, UR_COMMAND_MEM_BUFFER_MAP, events)?;
    let host = buffer.window()? + offset;
    let discarded = has(flags, UR_MAP_FLAG_WRITE_INVALIDATE_REGION);
    let contents = if discarded {
        Transfer::Nothing
    } else {
        Transfer::ToHost(host)
    };
    transfer(command, &buffer, &range, contents, blocking)?;
    buffer.mapped.lock().push(Mapped {
        host,
        range,
        written: flags != UR_MAP_FLAG_READ,
    });
    out.set(host as *mut c_void)
}

pub fn urEnqueueMemUnmap(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    Address(host): Address,
    events: Events,
) -> Result {
    buffer.allow(&queue, Use::Direct)?;
    let command = Command::new(&queue, UR_COMMAND_MEM_UNMAP, events)?;
    let Mapped { range, written, .. } = {
        let mut mapped = buffer.mapped.lock();
        let index = mapped.iter().rposition(|mapping| mapping.host == host);
        mapped.remove(index.or_code(
            UR_RESULT_ERROR_INVALID_VALUE,
            "the pointer is not a mapping of this buffer",
        )?)
    };
    let contents = if written {
        Transfer::FromHost(host)
    } else {
        Transfer::Nothing
    };
    transfer(command, &buffer, &range, contents, false)
}

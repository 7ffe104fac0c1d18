//! Images. The one format is 2D, RGBA, 32-bit unsigned.

use memcts_backend::{self as backend, DeviceId, ImageShape, Memory, PIXEL_BYTES, Rect};

use super::buffer::host_data;
use super::prelude::*;
use crate::mem::{Mem, Shape, Use};
use crate::regions::{covers, span};

/// The bytes from one host row to the next. Zero asks for rows with no gap.
fn row_pitch(given: usize, width: usize) -> Result<usize> {
    let row = width.saturating_mul(PIXEL_BYTES);
    let pitch = if given == 0 { row } else { given };
    ensure(
        pitch >= row,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the row pitch is shorter than a row",
    )?;
    Ok(pitch)
}

fn create(
    context: Ref<Context>,
    hint: Option<DeviceId>,
    flags: ur_mem_flags_t,
    format: &ur_image_format_t,
    description: &ur_image_desc_t,
    host: *mut c_void,
    out: Out<ur_mem_handle_t>,
) -> Result {
    let &ur_image_desc_t {
        stype,
        width,
        height,
        rowPitch,
        slicePitch,
        numMipLevel,
        numSamples,
        ..
    } = description;
    let well_formed = matches!(
        (
            stype,
            numMipLevel,
            numSamples,
            (host.is_null(), rowPitch, slicePitch)
        ),
        (
            UR_STRUCTURE_TYPE_IMAGE_DESC,
            0,
            0,
            (false, _, _) | (true, 0, 0)
        )
    );
    ensure(
        well_formed,
        UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "the image's description is malformed",
    )?;
    let data = host_data(flags, host, row_pitch(rowPitch, width)?)?;
    context.require(|has| has.images)?;
    let supported = matches!(
        (description.r#type, format.channelOrder, format.channelType),
        (
            UR_MEM_TYPE_IMAGE2D,
            UR_IMAGE_CHANNEL_ORDER_RGBA,
            UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32
        )
    );
    ensure(
        supported,
        UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
        "images must be 2D, RGBA and UNSIGNED_INT32",
    )?;
    let shape = Shape::Image(ImageShape { width, height });
    ensure(
        context.can_allocate(shape.bytes()),
        UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
        "the image is empty, or above a device's limit",
    )?;
    Mem::new(context, hint, shape, flags, data)?.publish_to(out)
}

pub fn urMemImageCreate(
    context: Ref<Context>,
    flags: ur_mem_flags_t,
    format: &ur_image_format_t,
    description: &ur_image_desc_t,
    host: *mut c_void,
    out: Out<ur_mem_handle_t>,
) -> Result {
    create(context, None, flags, format, description, host, out)
}

pub fn memctsMemImageCreateOnDevice(
    context: Ref<Context>,
    device: Ref<Device>,
    flags: ur_mem_flags_t,
    format: &ur_image_format_t,
    description: &ur_image_desc_t,
    host: *mut c_void,
    out: Out<ur_mem_handle_t>,
) -> Result {
    let hint = context.member(&device)?;
    create(context, Some(hint), flags, format, description, host, out)
}

fn shape_of(image: &Mem) -> Result<ImageShape> {
    match image.shape {
        Shape::Image(shape) => Ok(shape),
        Shape::Buffer(_) => Err(Error::new(
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            "the memory object is a buffer",
        )),
    }
}

pub fn urMemImageGetInfo(image: Ref<Mem>, query: ur_image_info_t, reply: Reply) -> Result {
    let shape = shape_of(&image)?;
    match query {
        UR_IMAGE_INFO_ELEMENT_SIZE => reply.value(PIXEL_BYTES),
        UR_IMAGE_INFO_WIDTH => reply.value(shape.width),
        UR_IMAGE_INFO_HEIGHT => reply.value(shape.height),
        _ => unanswered(query.name()),
    }
}

/// Checks that `queue` may use this part of an image in this way.
fn part(
    image: &Mem,
    queue: &Queue,
    usage: Use,
    origin: ur_rect_offset_t,
    region: ur_rect_region_t,
) -> Result<Rect> {
    let shape = shape_of(image)?;
    image.allow(queue, usage)?;
    let axis = |start: u64, length: u64, limit: usize| {
        (span(start as usize, length as usize).filter(|part| covers(&(0..limit), part))).or_code(
            UR_RESULT_ERROR_INVALID_SIZE,
            "the region is empty, or runs past the edge of the image",
        )
    };
    let columns = axis(origin.x, region.width, shape.width)?;
    let rows = axis(origin.y, region.height, shape.height)?;
    axis(origin.z, region.depth, 1)?;
    Ok(Rect {
        x: columns.start,
        y: rows.start,
        width: columns.len(),
        height: rows.len(),
    })
}

/// Runs a command that copies between an image and the host memory at `host`.
fn transfer(
    command: Command<'_>,
    image: &Mem,
    host: usize,
    blocking: bool,
    copy: impl FnOnce(&dyn backend::Queue, &dyn Memory) -> backend::Result<()>,
) -> Result {
    let queue = command.queue;
    let enqueued = command.run(|driver| Ok(copy(&**driver, &*image.on(driver)?)?))?;
    image.users.add(&enqueued.ticket);
    queue.context.regions.at(host).by(&enqueued.ticket);
    enqueued.block_if(blocking)
}

pub fn urEnqueueMemImageRead(
    queue: Ref<Queue>,
    image: Ref<Mem>,
    blocking: bool,
    origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    pitch: usize,
    _: usize,
    Address(to): Address,
    events: Events,
) -> Result {
    let rect = part(&image, &queue, Use::Direct, origin, region)?;
    let pitch = row_pitch(pitch, rect.width)?;
    let command = Command::new(&queue, UR_COMMAND_MEM_IMAGE_READ, events)?;
    // SAFETY: the application keeps its memory until the command is done.
    transfer(command, &image, to, blocking, |driver, memory| unsafe {
        driver.read_image(memory, rect, to, pitch)
    })
}

pub fn urEnqueueMemImageWrite(
    queue: Ref<Queue>,
    image: Ref<Mem>,
    blocking: bool,
    origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    pitch: usize,
    _: usize,
    Address(from): Address,
    events: Events,
) -> Result {
    let rect = part(&image, &queue, Use::Direct, origin, region)?;
    let pitch = row_pitch(pitch, rect.width)?;
    let command = Command::new(&queue, UR_COMMAND_MEM_IMAGE_WRITE, events)?;
    // SAFETY: the application keeps its memory until the command is done.
    transfer(command, &image, from, blocking, |driver, memory| unsafe {
        driver.write_image(memory, rect, from, pitch)
    })
}

pub fn urEnqueueMemImageCopy(
    queue: Ref<Queue>,
    from: Ref<Mem>,
    to: Ref<Mem>,
    from_origin: ur_rect_offset_t,
    to_origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    events: Events,
) -> Result {
    let from_rect = part(&from, &queue, Use::Copy, from_origin, region)?;
    let to_rect = part(&to, &queue, Use::Copy, to_origin, region)?;
    let enqueued = Command::new(&queue, UR_COMMAND_MEM_IMAGE_COPY, events)?.run(|driver| {
        Ok(driver.copy_image(&*to.on(driver)?, to_rect, &*from.on(driver)?, from_rect)?)
    })?;
    from.users.add(&enqueued.ticket);
    to.users.add(&enqueued.ticket);
    Ok(())
}

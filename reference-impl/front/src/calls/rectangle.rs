//! Copies of rows and slices: of USM, and of rectangles of buffers.

use memcts_backend::{Extent, Pitched, Place};

use super::buffer::part;
use super::prelude::*;
use crate::mem::{Mem, Use};
use crate::regions::Source;

const INVALID: ur_result_t = UR_RESULT_ERROR_INVALID_SIZE;

fn extent_of(region: ur_rect_region_t) -> Result<Extent> {
    let sizes = [region.width, region.height, region.depth].map(|size| size as usize);
    ensure(!sizes.contains(&0), INVALID, "the region is empty")?;
    Ok(Extent::new(sizes[0], sizes[1], sizes[2]))
}

/// Where one end of a copy lies in its memory.
#[derive(Clone, Copy)]
struct Layout {
    offset: usize,
    /// From the first byte that is copied to the last.
    span: usize,
    row_pitch: usize,
    slice_pitch: usize,
}

impl Layout {
    /// A pitch of zero asks for rows, or slices, with no gap.
    fn new(
        origin: ur_rect_offset_t,
        extent: Extent,
        row_pitch: usize,
        slice_pitch: usize,
    ) -> Result<Self> {
        let fitting = |bytes: Option<usize>| bytes.or_code(INVALID, "the region is too large");
        let or = |given: usize, dense: usize| if given == 0 { dense } else { given };
        let row_pitch = or(row_pitch, extent.bytes);
        ensure(
            row_pitch >= extent.bytes,
            INVALID,
            "a row pitch is shorter than a row",
        )?;
        let slice = fitting(row_pitch.checked_mul(extent.rows))?;
        let slice_pitch = or(slice_pitch, slice);
        ensure(
            slice_pitch >= slice && slice_pitch.is_multiple_of(row_pitch),
            INVALID,
            "a slice pitch is shorter than a slice, or not a multiple of its row pitch",
        )?;
        let at = |byte: usize, row: usize, slice: usize| {
            let (rows, slices) = (row.checked_mul(row_pitch)?, slice.checked_mul(slice_pitch)?);
            byte.checked_add(rows)?.checked_add(slices)
        };
        Ok(Self {
            offset: fitting(at(origin.x as usize, origin.y as usize, origin.z as usize))?,
            span: fitting(at(extent.bytes, extent.rows - 1, extent.slices - 1))?,
            row_pitch,
            slice_pitch,
        })
    }

    fn of(self, base: Place<'_>) -> Pitched<'_> {
        Pitched::new(base.plus(self.offset), self.row_pitch, self.slice_pitch)
    }
}

pub fn urEnqueueUSMMemcpy2D(
    queue: Ref<Queue>,
    blocking: bool,
    Address(to): Address,
    to_pitch: usize,
    Address(from): Address,
    from_pitch: usize,
    width: usize,
    height: usize,
    events: Events,
) -> Result {
    ensure(
        ![to_pitch, from_pitch, width, height].contains(&0),
        INVALID,
        "a pitch, the width or the height is zero",
    )?;
    let extent = Extent::new(width, height, 1);
    let end = |address: usize, pitch: usize| {
        let layout = Layout::new(ur_rect_offset_t::default(), extent, pitch, 0)?;
        let touched = queue.context.regions.access(address, layout.span)?;
        let allocation = touched
            .0
            .as_ref()
            .filter(|it| it.source == Source::Allocated);
        let fits = allocation.is_none_or(|it| layout.slice_pitch <= it.range.len());
        ensure(
            fits,
            INVALID,
            "the pitch times the height exceeds the allocation",
        )?;
        Result::Ok((layout.of(Place::Pointer(address)), touched))
    };
    let ((to, written), (from, read)) = (end(to, to_pitch)?, end(from, from_pitch)?);
    let enqueued = Command::new(&queue, UR_COMMAND_USM_MEMCPY_2D, events)?.run(|driver| {
        // SAFETY: the application keeps its memory until the command is done, and we keep ours.
        Ok(unsafe { driver.copy_rows(to, from, extent) }?)
    })?;
    written.by(&enqueued.ticket);
    read.by(&enqueued.ticket);
    enqueued.block_if(blocking)
}

#[derive(Clone, Copy)]
enum Direction {
    ToHost,
    FromHost,
}

/// Defines the two entry points that copy between a rectangle of a buffer and the host.
macro_rules! transfers {
    ($($name:ident: $kind:ident, $direction:ident;)*) => {$(
        pub fn $name(
            queue: Ref<Queue>,
            buffer: Ref<Mem>,
            blocking: bool,
            buffer_origin: ur_rect_offset_t,
            host_origin: ur_rect_offset_t,
            region: ur_rect_region_t,
            buffer_row_pitch: usize,
            buffer_slice_pitch: usize,
            host_row_pitch: usize,
            host_slice_pitch: usize,
            host: Address,
            events: Events,
        ) -> Result {
            let extent = extent_of(region)?;
            let inside = Layout::new(buffer_origin, extent, buffer_row_pitch, buffer_slice_pitch)?;
            let outside = Layout::new(host_origin, extent, host_row_pitch, host_slice_pitch)?;
            let command = Command::new(&queue, $kind, events)?;
            transfer(command, (&buffer, inside), (host, outside), extent, Direction::$direction)?
                .block_if(blocking)
        }
    )*};
}

transfers! {
    urEnqueueMemBufferReadRect: UR_COMMAND_MEM_BUFFER_READ_RECT, ToHost;
    urEnqueueMemBufferWriteRect: UR_COMMAND_MEM_BUFFER_WRITE_RECT, FromHost;
}

fn transfer<'a>(
    command: Command<'a>,
    (buffer, inside): (&Mem, Layout),
    (Address(host), outside): (Address, Layout),
    extent: Extent,
    direction: Direction,
) -> Result<crate::queue::Enqueued<'a>> {
    let queue = command.queue;
    part(buffer, queue, Use::Direct, inside.offset, inside.span)?;
    let first = host
        .checked_add(outside.offset)
        .or_code(INVALID, "the host's origin is too large")?;
    let touched = queue.context.regions.access(first, outside.span)?;
    let enqueued = command.run(|driver| {
        let memory = buffer.on(driver)?;
        let (inside, outside) = (
            inside.of(Place::Buffer(&*memory, 0)),
            outside.of(Place::Pointer(host)),
        );
        let (to, from) = match direction {
            Direction::ToHost => (outside, inside),
            Direction::FromHost => (inside, outside),
        };
        // SAFETY: the application keeps its memory until the command is done, and we keep ours.
        Ok(unsafe { driver.copy_rows(to, from, extent) }?)
    })?;
    buffer.users.add(&enqueued.ticket);
    touched.by(&enqueued.ticket);
    Ok(enqueued)
}

pub fn urEnqueueMemBufferCopyRect(
    queue: Ref<Queue>,
    from: Ref<Mem>,
    to: Ref<Mem>,
    from_origin: ur_rect_offset_t,
    to_origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    events: Events,
) -> Result {
    let extent = extent_of(region)?;
    let source = Layout::new(from_origin, extent, from_row_pitch, from_slice_pitch)?;
    let target = Layout::new(to_origin, extent, to_row_pitch, to_slice_pitch)?;
    part(&from, &queue, Use::Copy, source.offset, source.span)?;
    part(&to, &queue, Use::Copy, target.offset, target.span)?;
    let enqueued =
        Command::new(&queue, UR_COMMAND_MEM_BUFFER_COPY_RECT, events)?.run(|driver| {
            let (from, to) = (from.on(driver)?, to.on(driver)?);
            let (from, to) = (
                source.of(Place::Buffer(&*from, 0)),
                target.of(Place::Buffer(&*to, 0)),
            );
            // SAFETY: neither end is a pointer.
            Ok(unsafe { driver.copy_rows(to, from, extent) }?)
        })?;
    from.users.add(&enqueued.ticket);
    to.users.add(&enqueued.ticket);
    Ok(())
}

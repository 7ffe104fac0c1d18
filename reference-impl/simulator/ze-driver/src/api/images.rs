//! Images, and copies to and from them.

use soft::{ImageShape, Placement, Strided, Work};

use super::CommandList;
use super::prelude::*;
use crate::command::Command;

/// With the device that it was created for.
pub struct Image(pub soft::Image, pub soft::DeviceId);
object!(Image, ze_image_handle_t);

pub fn zeImageCreate(
    context: Handle<Context>,
    device: Handle<Device>,
    desc: &ze_image_desc_t,
    image: &mut ze_image_handle_t,
) -> Outcome {
    require(device.traits.images, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE)?;
    let pixel_bytes = match desc.format.layout {
        ZE_IMAGE_FORMAT_LAYOUT_8 => 1,
        ZE_IMAGE_FORMAT_LAYOUT_16 | ZE_IMAGE_FORMAT_LAYOUT_8_8 => 2,
        ZE_IMAGE_FORMAT_LAYOUT_32
        | ZE_IMAGE_FORMAT_LAYOUT_16_16
        | ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8 => 4,
        ZE_IMAGE_FORMAT_LAYOUT_32_32 | ZE_IMAGE_FORMAT_LAYOUT_16_16_16_16 => 8,
        ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32 => 16,
        _ => return Err(ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT.into()),
    };
    let (height, depth) = match desc.r#type {
        ZE_IMAGE_TYPE_1D => (1, 1),
        ZE_IMAGE_TYPE_2D => (desc.height, 1),
        ZE_IMAGE_TYPE_3D => (desc.height, desc.depth),
        _ => return Err(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE.into()),
    };
    let shape = ImageShape {
        width: desc.width as usize,
        height: height as usize,
        depth: depth as usize,
        pixel_bytes,
    };
    publish(
        Image(
            context
                .machine
                .create_image(Placement::Device(device.id), shape)?,
            device.id,
        ),
        image,
    )
}

pub fn zeImageDestroy(image: Handle<Image>) -> Outcome {
    image.destroy()
}

/// Part of an image, as one side of a copy.
struct Part {
    image: Handle<Image>,
    start: Strided,
    /// Bytes, rows and slices.
    extent: [usize; 3],
}

impl Part {
    /// No region means the whole image.
    fn new(image: Handle<Image>, region: Option<&ze_image_region_t>) -> Outcome<Self> {
        let shape = image.0.shape();
        let whole = [shape.width, shape.height, shape.depth];
        let [origin, size] = region.map_or([[0; 3], whole], |r| {
            [
                [r.originX, r.originY, r.originZ],
                [r.width, r.height.max(1), r.depth.max(1)],
            ]
            .map(|v| v.map(|n| n as usize))
        });
        require(
            (0..3).all(|axis| origin[axis] + size[axis] <= whole[axis]),
            ZE_RESULT_ERROR_INVALID_ARGUMENT,
        )?;
        Ok(Self {
            start: image.0.at(origin),
            extent: [size[0] * shape.pixel_bytes, size[1], size[2]],
            image,
        })
    }

    /// The same pixels in linear memory. A pitch of zero means no padding.
    fn in_memory(&self, address: Address, row_pitch: u32, slice_pitch: u32) -> Strided {
        let or_dense = |pitch: u32, dense: usize| if pitch == 0 { dense } else { pitch as usize };
        let row_pitch = or_dense(row_pitch, self.extent[0]);
        Strided {
            address,
            row_pitch,
            slice_pitch: or_dense(slice_pitch, row_pitch * self.extent[1]),
        }
    }

    fn copy(&self, to: Strided, from: Strided) -> Command {
        let copy = Work::CopyRegion {
            to,
            from,
            extent: self.extent,
        };
        Command {
            keep_alive: vec![self.image.share()],
            ..Command::new(copy, &[to.address, from.address])
        }
    }
}

pub fn zeCommandListAppendImageCopyRegion(
    list: Handle<CommandList>,
    to: Handle<Image>,
    from: Handle<Image>,
    to_region: Option<&ze_image_region_t>,
    from_region: Option<&ze_image_region_t>,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    let (to, from) = (Part::new(to, to_region)?, Part::new(from, from_region)?);
    require(to.extent == from.extent, ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    let mut command = from.copy(to.start, from.start);
    command.keep_alive.push(to.image.share());
    list.append(command, signal, wait_count, waits)
}

pub fn zeCommandListAppendImageCopyToMemoryExt(
    list: Handle<CommandList>,
    to: Address,
    image: Handle<Image>,
    region: Option<&ze_image_region_t>,
    row_pitch: u32,
    slice_pitch: u32,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    let part = Part::new(image, region)?;
    list.append(
        part.copy(part.in_memory(to, row_pitch, slice_pitch), part.start),
        signal,
        wait_count,
        waits,
    )
}

pub fn zeCommandListAppendImageCopyFromMemoryExt(
    list: Handle<CommandList>,
    image: Handle<Image>,
    from: Address,
    region: Option<&ze_image_region_t>,
    row_pitch: u32,
    slice_pitch: u32,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    let part = Part::new(image, region)?;
    list.append(
        part.copy(part.start, part.in_memory(from, row_pitch, slice_pitch)),
        signal,
        wait_count,
        waits,
    )
}

pub fn zeCommandListAppendImageCopyToMemory(
    list: Handle<CommandList>,
    to: Address,
    image: Handle<Image>,
    region: Option<&ze_image_region_t>,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    zeCommandListAppendImageCopyToMemoryExt(
        list, to, image, region, 0, 0, signal, wait_count, waits,
    )
}

pub fn zeCommandListAppendImageCopyFromMemory(
    list: Handle<CommandList>,
    image: Handle<Image>,
    from: Address,
    region: Option<&ze_image_region_t>,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    zeCommandListAppendImageCopyFromMemoryExt(
        list, image, from, region, 0, 0, signal, wait_count, waits,
    )
}

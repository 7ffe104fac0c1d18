//! Images, and the commands that copy them.

use std::ptr::null_mut;

use level_zero_sys::*;
use memcts_backend::{DeviceId, ImageShape, Memory, Rect, Result};

use crate::context::Shared;
use crate::driver::{narrow, output, ze};

const NO_EVENT: ze_event_handle_t = ze_event_handle_t::NULL;

pub(crate) struct Image {
    pub(crate) handle: ze_image_handle_t,
    pub(crate) device: DeviceId,
}

impl Image {
    pub(crate) fn new(context: &Shared, device: DeviceId, shape: ImageShape) -> Result<Self> {
        let description = ze_image_desc_t {
            flags: ZE_IMAGE_FLAG_KERNEL_WRITE,
            r#type: ZE_IMAGE_TYPE_2D,
            format: ze_image_format_t {
                layout: ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32,
                r#type: ZE_IMAGE_FORMAT_TYPE_UINT,
                x: ZE_IMAGE_FORMAT_SWIZZLE_R,
                y: ZE_IMAGE_FORMAT_SWIZZLE_G,
                z: ZE_IMAGE_FORMAT_SWIZZLE_B,
                w: ZE_IMAGE_FORMAT_SWIZZLE_A,
            },
            width: shape.width as u64,
            height: narrow(shape.height)?,
            depth: 1,
            ..Default::default()
        };
        let on = context.machine.handle(device);
        // SAFETY: the handles are live.
        let handle =
            output(|out| unsafe { ze!(zeImageCreate(context.handle, on, &description, out)) })?;
        Ok(Self { handle, device })
    }

    /// # Safety
    /// The caller has `list`, of the image's device, to itself; the rows stay valid until it is done.
    pub(crate) unsafe fn read(
        &self,
        list: ze_command_list_handle_t,
        rect: Rect,
        to: usize,
        row_pitch: usize,
    ) -> Result<()> {
        let (region, pitch) = (region(rect)?, narrow(row_pitch)?);
        // SAFETY: the caller's promise.
        unsafe {
            ze!(zeCommandListAppendImageCopyToMemoryExt(
                list,
                to as _,
                self.handle,
                &region,
                pitch,
                0,
                NO_EVENT,
                0,
                null_mut()
            ))
        }
    }

    /// # Safety
    /// As for [`read`](Self::read).
    pub(crate) unsafe fn write(
        &self,
        list: ze_command_list_handle_t,
        rect: Rect,
        from: usize,
        row_pitch: usize,
    ) -> Result<()> {
        let (region, pitch) = (region(rect)?, narrow(row_pitch)?);
        // SAFETY: the caller's promise.
        unsafe {
            ze!(zeCommandListAppendImageCopyFromMemoryExt(
                list,
                self.handle,
                from as _,
                &region,
                pitch,
                0,
                NO_EVENT,
                0,
                null_mut()
            ))
        }
    }

    /// # Safety
    /// The caller has `list`, of both images' device, to itself.
    pub(crate) unsafe fn copy_from(
        &self,
        list: ze_command_list_handle_t,
        to_rect: Rect,
        from: &Self,
        from_rect: Rect,
    ) -> Result<()> {
        let (to_region, from_region) = (region(to_rect)?, region(from_rect)?);
        // SAFETY: the caller's promise.
        unsafe {
            ze!(zeCommandListAppendImageCopyRegion(
                list,
                self.handle,
                from.handle,
                &to_region,
                &from_region,
                NO_EVENT,
                0,
                null_mut()
            ))
        }
    }
}

fn region(rect: Rect) -> Result<ze_image_region_t> {
    Ok(ze_image_region_t {
        originX: narrow(rect.x)?,
        originY: narrow(rect.y)?,
        originZ: 0,
        width: narrow(rect.width)?,
        height: narrow(rect.height)?,
        depth: 1,
    })
}

impl Memory for Image {}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: this is the one owner, and the front keeps an image until its commands are done.
        _ = unsafe { ze!(zeImageDestroy(self.handle)) };
    }
}

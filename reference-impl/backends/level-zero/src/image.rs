//! Images, and the commands that copy them.

use level_zero_sys::*;
use memcts_backend::{DeviceId, ImageShape, Memory, Rect, Result};

use crate::context::ZeContext;
use crate::driver::{narrow, ze, ze_get};

pub(crate) struct Image {
    pub(crate) handle: ze_image_handle_t,
    pub(crate) device: DeviceId,
}

impl Image {
    pub(crate) fn new(context: &ZeContext, device: DeviceId, shape: ImageShape) -> Result<Self> {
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
        let handle = unsafe { ze_get!(zeImageCreate(context.handle, on, &description)) }?;
        Ok(Self { handle, device })
    }
}

pub(crate) fn region(rect: Rect) -> Result<ze_image_region_t> {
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

//! Images: CUDA arrays, which kernels reach as surface objects.

use std::ffi::c_void;
use std::{mem, ptr};

use cudarc::driver::sys::{
    CUDA_ARRAY3D_DESCRIPTOR, CUDA_ARRAY3D_SURFACE_LDST, CUDA_MEMCPY2D, CUDA_MEMCPY3D_PEER,
    CUDA_RESOURCE_DESC, CUarray_format, CUarray_st, CUmemorytype, CUresourcetype, CUsurfObject,
};
use memcts_backend::{ImageShape, Memory, PIXEL_BYTES, Rect, Result};

use crate::driver::{CuHandle, api, cu};
use crate::gpu::Gpu;
use crate::retire::retire;
use crate::stream::Stream;
use crate::transfer::CopyDirection;

const ARRAY: CUmemorytype = CUmemorytype::CU_MEMORYTYPE_ARRAY;

pub(crate) struct Image {
    gpu: &'static Gpu,
    array: CuHandle<CUarray_st>,
    surface: CUsurfObject,
}

impl Image {
    /// Makes an image on `gpu`, which has been entered.
    pub(crate) fn new(gpu: &'static Gpu, shape: ImageShape) -> Result<Self> {
        let descriptor = CUDA_ARRAY3D_DESCRIPTOR {
            Width: shape.width,
            Height: shape.height,
            Depth: 0,
            Format: CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32,
            NumChannels: 4,
            Flags: CUDA_ARRAY3D_SURFACE_LDST,
        };
        let mut array = ptr::null_mut();
        // SAFETY: the call reads the descriptor and writes one handle.
        unsafe { cu!(cuArray3DCreate_v2(&mut array, &descriptor)) }?;
        let mut image = Self {
            gpu,
            array: CuHandle(array),
            surface: 0,
        };
        // SAFETY: zero is valid in every field, and the array is alive.
        unsafe {
            let mut resource: CUDA_RESOURCE_DESC = mem::zeroed();
            resource.resType = CUresourcetype::CU_RESOURCE_TYPE_ARRAY;
            resource.res.array.hArray = array;
            cu!(cuSurfObjectCreate(&mut image.surface, &resource))?;
        }
        Ok(image)
    }

    pub(crate) fn surface(&self) -> CUsurfObject {
        self.surface
    }

    /// Has the driver copy between `rect` and rows at `address` that are `pitch` bytes apart.
    ///
    /// # Safety
    /// The rows stay valid until the copy is done.
    pub(crate) unsafe fn copy_rows(
        &self,
        stream: &Stream,
        direction: CopyDirection,
        rect: Rect,
        address: usize,
        pitch: usize,
    ) -> Result<()> {
        let host = CUmemorytype::CU_MEMORYTYPE_HOST;
        let (x, y) = (rect.x * PIXEL_BYTES, rect.y);
        // Both ends are described on both sides, and the memory types say which is read.
        let ((source, source_x, source_y), (target, target_x, target_y)) = match direction {
            CopyDirection::ToDevice => ((host, 0, 0), (ARRAY, x, y)),
            CopyDirection::ToHost => ((ARRAY, x, y), (host, 0, 0)),
        };
        let copy = CUDA_MEMCPY2D {
            srcXInBytes: source_x,
            srcY: source_y,
            srcMemoryType: source,
            srcHost: address as *const c_void,
            srcDevice: 0,
            srcArray: self.array.0,
            srcPitch: pitch,
            dstXInBytes: target_x,
            dstY: target_y,
            dstMemoryType: target,
            dstHost: address as *mut c_void,
            dstDevice: 0,
            dstArray: self.array.0,
            dstPitch: pitch,
            WidthInBytes: rect.width * PIXEL_BYTES,
            Height: rect.height,
        };
        // SAFETY: the array is alive, and the caller vouches for the rows.
        unsafe { cu!(cuMemcpy2DAsync_v2(&copy, stream.raw())) }
    }

    /// Copies from another image, which may be on another GPU.
    pub(crate) fn copy_from(
        &self,
        stream: &Stream,
        to_rect: Rect,
        from: &Self,
        from_rect: Rect,
    ) -> Result<()> {
        let copy = CUDA_MEMCPY3D_PEER {
            srcXInBytes: from_rect.x * PIXEL_BYTES,
            srcY: from_rect.y,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: ARRAY,
            srcHost: ptr::null(),
            srcDevice: 0,
            srcArray: from.array.0,
            srcContext: from.gpu.context()?,
            srcPitch: 0,
            srcHeight: 0,
            dstXInBytes: to_rect.x * PIXEL_BYTES,
            dstY: to_rect.y,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: ARRAY,
            dstHost: ptr::null_mut(),
            dstDevice: 0,
            dstArray: self.array.0,
            dstContext: self.gpu.context()?,
            dstPitch: 0,
            dstHeight: 0,
            WidthInBytes: to_rect.width * PIXEL_BYTES,
            Height: to_rect.height,
            Depth: 1,
        };
        // SAFETY: neither array is destroyed while a stream is busy.
        unsafe { cu!(cuMemcpy3DPeerAsync(&copy, stream.raw())) }
    }
}

impl Memory for Image {}

impl Drop for Image {
    fn drop(&mut self) {
        let (array, surface) = (self.array.0 as usize, self.surface);
        // SAFETY: both are ours, and no command uses them now.
        retire(self.gpu, move || unsafe {
            if surface != 0 {
                api::cuSurfObjectDestroy(surface);
            }
            api::cuArrayDestroy(array as *mut CUarray_st);
        });
    }
}

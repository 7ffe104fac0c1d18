//! The objects that hold memory.

use std::ptr::null_mut;
use std::sync::Arc;

use cl3::ext::*;
use cl3::memory::{
    create_buffer, create_image, create_sub_buffer, get_mem_object_info, release_mem_object,
    retain_mem_object,
};
use memcts_backend::{Error, ImageShape, Memory, NativeBuffer, Ownership, Result};

use crate::context::ClContext;
use crate::error::Called;
use crate::usm::Owner;

/// A USM allocation.
pub(crate) struct Allocation {
    context: Arc<ClContext>,
    address: usize,
}

impl Allocation {
    /// `owner` names a device of the context, if any.
    pub(crate) fn new(
        context: &Arc<ClContext>,
        owner: Owner,
        size: usize,
        align: usize,
    ) -> Result<Self> {
        let (usm, handle) = (&context.usm, context.handle.get());
        Ok(Self {
            context: Arc::clone(context),
            // SAFETY: the context is live, and devices are never released.
            address: unsafe { usm.allocate(handle, owner, size, align) }?,
        })
    }
}

impl Memory for Allocation {
    fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let (usm, handle) = (&self.context.usm, self.context.handle.get());
        // SAFETY: this is the one owner, and the application must not free what is in use.
        unsafe { usm.free(handle, self.address) }
    }
}

/// Host memory on a device whose kernels can already reach all of it, so no driver call is needed.
pub(crate) struct SystemRange(pub(crate) usize);

impl Memory for SystemRange {
    fn address(&self) -> usize {
        self.0
    }
}

/// A buffer or an image. The driver moves it to whichever device of the context uses it.
pub(crate) struct MemObject(cl_mem);

// SAFETY: OpenCL's calls on memory objects are thread-safe.
unsafe impl Send for MemObject {}
// SAFETY: as for `Send`.
unsafe impl Sync for MemObject {}

impl MemObject {
    pub(crate) fn buffer(context: &ClContext, size: usize) -> Result<Self> {
        // SAFETY: the context is live, and there is no host pointer.
        let buffer =
            unsafe { create_buffer(context.handle.get(), CL_MEM_READ_WRITE, size, null_mut()) };
        buffer.map(Self).called("clCreateBuffer")
    }

    pub(crate) fn sub_buffer(buffer: &dyn Memory, origin: usize, size: usize) -> Result<Self> {
        let (buffer, region) = (Self::handle(buffer)?, cl_buffer_region { origin, size });
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        // SAFETY: the buffer is live, and the region is what its kind asks for. No flag inherits all.
        let part = unsafe { create_sub_buffer(buffer, 0, kind, region) };
        part.map(Self).called("clCreateSubBuffer")
    }

    /// # Safety
    /// `native` is a live memory object.
    pub(crate) unsafe fn wrap(
        context: &ClContext,
        native: cl_mem,
        ownership: Ownership,
    ) -> Result<NativeBuffer> {
        let ask = |query| get_mem_object_info(native, query).called("clGetMemObjectInfo");
        if ask(CL_MEM_TYPE)?.to_uint() != CL_MEM_OBJECT_BUFFER
            || ask(CL_MEM_CONTEXT)?.to_ptr() != context.handle.get() as isize
        {
            return Err(Error::invalid("the handle is not a buffer of this context"));
        }
        let size = ask(CL_MEM_SIZE)?.to_size();
        if ownership == Ownership::Kept {
            // SAFETY: the caller's promise.
            unsafe { retain_mem_object(native) }.called("clRetainMemObject")?;
        }
        Ok(NativeBuffer::new(Self(native), size, None))
    }

    pub(crate) fn image(context: &ClContext, shape: ImageShape) -> Result<Self> {
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT32,
        };
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: shape.width,
            image_height: shape.height,
            // SAFETY: the rest are numbers and a handle, for which zero means none.
            ..unsafe { std::mem::zeroed() }
        };
        let (context, flags) = (context.handle.get(), CL_MEM_READ_WRITE);
        // SAFETY: the context is live, and there is no host pointer.
        let image = unsafe { create_image(context, flags, &format, &description, null_mut()) };
        image.map(Self).called("clCreateImage")
    }

    /// The handle of the buffer or image behind `memory`.
    pub(crate) fn handle(memory: &dyn Memory) -> Result<cl_mem> {
        Ok(memory.downcast::<Self>()?.0)
    }

    pub(crate) fn is_sub_buffer(memory: &dyn Memory) -> Result<bool> {
        let parent = get_mem_object_info(Self::handle(memory)?, CL_MEM_ASSOCIATED_MEMOBJECT);
        Ok(parent.called("clGetMemObjectInfo")?.to_ptr() != 0)
    }
}

impl Memory for MemObject {
    fn native_handle(&self) -> usize {
        self.0 as usize
    }
}

impl Drop for MemObject {
    fn drop(&mut self) {
        // SAFETY: this is our one reference; the driver keeps its own for pending commands.
        _ = unsafe { release_mem_object(self.0) };
    }
}

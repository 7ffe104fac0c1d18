//! Reserved addresses, and the physical memory that is mapped at them.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{Access, DeviceId, Export, Import, Memory, Result};

use crate::context::ZeContext;
use crate::descriptor::{self, Descriptor};
use crate::driver::{chain, ze, ze_get};

pub(crate) fn attribute(access: Access) -> ze_memory_access_attribute_t {
    match access {
        Access::None => ZE_MEMORY_ACCESS_ATTRIBUTE_NONE,
        Access::ReadOnly => ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY,
        Access::ReadWrite => ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE,
    }
}

pub(crate) struct Reservation {
    context: Arc<ZeContext>,
    address: usize,
    size: usize,
}

impl Reservation {
    pub(crate) fn new(context: &Arc<ZeContext>, hint: usize, size: usize) -> Result<Self> {
        // SAFETY: the context is live, and a hint replaces nothing.
        let start = unsafe { ze_get!(zeVirtualMemReserve(context.handle, hint as _, size)) }?;
        Ok(Self {
            context: Arc::clone(context),
            address: start as usize,
            size,
        })
    }
}

impl Memory for Reservation {
    fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let (context, start) = (self.context.handle, self.address as _);
        // SAFETY: this is the one owner, and the front has unmapped the range.
        _ = unsafe { ze!(zeVirtualMemFree(context, start, self.size)) };
    }
}

pub(crate) struct Physical {
    context: Arc<ZeContext>,
    pub(crate) handle: ze_physical_mem_handle_t,
    descriptor: Descriptor,
}

impl Physical {
    pub(crate) fn new(
        context: &Arc<ZeContext>,
        device: DeviceId,
        size: usize,
        exportable: bool,
    ) -> Result<Self> {
        let export = descriptor::exportable();
        let next = if exportable { chain(&export) } else { null() };
        // SAFETY: the extension outlives the call.
        unsafe { Self::create(context, device, size, next) }
    }

    pub(crate) fn open(context: &Arc<ZeContext>, device: DeviceId, import: Import) -> Result<Self> {
        let (size, descriptor) = (import.size, import.into_descriptor()?);
        let source = descriptor::importing(&descriptor);
        // SAFETY: the extension and its descriptor outlive the call.
        unsafe { Self::create(context, device, size, chain(&source)) }
    }

    /// # Safety
    /// `next` is null, or an extension of the description.
    unsafe fn create(
        context: &Arc<ZeContext>,
        device: DeviceId,
        size: usize,
        next: *const c_void,
    ) -> Result<Self> {
        let mut description = ze_physical_mem_desc_t {
            pNext: next,
            size,
            ..Default::default()
        };
        let on = context.machine.handle(device);
        // SAFETY: the handles are live, and the caller answers for `next`.
        let handle = unsafe { ze_get!(zePhysicalMemCreate(context.handle, on, &mut description)) }?;
        Ok(Self {
            context: Arc::clone(context),
            handle,
            descriptor: Descriptor::default(),
        })
    }

    pub(crate) fn export(&self) -> Result<Export> {
        let context = self.context.handle;
        self.descriptor.export(|next| {
            let out = &mut ze_physical_mem_properties_t {
                pNext: next,
                ..Default::default()
            };
            // SAFETY: the object is live, and so is the chained structure.
            unsafe { ze!(zePhysicalMemGetProperties(context, self.handle, out)) }
        })
    }
}

impl Memory for Physical {}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: this is the one owner, and the front has unmapped it everywhere.
        _ = unsafe { ze!(zePhysicalMemDestroy(self.context.handle, self.handle)) };
    }
}

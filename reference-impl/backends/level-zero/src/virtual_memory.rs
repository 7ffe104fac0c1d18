//! Reserved addresses, and the physical memory that is mapped at them.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{Access, DeviceId, Export, Import, Memory, Result};

use crate::context::Shared;
use crate::descriptor::{self, Descriptor};
use crate::driver::{chain, output, ze};

pub(crate) fn attribute(access: Access) -> ze_memory_access_attribute_t {
    match access {
        Access::None => ZE_MEMORY_ACCESS_ATTRIBUTE_NONE,
        Access::ReadOnly => ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY,
        Access::ReadWrite => ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE,
    }
}

pub(crate) struct Reservation {
    context: Arc<Shared>,
    address: usize,
    size: usize,
}

impl Reservation {
    pub(crate) fn new(context: &Arc<Shared>, hint: usize, size: usize) -> Result<Self> {
        // SAFETY: the context is live, and a hint replaces nothing.
        let start = output(|out| unsafe {
            ze!(zeVirtualMemReserve(context.handle, hint as _, size, out))
        })?;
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
        // SAFETY: this is the one owner, and the front has unmapped the range.
        _ = unsafe {
            ze!(zeVirtualMemFree(
                self.context.handle,
                self.address as _,
                self.size
            ))
        };
    }
}

pub(crate) struct Physical {
    context: Arc<Shared>,
    pub(crate) handle: ze_physical_mem_handle_t,
    descriptor: Descriptor,
}

impl Physical {
    pub(crate) fn new(
        context: &Arc<Shared>,
        device: DeviceId,
        size: usize,
        exportable: bool,
    ) -> Result<Self> {
        let export = descriptor::exportable();
        // SAFETY: the extension outlives the call.
        unsafe {
            Self::create(
                context,
                device,
                size,
                if exportable { chain(&export) } else { null() },
            )
        }
    }

    pub(crate) fn open(context: &Arc<Shared>, device: DeviceId, import: &Import) -> Result<Self> {
        let source = descriptor::importing(import)?;
        // SAFETY: the extension and its descriptor outlive the call.
        unsafe { Self::create(context, device, import.size, chain(&source)) }
    }

    /// # Safety
    /// `next` is null, or an extension of the description.
    unsafe fn create(
        context: &Arc<Shared>,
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
        let handle = output(|out| unsafe {
            ze!(zePhysicalMemCreate(
                context.handle,
                on,
                &mut description,
                out
            ))
        })?;
        Ok(Self {
            context: Arc::clone(context),
            handle,
            descriptor: Descriptor::default(),
        })
    }

    pub(crate) fn export(&self) -> Result<Export> {
        self.descriptor.export(|next| {
            let mut properties = ze_physical_mem_properties_t {
                pNext: next,
                ..Default::default()
            };
            // SAFETY: the object is live, and so is the chained structure.
            unsafe {
                ze!(zePhysicalMemGetProperties(
                    self.context.handle,
                    self.handle,
                    &mut properties
                ))
            }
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

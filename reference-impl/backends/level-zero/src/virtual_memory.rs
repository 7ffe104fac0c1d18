//! Reserved addresses, and the physical memory that is mapped at them.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::null;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{Access, DeviceId, Error, Export, Import, Memory, Result};
use parking_lot::Mutex;

use crate::context::ZeContext;
use crate::descriptor::{self, Descriptor, Loan};
use crate::driver::{chain, ze, ze_get};

fn attribute(access: Access) -> ze_memory_access_attribute_t {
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
    handle: ze_physical_mem_handle_t,
    descriptor: Descriptor,
    /// What it was opened from.
    loan: Option<Loan>,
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
        let (mut opened, loan) = Loan::lend(&descriptor, |source| {
            // SAFETY: the extension and its descriptor outlive the call.
            unsafe { Self::create(context, device, size, chain(source)) }
        })?;
        opened.loan = loan;
        Ok(opened)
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
            loan: None,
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
        let destroy = || _ = unsafe { ze!(zePhysicalMemDestroy(self.context.handle, self.handle)) };
        match self.loan.take() {
            Some(loan) => loan.end(destroy),
            None => destroy(),
        }
    }
}

#[derive(Clone, Copy)]
struct Mapping {
    size: usize,
    physical: ze_physical_mem_handle_t,
    offset: usize,
}

impl Mapping {
    fn make(self, context: &ZeContext, address: usize, access: Access) -> Result<()> {
        let Self {
            size,
            physical,
            offset,
        } = self;
        // SAFETY: the front has checked that the range is reserved and free, and keeps the memory.
        unsafe {
            ze!(zeVirtualMemMap(
                context.handle,
                address as _,
                size,
                physical,
                offset,
                attribute(access)
            ))
        }
    }

    fn remove(self, context: &ZeContext, address: usize) -> Result<()> {
        // SAFETY: the range is one mapping.
        unsafe { ze!(zeVirtualMemUnmap(context.handle, address as _, self.size)) }
    }
}

/// A context's mappings by address, which are needed to work around Intel's driver.
#[derive(Default)]
pub(crate) struct Mappings(Mutex<BTreeMap<usize, Mapping>>);

impl Mappings {
    pub(crate) fn map(
        &self,
        context: &ZeContext,
        address: usize,
        size: usize,
        physical: &Physical,
        offset: usize,
        access: Access,
    ) -> Result<()> {
        let (mut all, physical) = (self.0.lock(), physical.handle);
        let mapping = Mapping {
            size,
            physical,
            offset,
        };
        mapping.make(context, address, access).map_err(|error| {
            // Level Zero promises no aliases, and has no query for them.
            if all.values().any(|other| other.physical == physical) {
                Error::unsupported(&format!("mapping physical memory twice ({error})"))
            } else {
                error
            }
        })?;
        all.insert(address, mapping);
        Ok(())
    }

    /// The front has checked that a mapping starts at `address`.
    pub(crate) fn unmap(&self, context: &ZeContext, address: usize) -> Result<()> {
        let mut all = self.0.lock();
        all[&address].remove(context, address)?;
        all.remove(&address);
        Ok(())
    }

    pub(crate) fn set_access(
        &self,
        context: &ZeContext,
        address: usize,
        size: usize,
        access: Access,
    ) -> Result<()> {
        match self.0.lock().get(&address) {
            // Intel's driver would map it again from offset 0.
            Some(mapping) if mapping.offset != 0 && mapping.size == size => {
                mapping.remove(context, address)?;
                mapping.make(context, address, access)
            }
            // SAFETY: the front has checked that the range is mapped.
            _ => unsafe {
                ze!(zeVirtualMemSetAccessAttribute(
                    context.handle,
                    address as _,
                    size,
                    attribute(access)
                ))
            },
        }
    }
}

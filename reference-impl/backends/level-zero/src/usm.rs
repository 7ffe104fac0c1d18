//! USM, and host memory that is imported or registered.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{Access, DeviceId, Error, Export, Import, Memory, Result, UsmKind};

use crate::context::Shared;
use crate::descriptor::{self, Descriptor};
use crate::driver::{chain, check, output, ze};

/// Anything that `zeMemFree` frees.
pub(crate) struct Allocation {
    context: Arc<Shared>,
    address: usize,
    descriptor: Descriptor,
}

impl Allocation {
    fn made_by(
        context: &Arc<Shared>,
        call: impl FnOnce(&mut *mut c_void) -> Result<()>,
    ) -> Result<Self> {
        Ok(Self {
            address: output(call)? as usize,
            context: Arc::clone(context),
            descriptor: Descriptor::default(),
        })
    }

    pub(crate) fn new(
        context: &Arc<Shared>,
        kind: UsmKind,
        size: usize,
        align: usize,
    ) -> Result<Self> {
        let (handle, machine) = (context.handle, &context.machine);
        let on_host = ze_host_mem_alloc_desc_t::default();
        let mut on_device = ze_device_mem_alloc_desc_t::default();
        let exportable = descriptor::exportable();
        // SAFETY: the handles are live, and the descriptions outlive the calls.
        Self::made_by(context, |out| unsafe {
            match kind {
                UsmKind::Host => ze!(zeMemAllocHost(handle, &on_host, size, align, out)),
                UsmKind::Shared(device) => {
                    let device = machine.handle(device);
                    ze!(zeMemAllocShared(
                        handle, &on_device, &on_host, size, align, device, out
                    ))
                }
                UsmKind::Device(device) => {
                    // UR does not say in advance which allocations will be exported.
                    if machine.devices[device.0].info.features.ipc_memory {
                        on_device.pNext = chain(&exportable);
                    }
                    ze!(zeMemAllocDevice(
                        handle,
                        &on_device,
                        size,
                        align,
                        machine.handle(device),
                        out
                    ))
                }
            }
        })
    }

    /// # Safety
    /// The range is whole pages, and stays mapped until the result is dropped.
    pub(crate) unsafe fn register(
        context: &Arc<Shared>,
        address: usize,
        size: usize,
        access: Access,
    ) -> Result<Self> {
        let range = ze_external_memmap_sysmem_ext_desc_t {
            pSystemMemory: address as _,
            size: size as u64,
            ..Default::default()
        };
        let description = ze_host_mem_alloc_desc_t {
            pNext: chain(&range),
            flags: if access == Access::ReadOnly {
                ZE_HOST_MEM_ALLOC_FLAG_MEM_READ_ONLY
            } else {
                0
            },
            ..Default::default()
        };
        // SAFETY: the caller's promise.
        let registered = Self::made_by(context, |out| unsafe {
            ze!(zeMemAllocHost(context.handle, &description, size, 1, out))
        })?;
        if registered.address != address {
            return Err(Error::unsupported(
                "registering host memory at its own address",
            ));
        }
        Ok(registered)
    }

    pub(crate) fn open(context: &Arc<Shared>, device: DeviceId, import: &Import) -> Result<Self> {
        let source = descriptor::importing(import)?;
        let description = ze_device_mem_alloc_desc_t {
            pNext: chain(&source),
            ..Default::default()
        };
        let (device, size) = (context.machine.handle(device), import.size);
        // SAFETY: the handles and the descriptor are live.
        unsafe {
            let opened = Self::made_by(context, |out| {
                ze!(zeMemAllocDevice(
                    context.handle,
                    &description,
                    size,
                    0,
                    device,
                    out
                ))
            })?;
            // Some drivers leave opened memory out of a kernel's indirect access.
            ze!(zeContextMakeMemoryResident(
                context.handle,
                device,
                opened.address as _,
                size
            ))?;
            Ok(opened)
        }
    }

    pub(crate) fn export(&self) -> Result<Export> {
        self.descriptor.export(|next| {
            let mut properties = ze_memory_allocation_properties_t {
                pNext: next,
                ..Default::default()
            };
            let (context, pointer) = (self.context.handle, self.address as _);
            // SAFETY: the allocation is live, and so is the chained structure.
            unsafe {
                ze!(zeMemGetAllocProperties(
                    context,
                    pointer,
                    &mut properties,
                    null_mut()
                ))
            }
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
        // SAFETY: this is the one owner, and the application must not free what is in use.
        _ = unsafe { ze!(zeMemFree(self.context.handle, self.address as _)) };
    }
}

/// A host range that the driver has pinned for copies.
pub(crate) struct Imported {
    driver: ze_driver_handle_t,
    release: zexDriverReleaseImportedPointer,
    address: usize,
}

impl Imported {
    /// # Safety
    /// The range stays mapped until the result is dropped.
    pub(crate) unsafe fn new(context: &Shared, address: usize, size: usize) -> Result<Self> {
        let driver = &context.machine.driver;
        let (import, release) = driver
            .import
            .ok_or_else(|| Error::unsupported("importing host memory"))?;
        // SAFETY: the caller's promise.
        check("zexDriverImportExternalPointer", unsafe {
            import(driver.handle, address as _, size)
        })?;
        Ok(Self {
            driver: driver.handle,
            release,
            address,
        })
    }
}

impl Memory for Imported {
    fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: drivers last for ever, and this releases what `new` imported.
        unsafe { (self.release)(self.driver, self.address as _) };
    }
}

//! USM, and host memory that is imported or registered.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{
    Access, DeviceId, Error, Export, Import, Memory, NativeBuffer, Ownership, Result, UsmKind,
};

use crate::context::ZeContext;
use crate::descriptor::{self, Descriptor, Loan};
use crate::driver::{chain, check, ze, ze_get};

/// Anything that `zeMemFree` frees.
pub(crate) struct Allocation {
    context: Arc<ZeContext>,
    address: usize,
    descriptor: Descriptor,
}

impl Allocation {
    fn owning(context: &Arc<ZeContext>, pointer: *mut c_void) -> Self {
        Self {
            address: pointer as usize,
            context: Arc::clone(context),
            descriptor: Descriptor::default(),
        }
    }

    pub(crate) fn new(
        context: &Arc<ZeContext>,
        kind: UsmKind,
        size: usize,
        align: usize,
    ) -> Result<Self> {
        let (owner, machine) = (context.handle, &context.machine);
        let host = ze_host_mem_alloc_desc_t::default();
        let mut local = ze_device_mem_alloc_desc_t::default();
        let exportable = descriptor::exportable();
        // SAFETY: the handles are live, and the descriptions outlive the calls.
        let pointer = unsafe {
            match kind {
                UsmKind::Host => ze_get!(zeMemAllocHost(owner, &host, size, align)),
                UsmKind::Shared(device) => {
                    let device = machine.handle(device);
                    ze_get!(zeMemAllocShared(owner, &local, &host, size, align, device))
                }
                UsmKind::Device(device) => {
                    let device = &machine.devices[device.0];
                    // UR does not say in advance which allocations will be exported.
                    if device.info.features.ipc_memory {
                        local.pNext = chain(&exportable);
                    }
                    ze_get!(zeMemAllocDevice(owner, &local, size, align, device.handle))
                }
            }
        };
        Ok(Self::owning(context, pointer?))
    }

    /// # Safety
    /// The range is whole pages, and stays mapped until the result is dropped.
    pub(crate) unsafe fn register(
        context: &Arc<ZeContext>,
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
        let pointer = unsafe { ze_get!(zeMemAllocHost(context.handle, &description, size, 1)) }?;
        let registered = Self::owning(context, pointer);
        if registered.address != address {
            return Err(Error::unsupported(
                "registering host memory at its own address",
            ));
        }
        Ok(registered)
    }

    pub(crate) fn open(context: &Arc<ZeContext>, device: DeviceId, import: Import) -> Result<Self> {
        let (size, descriptor) = (import.size, import.into_descriptor()?);
        let (owner, device) = (context.handle, context.machine.handle(device));
        // SAFETY: the handles and the descriptor are live.
        unsafe {
            // No driver closes the descriptor of USM later, so the loan ends here.
            let (pointer, _) = Loan::lend(&descriptor, |source| {
                let description = ze_device_mem_alloc_desc_t {
                    pNext: chain(source),
                    ..Default::default()
                };
                ze_get!(zeMemAllocDevice(owner, &description, size, 0, device))
            })?;
            let opened = Self::owning(context, pointer);
            // Some drivers leave opened memory out of a kernel's indirect access.
            ze!(zeContextMakeMemoryResident(owner, device, pointer, size))?;
            Ok(opened)
        }
    }

    pub(crate) fn export(&self) -> Result<Export> {
        let (context, pointer) = (self.context.handle, self.address as _);
        self.descriptor.export(|next| {
            let out = &mut ze_memory_allocation_properties_t {
                pNext: next,
                ..Default::default()
            };
            // SAFETY: the allocation is live, and so is the chained structure.
            unsafe { ze!(zeMemGetAllocProperties(context, pointer, out, null_mut())) }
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

/// An allocation that the application frees itself.
struct Borrowed(usize);

impl Memory for Borrowed {
    fn address(&self) -> usize {
        self.0
    }
}

/// Makes a buffer of an allocation that the application made with the driver.
pub(crate) fn wrap(
    context: &Arc<ZeContext>,
    address: usize,
    ownership: Ownership,
) -> Result<NativeBuffer> {
    let (pointer, mut base, mut size) = (address as *mut c_void, null_mut(), 0);
    // SAFETY: the query takes any pointer.
    unsafe {
        ze!(zeMemGetAddressRange(
            context.handle,
            pointer,
            &mut base,
            &mut size
        ))
    }?;
    if base != pointer {
        return Err(Error::invalid(
            "the handle is not the start of an allocation",
        ));
    }
    let device = context.owner_of(address)?;
    Ok(match ownership {
        Ownership::Transferred => {
            NativeBuffer::new(Allocation::owning(context, pointer), size, device)
        }
        _ => NativeBuffer::new(Borrowed(address), size, device),
    })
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
    pub(crate) unsafe fn new(context: &ZeContext, address: usize, size: usize) -> Result<Self> {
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

//! Reserved addresses, physical memory and its export, and mappings of one at the other.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use cudarc::driver::sys::{
    CUmemAccess_flags, CUmemAccessDesc, CUmemAllocationGranularity_flags,
    CUmemAllocationHandleType, CUmemAllocationProp, CUmemAllocationType,
    CUmemGenericAllocationHandle, CUmemLocation, CUmemLocationType,
};
use memcts_backend::{Access, Error, Memory, Result};
use parking_lot::Mutex;

use crate::driver::{api, cu};
use crate::gpu::Gpu;

const DESCRIPTOR: CUmemAllocationHandleType =
    CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

fn location(gpu: &Gpu) -> CUmemLocation {
    CUmemLocation {
        type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
        id: gpu.device,
    }
}

fn properties(gpu: &Gpu, exportable: bool) -> CUmemAllocationProp {
    // SAFETY: zero is valid in every field, and asks for the defaults.
    let mut properties: CUmemAllocationProp = unsafe { mem::zeroed() };
    properties.type_ = CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = location(gpu);
    if exportable {
        properties.requestedHandleTypes = DESCRIPTOR;
    }
    properties
}

pub(crate) fn granularity(gpu: &Gpu) -> Result<usize> {
    let minimum = CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
    let properties = properties(gpu, gpu.info.features.ipc_physical_memory);
    let mut bytes = 0;
    // SAFETY: the call reads the properties and writes one integer.
    unsafe {
        cu!(cuMemGetAllocationGranularity(
            &mut bytes,
            &properties,
            minimum
        ))
    }?;
    Ok(bytes)
}

pub(crate) struct Reservation {
    address: u64,
    size: usize,
}

impl Reservation {
    pub(crate) fn new(gpu: &Gpu, hint: usize, size: usize) -> Result<Self> {
        // The driver refuses a hint that it could not use, where UR ignores it.
        let usable = hint.is_multiple_of(granularity(gpu)?);
        let (mut address, hint) = (0, if usable { hint as u64 } else { 0 });
        // SAFETY: the call writes one address.
        unsafe { cu!(cuMemAddressReserve(&mut address, size, 0, hint, 0)) }?;
        Ok(Self { address, size })
    }
}

impl Memory for Reservation {
    fn address(&self) -> usize {
        self.address as usize
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the range is exactly what was reserved.
        unsafe { api::cuMemAddressFree(self.address, self.size) };
    }
}

pub(crate) struct Physical {
    gpu: &'static Gpu,
    handle: CUmemGenericAllocationHandle,
    size: usize,
}

impl Physical {
    pub(crate) fn new(gpu: &'static Gpu, size: usize, exportable: bool) -> Result<Self> {
        let (mut handle, properties) = (0, properties(gpu, exportable));
        // SAFETY: the call reads the properties and writes one handle.
        unsafe { cu!(cuMemCreate(&mut handle, size, &properties, 0)) }?;
        Ok(Self { gpu, handle, size })
    }

    /// The driver cannot tell the size of opened memory, so the handle brings it.
    pub(crate) fn open(gpu: &'static Gpu, descriptor: OwnedFd, size: usize) -> Result<Self> {
        let (mut handle, shared) = (0, descriptor.as_raw_fd() as usize as *mut c_void);
        // SAFETY: the descriptor is open, and the driver does not keep it.
        unsafe {
            cu!(cuMemImportFromShareableHandle(
                &mut handle,
                shared,
                DESCRIPTOR
            ))
        }?;
        Ok(Self { gpu, handle, size })
    }

    pub(crate) fn export(&self) -> Result<OwnedFd> {
        let mut descriptor: RawFd = -1;
        let out = (&raw mut descriptor).cast();
        self.gpu.enter()?;
        // SAFETY: each call writes a new descriptor, which is ours to close.
        unsafe {
            cu!(cuMemExportToShareableHandle(
                out,
                self.handle,
                DESCRIPTOR,
                0
            ))?;
            Ok(OwnedFd::from_raw_fd(descriptor))
        }
    }

    pub(crate) fn check_whole(&self, offset: usize, size: usize) -> Result<()> {
        if (offset, size) == (0, self.size) {
            return Ok(());
        }
        let message = "CUDA maps physical memory only whole: cuMemMap takes no offset or part";
        Err(Error::unavailable(message))
    }
}

impl Memory for Physical {}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and is released once.
        unsafe { api::cuMemRelease(self.handle) };
    }
}

/// A context's mappings, by address.
#[derive(Default)]
pub(crate) struct CuMappings(Mutex<BTreeMap<usize, CuMapping>>);

struct CuMapping {
    size: usize,
    /// The GPUs that can reach the memory. CUDA grants access to each by name.
    users: Vec<CUmemLocation>,
}

impl CuMappings {
    /// Maps all of `physical` for those of `gpus` that can reach it.
    pub(crate) fn map(
        &self,
        address: usize,
        physical: &Physical,
        gpus: &[&Gpu],
        access: Access,
    ) -> Result<()> {
        let mut users = Vec::new();
        for gpu in gpus {
            if gpu.id == physical.gpu.id || gpu.can_access(physical.gpu)? {
                users.push(location(gpu));
            }
        }
        let size = physical.size;
        // SAFETY: the front has checked that the range is reserved and not mapped.
        unsafe { cu!(cuMemMap(address as u64, size, 0, physical.handle, 0)) }?;
        let mapping = CuMapping { size, users };
        if let Err(error) = mapping.grant(address, access) {
            return self.unmap(address, size).and(Err(error));
        }
        self.0.lock().insert(address, mapping);
        Ok(())
    }

    pub(crate) fn unmap(&self, address: usize, size: usize) -> Result<()> {
        self.0.lock().remove(&address);
        // SAFETY: the range is exactly one mapping.
        unsafe { cu!(cuMemUnmap(address as u64, size)) }
    }

    pub(crate) fn set_access(&self, address: usize, size: usize, access: Access) -> Result<()> {
        match self.0.lock().get(&address) {
            Some(mapping) if mapping.size == size => mapping.grant(address, access),
            _ => Err(Error::unavailable(
                "CUDA sets access only on whole mappings: cuMemSetAccess takes no part of one",
            )),
        }
    }
}

impl CuMapping {
    fn grant(&self, address: usize, access: Access) -> Result<()> {
        let flags = match access {
            Access::None => CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_NONE,
            Access::ReadOnly => CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READ,
            Access::ReadWrite => CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        let grant = |&location| CUmemAccessDesc { location, flags };
        let grants: Vec<_> = self.users.iter().map(grant).collect();
        let (first, count) = (grants.as_ptr(), grants.len());
        // SAFETY: the call reads `count` grants.
        unsafe { cu!(cuMemSetAccess(address as u64, self.size, first, count)) }
    }
}

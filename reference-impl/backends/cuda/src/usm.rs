//! Unified shared memory, and device USM across processes.

use std::array;
use std::ffi::{c_char, c_void};
use std::ptr;

use cudarc::driver::sys::{
    CU_MEMHOSTALLOC_DEVICEMAP, CU_MEMHOSTALLOC_PORTABLE, CUipcMem_flags, CUipcMemHandle,
    CUmemAttach_flags,
};
use memcts_backend::{
    Error, ErrorKind, Export, Import, Memory, PAYLOAD_BYTES, Payload, Result, UsmKind,
};

use crate::driver::{api, cu};
use crate::gpu::Gpu;
use crate::retire::retire;

/// What the driver aligns every allocation to.
const DRIVER_ALIGNMENT: usize = 256;

pub(crate) struct Usm {
    gpu: &'static Gpu,
    kind: UsmKind,
    /// The driver's allocation.
    base: usize,
    /// `base`, rounded up to the alignment that was asked for.
    address: usize,
}

impl Usm {
    /// Allocates on `gpu`, which has been entered.
    pub(crate) fn allocate(
        gpu: &'static Gpu,
        kind: UsmKind,
        size: usize,
        align: usize,
    ) -> Result<Self> {
        let padded = size.saturating_add(align.saturating_sub(DRIVER_ALIGNMENT));
        let base = match kind {
            UsmKind::Host => allocate_pinned(padded),
            UsmKind::Device(_) => allocate_device(padded),
            UsmKind::Shared(_) => allocate_managed(padded),
        }?;
        Ok(Self {
            gpu,
            kind,
            base,
            address: base.next_multiple_of(align.max(1)),
        })
    }

    pub(crate) fn export(&self) -> Result<Export> {
        let mut handle = CUipcMemHandle { reserved: [0; 64] };
        self.gpu.enter()?;
        // SAFETY: the allocation is alive, and the call writes one handle.
        unsafe { cu!(cuIpcGetMemHandle(&mut handle, self.base as u64)) }?;
        let exported = Exported {
            handle,
            base: self.base,
            address: self.address,
        };
        Ok(Export {
            descriptor: None,
            payload: exported.encode(),
        })
    }
}

impl Memory for Usm {
    fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Usm {
    fn drop(&mut self) {
        let (kind, base) = (self.kind, self.base);
        // SAFETY: the allocation is ours, and is freed once, by the call that suits it.
        retire(self.gpu, move || unsafe {
            match kind {
                UsmKind::Host => api::cuMemFreeHost(base as *mut c_void),
                UsmKind::Device(_) | UsmKind::Shared(_) => api::cuMemFree_v2(base as u64),
            };
        });
    }
}

/// Host memory that every GPU reaches at its host address.
pub(crate) fn allocate_pinned(size: usize) -> Result<usize> {
    let mut base = ptr::null_mut();
    let flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
    // SAFETY: the call writes one pointer.
    unsafe { cu!(cuMemHostAlloc(&mut base, size, flags)) }.map_err(blame_host)?;
    Ok(base as usize)
}

/// Reports a lack of memory as the host's. The driver has one code for host and device memory.
pub(crate) fn blame_host(error: Error) -> Error {
    match error.kind {
        ErrorKind::OutOfDeviceMemory => Error::new(ErrorKind::OutOfHostMemory, error.message),
        _ => error,
    }
}

fn allocate_device(size: usize) -> Result<usize> {
    let mut base = 0;
    // SAFETY: the call writes one address.
    unsafe { cu!(cuMemAlloc_v2(&mut base, size)) }?;
    Ok(base as usize)
}

fn allocate_managed(size: usize) -> Result<usize> {
    /// Asking how much is free costs more than a small allocation does.
    const WORTH_ASKING: usize = 256 << 20;
    // The driver would grant any size, and then thrash or hang the GPU for everyone on it.
    if size >= WORTH_ASKING {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the call writes two integers.
        unsafe { cu!(cuMemGetInfo_v2(&mut free, &mut total)) }?;
        if size > free {
            let message = format!("{size} bytes of shared USM exceed the GPU's {free} free bytes");
            return Err(Error::new(ErrorKind::OutOfDeviceMemory, message));
        }
    }
    let (mut base, flags) = (0, CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32);
    // SAFETY: the call writes one address.
    unsafe { cu!(cuMemAllocManaged(&mut base, size, flags)) }?;
    Ok(base as usize)
}

/// The payload of a USM handle. The addresses are the exporter's.
struct Exported {
    handle: CUipcMemHandle,
    base: usize,
    address: usize,
}

impl Exported {
    const BASE: usize = size_of::<CUipcMemHandle>();
    const ADDRESS: usize = Self::BASE + size_of::<usize>();

    fn encode(&self) -> Payload {
        let handle = self.handle.reserved.map(|byte| byte as u8);
        let addresses = [self.base, self.address].map(usize::to_ne_bytes);
        let mut payload = [0; PAYLOAD_BYTES];
        payload[..Self::BASE].copy_from_slice(&handle);
        payload[Self::BASE..][..size_of_val(&addresses)].copy_from_slice(addresses.as_flattened());
        payload
    }

    fn decode(payload: &Payload) -> Self {
        let number = |at: usize| usize::from_ne_bytes(array::from_fn(|byte| payload[at + byte]));
        Self {
            handle: CUipcMemHandle {
                reserved: array::from_fn(|at| payload[at] as c_char),
            },
            base: number(Self::BASE),
            address: number(Self::ADDRESS),
        }
    }
}

/// Device USM opened from a handle.
pub(crate) struct OpenedUsm {
    gpu: &'static Gpu,
    /// The address to close. It is `None` in the exporting process, where the driver refuses to
    /// open the handle and the original allocation is used instead.
    opened_base: Option<u64>,
    address: usize,
}

impl OpenedUsm {
    /// Opens on `gpu`, which has been entered.
    pub(crate) fn open(gpu: &'static Gpu, import: &Import) -> Result<Self> {
        let exported = Exported::decode(&import.payload);
        if import.at_home {
            return Ok(Self {
                gpu,
                opened_base: None,
                address: exported.address,
            });
        }
        let mut base = 0;
        let flags = CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32;
        // SAFETY: the front has checked that the handle is intact, and the call writes one address.
        unsafe { cu!(cuIpcOpenMemHandle_v2(&mut base, exported.handle, flags)) }?;
        Ok(Self {
            gpu,
            opened_base: Some(base),
            address: base as usize + (exported.address - exported.base),
        })
    }
}

impl Memory for OpenedUsm {
    fn address(&self) -> usize {
        self.address
    }
}

impl Drop for OpenedUsm {
    fn drop(&mut self) {
        // This is not put off: the exporter may free the memory next, which CUDA leaves undefined
        // while it is open elsewhere.
        if let Some(base) = self.opened_base
            && self.gpu.enter().is_ok()
        {
            // SAFETY: this undoes exactly one opening.
            unsafe { api::cuIpcCloseMemHandle(base) };
        }
    }
}

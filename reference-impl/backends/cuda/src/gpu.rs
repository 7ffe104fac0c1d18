//! One GPU: what it is, and its primary context.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::{fs, ptr};

use cudarc::driver::sys::{
    CUcontext, CUctx_st, CUdevice, CUdevice_attribute, CUevent, CUevent_st, CUuuid,
};
use memcts_backend::{DeviceId, DeviceInfo, DeviceType, Features, Result};

use crate::driver::{CuHandle, Version, cu};

pub(crate) const VENDOR: &str = "NVIDIA Corporation";
const VENDOR_ID: u32 = 0x10DE;

/// A GPU. It lives as long as the process, and so does its primary context once it is started:
/// starting one takes a tenth of a second.
pub(crate) struct Gpu {
    pub(crate) id: DeviceId,
    pub(crate) device: CUdevice,
    pub(crate) info: DeviceInfo,
    context: OnceLock<CuHandle<CUctx_st>>,
    epoch: OnceLock<CuHandle<CUevent_st>>,
}

impl Gpu {
    /// Describes a GPU without starting it.
    pub(crate) fn discover(id: DeviceId, version: Version) -> Result<Self> {
        let mut device = 0;
        // SAFETY: the call writes one integer.
        unsafe { cu!(cuDeviceGet(&mut device, id.0 as i32)) }?;
        Ok(Self {
            id,
            device,
            info: describe(device, version)?,
            context: OnceLock::new(),
            epoch: OnceLock::new(),
        })
    }

    /// The primary context, started on first use.
    pub(crate) fn context(&self) -> Result<CUcontext> {
        if let Some(context) = self.context.get() {
            return Ok(context.0);
        }
        let mut context = ptr::null_mut();
        // SAFETY: the call writes one handle. Threads that race here get the same one.
        unsafe { cu!(cuDevicePrimaryCtxRetain(&mut context, self.device)) }?;
        Ok(self.context.get_or_init(|| CuHandle(context)).0)
    }

    /// Enters this GPU: makes its context current, so that this thread's next driver calls go to
    /// it.
    #[inline]
    pub(crate) fn enter(&self) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { cu!(cuCtxSetCurrent(self.context()?)) }
    }

    /// The completed event from which timestamps count. The GPU has been entered.
    pub(crate) fn epoch(&self) -> Result<CUevent> {
        if let Some(epoch) = self.epoch.get() {
            return Ok(epoch.0);
        }
        let mut event = ptr::null_mut();
        // SAFETY: the event is never destroyed. No queue synchronises with the default stream, so
        // the wait is short.
        unsafe {
            cu!(cuEventCreate(&mut event, 0))?;
            cu!(cuEventRecord(event, ptr::null_mut()))?;
            cu!(cuEventSynchronize(event))?;
        }
        Ok(self.epoch.get_or_init(|| CuHandle(event)).0)
    }

    /// Whether the driver can pin host memory for reading only.
    pub(crate) fn pins_read_only(&self) -> bool {
        let supported = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED;
        attribute(self.device, supported) != 0
    }

    /// Whether the hardware lets this GPU's kernels reach the memory of another.
    pub(crate) fn can_access(&self, peer: &Self) -> Result<bool> {
        let mut can = 0;
        // SAFETY: the call writes one integer.
        unsafe { cu!(cuDeviceCanAccessPeer(&mut can, self.device, peer.device)) }?;
        Ok(can != 0)
    }
}

/// A driver that does not know an attribute does not have the feature, so that gives 0.
fn attribute(device: CUdevice, name: CUdevice_attribute) -> i32 {
    let mut value = 0;
    // SAFETY: the call writes one integer.
    unsafe { cu!(cuDeviceGetAttribute(&mut value, name, device)) }.map_or(0, |()| value)
}

fn describe(device: CUdevice, version: Version) -> Result<DeviceInfo> {
    use CUdevice_attribute::*;
    let attribute = |name| attribute(device, name);
    let has = |feature| attribute(feature) != 0;

    let (mut memory_bytes, mut uuid) = (0, CUuuid { bytes: [0; 16] });
    // SAFETY: each call writes one value, or at most `len` bytes of text.
    let (name, pci_address, uuid) = unsafe {
        cu!(cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
        (
            text(|text, len| cu!(cuDeviceGetName(text, len, device)))?,
            text(|text, len| cu!(cuDeviceGetPCIBusId(text, len, device))),
            cu!(cuDeviceGetUuid_v2(&mut uuid, device)).map(|()| uuid.bytes),
        )
    };

    let pins = has(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED);
    let pins_in_place = pins && has(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM);
    let virtual_memory = has(CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED);
    let integrated = has(CU_DEVICE_ATTRIBUTE_INTEGRATED);
    Ok(DeviceInfo {
        name,
        vendor: VENDOR.to_owned(),
        vendor_id: VENDOR_ID,
        driver_version: match fs::read_to_string("/sys/module/nvidia/version") {
            Ok(module) => format!("{} (CUDA {version})", module.trim()),
            Err(_) => format!("CUDA {version}"),
        },
        device_type: DeviceType::Gpu,
        uuid: uuid.ok().map(|bytes| bytes.map(|byte| byte as u8)),
        pci_address: pci_address.ok().map(|address| address.to_lowercase()),
        integrated,
        memory_bytes: memory_bytes as u64,
        max_allocation_bytes: memory_bytes as u64,
        compute_units: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) as u32,
        max_group_size: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK) as usize,
        features: Features {
            host_usm: true,
            device_usm: true,
            // Without concurrent access, the host faults on managed memory while any kernel runs.
            shared_usm: has(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS),
            concurrent_host_usm: true,
            system_usm: has(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS),
            import: pins,
            register: pins_in_place,
            images: true,
            virtual_memory,
            // Tegra has no cuIpcGetMemHandle.
            ipc_memory: !integrated,
            ipc_physical_memory: virtual_memory
                && has(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED),
            ipc_event: pins_in_place,
            timestamps: true,
        },
        ..DeviceInfo::default()
    })
}

/// The C string that `write` leaves in a buffer of the given length.
fn text(write: impl FnOnce(*mut c_char, i32) -> Result<()>) -> Result<String> {
    let mut buffer = [0_u8; 256];
    write(buffer.as_mut_ptr().cast(), buffer.len() as i32)?;
    Ok(up_to_nul(&buffer))
}

pub(crate) fn up_to_nul(buffer: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(buffer).map_or(buffer, CStr::to_bytes);
    String::from_utf8_lossy(text).into_owned()
}

//! Finding the installed OpenCL platforms.

use std::sync::Arc;

use memcts_backend::{self as backend, DeviceId, DeviceInfo, Error, PlatformInfo, Result};
use opencl3::device::{CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};

use crate::context::Context;
use crate::device::Device;
use crate::error::Called;
use crate::usm::IntelUsm;

pub(crate) fn load() -> Result<Vec<Arc<dyn backend::Platform>>> {
    let installed = match opencl3::platform::get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err(Error::unavailable(
                "libOpenCL.so.1 was not found; install an ICD loader, such as ocl-icd-libopencl1",
            ));
        }
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        other => other.called("clGetPlatformIDs")?,
    };
    if installed.is_empty() {
        return Err(Error::unavailable(
            "no OpenCL driver is registered; install one, such as pocl-opencl-icd, or set \
             OCL_ICD_VENDORS to a folder with an .icd file that names its library",
        ));
    }

    let mut platforms: Vec<_> = installed.into_iter().filter_map(Platform::open).collect();
    if platforms.is_empty() {
        return Err(Error::unavailable(
            "no OpenCL driver has a GPU or CPU device; see what `clinfo` finds",
        ));
    }
    // The loader's order is that of a folder's entries, and target ids must not depend on it.
    platforms.sort_by(|a, b| a.info.name.cmp(&b.info.name));
    Ok(platforms
        .into_iter()
        .map(|platform| Arc::new(platform) as _)
        .collect())
}

struct Platform {
    handle: opencl3::platform::Platform,
    info: PlatformInfo,
    /// Whole devices first, then their parts.
    devices: Vec<Device>,
    intel_usm: Option<IntelUsm>,
}

impl Platform {
    /// `None` for a platform with no usable device, as when its hardware is absent.
    fn open(handle: opencl3::platform::Platform) -> Option<Self> {
        let ids = handle
            .get_devices(CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)
            .ok()?;
        // A context can hold any of the devices, so the extension is used only if all have it.
        let intel_usm = ids.iter().all(|&id| Device::has_intel_usm(id));
        let intel_usm = intel_usm.then(|| IntelUsm::of(handle)).flatten();

        let open = |id| Device::whole(id, intel_usm.is_some());
        let mut devices: Vec<_> = ids.into_iter().filter_map(open).collect();
        let parts: Vec<_> = devices.iter().flat_map(Device::parts).collect();
        devices.extend(parts);
        let info = PlatformInfo {
            name: handle.name().unwrap_or_default(),
            vendor: handle.vendor().unwrap_or_default(),
            version: handle.version().unwrap_or_default(),
        };
        (!devices.is_empty()).then_some(Self {
            handle,
            info,
            devices,
            intel_usm,
        })
    }
}

impl backend::Platform for Platform {
    fn info(&self) -> PlatformInfo {
        self.info.clone()
    }

    fn devices(&self) -> Vec<DeviceInfo> {
        self.devices
            .iter()
            .map(|device| device.info.clone())
            .collect()
    }

    fn shares_atomics_with_host(&self, device: DeviceId) -> bool {
        self.devices[device.0].shares_atomics_with_host(self.intel_usm.is_some())
    }

    fn sub_buffer_alignment(&self, device: DeviceId) -> usize {
        // The size of a `long16` is the least that a device may report.
        let bits = self.devices[device.0].handle.mem_base_addr_align();
        bits.map_or(128, |bits| (bits as usize / 8).max(1))
    }

    fn create_context(&self, devices: &[DeviceId]) -> Result<Arc<dyn backend::Context>> {
        let members = devices.iter().map(|&id| (id, self.devices[id.0].clone()));
        Ok(Arc::new(Context::new(members.collect(), self.intel_usm)?))
    }

    fn native_handle(&self) -> Result<usize> {
        Ok(self.handle.id() as usize)
    }

    fn native_device(&self, device: DeviceId) -> Result<usize> {
        Ok(self.devices[device.0].handle.id() as usize)
    }
}

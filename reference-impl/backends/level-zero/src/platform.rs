//! Finding the GPU drivers, and what each offers beyond the core.

use std::collections::HashSet;
use std::ffi::CStr;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{self as backend, DeviceId, DeviceInfo, Error, PlatformInfo, Result};
use parking_lot::Mutex;

use crate::context::Context;
use crate::device::Device;
use crate::driver::{list, loader, open_loader, text, ze, ze_get, ze_list};

pub(crate) fn load() -> Result<Vec<Arc<dyn backend::Platform>>> {
    open_loader()?;
    let absent = |why: &dyn std::fmt::Display| {
        let cure = "install Intel's GPU driver (libze-intel-gpu1) and check the access to \
                    /dev/dri/renderD*, or simulate a GPU with --soft-level-zero";
        Error::unavailable(format!("Level Zero has no GPU ({why}); {cure}"))
    };
    let mut platforms = Vec::<Arc<dyn backend::Platform>>::new();
    for handle in gpu_drivers().map_err(|error| absent(&error))? {
        let driver = ZeDriver::new(handle)?;
        // SAFETY: the driver is live, and the array has room for `count` devices.
        let handles = unsafe { ze_list!(zeDeviceGet(handle)) }?;
        let described = handles
            .into_iter()
            .map(|device| Device::new(&driver, device).transpose());
        let devices: Vec<_> = described.flatten().collect::<Result<_>>()?;
        if !devices.is_empty() {
            let peers = Mutex::default();
            platforms.push(Arc::new(Platform(Arc::new(Gpus {
                driver,
                devices,
                peers,
            }))));
        }
    }
    if platforms.is_empty() {
        return Err(absent(&"no driver lists one"));
    }
    Ok(platforms)
}

fn gpu_drivers() -> Result<Vec<ze_driver_handle_t>> {
    let mut wanted = ze_init_driver_type_desc_t {
        flags: ZE_INIT_DRIVER_TYPE_FLAG_GPU,
        ..Default::default()
    };
    // SAFETY: each array has room for `count` drivers.
    unsafe {
        // Loaders and drivers before version 1.10 have only the second way.
        list(|count, out| ze!(zeInitDrivers(count, out, &mut wanted))).or_else(|_| {
            ze!(zeInit(ZE_INIT_FLAG_GPU_ONLY))?;
            ze_list!(zeDriverGet())
        })
    }
}

pub(crate) struct ZeDriver {
    pub(crate) handle: ze_driver_handle_t,
    pub(crate) api: ze_api_version_t,
    pub(crate) version: String,
    extensions: Vec<String>,
    /// Intel's functions that pin host memory for copies, and unpin it.
    pub(crate) import: Option<(
        zexDriverImportExternalPointer,
        zexDriverReleaseImportedPointer,
    )>,
}

impl ZeDriver {
    fn new(handle: ze_driver_handle_t) -> Result<Self> {
        // SAFETY: the driver is live, each output has the type due, and so has each function.
        unsafe {
            let version = ze_get!(zeDriverGetProperties(handle))?.driverVersion;
            let extensions = ze_list!(zeDriverGetExtensionProperties(handle))?;
            let import = loader().extension(handle, c"zexDriverImportExternalPointer");
            let release = loader().extension(handle, c"zexDriverReleaseImportedPointer");
            Ok(Self {
                handle,
                api: ze_get!(zeDriverGetApiVersion(handle))?,
                version: format!(
                    "{}.{}.{}",
                    version >> 24,
                    version >> 16 & 0xff,
                    version & 0xffff
                ),
                extensions: extensions
                    .iter()
                    .map(|extension| text(&extension.name))
                    .collect(),
                import: import.zip(release),
            })
        }
    }

    pub(crate) fn has(&self, extension: &CStr) -> bool {
        self.extensions
            .iter()
            .any(|name| name.as_bytes() == extension.to_bytes())
    }
}

/// A driver and its GPUs.
pub(crate) struct Gpus {
    pub(crate) driver: ZeDriver,
    pub(crate) devices: Vec<Device>,
    /// The (device, peer) pairs with access enabled. Level Zero has no such switch: where access
    /// is possible it is on. This only bounds what we promise.
    pub(crate) peers: Mutex<HashSet<(DeviceId, DeviceId)>>,
}

impl Gpus {
    pub(crate) fn handle(&self, device: DeviceId) -> ze_device_handle_t {
        self.devices[device.0].handle
    }

    pub(crate) fn reaches(&self, device: DeviceId, owner: DeviceId) -> Result<bool> {
        let (device, owner) = (self.handle(device), self.handle(owner));
        // SAFETY: devices last for ever.
        Ok(device == owner || unsafe { ze_get!(zeDeviceCanAccessPeer(device, owner)) }? != 0)
    }
}

struct Platform(Arc<Gpus>);

impl backend::Platform for Platform {
    fn info(&self) -> PlatformInfo {
        let api = self.0.driver.api.0;
        PlatformInfo {
            name: "Level Zero".into(),
            vendor: self.0.devices[0].info.vendor.clone(),
            version: format!("{}.{}", api >> 16, api & 0xffff),
        }
    }

    fn devices(&self) -> Vec<DeviceInfo> {
        self.0
            .devices
            .iter()
            .map(|device| device.info.clone())
            .collect()
    }

    fn create_context(&self, devices: &[DeviceId]) -> Result<Arc<dyn backend::Context>> {
        Ok(Arc::new(Context::new(&self.0, devices)?))
    }

    fn can_access_peer(&self, device: DeviceId, peer: DeviceId) -> Result<bool> {
        self.0.reaches(device, peer)
    }

    fn set_peer_access(&self, device: DeviceId, peer: DeviceId, enabled: bool) -> Result<()> {
        let mut peers = self.0.peers.lock();
        if enabled {
            peers.insert((device, peer));
        } else {
            peers.remove(&(device, peer));
        }
        Ok(())
    }

    fn native_handle(&self) -> Result<usize> {
        Ok(self.0.driver.handle.0 as usize)
    }

    fn shares_atomics_with_host(&self, device: DeviceId) -> bool {
        let handle = self.0.handle(device);
        // SAFETY: devices last for ever.
        let access = unsafe { ze_get!(zeDeviceGetMemoryAccessProperties(handle)) };
        access.is_ok_and(|access| {
            access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC != 0
        })
    }

    fn native_device(&self, device: DeviceId) -> Result<usize> {
        Ok(self.0.handle(device).0 as usize)
    }
}

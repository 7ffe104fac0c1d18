//! Backends, their platforms and their devices.

use std::sync::Arc;

use crate::{Context, Error, Result};

/// A backend's entry in the list of backends. The front makes one UR adapter of it.
#[derive(Clone, Copy, Debug)]
pub struct Backend {
    /// The name in target ids and in `MEMCTS_REFERENCE_BACKENDS`, such as `cuda`.
    pub name: &'static str,
    /// The UR backend that it reports.
    pub kind: BackendKind,
    /// Loads the driver. Called at most once, when the platforms are first asked for.
    ///
    /// There is one platform unless some devices cannot share a context, as with two OpenCL
    /// vendors. The error's message says why the backend is absent, and the cure.
    pub load: fn() -> Result<Vec<Arc<dyn Platform>>>,
}

/// The driver API beneath a backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackendKind {
    /// The software device.
    Soft,
    /// The CUDA driver API.
    Cuda,
    /// OpenCL.
    OpenCl,
    /// Level Zero.
    LevelZero,
}

/// A device: its index in [`Platform::devices`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceId(pub usize);

/// What `urPlatformGetInfo` reports.
#[derive(Clone, Debug, Default)]
pub struct PlatformInfo {
    /// The platform's name.
    pub name: String,
    /// Who makes the driver.
    pub vendor: String,
    /// The version of the driver's API.
    pub version: String,
}

/// What sort of processor a device is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceType {
    /// A GPU.
    #[default]
    Gpu,
    /// A CPU.
    Cpu,
}

/// What `urDeviceGetInfo` reports. Fill it with `..Default::default()`, as it may grow.
#[derive(Clone, Debug, Default)]
pub struct DeviceInfo {
    /// The device's name.
    pub name: String,
    /// Who makes it.
    pub vendor: String,
    /// The vendor's PCI id.
    pub vendor_id: u32,
    /// The driver's version.
    pub driver_version: String,
    /// GPU or CPU.
    pub device_type: DeviceType,
    /// The device's UUID, if it has one.
    pub uuid: Option<[u8; 16]>,
    /// Its PCI address, as `0000:3b:00.0`.
    pub pci_address: Option<String>,
    /// Whether it is a GPU that uses the host's memory.
    pub integrated: bool,
    /// Bytes of device memory.
    pub memory_bytes: u64,
    /// The largest single allocation. The front refuses larger ones.
    pub max_allocation_bytes: u64,
    /// How many groups run at once, roughly.
    pub compute_units: u32,
    /// The largest work-group.
    pub max_group_size: usize,
    /// The intermediate language that it takes, such as `SPIR-V_1.2`; empty when none.
    pub il_version: String,
    /// What it can do.
    pub features: Features,
}

/// The optional things that a device can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// Host USM.
    pub host_usm: bool,
    /// Device USM.
    pub device_usm: bool,
    /// Shared USM.
    pub shared_usm: bool,
    /// A running kernel and the host see each other's writes to host USM.
    pub concurrent_host_usm: bool,
    /// Kernels reach plain heap memory.
    pub system_usm: bool,
    /// [`Context::import_host`].
    pub import: bool,
    /// [`Context::register_host`].
    pub register: bool,
    /// 2D images.
    pub images: bool,
    /// Virtual and physical memory.
    pub virtual_memory: bool,
    /// Export and opening of device USM.
    pub ipc_memory: bool,
    /// Export and opening of physical memory.
    pub ipc_physical_memory: bool,
    /// Shared events.
    pub ipc_event: bool,
    /// [`Event::timestamp`](crate::Event::timestamp).
    pub timestamps: bool,
}

/// How memory placed on one endpoint, a device in a context, reaches another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connection {
    /// Only through the host.
    None,
    /// A queue of either endpoint can copy between the two.
    Migratable,
    /// The second uses it as it is.
    Unified,
}

impl Connection {
    /// `Unified` if the second endpoint can use the memory as it is, and otherwise `Migratable`.
    pub fn unified_if(usable: bool) -> Self {
        if usable {
            Self::Unified
        } else {
            Self::Migratable
        }
    }
}

/// The kinds of memory whose connections may differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// From [`Context::create_buffer`].
    Buffer,
    /// From [`Context::create_image`].
    Image,
    /// Device USM.
    DeviceUsm,
}

/// Devices that can share a context.
// The defaults ignore their arguments, whose names are documentation.
#[allow(unused_variables)]
pub trait Platform: Send + Sync {
    /// Names the platform.
    fn info(&self) -> PlatformInfo;

    /// The devices, sub-devices included. Asked once.
    fn devices(&self) -> Vec<DeviceInfo>;

    /// Makes a context over one or more distinct devices.
    fn create_context(&self, devices: &[DeviceId]) -> Result<Arc<dyn Context>>;

    /// Whether atomics of kernels on `device` and of the host can work on one word of host USM.
    fn shares_atomics_with_host(&self, device: DeviceId) -> bool {
        let _ = device;
        false
    }

    /// The bytes that the origin of a sub-buffer must be a multiple of. The default suits a kernel's
    /// widest load.
    fn sub_buffer_alignment(&self, device: DeviceId) -> usize {
        16
    }

    /// Whether kernels on `device` can be given access to the memory of another device, `peer`.
    fn can_access_peer(&self, device: DeviceId, peer: DeviceId) -> Result<bool> {
        Ok(false)
    }

    /// Turns that access on or off, in every present and future context that holds both devices.
    /// Called only where it is possible and changes the state.
    fn set_peer_access(&self, device: DeviceId, peer: DeviceId, enabled: bool) -> Result<()> {
        Err(Error::unsupported("peer access"))
    }

    /// The driver's handle of the platform.
    fn native_handle(&self) -> Result<usize> {
        Err(Error::unsupported("native handles"))
    }

    /// The driver's handle of a device.
    fn native_device(&self, device: DeviceId) -> Result<usize> {
        Err(Error::unsupported("native handles"))
    }
}

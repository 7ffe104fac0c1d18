//! Adapters, platforms and devices. They last as long as the process.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use memcts_backend::{self as backend, Backend, BackendKind, DeviceId, DeviceInfo, Features};
use parking_lot::Mutex;
use ur_sys::*;

use crate::error::{Error, Result, ensure};
use crate::handle::{Object, Ref};

static ADAPTERS: OnceLock<Vec<Ref<Adapter>>> = OnceLock::new();

pub fn install(backends: &[Backend]) {
    let adapter = |&backend| {
        Adapter {
            backend,
            platforms: OnceLock::new(),
        }
        .publish()
    };
    ADAPTERS.get_or_init(|| backends.iter().map(adapter).collect());
}

pub fn adapters() -> &'static [Ref<Adapter>] {
    ADAPTERS.get().map_or(&[], Vec::as_slice)
}

/// One backend.
pub struct Adapter {
    backend: Backend,
    platforms: OnceLock<Result<Vec<Ref<Platform>>>>,
}

impl Adapter {
    /// Loads the driver, the first time. The error says why the backend is absent.
    pub fn platforms(adapter: &Ref<Self>) -> Result<&[Ref<Platform>]> {
        let load = || {
            let drivers = (adapter.backend.load)()?;
            Ok(drivers
                .into_iter()
                .map(|driver| Platform::new(adapter, driver))
                .collect())
        };
        adapter
            .platforms
            .get_or_init(load)
            .as_deref()
            .map_err(Error::clone)
    }

    pub fn ur_backend(&self) -> ur_backend_t {
        match self.backend.kind {
            BackendKind::Cuda => UR_BACKEND_CUDA,
            BackendKind::OpenCl => UR_BACKEND_OPENCL,
            BackendKind::LevelZero => UR_BACKEND_LEVEL_ZERO,
            BackendKind::Soft => UR_BACKEND_UNKNOWN,
        }
    }
}

/// Devices that can share a context.
pub struct Platform {
    pub adapter: Ref<Adapter>,
    pub driver: Arc<dyn backend::Platform>,
    devices: OnceLock<Vec<Ref<Device>>>,
    /// The (device, peer) pairs whose access is on.
    peers: Mutex<BTreeSet<(DeviceId, DeviceId)>>,
}

impl Platform {
    fn new(adapter: &Ref<Adapter>, driver: Arc<dyn backend::Platform>) -> Ref<Self> {
        let adapter = adapter.clone();
        let platform = Self {
            adapter,
            driver,
            devices: OnceLock::new(),
            peers: Mutex::default(),
        }
        .publish();
        let device = |(index, info)| {
            Device {
                platform: platform.clone(),
                id: DeviceId(index),
                info,
            }
            .publish()
        };
        platform.devices.get_or_init(|| {
            platform
                .driver
                .devices()
                .into_iter()
                .enumerate()
                .map(device)
                .collect()
        });
        platform
    }

    pub fn devices(&self) -> &[Ref<Device>] {
        self.devices.get().map_or(&[], Vec::as_slice)
    }
}

/// One device of a platform.
pub struct Device {
    pub platform: Ref<Platform>,
    pub id: DeviceId,
    pub info: DeviceInfo,
}

impl Device {
    pub fn shares_platform_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.platform, &other.platform)
    }

    /// Fails unless the device has a feature.
    pub fn require(&self, feature: fn(&Features) -> bool) -> Result {
        ensure(
            feature(&self.info.features),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "the device lacks this feature",
        )
    }

    pub fn can_allocate(&self, size: usize) -> bool {
        (1..=self.info.max_allocation_bytes).contains(&(size as u64))
    }

    pub fn sub_buffer_alignment(&self) -> usize {
        self.platform.driver.sub_buffer_alignment(self.id)
    }

    /// Whether kernels here can be given access to the memory of `peer`.
    pub fn can_access(&self, peer: &Self) -> Result<bool> {
        if !self.shares_platform_with(peer) || self.id == peer.id {
            return Ok(false);
        }
        Ok(self.platform.driver.can_access_peer(self.id, peer.id)?)
    }

    /// Turns that access on or off. Asking for the present state changes nothing.
    pub fn set_access(&self, peer: &Self, enabled: bool) -> Result {
        let linked = self.can_access(peer)?;
        ensure(
            linked,
            UR_RESULT_ERROR_ADAPTER_SPECIFIC,
            "the device has no peer access to the other",
        )?;
        let pair = (self.id, peer.id);
        let mut peers = self.platform.peers.lock();
        if peers.contains(&pair) != enabled {
            self.platform
                .driver
                .set_peer_access(self.id, peer.id, enabled)?;
            if enabled {
                peers.insert(pair)
            } else {
                peers.remove(&pair)
            };
        }
        Ok(())
    }
}

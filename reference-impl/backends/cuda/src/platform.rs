//! The platform: every GPU that the driver sees, and peer access among them.

use std::collections::HashSet;
use std::sync::Arc;

use memcts_backend::{Context, DeviceId, DeviceInfo, Platform, PlatformInfo, Result};
use parking_lot::Mutex;

use crate::context::CudaContext;
use crate::driver::{self, Version, cu};
use crate::gpu::{Gpu, VENDOR};

/// The pairs (device, peer) where the device's kernels reach the peer's memory.
pub(crate) type PeerPairs = Arc<Mutex<HashSet<(DeviceId, DeviceId)>>>;

struct CudaPlatform {
    version: Version,
    gpus: &'static [Gpu],
    peer_access: PeerPairs,
}

pub(crate) fn load() -> Result<Vec<Arc<dyn Platform>>> {
    let version = driver::load()?;
    let mut count = 0;
    // SAFETY: the call writes one integer.
    unsafe { cu!(cuDeviceGetCount(&mut count)) }?;
    if count <= 0 {
        return Err(driver::no_device());
    }
    let gpus = (0..count as usize).map(|index| Gpu::discover(DeviceId(index), version));
    Ok(vec![Arc::new(CudaPlatform {
        version,
        gpus: gpus.collect::<Result<Vec<_>>>()?.leak(),
        peer_access: PeerPairs::default(),
    })])
}

impl Platform for CudaPlatform {
    fn info(&self) -> PlatformInfo {
        PlatformInfo {
            name: "memcts CUDA".to_owned(),
            vendor: VENDOR.to_owned(),
            version: format!("CUDA {}", self.version),
        }
    }

    fn devices(&self) -> Vec<DeviceInfo> {
        self.gpus.iter().map(|gpu| gpu.info.clone()).collect()
    }

    fn create_context(&self, devices: &[DeviceId]) -> Result<Arc<dyn Context>> {
        let gpus: Vec<_> = devices.iter().map(|id| &self.gpus[id.0]).collect();
        gpus.iter().try_for_each(|gpu| gpu.enter())?;
        Ok(Arc::new(CudaContext {
            gpus,
            peer_access: self.peer_access.clone(),
            mappings: Default::default(),
        }))
    }

    fn can_access_peer(&self, device: DeviceId, peer: DeviceId) -> Result<bool> {
        self.gpus[device.0].can_access(&self.gpus[peer.0])
    }

    fn set_peer_access(&self, device: DeviceId, peer: DeviceId, enabled: bool) -> Result<()> {
        let mut pairs = self.peer_access.lock();
        let context = self.gpus[peer.0].context()?;
        self.gpus[device.0].enter()?;
        if enabled {
            // SAFETY: the peer's context is never released.
            unsafe { cu!(cuCtxEnablePeerAccess(context, 0)) }?;
            pairs.insert((device, peer));
        } else {
            // SAFETY: as above.
            unsafe { cu!(cuCtxDisablePeerAccess(context)) }?;
            pairs.remove(&(device, peer));
        }
        Ok(())
    }

    fn native_device(&self, device: DeviceId) -> Result<usize> {
        Ok(self.gpus[device.0].device as usize)
    }
}

//! The two software platforms.

use std::sync::Arc;

use memcts_backend::{self as backend, DeviceId, DeviceInfo, Features, PlatformInfo, Result};
use memcts_soft_device::{self as device, DeviceSpec, Machine};

use crate::context::Context;

struct Platform {
    machine: Machine,
    /// Whether its devices have import, registration and virtual memory.
    full: bool,
}

pub fn all() -> Vec<Arc<dyn backend::Platform>> {
    let basic = DeviceSpec {
        name: "memcts simulated basic GPU",
        uuid: *b"memcts-soft-solo",
        memory: 16 << 30,
        integrated: false,
        system_memory: false,
        ipc_events: false,
        ipc_usm: false,
        ipc_physical_memory: false,
        peers: Vec::new(),
    };
    vec![
        Arc::new(Platform {
            machine: Machine::default(),
            full: true,
        }),
        Arc::new(Platform {
            machine: Machine::new(vec![basic]),
            full: false,
        }),
    ]
}

/// The software device's name for a device.
pub fn soft(DeviceId(index): DeviceId) -> device::DeviceId {
    device::DeviceId(index)
}

impl backend::Platform for Platform {
    fn info(&self) -> PlatformInfo {
        PlatformInfo {
            name: "memcts software".into(),
            vendor: "memcts".into(),
            version: env!("CARGO_PKG_VERSION").into(),
        }
    }

    fn shares_atomics_with_host(&self, _: DeviceId) -> bool {
        true
    }

    fn devices(&self) -> Vec<DeviceInfo> {
        let describe = |spec: &DeviceSpec| DeviceInfo {
            name: spec.name.into(),
            vendor: "memcts".into(),
            driver_version: env!("CARGO_PKG_VERSION").into(),
            uuid: Some(spec.uuid),
            integrated: spec.integrated,
            memory_bytes: spec.memory,
            max_allocation_bytes: spec.memory,
            compute_units: 1,
            max_group_size: 1024,
            il_version: "SPIR-V_1.2".into(),
            features: Features {
                host_usm: true,
                device_usm: true,
                shared_usm: true,
                concurrent_host_usm: true,
                system_usm: spec.system_memory,
                import: self.full,
                register: self.full,
                images: true,
                virtual_memory: self.full,
                ipc_memory: spec.ipc_usm,
                ipc_physical_memory: spec.ipc_physical_memory,
                ipc_event: spec.ipc_events,
                timestamps: true,
            },
            ..Default::default()
        };
        self.machine
            .devices()
            .map(|device| describe(self.machine.spec(device)))
            .collect()
    }

    fn create_context(&self, _: &[DeviceId]) -> Result<Arc<dyn backend::Context>> {
        Ok(Arc::new(Context::new(self.machine.clone())))
    }

    fn can_access_peer(&self, device: DeviceId, peer: DeviceId) -> Result<bool> {
        Ok(self.machine.can_access_peer(soft(device), soft(peer)))
    }

    fn set_peer_access(&self, device: DeviceId, peer: DeviceId, enabled: bool) -> Result<()> {
        self.machine
            .set_peer_access(soft(device), soft(peer), enabled);
        Ok(())
    }
}

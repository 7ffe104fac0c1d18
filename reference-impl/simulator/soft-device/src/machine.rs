//! The devices of one process and the state that they share.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;

use crate::page_table::PageTable;
use crate::{DeviceId, DeviceSpec, Fault, default_topology};

/// A set of devices with one address space. Clones refer to the same machine.
///
/// Methods that take a [`DeviceId`] panic when it is not in the topology.
#[derive(Clone)]
pub struct Machine(Arc<State>);

struct State {
    devices: Vec<DeviceSpec>,
    faults: Vec<OnceLock<Fault>>,
    enabled_peers: RwLock<HashSet<(DeviceId, DeviceId)>>,
    page_table: RwLock<PageTable>,
}

impl Machine {
    pub fn new(devices: Vec<DeviceSpec>) -> Self {
        Self(Arc::new(State {
            faults: devices.iter().map(|_| OnceLock::new()).collect(),
            devices,
            enabled_peers: RwLock::default(),
            page_table: RwLock::default(),
        }))
    }

    pub fn devices(&self) -> impl ExactSizeIterator<Item = DeviceId> + use<> {
        (0..self.0.devices.len()).map(DeviceId)
    }

    pub fn spec(&self, device: DeviceId) -> &DeviceSpec {
        &self.0.devices[device.0]
    }

    /// The fault that lost `device`, if it is lost.
    pub fn fault(&self, device: DeviceId) -> Option<Fault> {
        self.0.faults[device.0].get().copied()
    }

    /// Whether the topology lets kernels on `device` reach the memory of `peer`, another device.
    pub fn can_access_peer(&self, device: DeviceId, peer: DeviceId) -> bool {
        self.spec(device).peers.contains(&peer)
    }

    /// Turns that access on or off, and returns whether this changed anything.
    /// Copies never need it.
    pub fn set_peer_access(&self, device: DeviceId, peer: DeviceId, enabled: bool) -> bool {
        let mut pairs = self.0.enabled_peers.write();
        if enabled {
            self.can_access_peer(device, peer) && pairs.insert((device, peer))
        } else {
            pairs.remove(&(device, peer))
        }
    }

    /// Whether kernels on `device` reach the memory of `owner` now.
    pub fn reaches(&self, device: DeviceId, owner: DeviceId) -> bool {
        device == owner || self.0.enabled_peers.read().contains(&(device, owner))
    }

    pub(crate) fn lose(&self, device: DeviceId, fault: Fault) -> Fault {
        *self.0.faults[device.0].get_or_init(|| fault)
    }

    pub(crate) fn page_table(&self) -> &RwLock<PageTable> {
        &self.0.page_table
    }
}

impl Default for Machine {
    fn default() -> Self {
        Self::new(default_topology())
    }
}

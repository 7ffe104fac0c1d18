//! The devices of the chosen machine, and the links between them.

use memcts_soft_device::{DeviceId, DeviceSpec, default_topology};
use memcts_ze_options::{Options, Product};

pub fn of(options: Options) -> Vec<DeviceSpec> {
    let product = options.machine.traits().product.as_ref();
    let mut devices = product.map_or_else(default_topology, alike);
    if options.no_peers {
        devices.iter_mut().for_each(|device| device.peers.clear());
    }
    if options.two_way_peers {
        for device in 0..devices.len() {
            for peer in devices[device].peers.clone() {
                devices[peer.0].peers.push(DeviceId(device));
            }
        }
    }
    devices
}

/// Devices of one product, each of which reaches the later ones.
fn alike(product: &Product) -> Vec<DeviceSpec> {
    let model = default_topology().swap_remove(0);
    let device = |index: usize| {
        let mut uuid = *b"memcts-soft-....";
        uuid[12..].copy_from_slice(&(product.device_id << 16 | index as u32).to_be_bytes());
        DeviceSpec {
            name: product.name,
            uuid,
            integrated: product.integrated,
            system_memory: product.system_memory,
            peers: (index + 1..product.count).map(DeviceId).collect(),
            ..model.clone()
        }
    };
    (0..product.count).map(device).collect()
}

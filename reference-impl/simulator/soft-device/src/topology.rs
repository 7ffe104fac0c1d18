//! Which devices a machine has.

/// A device's place in its machine's topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId(pub usize);

/// What one device is and can do.
///
/// The device itself acts on `integrated`, `system_memory` and `peers`. The rest is for the runtime
/// above to advertise and enforce.
#[derive(Clone, Debug)]
pub struct DeviceSpec {
    /// Starts with "memcts simulated", by which reports recognise a simulation.
    pub name: &'static str,
    pub uuid: [u8; 16],
    /// Bytes of memory, and so the largest allocation.
    pub memory: u64,
    /// An integrated device reads zeros and drops writes where a discrete one faults and is lost.
    pub integrated: bool,
    /// Kernels reach all of the host's memory (system shared USM).
    pub system_memory: bool,
    pub ipc_events: bool,
    pub ipc_usm: bool,
    pub ipc_physical_memory: bool,
    /// The devices whose memory this one's kernels reach once peer access is enabled.
    pub peers: Vec<DeviceId>,
}

/// Three devices, between which every capability is both present and absent.
///
/// | | Kind | Event IPC | USM IPC | Physical memory IPC | System memory | Reaches |
/// |---|---|---|---|---|---|---|
/// | 0 | discrete | yes | yes | yes | no | devices 1 and 2 |
/// | 1 | discrete | yes | no | yes | yes | device 0 |
/// | 2 | integrated | no | yes | no | no | |
pub fn default_topology() -> Vec<DeviceSpec> {
    let discrete = DeviceSpec {
        name: "memcts simulated discrete GPU",
        uuid: *b"memcts-soft-gpu0",
        memory: 16 << 30,
        integrated: false,
        system_memory: false,
        ipc_events: true,
        ipc_usm: true,
        ipc_physical_memory: true,
        peers: Vec::new(),
    };
    vec![
        DeviceSpec {
            peers: vec![DeviceId(1), DeviceId(2)],
            ..discrete.clone()
        },
        DeviceSpec {
            name: "memcts simulated discrete GPU with system memory",
            uuid: *b"memcts-soft-gpu1",
            system_memory: true,
            ipc_usm: false,
            peers: vec![DeviceId(0)],
            ..discrete.clone()
        },
        DeviceSpec {
            name: "memcts simulated integrated GPU",
            uuid: *b"memcts-soft-gpu2",
            integrated: true,
            ipc_events: false,
            ipc_physical_memory: false,
            ..discrete
        },
    ]
}

//! What the devices say about themselves.

use super::prelude::*;

/// Intel's adapters choose their code paths by vendor and IP version, so the devices give Intel's.
/// On the mixed machine, a device with event IPC says Battlemage, the first generation for which
/// the adapter offers it. The other says Meteor Lake, for which the v1 adapter batches commands.
const VENDOR_INTEL: u32 = 0x8086;
const IP_BATTLEMAGE: u32 = 0x0500_4000;
const IP_METEOR_LAKE: u32 = 0x0311_8004;

pub const MAX_GROUP_SIZE: u32 = 1024;
pub const SUBGROUP_SIZE: u32 = 16;

pub fn zeDeviceGet(
    driver: Handle<Driver>,
    count: &mut u32,
    devices: Array<ze_device_handle_t>,
) -> Outcome {
    devices.list(
        count,
        &driver.devices.iter().map(Handle::raw).collect::<Vec<_>>(),
    )
}

pub fn zeDeviceGetSubDevices(
    _: Handle<Device>,
    count: &mut u32,
    devices: Array<ze_device_handle_t>,
) -> Outcome {
    devices.list(count, &[])
}

pub fn zeDeviceGetRootDevice(_: Handle<Device>, root: &mut ze_device_handle_t) -> Outcome {
    *root = ze_device_handle_t::NULL;
    Ok(())
}

pub fn zeDeviceGetProperties(
    device: Handle<Device>,
    mut properties: Chained<ze_device_properties_t>,
) -> Outcome {
    let spec = &device.spec;
    if let Some(ip) = properties.extension_mut::<ze_device_ip_version_ext_t>() {
        ip.ipVersion = match device.product() {
            Some(product) => product.ip_version,
            None if spec.ipc_events => IP_BATTLEMAGE,
            None => IP_METEOR_LAKE,
        };
    }
    // The clock counts nanoseconds. The later `stype` asks for ticks a second instead of their length.
    let per_second = properties.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    properties.set(ze_device_properties_t {
        r#type: ZE_DEVICE_TYPE_GPU,
        vendorId: VENDOR_INTEL,
        deviceId: device
            .product()
            .map_or(0xff00 + device.id.0 as u32, |product| product.device_id),
        flags: if spec.integrated {
            ZE_DEVICE_PROPERTY_FLAG_INTEGRATED
        } else {
            0
        },
        coreClockRate: 1000,
        maxMemAllocSize: spec.memory,
        maxHardwareContexts: 1024,
        numThreadsPerEU: 8,
        physicalEUSimdWidth: SUBGROUP_SIZE,
        numEUsPerSubslice: 8,
        numSubslicesPerSlice: 1,
        numSlices: 1,
        timerResolution: if per_second { 1_000_000_000 } else { 1 },
        timestampValidBits: 64,
        kernelTimestampValidBits: 64,
        uuid: ze_device_uuid_t { id: spec.uuid },
        name: c_field(spec.name.as_bytes()),
        ..Default::default()
    })
}

pub fn zeDeviceGetComputeProperties(
    _: Handle<Device>,
    mut properties: Chained<ze_device_compute_properties_t>,
) -> Outcome {
    properties.set(ze_device_compute_properties_t {
        maxTotalGroupSize: MAX_GROUP_SIZE,
        maxGroupSizeX: MAX_GROUP_SIZE,
        maxGroupSizeY: MAX_GROUP_SIZE,
        maxGroupSizeZ: MAX_GROUP_SIZE,
        maxGroupCountX: u32::MAX,
        maxGroupCountY: u32::MAX,
        maxGroupCountZ: u32::MAX,
        maxSharedLocalMemory: 64 << 10,
        numSubGroupSizes: 1,
        subGroupSizes: [SUBGROUP_SIZE, 0, 0, 0, 0, 0, 0, 0],
        ..Default::default()
    })
}

pub fn zeDeviceGetModuleProperties(
    _: Handle<Device>,
    mut properties: Chained<ze_device_module_properties_t>,
) -> Outcome {
    properties.set(ze_device_module_properties_t {
        spirvVersionSupported: make_version(1, 4),
        flags: ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS,
        fp32flags: ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST,
        maxArgumentsSize: 2048,
        ..Default::default()
    })
}

/// The v1 adapter has to keep a copy engine in step. Only the mixed machine's integrated device has none.
pub fn zeDeviceGetCommandQueueGroupProperties(
    device: Handle<Device>,
    count: &mut u32,
    groups: Array<ze_command_queue_group_properties_t>,
) -> Outcome {
    let copy = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    let group = |flags, pattern| ze_command_queue_group_properties_t {
        flags,
        maxMemoryFillPatternSize: pattern,
        numQueues: 1,
        ..Default::default()
    };
    let mut all = vec![group(
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | copy,
        usize::MAX,
    )];
    match device.product() {
        Some(product) => all.push(group(copy, product.copy_engine_pattern)),
        None if device.spec.integrated => {}
        None => all.push(group(copy, 1)),
    }
    groups.list_chained(count, &all)
}

pub fn zeDeviceGetMemoryProperties(
    device: Handle<Device>,
    count: &mut u32,
    memories: Array<ze_device_memory_properties_t>,
) -> Outcome {
    let memory = ze_device_memory_properties_t {
        maxBusWidth: 64,
        totalSize: device.spec.memory,
        name: c_field(b"DDR"),
        ..Default::default()
    };
    memories.list_chained(count, &[memory])
}

pub fn zeDeviceGetMemoryAccessProperties(
    device: Handle<Device>,
    mut properties: Chained<ze_device_memory_access_properties_t>,
) -> Outcome {
    let when = |condition: bool, flags| if condition { flags } else { 0 };
    let atomic = ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    let concurrent =
        ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT | ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC;
    let usual =
        ZE_MEMORY_ACCESS_CAP_FLAG_RW | atomic | when(device.traits.concurrent_access, concurrent);
    // Where Intel's driver offers the last two kinds at all, it gives them every flag.
    let widest = usual | concurrent;
    let shared_across = device.product().is_none_or(|product| product.tiles);
    properties.set(ze_device_memory_access_properties_t {
        hostAllocCapabilities: usual & !when(!device.traits.host_atomics, atomic),
        deviceAllocCapabilities: usual,
        sharedSingleDeviceAllocCapabilities: usual,
        sharedCrossDeviceAllocCapabilities: when(shared_across, widest),
        sharedSystemAllocCapabilities: when(device.spec.system_memory, widest),
        ..Default::default()
    })
}

pub fn zeDeviceGetCacheProperties(
    _: Handle<Device>,
    count: &mut u32,
    caches: Array<ze_device_cache_properties_t>,
) -> Outcome {
    caches.list_chained(
        count,
        &[ze_device_cache_properties_t {
            cacheSize: 1 << 20,
            ..Default::default()
        }],
    )
}

pub fn zeDeviceGetImageProperties(
    device: Handle<Device>,
    mut properties: Chained<ze_device_image_properties_t>,
) -> Outcome {
    if !device.traits.images {
        return properties.set(Default::default());
    }
    properties.set(ze_device_image_properties_t {
        maxImageDims1D: 16384,
        maxImageDims2D: 16384,
        maxImageDims3D: 2048,
        maxReadImageArgs: 128,
        maxWriteImageArgs: 128,
        ..Default::default()
    })
}

pub fn zeDeviceGetExternalMemoryProperties(
    _: Handle<Device>,
    mut properties: Chained<ze_device_external_memory_properties_t>,
) -> Outcome {
    properties.set(ze_device_external_memory_properties_t {
        memoryAllocationImportTypes: super::DESCRIPTOR_TYPES,
        memoryAllocationExportTypes: super::DESCRIPTOR_TYPES,
        ..Default::default()
    })
}

fn reaches(device: &Device, peer: &Device) -> bool {
    device.id == peer.id || device.spec.peers.contains(&peer.id)
}

pub fn zeDeviceGetP2PProperties(
    device: Handle<Device>,
    peer: Handle<Device>,
    properties: &mut ze_device_p2p_properties_t,
) -> Outcome {
    properties.flags = match reaches(&device, &peer) {
        true if device.is_tile() => {
            ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS | ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS
        }
        true => ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS,
        false => 0,
    };
    Ok(())
}

pub fn zeDeviceCanAccessPeer(
    device: Handle<Device>,
    peer: Handle<Device>,
    answer: &mut ze_bool_t,
) -> Outcome {
    *answer = reaches(&device, &peer).into();
    Ok(())
}

pub fn zeDeviceGetStatus(device: Handle<Device>) -> Outcome {
    Driver::get()?.check(device.id)
}

pub fn zeDeviceGetGlobalTimestamps(
    _: Handle<Device>,
    on_host: &mut u64,
    on_device: &mut u64,
) -> Outcome {
    *on_host = soft::now();
    *on_device = *on_host;
    Ok(())
}

/// In a domain that no machine has, so that it is never taken for a real GPU's address.
pub fn zeDevicePciGetPropertiesExt(
    device: Handle<Device>,
    properties: &mut ze_pci_ext_properties_t,
) -> Outcome {
    properties.address = ze_pci_address_ext_t {
        domain: 0xffff,
        bus: if device.is_tile() {
            0
        } else {
            device.id.0 as u32
        },
        device: 0,
        function: 0,
    };
    properties.maxSpeed = ze_pci_speed_ext_t {
        genVersion: -1,
        width: -1,
        maxBandwidth: -1,
    };
    Ok(())
}

pub fn zeDeviceSynchronize(device: Handle<Device>) -> Outcome {
    let engines: Vec<_> = device
        .engines
        .lock()
        .iter()
        .filter_map(std::sync::Weak::upgrade)
        .collect();
    engines
        .iter()
        .try_for_each(|engine| engine.synchronize(limit(u64::MAX)))
}

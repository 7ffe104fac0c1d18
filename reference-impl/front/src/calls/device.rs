//! Devices.

use std::ffi::CStr;

use memcts_backend::{DeviceType, Features};

use super::prelude::*;
use crate::info::list;
use crate::platform::{Adapter, Platform};
use crate::selector::{self, Selector};

type Feature = fn(&Features) -> bool;

/// The queries that answer yes or no.
const SUPPORT: [(ur_device_info_t, Feature); 13] = [
    (UR_DEVICE_INFO_USM_POOL_SUPPORT, |_| true),
    (UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP, |has| {
        has.device_usm
    }),
    (UR_DEVICE_INFO_AVAILABLE, |_| true),
    (UR_DEVICE_INFO_USM_P2P_SUPPORT_EXP, |_| true),
    (UR_DEVICE_INFO_REUSABLE_EVENTS_SUPPORT_EXP, |_| true),
    (UR_DEVICE_INFO_USM_CONTEXT_MEMCPY_SUPPORT_EXP, |has| {
        has.device_usm
    }),
    (UR_DEVICE_INFO_IMAGE_SUPPORT, |has| has.images),
    (UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT, |has| {
        has.virtual_memory
    }),
    (UR_DEVICE_INFO_USM_HOST_ALLOC_REGISTER_SUPPORT_EXP, |has| {
        has.register
    }),
    (UR_DEVICE_INFO_IPC_MEMORY_SUPPORT_EXP, |has| has.ipc_memory),
    (UR_DEVICE_INFO_IPC_PHYSICAL_MEMORY_SUPPORT_EXP, |has| {
        has.ipc_physical_memory
    }),
    (UR_DEVICE_INFO_IPC_EVENT_SUPPORT_EXP, |has| has.ipc_event),
    (UR_DEVICE_INFO_PER_EVENT_PROFILING_SUPPORT_EXP, |has| {
        has.timestamps
    }),
];

/// The queries that answer with USM access flags, and the flags that each feature sets.
const USM_ACCESS: [(ur_device_info_t, Feature, u32); 6] = {
    const ACCESS: u32 = UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS;
    const CONCURRENT: u32 = UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS;
    [
        (UR_DEVICE_INFO_USM_HOST_SUPPORT, |has| has.host_usm, ACCESS),
        (
            UR_DEVICE_INFO_USM_HOST_SUPPORT,
            |has| has.concurrent_host_usm,
            CONCURRENT,
        ),
        (
            UR_DEVICE_INFO_USM_DEVICE_SUPPORT,
            |has| has.device_usm,
            ACCESS,
        ),
        (
            UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT,
            |has| has.shared_usm,
            ACCESS,
        ),
        (UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT, |_| false, ACCESS),
        (
            UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT,
            |has| has.system_usm,
            ACCESS,
        ),
    ]
};

fn type_of(device: &Device) -> ur_device_type_t {
    match device.info.device_type {
        DeviceType::Gpu => UR_DEVICE_TYPE_GPU,
        DeviceType::Cpu => UR_DEVICE_TYPE_CPU,
    }
}

pub fn urDeviceGet(
    platform: Ref<Platform>,
    wanted: ur_device_type_t,
    room: u32,
    out: Option<Out<ur_device_handle_t>>,
    count: Option<Out<u32>>,
) -> Result {
    list_devices(platform.devices().iter(), wanted, room, out, count)
}

pub fn urDeviceGetSelected(
    platform: Ref<Platform>,
    wanted: ur_device_type_t,
    room: u32,
    out: Option<Out<ur_device_handle_t>>,
    count: Option<Out<u32>>,
) -> Result {
    let text = std::env::var_os(selector::VARIABLE).unwrap_or_default();
    let selector = Selector::parse(&text.to_string_lossy())?;
    let backend = platform.adapter.ur_backend();
    let of_backend = Adapter::platforms(&platform.adapter)?
        .iter()
        .flat_map(|it| it.devices());
    let selected = of_backend.enumerate().filter(|(number, device)| {
        device.platform.handle() == platform.handle()
            && selector.selects(backend, type_of(device), *number)
    });
    list_devices(selected.map(|(_, device)| device), wanted, room, out, count)
}

fn list_devices<'a>(
    devices: impl Iterator<Item = &'a Ref<Device>>,
    wanted: ur_device_type_t,
    room: u32,
    out: Option<Out<ur_device_handle_t>>,
    count: Option<Out<u32>>,
) -> Result {
    wanted.name().or_code(
        UR_RESULT_ERROR_INVALID_ENUMERATION,
        "the device type is unknown",
    )?;
    let no_array = matches!((room, &out), (1.., None));
    ensure(
        !no_array,
        UR_RESULT_ERROR_INVALID_NULL_POINTER,
        "phDevices is null",
    )?;
    let all: Vec<_> = devices
        .filter(|device| {
            [UR_DEVICE_TYPE_ALL, UR_DEVICE_TYPE_DEFAULT, type_of(device)].contains(&wanted)
        })
        .map(|device| device.handle())
        .collect();
    list(&all, room, out, count)
}

pub fn urDeviceGetInfo(device: Ref<Device>, query: ur_device_info_t, reply: Reply) -> Result {
    let info = &device.info;
    if let Some((_, feature)) = SUPPORT.iter().find(|(name, _)| *name == query) {
        return reply.flag(feature(&info.features));
    }
    let rows = USM_ACCESS.iter().filter(|(name, ..)| *name == query);
    let flags = rows.map(|&(_, feature, flag)| if feature(&info.features) { flag } else { 0 });
    if let Some(flags) = flags.reduce(std::ops::BitOr::bitor) {
        let atomics = UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS
            | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS;
        let has_atomics = query == UR_DEVICE_INFO_USM_HOST_SUPPORT
            && device.platform.driver.shares_atomics_with_host(device.id);
        return reply.value(if has_atomics { flags | atomics } else { flags });
    }
    let absent = || unanswered(query.name());
    match query {
        UR_DEVICE_INFO_TYPE => reply.value(type_of(&device)),
        UR_DEVICE_INFO_PLATFORM => reply.value(device.platform.handle()),
        UR_DEVICE_INFO_NAME => reply.text(&info.name),
        UR_DEVICE_INFO_VENDOR => reply.text(&info.vendor),
        UR_DEVICE_INFO_VENDOR_ID => reply.value(info.vendor_id),
        UR_DEVICE_INFO_DRIVER_VERSION => reply.text(&info.driver_version),
        UR_DEVICE_INFO_IL_VERSION => reply.text(&info.il_version),
        UR_DEVICE_INFO_UUID => info.uuid.map_or_else(absent, |uuid| reply.value(uuid)),
        UR_DEVICE_INFO_PCI_ADDRESS => info
            .pci_address
            .as_ref()
            .map_or_else(absent, |pci| reply.text(pci)),
        UR_DEVICE_INFO_IS_INTEGRATED_GPU => reply.flag(info.integrated),
        UR_DEVICE_INFO_HOST_UNIFIED_MEMORY => reply.flag(matches!(
            (info.integrated, info.device_type),
            (true, _) | (_, DeviceType::Cpu)
        )),
        UR_DEVICE_INFO_GLOBAL_MEM_SIZE => reply.value(info.memory_bytes),
        UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE => reply.value(info.max_allocation_bytes),
        UR_DEVICE_INFO_MAX_COMPUTE_UNITS => reply.value(info.compute_units),
        UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE => reply.value(info.max_group_size),
        UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN => reply.value(8 * device.sub_buffer_alignment() as u32),
        UR_DEVICE_INFO_QUEUE_PROPERTIES => reply.value(match info.features.timestamps {
            true => UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE | UR_QUEUE_FLAG_PROFILING_ENABLE,
            false => UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        }),
        _ => absent(),
    }
}

pub fn urDeviceGetNativeHandle(device: Ref<Device>, out: Out<ur_native_handle_t>) -> Result {
    out.set(device.platform.driver.native_device(device.id)?)
}

pub fn urDevicePartition(
    _: Ref<Device>,
    _: &ur_device_partition_properties_t,
    _: u32,
    _: *mut ur_device_handle_t,
    _: *mut u32,
) -> Result {
    Err(Error::new(
        UR_RESULT_ERROR_DEVICE_PARTITION_FAILED,
        "the reference has no sub-devices",
    ))
}

pub fn urDeviceSelectBinary(
    device: Ref<Device>,
    binaries: List<ur_device_binary_t>,
    count: u32,
    out: Out<u32>,
) -> Result {
    ensure(
        count != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there is no binary",
    )?;
    let wanted = match device.platform.adapter.ur_backend() {
        UR_BACKEND_CUDA => Some(UR_DEVICE_BINARY_TARGET_NVPTX64),
        _ => (device.info.il_version.contains("SPIR-V")).then_some(UR_DEVICE_BINARY_TARGET_SPIRV64),
    };
    let suits = |binary: &ur_device_binary_t| {
        let target = binary.pDeviceTargetSpec;
        // SAFETY: the caller names each binary's target with a C string.
        !target.is_null() && Some(unsafe { CStr::from_ptr(target) }) == wanted
    };
    let index = binaries.of(count)?.iter().position(suits);
    out.set(index.or_code(UR_RESULT_ERROR_INVALID_BINARY, "no binary suits the device")? as u32)
}

//! What a GPU is and can do.

use level_zero_sys::*;
use memcts_backend::{DeviceInfo, DeviceType, Features, Result};

use crate::descriptor::DESCRIPTOR_TYPE;
use crate::driver::{text, ze_get, ze_list};
use crate::platform::ZeDriver;

const INTEL: u32 = 0x8086;

pub(crate) struct Device {
    pub(crate) handle: ze_device_handle_t,
    pub(crate) info: DeviceInfo,
    /// The group of engines that runs kernels, and copies too.
    pub(crate) compute_ordinal: u32,
    pub(crate) max_pattern_bytes: usize,
    pub(crate) nanoseconds_per_tick: u64,
}

impl Device {
    /// `None` for a device that is no GPU or runs no kernels.
    pub(crate) fn new(driver: &ZeDriver, handle: ze_device_handle_t) -> Result<Option<Self>> {
        // SAFETY: devices last for ever, and each output has the type and the room due.
        let device = unsafe { ze_get!(zeDeviceGetProperties(handle)) }?;
        // SAFETY: as above.
        let groups = unsafe { ze_list!(zeDeviceGetCommandQueueGroupProperties(handle)) }?;
        let computes = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
        let compute = (0..)
            .zip(groups)
            .find(|(_, group)| group.flags & computes != 0);
        let (Some((compute_ordinal, group)), ZE_DEVICE_TYPE_GPU) = (compute, device.r#type) else {
            return Ok(None);
        };
        Ok(Some(Self {
            handle,
            info: describe(driver, handle, &device)?,
            compute_ordinal,
            max_pattern_bytes: group.maxMemoryFillPatternSize,
            nanoseconds_per_tick: device.timerResolution,
        }))
    }
}

fn describe(
    driver: &ZeDriver,
    handle: ze_device_handle_t,
    device: &ze_device_properties_t,
) -> Result<DeviceInfo> {
    // SAFETY: as in `Device::new`.
    let (memories, compute, modules, pci) = unsafe {
        (
            ze_list!(zeDeviceGetMemoryProperties(handle))?,
            ze_get!(zeDeviceGetComputeProperties(handle))?,
            ze_get!(zeDeviceGetModuleProperties(handle))?,
            ze_get!(zeDevicePciGetPropertiesExt(handle)).ok(),
        )
    };
    let spirv = modules.spirvVersionSupported;
    Ok(DeviceInfo {
        name: text(&device.name),
        vendor: match device.vendorId {
            INTEL => "Intel(R) Corporation".into(),
            other => format!("vendor {other:#06x}"),
        },
        vendor_id: device.vendorId,
        driver_version: driver.version.clone(),
        device_type: DeviceType::Gpu,
        uuid: Some(device.uuid.id),
        pci_address: pci.map(|pci| {
            let at = pci.address;
            format!(
                "{:04x}:{:02x}:{:02x}.{:x}",
                at.domain, at.bus, at.device, at.function
            )
        }),
        integrated: device.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED != 0,
        memory_bytes: memories.iter().map(|memory| memory.totalSize).sum(),
        // Larger allocations need kernels that were built for them.
        max_allocation_bytes: device.maxMemAllocSize,
        compute_units: device.numSlices * device.numSubslicesPerSlice * device.numEUsPerSubslice,
        max_group_size: compute.maxTotalGroupSize as usize,
        il_version: match spirv {
            0 => String::new(),
            _ => format!("SPIR-V_{}.{}", spirv >> 16, spirv & 0xffff),
        },
        features: features(driver, handle)?,
    })
}

fn features(driver: &ZeDriver, handle: ze_device_handle_t) -> Result<Features> {
    // SAFETY: as in `Device::new`.
    let (access, images, external) = unsafe {
        (
            ze_get!(zeDeviceGetMemoryAccessProperties(handle))?,
            ze_get!(zeDeviceGetImageProperties(handle)).unwrap_or_default(),
            ze_get!(zeDeviceGetExternalMemoryProperties(handle)).unwrap_or_default(),
        )
    };
    let reaches = |capabilities| capabilities & ZE_MEMORY_ACCESS_CAP_FLAG_RW != 0;
    let both_ways = external.memoryAllocationExportTypes & external.memoryAllocationImportTypes;
    let shares = both_ways & (DESCRIPTOR_TYPE | ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF) != 0;
    let registers = driver.has(ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME);
    Ok(Features {
        host_usm: reaches(access.hostAllocCapabilities),
        device_usm: reaches(access.deviceAllocCapabilities),
        shared_usm: reaches(access.sharedSingleDeviceAllocCapabilities),
        concurrent_host_usm: access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT
            != 0,
        system_usm: reaches(access.sharedSystemAllocCapabilities),
        import: driver.import.is_some(),
        register: registers,
        images: images.maxImageDims2D > 0 && driver.has(ZE_IMAGE_COPY_EXT_NAME),
        virtual_memory: true,
        ipc_memory: shares,
        // The call that exports it came with this version.
        ipc_physical_memory: shares && driver.api >= ZE_API_VERSION_1_15,
        ipc_event: registers,
        timestamps: true,
    })
}

//! What a device is and can do, and its sub-devices.

use std::sync::Arc;

use cl3::ext::*;
use memcts_backend::{DeviceInfo, DeviceType, Features};

use crate::binaries::Binaries;

/// A device or a sub-device. Sub-devices are never released, as a platform lasts for ever.
#[derive(Clone)]
pub(crate) struct Device {
    pub(crate) handle: opencl3::device::Device,
    pub(crate) info: DeviceInfo,
    /// Shared by a device and its sub-devices.
    pub(crate) binaries: Arc<Binaries>,
}

impl Device {
    pub(crate) fn has_intel_usm(id: cl_device_id) -> bool {
        let extensions = opencl3::device::Device::new(id)
            .extensions()
            .unwrap_or_default();
        extensions
            .split_whitespace()
            .any(|name| name == "cl_intel_unified_shared_memory")
    }

    /// `None` for a device that is switched off or does not answer.
    pub(crate) fn whole(id: cl_device_id, intel_usm: bool) -> Option<Self> {
        let handle = opencl3::device::Device::new(id);
        let info = describe(handle, intel_usm).ok()?;
        handle.available().ok()?.then_some(Self {
            handle,
            info,
            binaries: Binaries::new(handle),
        })
    }

    /// With SVM, concurrent access is what its atomics give.
    pub(crate) fn shares_atomics_with_host(&self, intel_usm: bool) -> bool {
        let atomics = CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
        self.info.features.concurrent_host_usm
            && (!intel_usm || grants(self.handle, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, atomics))
    }

    /// Two sub-devices, or none if the device cannot be split. Two are enough to test a pair.
    pub(crate) fn parts(&self) -> Vec<Self> {
        // PoCL's sub-devices advertise images, and crash the process when their queue touches one.
        if self
            .handle
            .version()
            .is_ok_and(|version| version.to_lowercase().contains("pocl"))
        {
            return Vec::new();
        }
        let schemes = [
            [
                CL_DEVICE_PARTITION_EQUALLY as _,
                (self.info.compute_units / 2) as _,
                0,
            ],
            [
                CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN as _,
                CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE as _,
                0,
            ],
        ];
        let offered = self.handle.partition_properties().unwrap_or_default();
        let usable = schemes
            .iter()
            .filter(|[scheme, amount, _]| offered.contains(scheme) && *amount > 0);
        let mut splits = usable.filter_map(|scheme| self.handle.create_sub_devices(scheme).ok());
        let parts = splits.find(|parts| parts.len() >= 2).unwrap_or_default();

        let describe_part = |(index, part): (usize, opencl3::device::SubDevice)| {
            let handle = opencl3::device::Device::new(part.id());
            std::mem::forget(part);
            let info = DeviceInfo {
                name: format!("{} (sub-device {index})", self.info.name),
                compute_units: handle.max_compute_units().unwrap_or(1),
                memory_bytes: handle.global_mem_size().unwrap_or(self.info.memory_bytes),
                // `--target` matches these, and would otherwise select the whole device as well.
                uuid: None,
                pci_address: None,
                ..self.info.clone()
            };
            Self {
                handle,
                info,
                binaries: Arc::clone(&self.binaries),
            }
        };
        parts
            .into_iter()
            .take(2)
            .enumerate()
            .map(describe_part)
            .collect()
    }
}

fn describe(device: opencl3::device::Device, intel_usm: bool) -> opencl3::Result<DeviceInfo> {
    let is_gpu = device.dev_type()? & CL_DEVICE_TYPE_GPU != 0;
    let usm = if intel_usm {
        intel_usm_features(device)
    } else {
        svm_features(device)
    };
    let pci_address = device.pcibusinfokhr_intel().ok().map(|at| {
        format!(
            "{:04x}:{:02x}:{:02x}.{:x}",
            at.pci_domain, at.pci_bus, at.pci_device, at.pci_function
        )
    });
    Ok(DeviceInfo {
        name: device.name()?.trim().into(),
        vendor: device.vendor()?,
        vendor_id: device.vendor_id()?,
        driver_version: device.driver_version()?,
        device_type: if is_gpu {
            DeviceType::Gpu
        } else {
            DeviceType::Cpu
        },
        uuid: device.uuid_khr().ok(),
        pci_address,
        integrated: is_gpu && device.host_unified_memory().unwrap_or(false),
        memory_bytes: device.global_mem_size()?,
        max_allocation_bytes: device.max_mem_alloc_size()?,
        compute_units: device.max_compute_units()?,
        max_group_size: device.max_work_group_size()?,
        il_version: device.il_version().unwrap_or_default().trim().into(),
        features: Features {
            // OpenCL has no other way to give kernels a host range at its host address.
            import: usm.system_usm,
            register: usm.system_usm,
            images: device.image_support()?,
            timestamps: true,
            ..usm
        },
    })
}

fn grants(device: opencl3::device::Device, query: cl_device_info, capability: cl_ulong) -> bool {
    let bytes = device.get_data(query).unwrap_or_default().try_into();
    bytes.is_ok_and(|bytes| cl_ulong::from_ne_bytes(bytes) & capability != 0)
}

fn intel_usm_features(device: opencl3::device::Device) -> Features {
    let has = |query, capability| grants(device, query, capability);
    let reaches = |query| has(query, CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL);
    Features {
        host_usm: reaches(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL),
        device_usm: reaches(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL),
        shared_usm: reaches(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL),
        system_usm: reaches(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL),
        concurrent_host_usm: has(
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
            CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL,
        ),
        ..Features::default()
    }
}

/// The host may touch coarse-grain SVM only while it is mapped, so it serves only as device USM.
fn svm_features(device: opencl3::device::Device) -> Features {
    let capabilities = device.svm_mem_capability();
    let has = |capability| capabilities & capability != 0;
    let fine_grain = has(CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
    Features {
        host_usm: fine_grain,
        device_usm: has(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
        shared_usm: fine_grain,
        system_usm: has(CL_DEVICE_SVM_FINE_GRAIN_SYSTEM),
        concurrent_host_usm: fine_grain && has(CL_DEVICE_SVM_ATOMICS),
        ..Features::default()
    }
}

//! The machines that the software driver can be, and the traits of each.
//!
//! Every trait names its source in intel/compute-runtime at e37c60bf2a, for Linux. `context.cpp`,
//! `device.cpp` and `kernel_imp.cpp` are those below `level_zero/core/source`.

/// What the software driver simulates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Machine {
    /// Three unlike devices under a lenient driver. No such machine exists.
    #[default]
    Mixed,
    /// Two Arc B580 cards.
    Battlemage,
    /// The integrated GPU of a Core Ultra processor of the first series.
    MeteorLake,
    /// The two tiles of one Data Center GPU Max 1550.
    PonteVecchio,
}

/// A kind of GPU.
#[derive(Debug)]
#[non_exhaustive]
pub struct Product {
    /// The name that each device gives.
    pub name: &'static str,
    /// How many devices the driver lists.
    pub count: usize,
    /// The devices are tiles of one card, so they have one PCI address, and shared USM and atomics
    /// work across them (`getDefaultDeviceHierarchy` in `gfx_core_helper_xe_hpc_core.cpp`;
    /// `getP2PProperties` and `getMemoryAccessProperties` in `device.cpp`).
    pub tiles: bool,
    /// From the `device_ids_configs_*.h` of the product.
    pub device_id: u32,
    /// From `third_party/aot_config_headers`. The adapters choose their code paths by it.
    pub ip_version: u32,
    /// `isIntegratedDevice` in the `hw_info_*.cpp` of the product.
    pub integrated: bool,
    /// Kernels reach all of the host's memory (`Drm::adjustSharedSystemMemCapabilities` in
    /// `drm_neo.cpp`, given a kernel driver that mirrors the processor's addresses).
    pub system_memory: bool,
    /// The longest pattern with which the copy engine fills (`getMaxFillPatternSizeForCopyEngine`
    /// in `l0_gfx_core_helper_*.inl`).
    pub copy_engine_pattern: usize,
}

/// How a machine and its driver behave.
#[derive(Debug)]
#[non_exhaustive]
pub struct Traits {
    /// The value of the option `machine`.
    pub name: &'static str,
    /// What all of its devices are, since each product family gets a driver of its own
    /// (`Driver::initialize` in `driver.cpp`). `None` stands for the software device's default topology.
    pub product: Option<Product>,
    /// Kernels may use atomics on host USM (`getHostMemCapabilitiesValue` in `product_helper.inl`,
    /// and in `os_agnostic_product_helper_pvc.inl`).
    pub host_atomics: bool,
    /// USM advertises concurrent access (`getConcurrentAccessMemCapabilitiesSupported` in
    /// `product_helper.inl`).
    pub concurrent_access: bool,
    /// A page fault on a device aborts the process (`Drm::checkResetStatus` in `drm_neo.cpp`, where
    /// `isDisableScratchPagesSupported`).
    pub aborts_on_fault: bool,
    /// `supportsImages` in the `hw_info_*.cpp` of the product.
    pub images: bool,
    /// A kernel may use an image of a device that it reaches. Intel's driver maps a peer's image
    /// for copies only (`KernelImp::setArgImage` in `kernel_imp.cpp` never calls `getPeerImage`).
    pub peer_images: bool,
    /// Every link between devices works both ways (`Device::updatePeerAccessCache`).
    pub two_way_peers: bool,
    /// Shared USM on the application's own pages is rounded up to a multiple of this many bytes
    /// (`createUnifiedAllocationWithDeviceStorage` in `unified_memory_manager.cpp`).
    pub import_granule: usize,
    /// Such USM must start at a multiple of this many bytes, because device memory is bound at
    /// that address (`xe_vm_bind_ioctl_validate_bo` in Linux's `xe_vm.c`).
    pub import_alignment: usize,
    /// Registered memory has the type `HOST_IMPORTED`, as Level Zero specifies, and not `HOST`
    /// (`Context::parseUSMType` in `context.h`).
    pub imported_type: bool,
    /// Physical memory that is mapped cannot be mapped again (`mapVirtualMem` in `context.cpp`).
    pub refuse_aliases: bool,
    /// A reservation has one access mode, which nothing enforces; a change of mode maps the memory
    /// again from offset 0; and only whole mappings are unmapped (`setVirtualMemAccessAttribute`
    /// and `unMapVirtualMem` in `context.cpp`; `mapPhysicalDeviceMemoryToVirtualMemory` in
    /// `drm_memory_manager.cpp`).
    pub coarse_reservations: bool,
    /// The driver closes a descriptor that it imports: at once for USM (`allocDeviceMem` in
    /// `context.cpp`), and with the object for physical memory (`closeSharedHandle` in
    /// `drm_memory_manager.cpp`).
    pub closes_imports: bool,
}

const PAGE: usize = 4 << 10;
const DEVICE_PAGE: usize = 64 << 10;

const MIXED: Traits = Traits {
    name: "mixed",
    product: None,
    host_atomics: true,
    concurrent_access: true,
    aborts_on_fault: false,
    images: true,
    peer_images: true,
    two_way_peers: false,
    import_granule: PAGE,
    import_alignment: PAGE,
    imported_type: true,
    refuse_aliases: false,
    coarse_reservations: false,
    closes_imports: false,
};

/// What Intel's driver does on every product.
const INTEL: Traits = Traits {
    concurrent_access: false,
    peer_images: false,
    two_way_peers: true,
    imported_type: false,
    refuse_aliases: true,
    coarse_reservations: true,
    closes_imports: true,
    ..MIXED
};

const BATTLEMAGE: Traits = Traits {
    name: "battlemage",
    product: Some(Product {
        name: "memcts simulated Battlemage GPU",
        count: 2,
        tiles: false,
        device_id: 0xe20b,
        ip_version: 0x0500_4000,
        integrated: false,
        system_memory: true,
        copy_engine_pattern: 1,
    }),
    aborts_on_fault: true,
    import_granule: DEVICE_PAGE,
    ..INTEL
};

const METEOR_LAKE: Traits = Traits {
    name: "meteor-lake",
    product: Some(Product {
        name: "memcts simulated Meteor Lake GPU",
        count: 1,
        tiles: false,
        device_id: 0x7d55,
        ip_version: 0x0311_c004,
        integrated: true,
        system_memory: false,
        copy_engine_pattern: 16,
    }),
    ..INTEL
};

const PONTE_VECCHIO: Traits = Traits {
    name: "ponte-vecchio",
    product: Some(Product {
        name: "memcts simulated Ponte Vecchio GPU",
        count: 2,
        tiles: true,
        device_id: 0x0bd5,
        ip_version: 0x030f_0007,
        integrated: false,
        system_memory: false,
        copy_engine_pattern: 1,
    }),
    host_atomics: false,
    aborts_on_fault: true,
    images: false,
    import_granule: DEVICE_PAGE,
    import_alignment: DEVICE_PAGE,
    ..INTEL
};

impl Machine {
    pub(crate) const ALL: [Self; 4] = [
        Self::Mixed,
        Self::Battlemage,
        Self::MeteorLake,
        Self::PonteVecchio,
    ];

    pub fn traits(self) -> &'static Traits {
        match self {
            Self::Mixed => &MIXED,
            Self::Battlemage => &BATTLEMAGE,
            Self::MeteorLake => &METEOR_LAKE,
            Self::PonteVecchio => &PONTE_VECCHIO,
        }
    }
}

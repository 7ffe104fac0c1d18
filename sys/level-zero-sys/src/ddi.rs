//! The driver's side: how the loader finds the entry points behind a handle.

use std::ffi::c_void;

use crate::ze_api_version_t;

structures! {
    /// What every handle of a driver with `ZE_extension_driver_ddi_handles` begins with.
    ze_handle_t {
        pCore: *mut ze_dditable_driver_t,
        pTools: *mut c_void,
        pSysman: *mut c_void,
        pRuntime: *mut c_void,
    }
    /// The core dispatch tables, each an array of function pointers.
    ze_dditable_driver_t {
        version: ze_api_version_t,
        isValidFlag: u8,
        RTASBuilder: *mut c_void,
        RTASBuilderExp: *mut c_void,
        RTASParallelOperation: *mut c_void,
        RTASParallelOperationExp: *mut c_void,
        Global: *mut c_void,
        Driver: *mut c_void,
        DriverExp: *mut c_void,
        Device: *mut c_void,
        DeviceExp: *mut c_void,
        Context: *mut c_void,
        CommandQueue: *mut c_void,
        CommandList: *mut c_void,
        CommandListExp: *mut c_void,
        Image: *mut c_void,
        ImageExp: *mut c_void,
        Mem: *mut c_void,
        MemExp: *mut c_void,
        Fence: *mut c_void,
        EventPool: *mut c_void,
        Event: *mut c_void,
        EventExp: *mut c_void,
        Module: *mut c_void,
        ModuleBuildLog: *mut c_void,
        Kernel: *mut c_void,
        KernelExp: *mut c_void,
        Sampler: *mut c_void,
        PhysicalMem: *mut c_void,
        VirtualMem: *mut c_void,
        FabricVertexExp: *mut c_void,
        FabricEdgeExp: *mut c_void,
        Graph: *mut c_void,
        ExecutableGraph: *mut c_void,
    }
}

//! The one list of entry points.

/// Calls the macro `$callback` once with every entry point, each written as
/// `fn name(argument: Type, ..);`. All of them return [`ur_result_t`](crate::ur_result_t).
///
/// The types are named without a path, so the calling module needs `use ur_sys::*`.
///
/// ```
/// macro_rules! names {
///     ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
///         const NAMES: &[&str] = &[$(stringify!($name)),*];
///     };
/// }
/// ur_sys::for_entry_points!(names);
/// assert!(NAMES.contains(&"urContextRelease"));
/// ```
#[macro_export]
macro_rules! for_entry_points {
    ($callback:ident) => { $callback! {
        // Loader, adapters and platforms.
        fn urLoaderConfigCreate(phLoaderConfig: *mut ur_loader_config_handle_t);
        fn urLoaderConfigRetain(hLoaderConfig: ur_loader_config_handle_t);
        fn urLoaderConfigRelease(hLoaderConfig: ur_loader_config_handle_t);
        fn urLoaderConfigGetInfo(hLoaderConfig: ur_loader_config_handle_t,
            propName: ur_loader_config_info_t, propSize: usize, pPropValue: *mut c_void,
            pPropSizeRet: *mut usize);
        fn urLoaderConfigEnableLayer(hLoaderConfig: ur_loader_config_handle_t,
            pLayerName: *const c_char);
        fn urLoaderInit(device_flags: ur_device_init_flags_t,
            hLoaderConfig: ur_loader_config_handle_t);
        fn urLoaderTearDown();
        fn urAdapterGet(NumEntries: u32, phAdapters: *mut ur_adapter_handle_t,
            pNumAdapters: *mut u32);
        fn urAdapterRetain(hAdapter: ur_adapter_handle_t);
        fn urAdapterRelease(hAdapter: ur_adapter_handle_t);
        fn urAdapterGetLastError(hAdapter: ur_adapter_handle_t, ppMessage: *mut *const c_char,
            pError: *mut i32);
        fn urAdapterGetInfo(hAdapter: ur_adapter_handle_t, propName: ur_adapter_info_t,
            propSize: usize, pPropValue: *mut c_void, pPropSizeRet: *mut usize);
        fn urPlatformGet(hAdapter: ur_adapter_handle_t, NumEntries: u32,
            phPlatforms: *mut ur_platform_handle_t, pNumPlatforms: *mut u32);
        fn urPlatformGetInfo(hPlatform: ur_platform_handle_t, propName: ur_platform_info_t,
            propSize: usize, pPropValue: *mut c_void, pPropSizeRet: *mut usize);
        fn urPlatformGetApiVersion(hPlatform: ur_platform_handle_t,
            pVersion: *mut ur_api_version_t);
        fn urPlatformGetNativeHandle(hPlatform: ur_platform_handle_t,
            phNativePlatform: *mut ur_native_handle_t);

        // Devices and contexts.
        fn urDeviceGet(hPlatform: ur_platform_handle_t, DeviceType: ur_device_type_t,
            NumEntries: u32, phDevices: *mut ur_device_handle_t, pNumDevices: *mut u32);
        fn urDeviceGetInfo(hDevice: ur_device_handle_t, propName: ur_device_info_t, propSize: usize,
            pPropValue: *mut c_void, pPropSizeRet: *mut usize);
        fn urDeviceRetain(hDevice: ur_device_handle_t);
        fn urDeviceRelease(hDevice: ur_device_handle_t);
        fn urDevicePartition(hDevice: ur_device_handle_t,
            pProperties: *const ur_device_partition_properties_t, NumDevices: u32,
            phSubDevices: *mut ur_device_handle_t, pNumDevicesRet: *mut u32);
        fn urDeviceSelectBinary(hDevice: ur_device_handle_t, pBinaries: *const ur_device_binary_t,
            NumBinaries: u32, pSelectedBinary: *mut u32);
        fn urDeviceGetNativeHandle(hDevice: ur_device_handle_t,
            phNativeDevice: *mut ur_native_handle_t);
        fn urContextCreate(DeviceCount: u32, phDevices: *const ur_device_handle_t,
            pProperties: *const ur_context_properties_t, phContext: *mut ur_context_handle_t);
        fn urContextRetain(hContext: ur_context_handle_t);
        fn urContextRelease(hContext: ur_context_handle_t);
        fn urContextGetInfo(hContext: ur_context_handle_t, propName: ur_context_info_t,
            propSize: usize, pPropValue: *mut c_void, pPropSizeRet: *mut usize);
        fn urContextGetNativeHandle(hContext: ur_context_handle_t,
            phNativeContext: *mut ur_native_handle_t);

        // Buffers and images.
        fn urMemBufferCreate(hContext: ur_context_handle_t, flags: ur_mem_flags_t, size: usize,
            pProperties: *const ur_buffer_properties_t, phBuffer: *mut ur_mem_handle_t);
        fn urMemImageCreate(hContext: ur_context_handle_t, flags: ur_mem_flags_t,
            pImageFormat: *const ur_image_format_t, pImageDesc: *const ur_image_desc_t,
            pHost: *mut c_void, phMem: *mut ur_mem_handle_t);
        fn urMemRetain(hMem: ur_mem_handle_t);
        fn urMemRelease(hMem: ur_mem_handle_t);
        fn urMemGetInfo(hMemory: ur_mem_handle_t, propName: ur_mem_info_t, propSize: usize,
            pPropValue: *mut c_void, pPropSizeRet: *mut usize);
        fn urMemImageGetInfo(hMemory: ur_mem_handle_t, propName: ur_image_info_t, propSize: usize,
            pPropValue: *mut c_void, pPropSizeRet: *mut usize);

        // Unified shared memory.
        fn urUSMHostAlloc(hContext: ur_context_handle_t, pUSMDesc: *const ur_usm_desc_t,
            pool: ur_usm_pool_handle_t, size: usize, ppMem: *mut *mut c_void);
        fn urUSMDeviceAlloc(hContext: ur_context_handle_t, hDevice: ur_device_handle_t,
            pUSMDesc: *const ur_usm_desc_t, pool: ur_usm_pool_handle_t, size: usize,
            ppMem: *mut *mut c_void);
        fn urUSMSharedAlloc(hContext: ur_context_handle_t, hDevice: ur_device_handle_t,
            pUSMDesc: *const ur_usm_desc_t, pool: ur_usm_pool_handle_t, size: usize,
            ppMem: *mut *mut c_void);
        fn urUSMFree(hContext: ur_context_handle_t, pMem: *mut c_void);
        fn urUSMGetMemAllocInfo(hContext: ur_context_handle_t, pMem: *const c_void,
            propName: ur_usm_alloc_info_t, propSize: usize, pPropValue: *mut c_void,
            pPropSizeRet: *mut usize);
        fn urUSMImportExp(hContext: ur_context_handle_t, pMem: *mut c_void, size: usize);
        fn urUSMReleaseExp(hContext: ur_context_handle_t, pMem: *mut c_void);
        fn urUSMHostAllocRegisterExp(hContext: ur_context_handle_t, pHostMem: *mut c_void,
            size: usize, pProperties: *const ur_exp_usm_host_alloc_register_properties_t);
        fn urUSMHostAllocUnregisterExp(hContext: ur_context_handle_t, pHostMem: *mut c_void);
        fn urUSMContextMemcpyExp(hContext: ur_context_handle_t, pDst: *mut c_void,
            pSrc: *const c_void, size: usize);
        fn urUsmP2PEnablePeerAccessExp(commandDevice: ur_device_handle_t,
            peerDevice: ur_device_handle_t);
        fn urUsmP2PDisablePeerAccessExp(commandDevice: ur_device_handle_t,
            peerDevice: ur_device_handle_t);
        fn urUsmP2PPeerAccessGetInfoExp(commandDevice: ur_device_handle_t,
            peerDevice: ur_device_handle_t, propName: ur_exp_peer_info_t, propSize: usize,
            pPropValue: *mut c_void, pPropSizeRet: *mut usize);

        // Virtual and physical memory.
        fn urVirtualMemGranularityGetInfo(hContext: ur_context_handle_t,
            hDevice: ur_device_handle_t, allocationSize: usize,
            propName: ur_virtual_mem_granularity_info_t, propSize: usize, pPropValue: *mut c_void,
            pPropSizeRet: *mut usize);
        fn urVirtualMemReserve(hContext: ur_context_handle_t, pStart: *const c_void, size: usize,
            ppStart: *mut *mut c_void);
        fn urVirtualMemFree(hContext: ur_context_handle_t, pStart: *const c_void, size: usize);
        fn urVirtualMemMap(hContext: ur_context_handle_t, pStart: *const c_void, size: usize,
            hPhysicalMem: ur_physical_mem_handle_t, offset: usize,
            flags: ur_virtual_mem_access_flags_t);
        fn urVirtualMemUnmap(hContext: ur_context_handle_t, pStart: *const c_void, size: usize);
        fn urVirtualMemSetAccess(hContext: ur_context_handle_t, pStart: *const c_void, size: usize,
            flags: ur_virtual_mem_access_flags_t);
        fn urVirtualMemGetInfo(hContext: ur_context_handle_t, pStart: *const c_void, size: usize,
            propName: ur_virtual_mem_info_t, propSize: usize, pPropValue: *mut c_void,
            pPropSizeRet: *mut usize);
        fn urPhysicalMemCreate(hContext: ur_context_handle_t, hDevice: ur_device_handle_t,
            size: usize, pProperties: *const ur_physical_mem_properties_t,
            phPhysicalMem: *mut ur_physical_mem_handle_t);
        fn urPhysicalMemRetain(hPhysicalMem: ur_physical_mem_handle_t);
        fn urPhysicalMemRelease(hPhysicalMem: ur_physical_mem_handle_t);
        fn urPhysicalMemGetInfo(hPhysicalMem: ur_physical_mem_handle_t,
            propName: ur_physical_mem_info_t, propSize: usize, pPropValue: *mut c_void,
            pPropSizeRet: *mut usize);

        // Sharing between processes.
        fn urIPCGetMemHandleExp(hContext: ur_context_handle_t, pMem: *mut c_void,
            ppIPCMemHandleData: *mut *mut c_void, pIPCMemHandleDataSizeRet: *mut usize);
        fn urIPCPutMemHandleExp(hContext: ur_context_handle_t, pIPCMemHandleData: *mut c_void);
        fn urIPCOpenMemHandleExp(hContext: ur_context_handle_t, hDevice: ur_device_handle_t,
            pIPCMemHandleData: *mut c_void, ipcMemHandleDataSize: usize, ppMem: *mut *mut c_void);
        fn urIPCCloseMemHandleExp(hContext: ur_context_handle_t, pMem: *mut c_void);
        fn urIPCGetPhysMemHandleExp(hContext: ur_context_handle_t,
            hPhysMem: ur_physical_mem_handle_t, ppIPCPhysMemHandleData: *mut *mut c_void,
            pIPCPhysMemHandleDataSizeRet: *mut usize);
        fn urIPCPutPhysMemHandleExp(hContext: ur_context_handle_t,
            pIPCPhysMemHandleData: *const c_void);
        fn urIPCOpenPhysMemHandleExp(hContext: ur_context_handle_t, hDevice: ur_device_handle_t,
            pIPCPhysMemHandleData: *const c_void, ipcPhysMemHandleDataSize: usize,
            phPhysMem: *mut ur_physical_mem_handle_t);
        fn urIPCClosePhysMemHandleExp(hContext: ur_context_handle_t,
            hPhysMem: ur_physical_mem_handle_t);
        fn urIPCGetEventHandleExp(hEvent: ur_event_handle_t, ppIPCEventHandleData: *mut *mut c_void,
            pIPCEventHandleDataSizeRet: *mut usize);
        fn urIPCPutEventHandleExp(hContext: ur_context_handle_t, pIPCEventHandleData: *mut c_void);
        fn urIPCOpenEventHandleExp(hContext: ur_context_handle_t,
            pIPCEventHandleData: *const c_void, ipcEventHandleDataSize: usize,
            phEvent: *mut ur_event_handle_t);

        // Programs and kernels.
        fn urProgramCreateWithIL(hContext: ur_context_handle_t, pIL: *const c_void, length: usize,
            pProperties: *const ur_program_properties_t, phProgram: *mut ur_program_handle_t);
        fn urProgramCreateWithBinary(hContext: ur_context_handle_t, numDevices: u32,
            phDevices: *mut ur_device_handle_t, pLengths: *mut usize, ppBinaries: *mut *const u8,
            pProperties: *const ur_program_properties_t, phProgram: *mut ur_program_handle_t);
        fn urProgramBuild(hContext: ur_context_handle_t, hProgram: ur_program_handle_t,
            pOptions: *const c_char);
        fn urProgramGetBuildInfo(hProgram: ur_program_handle_t, hDevice: ur_device_handle_t,
            propName: ur_program_build_info_t, propSize: usize, pPropValue: *mut c_void,
            pPropSizeRet: *mut usize);
        fn urProgramRetain(hProgram: ur_program_handle_t);
        fn urProgramRelease(hProgram: ur_program_handle_t);
        fn urKernelCreate(hProgram: ur_program_handle_t, pKernelName: *const c_char,
            phKernel: *mut ur_kernel_handle_t);
        fn urKernelGetInfo(hKernel: ur_kernel_handle_t, propName: ur_kernel_info_t, propSize: usize,
            pPropValue: *mut c_void, pPropSizeRet: *mut usize);
        fn urKernelGetGroupInfo(hKernel: ur_kernel_handle_t, hDevice: ur_device_handle_t,
            propName: ur_kernel_group_info_t, propSize: usize, pPropValue: *mut c_void,
            pPropSizeRet: *mut usize);
        fn urKernelSetExecInfo(hKernel: ur_kernel_handle_t, propName: ur_kernel_exec_info_t,
            propSize: usize, pProperties: *const ur_kernel_exec_info_properties_t,
            pPropValue: *const c_void);
        fn urKernelRetain(hKernel: ur_kernel_handle_t);
        fn urKernelRelease(hKernel: ur_kernel_handle_t);

        // Queues and events.
        fn urQueueCreate(hContext: ur_context_handle_t, hDevice: ur_device_handle_t,
            pProperties: *const ur_queue_properties_t, phQueue: *mut ur_queue_handle_t);
        fn urQueueGetInfo(hQueue: ur_queue_handle_t, propName: ur_queue_info_t, propSize: usize,
            pPropValue: *mut c_void, pPropSizeRet: *mut usize);
        fn urQueueRetain(hQueue: ur_queue_handle_t);
        fn urQueueRelease(hQueue: ur_queue_handle_t);
        fn urQueueFinish(hQueue: ur_queue_handle_t);
        fn urQueueFlush(hQueue: ur_queue_handle_t);
        fn urEventCreateExp(hContext: ur_context_handle_t, hDevice: ur_device_handle_t,
            pEventDesc: *const ur_exp_event_desc_t, phEvent: *mut ur_event_handle_t);
        fn urEventGetInfo(hEvent: ur_event_handle_t, propName: ur_event_info_t, propSize: usize,
            pPropValue: *mut c_void, pPropSizeRet: *mut usize);
        fn urEventGetProfilingInfo(hEvent: ur_event_handle_t, propName: ur_profiling_info_t,
            propSize: usize, pPropValue: *mut c_void, pPropSizeRet: *mut usize);
        fn urEventWait(numEvents: u32, phEventWaitList: *const ur_event_handle_t);
        fn urEventRetain(hEvent: ur_event_handle_t);
        fn urEventRelease(hEvent: ur_event_handle_t);

        // Commands.
        fn urEnqueueKernelLaunchWithArgsExp(hQueue: ur_queue_handle_t, hKernel: ur_kernel_handle_t,
            workDim: u32, pGlobalWorkOffset: *const usize, pGlobalWorkSize: *const usize,
            pLocalWorkSize: *const usize, numArgs: u32,
            pArgs: *const ur_exp_kernel_arg_properties_t,
            launchPropList: *const ur_kernel_launch_ext_properties_t, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueEventsWait(hQueue: ur_queue_handle_t, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueEventsWaitWithBarrier(hQueue: ur_queue_handle_t, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueEventsWaitWithBarrierExt(hQueue: ur_queue_handle_t,
            pProperties: *const ur_exp_enqueue_ext_properties_t, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemBufferRead(hQueue: ur_queue_handle_t, hBuffer: ur_mem_handle_t,
            blockingRead: bool, offset: usize, size: usize, pDst: *mut c_void,
            numEventsInWaitList: u32, phEventWaitList: *const ur_event_handle_t,
            phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemBufferWrite(hQueue: ur_queue_handle_t, hBuffer: ur_mem_handle_t,
            blockingWrite: bool, offset: usize, size: usize, pSrc: *const c_void,
            numEventsInWaitList: u32, phEventWaitList: *const ur_event_handle_t,
            phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemBufferCopy(hQueue: ur_queue_handle_t, hBufferSrc: ur_mem_handle_t,
            hBufferDst: ur_mem_handle_t, srcOffset: usize, dstOffset: usize, size: usize,
            numEventsInWaitList: u32, phEventWaitList: *const ur_event_handle_t,
            phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemBufferFill(hQueue: ur_queue_handle_t, hBuffer: ur_mem_handle_t,
            pPattern: *const c_void, patternSize: usize, offset: usize, size: usize,
            numEventsInWaitList: u32, phEventWaitList: *const ur_event_handle_t,
            phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemBufferMap(hQueue: ur_queue_handle_t, hBuffer: ur_mem_handle_t,
            blockingMap: bool, mapFlags: ur_map_flags_t, offset: usize, size: usize,
            numEventsInWaitList: u32, phEventWaitList: *const ur_event_handle_t,
            phEvent: *mut ur_event_handle_t, ppRetMap: *mut *mut c_void);
        fn urEnqueueMemUnmap(hQueue: ur_queue_handle_t, hMem: ur_mem_handle_t,
            pMappedPtr: *mut c_void, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemImageRead(hQueue: ur_queue_handle_t, hImage: ur_mem_handle_t,
            blockingRead: bool, origin: ur_rect_offset_t, region: ur_rect_region_t, rowPitch: usize,
            slicePitch: usize, pDst: *mut c_void, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemImageWrite(hQueue: ur_queue_handle_t, hImage: ur_mem_handle_t,
            blockingWrite: bool, origin: ur_rect_offset_t, region: ur_rect_region_t,
            rowPitch: usize, slicePitch: usize, pSrc: *mut c_void, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemImageCopy(hQueue: ur_queue_handle_t, hImageSrc: ur_mem_handle_t,
            hImageDst: ur_mem_handle_t, srcOrigin: ur_rect_offset_t, dstOrigin: ur_rect_offset_t,
            region: ur_rect_region_t, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueUSMFill(hQueue: ur_queue_handle_t, pMem: *mut c_void, patternSize: usize,
            pPattern: *const c_void, size: usize, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueUSMMemcpy(hQueue: ur_queue_handle_t, blocking: bool, pDst: *mut c_void,
            pSrc: *const c_void, size: usize, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);

        // Our extension, declared in memcts_ext.h.
        fn memctsGetConnection(hSrcContext: ur_context_handle_t, hSrcDevice: ur_device_handle_t,
            hDstContext: ur_context_handle_t, hDstDevice: ur_device_handle_t,
            kind: memcts_memory_kind_t, pConnection: *mut memcts_connection_t);
        fn memctsMemBufferCreateOnDevice(hContext: ur_context_handle_t, hDevice: ur_device_handle_t,
            flags: ur_mem_flags_t, size: usize, pProperties: *const ur_buffer_properties_t,
            phBuffer: *mut ur_mem_handle_t);
        fn memctsMemImageCreateOnDevice(hContext: ur_context_handle_t, hDevice: ur_device_handle_t,
            flags: ur_mem_flags_t, pImageFormat: *const ur_image_format_t,
            pImageDesc: *const ur_image_desc_t, pHost: *mut c_void, phMem: *mut ur_mem_handle_t);

        // New entry points go last, so that each `EntryPoint` keeps its number.
        fn urEventCreateWithNativeHandle(hNativeEvent: ur_native_handle_t,
            hContext: ur_context_handle_t, pProperties: *const ur_event_native_properties_t,
            phEvent: *mut ur_event_handle_t);
        fn urDeviceGetSelected(hPlatform: ur_platform_handle_t, DeviceType: ur_device_type_t,
            NumEntries: u32, phDevices: *mut ur_device_handle_t, pNumDevices: *mut u32);
        fn urEnqueueUSMMemcpy2D(hQueue: ur_queue_handle_t, blocking: bool, pDst: *mut c_void,
            dstPitch: usize, pSrc: *const c_void, srcPitch: usize, width: usize, height: usize,
            numEventsInWaitList: u32, phEventWaitList: *const ur_event_handle_t,
            phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemBufferReadRect(hQueue: ur_queue_handle_t, hBuffer: ur_mem_handle_t,
            blockingRead: bool, bufferOrigin: ur_rect_offset_t, hostOrigin: ur_rect_offset_t,
            region: ur_rect_region_t, bufferRowPitch: usize, bufferSlicePitch: usize,
            hostRowPitch: usize, hostSlicePitch: usize, pDst: *mut c_void, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemBufferWriteRect(hQueue: ur_queue_handle_t, hBuffer: ur_mem_handle_t,
            blockingWrite: bool, bufferOrigin: ur_rect_offset_t, hostOrigin: ur_rect_offset_t,
            region: ur_rect_region_t, bufferRowPitch: usize, bufferSlicePitch: usize,
            hostRowPitch: usize, hostSlicePitch: usize, pSrc: *mut c_void, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueMemBufferCopyRect(hQueue: ur_queue_handle_t, hBufferSrc: ur_mem_handle_t,
            hBufferDst: ur_mem_handle_t, srcOrigin: ur_rect_offset_t, dstOrigin: ur_rect_offset_t,
            region: ur_rect_region_t, srcRowPitch: usize, srcSlicePitch: usize, dstRowPitch: usize,
            dstSlicePitch: usize, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urMemBufferPartition(hBuffer: ur_mem_handle_t, flags: ur_mem_flags_t,
            bufferCreateType: ur_buffer_create_type_t, pRegion: *const ur_buffer_region_t,
            phMem: *mut ur_mem_handle_t);
        fn urMemGetNativeHandle(hMem: ur_mem_handle_t, hDevice: ur_device_handle_t,
            phNativeMem: *mut ur_native_handle_t);
        fn urMemBufferCreateWithNativeHandle(hNativeMem: ur_native_handle_t,
            hContext: ur_context_handle_t, pProperties: *const ur_mem_native_properties_t,
            phMem: *mut ur_mem_handle_t);
        fn urEnqueueUSMPrefetch(hQueue: ur_queue_handle_t, pMem: *const c_void, size: usize,
            flags: ur_usm_migration_flags_t, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
        fn urEnqueueUSMAdvise(hQueue: ur_queue_handle_t, pMem: *const c_void, size: usize,
            advice: ur_usm_advice_flags_t, phEvent: *mut ur_event_handle_t);
        fn urUSMPoolCreate(hContext: ur_context_handle_t, pPoolDesc: *mut ur_usm_pool_desc_t,
            ppPool: *mut ur_usm_pool_handle_t);
        fn urUSMPoolRetain(pPool: ur_usm_pool_handle_t);
        fn urUSMPoolRelease(pPool: ur_usm_pool_handle_t);
        fn urUSMPoolGetInfo(hPool: ur_usm_pool_handle_t, propName: ur_usm_pool_info_t,
            propSize: usize, pPropValue: *mut c_void, pPropSizeRet: *mut usize);
        fn urEnqueueUSMDeviceAllocExp(hQueue: ur_queue_handle_t, pPool: ur_usm_pool_handle_t,
            size: usize, pProperties: *const ur_exp_async_usm_alloc_properties_t,
            numEventsInWaitList: u32, phEventWaitList: *const ur_event_handle_t,
            ppMem: *mut *mut c_void, phEvent: *mut ur_event_handle_t);
        fn urEnqueueUSMFreeExp(hQueue: ur_queue_handle_t, pPool: ur_usm_pool_handle_t,
            pMem: *mut c_void, numEventsInWaitList: u32,
            phEventWaitList: *const ur_event_handle_t, phEvent: *mut ur_event_handle_t);
    } };
}

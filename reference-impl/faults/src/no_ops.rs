//! A fault for each entry point, in which it returns success and does nothing.
//!
//! The faults are generated from UR's list of entry points, so a new entry point does not compile
//! until it has a line in one of the two tables here.

use crate::Fault;
use crate::kit::*;

/// The fault of an entry point, unless it has no effect that a client could observe.
trait Classified {
    const NO_OP: Option<Fault>;
}

macro_rules! effects {
    ($($plant:ident [$($need:literal),*] $rule:literal: $($name:ident),+;)*) => {$(
        effects!(@each $plant, &[$($need),*], $rule: $($name),+);
    )*};
    (@each $plant:ident, $needs:expr, $rule:literal: $($name:ident),+) => {$(
        impl Classified for $name {
            const NO_OP: Option<Fault> = Some(Fault {
                name: concat!("no-op-", stringify!($name)),
                description: concat!("`", stringify!($name), "` returns success and does nothing."),
                needs: $needs,
                breaks: &[$rule],
                source: None,
                plant: $plant::<$name>,
            });
        }
    )+};
}

// When the calls do nothing, [what a target needs to show it], and the rule that they then break.
effects! {
    once_started [] "connection.loader": urLoaderConfigCreate, urLoaderConfigRetain,
        urLoaderConfigRelease, urLoaderConfigGetInfo, urLoaderConfigEnableLayer, urLoaderInit,
        urAdapterGet, urPlatformGet;
    always [] "connection.loader": urDeviceGetSelected, urPlatformGetApiVersion;
    once_started [] "connection.self-description": urAdapterGetInfo, urPlatformGetInfo, urDeviceGet,
        urDeviceGetInfo;
    always [] "connection.self-description": urPlatformGetNativeHandle, urDevicePartition,
        urDeviceSelectBinary, urDeviceGetNativeHandle, urContextRetain, urContextGetInfo,
        urContextGetNativeHandle, urMemGetInfo, urQueueGetInfo;
    always ["images"] "connection.self-description": urMemImageGetInfo;
    always ["kernels"] "connection.self-description": urKernelGetInfo, urKernelGetGroupInfo;
    always ["native-import"] "connection.native-event": urEventCreateWithNativeHandle;
    once_started [] "connection.references": urContextCreate;
    always [] "connection.references": urMemRetain, urQueueRetain;
    always ["kernels"] "connection.references": urProgramRetain, urKernelRetain;
    // The reference starts each command as it is enqueued, so only its refusal of a bad queue shows.
    always [] "connection.misuse-refused": urQueueFlush;
    once_started [] "connection.misuse-refused": urAdapterGetLastError;
    always [] "connection.release-frees": urContextRelease, urMemRelease, urQueueRelease,
        urEventRelease;
    always ["kernels"] "connection.release-frees": urProgramRelease, urKernelRelease;
    always ["device-usm"] "connection.release-frees": urUSMFree;
    always [] "connection.misuse-refused": urProgramGetBuildInfo, urEnqueueEventsWait;
    always [] "connection.claim-holds": urMemBufferCreate, urEnqueueMemBufferRead,
        urEnqueueMemBufferWrite, urEnqueueMemBufferCopy, urEnqueueMemBufferFill;
    always ["images"] "connection.claim-holds": urMemImageCreate, urEnqueueMemImageRead,
        urEnqueueMemImageWrite, urEnqueueMemImageCopy;
    always [] "import.buffer-map": urEnqueueMemBufferMap, urEnqueueMemUnmap;
    always ["kernels"] "import.usm-visible": urProgramCreateWithIL, urProgramCreateWithBinary,
        urProgramBuild, urKernelCreate, urEnqueueKernelLaunchWithArgsExp,
        urQueueCreate, urQueueFinish, urEventWait, urUSMHostAlloc, urUSMSharedAlloc;
    // CUDA's kernels reach all memory without being told.
    always ["kernels", "simulated"] "import.usm-visible": urKernelSetExecInfo;
    always ["device-usm"] "import.usm-copies": urUSMDeviceAlloc, urEnqueueUSMFill,
        urEnqueueUSMMemcpy, urEnqueueEventsWaitWithBarrier;
    always ["usm-import"] "import.import-copies": urUSMImportExp, urUSMReleaseExp;
    always ["host-register"] "import.register-info": urUSMHostAllocRegisterExp,
        urUSMHostAllocUnregisterExp, urUSMGetMemAllocInfo;
    always ["context-memcpy"] "connection.context-copy": urUSMContextMemcpyExp;
    always ["peer-link"] "connection.peer-access": urUsmP2PEnablePeerAccessExp,
        urUsmP2PDisablePeerAccessExp, urUsmP2PPeerAccessGetInfoExp;
    always ["virtual-memory"] "phys-mem.map-shows-memory": urVirtualMemGranularityGetInfo,
        urVirtualMemReserve, urVirtualMemMap, urPhysicalMemCreate;
    always ["virtual-memory"] "phys-mem.remap": urVirtualMemUnmap;
    always ["virtual-memory"] "phys-mem.access": urVirtualMemSetAccess, urVirtualMemGetInfo;
    always ["virtual-memory"] "phys-mem.no-leak": urVirtualMemFree, urPhysicalMemRelease;
    always ["virtual-memory"] "phys-mem.release-respects-retain": urPhysicalMemRetain, urPhysicalMemGetInfo;
    always ["ipc-mem"] "ipc-mem.shared-both-ways": urIPCGetMemHandleExp, urIPCOpenMemHandleExp;
    always ["ipc-mem"] "ipc-mem.no-leak": urIPCPutMemHandleExp, urIPCCloseMemHandleExp;
    always ["ipc-phys-mem"] "phys-mem.shared-both-ways": urIPCGetPhysMemHandleExp, urIPCOpenPhysMemHandleExp;
    always ["ipc-phys-mem"] "phys-mem.no-leak": urIPCPutPhysMemHandleExp, urIPCClosePhysMemHandleExp;
    always ["ipc-event"] "ipc-event.handle-opens": urIPCGetEventHandleExp, urIPCOpenEventHandleExp;
    always ["ipc-event"] "ipc-event.no-leak": urIPCPutEventHandleExp;
    always ["reusable-events"] "ipc-event.reusable": urEventCreateExp, urEventGetInfo, urEventRetain,
        urEnqueueEventsWaitWithBarrierExt;
    always ["event-profiling"] "ipc-event.profiling": urEventGetProfilingInfo;
    always ["copy-2d"] "commands.rectangle-moves": urEnqueueUSMMemcpy2D;
    always ["rectangles"] "commands.rectangle-moves": urEnqueueMemBufferReadRect,
        urEnqueueMemBufferWriteRect, urEnqueueMemBufferCopyRect;
    always ["sub-buffers"] "allocation.sub-buffer-is-a-region": urMemBufferPartition;
    always ["native-buffers"] "allocation.native-buffer": urMemGetNativeHandle,
        urMemBufferCreateWithNativeHandle;
    always ["usm-hints"] "commands.hints-keep-data": urEnqueueUSMPrefetch, urEnqueueUSMAdvise;
    always ["usm-pools"] "allocation.pool-info": urUSMPoolCreate, urUSMPoolRetain, urUSMPoolRelease,
        urUSMPoolGetInfo;
    always ["queue-ordered-usm"] "allocation.queue-ordered": urEnqueueUSMDeviceAllocExp,
        urEnqueueUSMFreeExp;
    always ["connection"] "connection.claim-holds": memctsGetConnection, memctsMemBufferCreateOnDevice;
    always ["connection", "images"] "connection.claim-holds": memctsMemImageCreateOnDevice;
}

macro_rules! no_effect {
    ($($(#[doc = $reason:literal])+ $($name:ident),+;)*) => {$($(
        impl Classified for $name {
            const NO_OP: Option<Fault> = None;
        }
    )+)*};
}

no_effect! {
    /// A correct library may keep its adapters and its state until the process ends, as the
    /// reference does. An adapter's reference count is for debugging only.
    urLoaderTearDown, urAdapterRetain, urAdapterRelease;
    /// The specification says that these change nothing for a root device.
    urDeviceRetain, urDeviceRelease;
}

macro_rules! list {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        /// In the order of [`EntryPoint::ALL`].
        pub(crate) const FAULTS: &[Option<Fault>] = &[$($name::NO_OP),*];
    };
}

for_entry_points!(list);

fn always<C: Call>(layer: &mut Layer) {
    layer.answer(SUCCESS, |_, _: C| true);
}

/// A worker needs these calls to find its device, and without one no case could run. So they work
/// until the process has made its first context.
fn once_started<C: Call>(layer: &mut Layer) {
    let started = Ledger::new();
    layer.after(move |_, _: urContextCreate| started.add(()));
    layer.answer(SUCCESS, move |_, _: C| started.has(()));
}

//! The check kernel's bandwidth, and what the reference adds to the driver's calls.

use std::ffi::c_void;
use std::mem;
use std::ptr::{null, null_mut};

use cudarc::driver::sys::*;
use memcts_patterns::Pattern;
use ur_sys::*;

use crate::direct::Direct;
use crate::reference::{Reference, SEED};
use crate::{Bench, Must, Target, Work};

const LARGE: usize = 2 << 30;
/// So small that a command's time is all overhead.
pub(crate) const SMALL: usize = 4096;
/// CUDA's unit of physical memory.
const GRANULE: usize = 2 << 20;

pub(crate) fn check_kernel(bench: &mut dyn Bench) {
    const ON_DEVICE: &str = "Kernel checks 2 GiB of device memory";
    const ON_HOST: &str = "Kernel checks 2 GiB of registered host memory";
    let gpu = match Reference::get() {
        Ok(gpu) => gpu,
        Err(why) => {
            return [ON_DEVICE, ON_HOST]
                .iter()
                .for_each(|name| bench.skip(name, why));
        }
    };
    let (api, direct) = (&gpu.api, Direct::beside(gpu));
    let mut compare = |name, target, baseline, data, scratch| {
        let mut check = || {
            // SAFETY: the data outlives the comparison.
            unsafe { gpu.launch(gpu.check, data, LARGE) };
            gpu.finish();
            gpu.assert_checked(LARGE);
        };
        // SAFETY: both ranges outlive the comparison.
        let mut copy = || unsafe { direct.copy(scratch, data, LARGE) };
        bench.compare(name, target, &mut check, (baseline, &mut copy));
    };
    gpu.with_pattern(LARGE, |scratch| {
        let target = Target::Bandwidth {
            percent: 90.0,
            baseline_bytes: 2.0,
        };
        let baseline = "Device-to-device copy, read plus written";
        gpu.with_pattern(LARGE, |data| {
            compare(ON_DEVICE, target, baseline, data, scratch)
        });

        with_host_pattern(LARGE, |data| {
            let baseline = "Pinned host-to-device copy";
            // SAFETY: the range is unregistered before it goes.
            unsafe {
                api.urUSMHostAllocRegisterExp(gpu.context, data, LARGE, null())
                    .must()
            };
            compare(
                ON_HOST,
                Target::percent(90.0),
                baseline,
                data as usize,
                scratch,
            );
            // SAFETY: the range is registered, and no command uses it.
            unsafe { api.urUSMHostAllocUnregisterExp(gpu.context, data).must() };
        });
    });
}

/// Runs `work` with whole pages of heap that hold the pattern.
fn with_host_pattern(size: usize, work: impl FnOnce(*mut c_void)) {
    let mut memory = vec![0_u8; size + GRANULE];
    let start = memory.as_ptr().align_offset(GRANULE);
    let pages = &mut memory[start..start + size];
    Pattern::new(SEED).fill(pages);
    work(pages.as_mut_ptr().cast());
}

pub(crate) fn overhead(bench: &mut dyn Bench) {
    let gpu = match Reference::get() {
        Ok(gpu) => gpu,
        Err(why) => return bench.skip("Reference CUDA backend's overhead", why),
    };
    let direct = Direct::beside(gpu);
    let mut compare = |name: &str, ours: Work<'_>, theirs: Work<'_>| {
        bench.compare(
            name,
            Target::Overhead,
            ours,
            ("The driver directly", theirs),
        );
    };
    gpu.with_pattern(2 * SMALL, |data| commands(gpu, &direct, data, &mut compare));
    with_host_pattern(GRANULE, |host| registration(gpu, host, &mut compare));
    sharing(gpu, &mut compare);
}

type Compare<'a> = &'a mut dyn FnMut(&str, Work<'_>, Work<'_>);

fn commands(gpu: &Reference, direct: &Direct, data: usize, compare: Compare<'_>) {
    let api = &gpu.api;
    let (to, from) = ((data + SMALL) as *mut c_void, data as *const c_void);
    // SAFETY: `data` is two ranges of device USM, and outlives every command.
    unsafe {
        compare(
            "Copy 4 KiB and wait",
            &mut || {
                api.urEnqueueUSMMemcpy(gpu.queue, false, to, from, SMALL, 0, null(), null_mut())
                    .must();
                gpu.finish();
            },
            &mut || direct.copy(data + SMALL, data, SMALL),
        );
        compare(
            "Launch and wait",
            &mut || {
                gpu.launch(gpu.check, data, SMALL);
                gpu.finish();
                gpu.assert_checked(SMALL);
            },
            &mut || {
                direct.launch_check(data, SMALL);
                direct.finish();
                gpu.assert_checked(SMALL);
            },
        );
    }
}

fn registration(gpu: &Reference, host: *mut c_void, compare: Compare<'_>) {
    let api = &gpu.api;
    let flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    // SAFETY: `host` is a granule of whole pages, and each round undoes its registration.
    unsafe {
        compare(
            "Register and unregister 2 MiB",
            &mut || {
                api.urUSMHostAllocRegisterExp(gpu.context, host, GRANULE, null())
                    .must();
                api.urUSMHostAllocUnregisterExp(gpu.context, host).must();
            },
            &mut || {
                cuMemHostRegister_v2(host, GRANULE, flags).must();
                cuMemHostUnregister(host).must();
            },
        );
    }
}

fn sharing(gpu: &Reference, compare: Compare<'_>) {
    const DESCRIPTOR: CUmemAllocationHandleType =
        CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    let (api, context, device) = (&gpu.api, gpu.context, gpu.device);
    let ipc = ur_physical_mem_properties_t {
        flags: UR_PHYSICAL_MEM_FLAG_ENABLE_IPC,
        ..Default::default()
    };
    // SAFETY: each handle is made before it is used, and released once, after its last use.
    unsafe {
        let mut properties: CUmemAllocationProp = mem::zeroed();
        properties.type_ = CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type_ = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        properties.requestedHandleTypes = DESCRIPTOR;
        let (mut ours, mut theirs) = (ur_physical_mem_handle_t::NULL, 0);
        api.urPhysicalMemCreate(context, device, GRANULE, &ipc, &mut ours)
            .must();
        cuMemCreate(&mut theirs, GRANULE, &properties, 0).must();

        let get = || {
            let (mut bytes, mut size) = (null_mut(), 0);
            api.urIPCGetPhysMemHandleExp(context, ours, &mut bytes, &mut size)
                .must();
            (bytes, size)
        };
        let export = || {
            let mut descriptor: i32 = -1;
            cuMemExportToShareableHandle((&raw mut descriptor).cast(), theirs, DESCRIPTOR, 0)
                .must();
            descriptor
        };
        compare(
            "Export and put physical memory",
            &mut || api.urIPCPutPhysMemHandleExp(context, get().0).must(),
            &mut || assert_eq!(libc::close(export()), 0),
        );

        let ((bytes, size), descriptor) = (get(), export());
        compare(
            "Open and close physical memory",
            &mut || {
                let mut opened = ur_physical_mem_handle_t::NULL;
                api.urIPCOpenPhysMemHandleExp(context, device, bytes, size, &mut opened)
                    .must();
                api.urIPCClosePhysMemHandleExp(context, opened).must();
            },
            &mut || {
                let mut opened = 0;
                cuMemImportFromShareableHandle(&mut opened, descriptor as _, DESCRIPTOR).must();
                cuMemRelease(opened).must();
            },
        );

        api.urIPCPutPhysMemHandleExp(context, bytes).must();
        api.urPhysicalMemRelease(ours).must();
        libc::close(descriptor);
        cuMemRelease(theirs).must();
    }
}

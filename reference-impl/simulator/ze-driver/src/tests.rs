//! What Intel's adapters do not show of the driver. The suites on those adapters test the rest.

mod machines;

use std::ffi::c_void;
use std::os::fd::{FromRawFd, OwnedFd};
use std::ptr::{null, null_mut};

use level_zero_sys::*;

use crate::dispatch::{self, *};
use crate::driver::{Context, Driver};
use crate::handle::Handle;

const GRANULE: usize = 64 << 10;

/// A context of a driver of its own, and that driver's first device.
fn open(options: &str) -> (ze_context_handle_t, ze_device_handle_t) {
    let driver = Handle::new(Driver::new(options.parse().unwrap()));
    let device = driver.devices[0].raw();
    (Handle::new(Context(driver)).raw(), device)
}

/// What a call leaves in its last parameter.
fn made<T: Default>(call: impl FnOnce(*mut T) -> ze_result_t) -> T {
    let mut value = T::default();
    assert_eq!(call(&raw mut value), ZE_RESULT_SUCCESS);
    value
}

fn physical(context: ze_context_handle_t, device: ze_device_handle_t) -> ze_physical_mem_handle_t {
    let mut desc = ze_physical_mem_desc_t {
        size: GRANULE,
        ..Default::default()
    };
    // SAFETY: the arguments are valid.
    made(|out| unsafe { zePhysicalMemCreate(context, device, &raw mut desc, out) })
}

#[test]
fn an_older_loader_gets_no_slot_that_its_table_lacks() {
    let filled = |version| {
        let mut table = [null::<c_void>(); 32];
        // SAFETY: the table is longer than any version's.
        let result = unsafe { dispatch::Event(version, table.as_mut_ptr()) };
        assert_eq!(result, ZE_RESULT_SUCCESS);
        table.iter().rposition(|slot| !slot.is_null())
    };
    assert_eq!(filled(ZE_API_VERSION_1_0), Some(6));
    assert_eq!(filled(ZE_API_VERSION_1_15), Some(14));
}

#[test]
fn a_null_handle_and_one_of_another_type_are_refused() {
    let (context, device) = open("");
    // SAFETY: the driver looks handles up before it uses them.
    let status = |address| unsafe { zeContextGetStatus(ze_context_handle_t(address)) };
    assert_eq!(status(context.0), ZE_RESULT_SUCCESS);
    assert_eq!(status(device.0), ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
    assert_eq!(status(null_mut()), ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
}

#[test]
fn a_second_export_repeats_the_number_unless_descriptors_are_fresh() {
    for (options, distinct) in [("descriptors=cached", 1), ("descriptors=fresh", 2)] {
        let (context, device) = open(options);
        let memory = physical(context, device);
        let export = || {
            let mut export = ze_external_memory_export_fd_t::default();
            let mut properties = ze_physical_mem_properties_t {
                pNext: (&raw mut export).cast(),
                ..Default::default()
            };
            // SAFETY: the arguments are valid.
            unsafe { zePhysicalMemGetProperties(context, memory, &raw mut properties) }
                .ok()
                .unwrap();
            export.fd
        };
        let mut numbers = vec![export(), export()];
        numbers.dedup();
        assert_eq!(numbers.len(), distinct, "{options}");
        // SAFETY: the driver leaves these descriptors to the caller.
        numbers
            .into_iter()
            .for_each(|number| drop(unsafe { OwnedFd::from_raw_fd(number) }));
    }
}

#[test]
fn a_refused_alias_maps_once_the_first_mapping_is_gone() {
    let (context, device) = open("aliases=refused");
    let memory = physical(context, device);
    // SAFETY: the arguments are valid.
    unsafe {
        let [first, second] =
            [(); 2].map(|()| made(|out| zeVirtualMemReserve(context, null(), GRANULE, out)));
        let map = |start| {
            zeVirtualMemMap(
                context,
                start,
                GRANULE,
                memory,
                0,
                ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE,
            )
        };
        assert_eq!(map(first), ZE_RESULT_SUCCESS);
        assert_eq!(map(second), ZE_RESULT_ERROR_INVALID_ARGUMENT);
        assert_eq!(
            zeVirtualMemUnmap(context, first, GRANULE),
            ZE_RESULT_SUCCESS
        );
        assert_eq!(map(second), ZE_RESULT_SUCCESS);
    }
}

#[test]
fn freed_memory_lasts_for_a_command_that_a_flag_still_holds() {
    let (context, device) = open("");
    let mut copied = [0_u8; 4];
    // SAFETY: the arguments are valid, and `copied` outlives the copy.
    unsafe {
        let list =
            made(|out| zeCommandListCreateImmediate(context, device, &Default::default(), out));
        let pool_desc = ze_event_pool_desc_t {
            count: 1,
            ..Default::default()
        };
        let pool = made(|out| zeEventPoolCreate(context, &pool_desc, 0, null_mut(), out));
        let mut flag = made(|out| zeEventCreate(pool, &Default::default(), out));
        let source = made(|out| zeMemAllocHost(context, &Default::default(), 4, 0, out));
        source.cast::<[u8; 4]>().write([1, 2, 3, 4]);

        let to = copied.as_mut_ptr().cast();
        zeCommandListAppendMemoryCopy(
            list,
            to,
            source,
            4,
            ze_event_handle_t::NULL,
            1,
            &raw mut flag,
        )
        .ok()
        .unwrap();
        assert_eq!(zeMemFree(context, source), ZE_RESULT_SUCCESS);
        let successor = made(|out| zeMemAllocHost(context, &Default::default(), 4, 0, out));
        successor.cast::<[u8; 4]>().write([9; 4]);
        assert_eq!(zeCommandListHostSynchronize(list, 0), ZE_RESULT_NOT_READY);

        assert_eq!(zeEventHostSignal(flag), ZE_RESULT_SUCCESS);
        assert_eq!(
            zeCommandListHostSynchronize(list, u64::MAX),
            ZE_RESULT_SUCCESS
        );
    }
    assert_eq!(copied, [1, 2, 3, 4]);
}

/// Whether, of two fills of one byte with `between` appended between them, the first ever wins.
fn first_fill_ever_wins(
    options: &str,
    flags: ze_command_queue_flags_t,
    between: fn(ze_command_list_handle_t),
) -> bool {
    let (context, device) = open(options);
    let desc = ze_command_queue_desc_t {
        flags,
        ..Default::default()
    };
    // SAFETY: the arguments are valid, and the byte is read only while the list is idle.
    unsafe {
        let list = made(|out| zeCommandListCreateImmediate(context, device, &desc, out));
        let byte = made(|out| zeMemAllocHost(context, &Default::default(), 1, 0, out));
        let fill = |value: u8| {
            let (value, no_event) = ((&raw const value).cast(), ze_event_handle_t::NULL);
            zeCommandListAppendMemoryFill(list, byte, value, 1, 1, no_event, 0, null_mut())
                .ok()
                .unwrap();
        };
        (0..200).any(|_| {
            fill(1);
            between(list);
            fill(2);
            zeCommandListHostSynchronize(list, u64::MAX).ok().unwrap();
            *byte.cast::<u8>() == 1
        })
    }
}

#[test]
fn a_list_reorders_only_with_the_option_and_with_neither_flag_nor_barrier() {
    let barrier = |list| {
        // SAFETY: the list is live.
        let appended =
            unsafe { zeCommandListAppendBarrier(list, ze_event_handle_t::NULL, 0, null_mut()) };
        assert_eq!(appended, ZE_RESULT_SUCCESS);
    };
    let (option, in_order) = ("lists=reordering", ZE_COMMAND_QUEUE_FLAG_IN_ORDER);
    assert!(first_fill_ever_wins(option, 0, |_| ()));
    assert!(!first_fill_ever_wins(option, 0, barrier));
    assert!(!first_fill_ever_wins(option, in_order, |_| ()));
    assert!(!first_fill_ever_wins("", 0, |_| ()));
}

/// A module whose kernel `axpy` takes a pointer and a 32-bit number.
fn foreign_module(options: &str) -> (ze_command_list_handle_t, ze_module_handle_t) {
    let instructions: [&[u32]; 7] = [
        &[15, 6, 3, u32::from_le_bytes(*b"axpy"), 0],
        &[21, 1, 32, 0],
        &[32, 2, 5, 1],
        &[54, 0, 3, 0, 0],
        &[55, 2, 4],
        &[55, 1, 5],
        &[56],
    ];
    let mut words = vec![0x0723_0203, 0x1_0000, 0, 6, 0];
    for instruction in instructions {
        words.push((instruction.len() as u32) << 16 | instruction[0]);
        words.extend(&instruction[1..]);
    }
    let desc = ze_module_desc_t {
        inputSize: size_of_val(&words[..]),
        pInputModule: words.as_ptr().cast(),
        ..Default::default()
    };
    let ((context, device), queue) = (open(options), ze_command_queue_desc_t::default());
    // SAFETY: the arguments are valid.
    unsafe {
        (
            made(|out| zeCommandListCreateImmediate(context, device, &queue, out)),
            made(|out| zeModuleCreate(context, device, &desc, out, null_mut())),
        )
    }
}

#[test]
fn a_foreign_kernel_is_refused_unless_it_may_be_skipped() {
    let desc = ze_kernel_desc_t {
        pKernelName: c"axpy".as_ptr(),
        ..Default::default()
    };
    let groups = ze_group_count_t::default();
    let (_, refusing) = foreign_module("");
    let (list, module) = foreign_module("foreign-kernels=skipped");
    // SAFETY: the arguments are valid, or wrong in a way that the driver checks.
    unsafe {
        let refused = zeKernelCreate(refusing, &desc, &mut Default::default());
        assert_eq!(refused, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);

        let kernel = made(|out| zeKernelCreate(module, &desc, out));
        let set =
            |index, size| zeKernelSetArgumentValue(kernel, index, size, [7_u64].as_ptr().cast());
        let launch = || {
            zeCommandListAppendLaunchKernel(
                list,
                kernel,
                &groups,
                Default::default(),
                0,
                null_mut(),
            )
        };
        assert_eq!(set(0, 8), ZE_RESULT_SUCCESS);
        assert_eq!(set(1, 8), ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
        assert_eq!(set(2, 4), ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX);
        assert_eq!(launch(), ZE_RESULT_ERROR_INVALID_ARGUMENT);
        assert_eq!(set(1, 4), ZE_RESULT_SUCCESS);
        assert_eq!(launch(), ZE_RESULT_SUCCESS);
        // A kernel that ran would have faulted on address 7.
        assert_eq!(
            zeCommandListHostSynchronize(list, u64::MAX),
            ZE_RESULT_SUCCESS
        );
    }
}

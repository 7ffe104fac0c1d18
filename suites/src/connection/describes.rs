//! What endpoints and their objects report about themselves. The classes that are derived for a
//! library without our extension rely on these answers.

use super::native::UNTOUCHED;
use super::rules::*;
use crate::prelude::*;

/// Makes a `GetInfo` call for the size of its answer.
macro_rules! size_of_answer {
    ($gpu:expr, $entry:ident($($argument:expr),*)) => {{
        let mut size = 0;
        // SAFETY: the handles are live, and only the size is asked for.
        unsafe { ur!($gpu, $entry($($argument,)* 0, null_mut(), &raw mut size)) }.map(|()| size)
    }};
}

pub(super) fn platform_of(gpu: &Device) -> Outcome<ur_platform_handle_t> {
    ask!(
        gpu,
        urDeviceGetInfo(gpu.handle(), UR_DEVICE_INFO_PLATFORM) as ur_platform_handle_t
    )
}

pub(super) fn adapter_of(gpu: &Device) -> Outcome<ur_adapter_handle_t> {
    let (platform, name) = (platform_of(gpu)?, UR_PLATFORM_INFO_ADAPTER);
    ask!(
        gpu,
        urPlatformGetInfo(platform, name) as ur_adapter_handle_t
    )
}

/// A device's platform lists it under the device's own type, and under no other type.
#[case(rule = SELF_DESCRIPTION)]
fn device_is_on_its_platform(gpu: &Device) -> Outcome {
    let platform = platform_of(gpu)?;
    let own_type = ask!(
        gpu,
        urDeviceGetInfo(gpu.handle(), UR_DEVICE_INFO_TYPE) as ur_device_type_t
    )?;

    let mut listed_under = Vec::new();
    let others = [UR_DEVICE_TYPE_GPU, UR_DEVICE_TYPE_CPU]
        .into_iter()
        .filter(|&it| it != own_type);
    for wanted in others.chain([own_type]) {
        let mut count = 0;
        // SAFETY: only the count is asked for.
        unsafe {
            ur!(
                gpu,
                urDeviceGet(platform, wanted, 0, null_mut(), &raw mut count)
            )
        }?;
        let mut devices = vec![ur_device_handle_t::NULL; count as usize];
        if count > 0 {
            // SAFETY: there is room for that many.
            unsafe {
                ur!(
                    gpu,
                    urDeviceGet(platform, wanted, count, devices.as_mut_ptr(), null_mut())
                )
            }?;
        }
        listed_under.extend(devices.contains(&gpu.handle()).then_some(wanted));
    }

    expect_eq!(listed_under, [own_type]);
    Ok(())
}

/// A platform has a name, a vendor and a version, and the backend of its adapter.
#[case(rule = SELF_DESCRIPTION)]
fn platform_is_identified(gpu: &Device) -> Outcome {
    let platform = platform_of(gpu)?;
    for name in [
        UR_PLATFORM_INFO_NAME,
        UR_PLATFORM_INFO_VENDOR_NAME,
        UR_PLATFORM_INFO_VERSION,
    ] {
        let size = size_of_answer!(gpu, urPlatformGetInfo(platform, name))?;
        expect!(size > 1, "{name:?} is empty");
    }
    let adapter = adapter_of(gpu)?;
    expect_eq!(
        ask!(
            gpu,
            urPlatformGetInfo(platform, UR_PLATFORM_INFO_BACKEND) as ur_backend_t
        )?,
        ask!(
            gpu,
            urAdapterGetInfo(adapter, UR_ADAPTER_INFO_BACKEND) as ur_backend_t
        )?
    );
    Ok(())
}

/// A device answers the required queries that reports use to identify it, and that applications use
/// to size their work.
#[case(rule = SELF_DESCRIPTION)]
fn device_states_its_limits(gpu: &Device) -> Outcome {
    let device = gpu.handle();
    for name in [
        UR_DEVICE_INFO_NAME,
        UR_DEVICE_INFO_VENDOR,
        UR_DEVICE_INFO_DRIVER_VERSION,
    ] {
        expect!(
            size_of_answer!(gpu, urDeviceGetInfo(device, name))? > 1,
            "{name:?} is empty"
        );
    }
    for (name, size) in [
        (UR_DEVICE_INFO_VENDOR_ID, size_of::<u32>()),
        (UR_DEVICE_INFO_MAX_COMPUTE_UNITS, size_of::<u32>()),
        (UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE, size_of::<usize>()),
        (UR_DEVICE_INFO_HOST_UNIFIED_MEMORY, size_of::<ur_bool_t>()),
    ] {
        let found = size_of_answer!(gpu, urDeviceGetInfo(device, name))?;
        expect!(found == size, "{name:?} has {found} bytes, not {size}");
    }
    let memory = ask!(
        gpu,
        urDeviceGetInfo(device, UR_DEVICE_INFO_GLOBAL_MEM_SIZE) as u64
    )?;
    let largest = ask!(
        gpu,
        urDeviceGetInfo(device, UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE) as u64
    )?;
    expect!(
        memory > 0 && largest > 0,
        "it has {memory} bytes, and allocates {largest} at most"
    );
    Ok(())
}

/// A context lists the devices that it was made with.
#[case(rule = SELF_DESCRIPTION, needs = [SecondDevice])]
fn context_lists_its_devices(gpu: &Device) -> Outcome {
    let (own, others) = gpu.joint_context()?;
    let context = own.context();
    let count = ask!(
        gpu,
        urContextGetInfo(context, UR_CONTEXT_INFO_NUM_DEVICES) as u32
    )?;
    expect_eq!(count as usize, others.len() + 1);

    let mut listed = vec![ur_device_handle_t::NULL; count as usize];
    let (room, to) = (size_of_val(&*listed), listed.as_mut_ptr().cast());
    // SAFETY: there is room for the size that is passed.
    unsafe {
        ur!(
            gpu,
            urContextGetInfo(context, UR_CONTEXT_INFO_DEVICES, room, to, null_mut())
        )
    }?;

    for member in others.iter().chain([&own]) {
        expect!(
            listed.contains(&member.handle()),
            "{} is not listed",
            member.address()
        );
    }
    Ok(())
}

/// The count of a context follows Retain and Release.
#[case(rule = SELF_DESCRIPTION)]
fn context_counts_references(gpu: &Device) -> Outcome {
    let context = gpu.context();
    let count = || {
        ask!(
            gpu,
            urContextGetInfo(context, UR_CONTEXT_INFO_REFERENCE_COUNT) as u32
        )
    };
    let before = count()?;

    // SAFETY: the context is live.
    unsafe { ur!(gpu, urContextRetain(context)) }?;
    let retained = count();
    // SAFETY: this gives up the reference that was just taken.
    unsafe { ur!(gpu, urContextRelease(context)) }?;

    expect_eq!((retained?, count()?), (before + 1, before));
    Ok(())
}

/// A queue names its context and its device.
#[case(rule = SELF_DESCRIPTION)]
fn queue_names_its_endpoint(gpu: &Device) -> Outcome {
    let queue = gpu.queue().handle();
    expect_eq!(
        ask!(
            gpu,
            urQueueGetInfo(queue, UR_QUEUE_INFO_CONTEXT) as ur_context_handle_t
        )?,
        gpu.context()
    );
    expect_eq!(
        ask!(
            gpu,
            urQueueGetInfo(queue, UR_QUEUE_INFO_DEVICE) as ur_device_handle_t
        )?,
        gpu.handle()
    );
    Ok(())
}

/// A new buffer reports its context, one reference, and at least the size that was asked for.
#[case(rule = SELF_DESCRIPTION)]
fn buffer_names_its_context(gpu: &Device) -> Outcome {
    let made = gpu.buffer(Size::SMALL)?;
    let buffer = made.handle();
    expect_eq!(
        ask!(
            gpu,
            urMemGetInfo(buffer, UR_MEM_INFO_CONTEXT) as ur_context_handle_t
        )?,
        gpu.context()
    );
    expect_eq!(
        ask!(
            gpu,
            urMemGetInfo(buffer, UR_MEM_INFO_REFERENCE_COUNT) as u32
        )?,
        1
    );
    let size = ask!(gpu, urMemGetInfo(buffer, UR_MEM_INFO_SIZE) as usize)?;
    expect!(size >= Size::SMALL.bytes(), "it has only {size} bytes");
    Ok(())
}

/// The event of a copy names its queue, its context and its command.
#[case(rule = SELF_DESCRIPTION, needs = [DeviceUsm])]
fn event_names_its_command(gpu: &Device) -> Outcome {
    let (from, to) = (gpu.device_usm(Size::PAGE)?, gpu.device_usm(Size::PAGE)?);
    let copied = gpu.queue().copy(&to, &from, &[])?;
    copied.wait()?;

    expect_eq!(copied.queue()?, gpu.queue().handle());
    expect_eq!(copied.context()?, gpu.context());
    let command = ask!(
        gpu,
        urEventGetInfo(copied.handle(), UR_EVENT_INFO_COMMAND_TYPE) as ur_command_t
    )?;
    expect_eq!(command, UR_COMMAND_USM_MEMCPY);
    Ok(())
}

/// An image reports its width, its height and the size of a pixel.
#[case(rule = SELF_DESCRIPTION, needs = [Images])]
fn image_states_its_shape(gpu: &Device) -> Outcome {
    let image = gpu.image(Shape(9, 7))?;
    for (name, expected) in [
        (UR_IMAGE_INFO_WIDTH, 9),
        (UR_IMAGE_INFO_HEIGHT, 7),
        (UR_IMAGE_INFO_ELEMENT_SIZE, Shape(1, 1).bytes()),
    ] {
        match ask!(gpu, urMemImageGetInfo(image.handle(), name) as usize) {
            Err(refusal)
                if refusal
                    .code()
                    .is_some_and(|code| NO_SUPPORT.contains(&code)) =>
            {
                return Err(Failure::inapplicable(refusal.found));
            }
            answer => expect_eq!(answer?, expected, "{name:?}"),
        }
    }
    Ok(())
}

/// A kernel names its context, and allows work-groups of some size.
#[case(rule = SELF_DESCRIPTION, needs = [Kernels])]
fn kernel_names_its_context(gpu: &Device) -> Outcome {
    let (kernel, _owner) = gpu.new_kernel()?;
    let (context, size) = (UR_KERNEL_INFO_CONTEXT, UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE);

    let context = ask!(gpu, urKernelGetInfo(kernel, context) as ur_context_handle_t)?;
    let size = ask!(
        gpu,
        urKernelGetGroupInfo(kernel, gpu.handle(), size) as usize
    )?;

    expect_eq!(context, gpu.context());
    expect!(size > 0, "its largest work-group is empty");
    Ok(())
}

/// A device counts the parts that it splits into, or refuses to split.
#[case(rule = SELF_DESCRIPTION)]
fn partition_is_counted_or_refused(gpu: &Device) -> Outcome {
    let by_affinity = ur_device_partition_property_t {
        r#type: UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
        value: ur_device_partition_value_t {
            affinity_domain: UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE,
        },
    };
    let request = ur_device_partition_properties_t {
        pProperties: &by_affinity,
        PropCount: 1,
        ..Default::default()
    };
    let (device, mut count) = (gpu.handle(), UNTOUCHED);

    // SAFETY: only the count is asked for.
    let asked = unsafe {
        ur!(
            gpu,
            urDevicePartition(device, &request, 0, null_mut(), &raw mut count)
        )
    };

    match asked {
        Ok(()) => expect!(count != UNTOUCHED, "the call stored no count"),
        refused => expect_any_error(refused)?,
    }
    Ok(())
}

/// A device picks one of the binaries that it is offered, or says that none suits it.
#[case(rule = SELF_DESCRIPTION)]
fn binary_is_selected_or_refused(gpu: &Device) -> Outcome {
    let offered = [
        UR_DEVICE_BINARY_TARGET_SPIRV64,
        UR_DEVICE_BINARY_TARGET_NVPTX64,
    ]
    .map(|target| ur_device_binary_t {
        pDeviceTargetSpec: target.as_ptr(),
        ..Default::default()
    });
    let mut picked = UNTOUCHED;

    // SAFETY: the list has two binaries.
    let asked = unsafe {
        ur!(
            gpu,
            urDeviceSelectBinary(gpu.handle(), offered.as_ptr(), 2, &raw mut picked)
        )
    };

    match asked {
        Ok(()) => expect!(picked < 2, "it picked number {picked:#x} of two"),
        refused => expect_success_or(refused, &[UR_RESULT_ERROR_INVALID_BINARY])?,
    }
    Ok(())
}

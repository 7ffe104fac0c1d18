//! USM: allocations, the application's own memory, and IPC handles.

use std::os::fd::AsRawFd;
use std::sync::Arc;

use soft::{Allocation, HostAccess, Memory, Placement};

use super::prelude::*;
use crate::ipc::{self, ImportedDescriptor, IpcHandle, Kind};
use crate::usm::{Backing, Block, holding};

fn add(
    context: &Context,
    allocation: Allocation,
    size: usize,
    kind: ze_memory_type_t,
    device: Option<Handle<Device>>,
    pointer: &mut *mut c_void,
) -> Outcome {
    let start = allocation.address();
    context
        .usm
        .add(start, size, kind, device, Backing::Allocated(allocation));
    *pointer = start as *mut c_void;
    Ok(())
}

pub fn zeMemAllocDevice(
    context: Handle<Context>,
    desc: Chained<ze_device_mem_alloc_desc_t>,
    size: usize,
    alignment: usize,
    device: Handle<Device>,
    pointer: &mut *mut c_void,
) -> Outcome {
    let allocation = match desc.extension::<ze_external_memory_import_fd_t>() {
        Some(import) => {
            let memory = super::import_memory(&context, import, size, Some(device.id))?;
            let allocation = context.machine.adopt(memory)?;
            if context.traits.closes_imports {
                drop(ImportedDescriptor(import.fd));
            }
            allocation
        }
        None => context
            .machine
            .allocate(Placement::Device(device.id), size, alignment)?,
    };
    add(
        &context,
        allocation,
        size,
        ZE_MEMORY_TYPE_DEVICE,
        Some(device),
        pointer,
    )
}

pub fn zeMemAllocHost(
    context: Handle<Context>,
    desc: Chained<ze_host_mem_alloc_desc_t>,
    size: usize,
    alignment: usize,
    pointer: &mut *mut c_void,
) -> Outcome {
    let Some(system) = desc.extension::<ze_external_memmap_sysmem_ext_desc_t>() else {
        return allocate_on_host(
            &context,
            desc.flags,
            size,
            alignment,
            ZE_MEMORY_TYPE_HOST,
            None,
            pointer,
        );
    };
    let (start, size) = (system.pSystemMemory, system.size as usize);
    require(
        size.is_multiple_of(soft::page_size()),
        ZE_RESULT_ERROR_INVALID_ARGUMENT,
    )?;
    let kind = if context.traits.imported_type {
        ZE_MEMORY_TYPE_HOST_IMPORTED
    } else {
        ZE_MEMORY_TYPE_HOST
    };
    adopt(&context, desc.flags, start as Address, size, kind, None)?;
    *pointer = start;
    Ok(())
}

pub fn zeMemAllocShared(
    context: Handle<Context>,
    _: &ze_device_mem_alloc_desc_t,
    host: &ze_host_mem_alloc_desc_t,
    size: usize,
    alignment: usize,
    device: Option<Handle<Device>>,
    pointer: &mut *mut c_void,
) -> Outcome {
    allocate_on_host(
        &context,
        host.flags,
        size,
        alignment,
        ZE_MEMORY_TYPE_SHARED,
        device,
        pointer,
    )
}

fn allocate_on_host(
    context: &Context,
    flags: ze_host_mem_alloc_flags_t,
    size: usize,
    alignment: usize,
    kind: ze_memory_type_t,
    device: Option<Handle<Device>>,
    pointer: &mut *mut c_void,
) -> Outcome {
    if flags & ZEX_HOST_MEM_ALLOC_FLAG_USE_HOST_PTR != 0 && !pointer.is_null() {
        return adopt(context, flags, *pointer as Address, size, kind, device);
    }
    add(
        context,
        context.machine.allocate(Placement::Host, size, alignment)?,
        size,
        kind,
        device,
        pointer,
    )
}

/// Makes USM of the application's own pages.
fn adopt(
    context: &Context,
    flags: ze_host_mem_alloc_flags_t,
    start: Address,
    size: usize,
    kind: ze_memory_type_t,
    device: Option<Handle<Device>>,
) -> Outcome {
    require(
        start.is_multiple_of(soft::page_size() as u64),
        ZE_RESULT_ERROR_INVALID_ARGUMENT,
    )?;
    let access = if flags & ZE_HOST_MEM_ALLOC_FLAG_MEM_READ_ONLY == 0 {
        HostAccess::ReadWrite
    } else {
        HostAccess::ReadOnly
    };
    if kind == ZE_MEMORY_TYPE_SHARED {
        check_shared_import(context, start, size)?;
    }
    // SAFETY: Level Zero makes the application keep the pages until it frees the allocation.
    let range = unsafe {
        context
            .machine
            .register(start, footprint(context, kind, size), access)
    }?;
    context
        .usm
        .add(start, size, kind, device, Backing::Adopted(range));
    Ok(())
}

/// How many of the application's bytes the driver takes when it is given `size`.
fn footprint(context: &Context, kind: ze_memory_type_t, size: usize) -> usize {
    match kind {
        ZE_MEMORY_TYPE_SHARED => size
            .checked_next_multiple_of(context.traits.import_granule)
            .unwrap_or(size),
        _ => size,
    }
}

/// Refuses at once what goes wrong on hardware only when a kernel first uses the range: an address
/// at which device memory cannot be bound, and rounding that runs into another import.
fn check_shared_import(context: &Context, start: Address, size: usize) -> Outcome {
    let refuse = |why| Err(Refusal::because(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, why));
    if !start.is_multiple_of(context.traits.import_alignment as u64) {
        return refuse("device memory cannot be bound at an address with this alignment");
    }
    let overlap = |a: (Address, usize), b: (Address, usize)| {
        a.0 < b.0.saturating_add(b.1 as u64) && b.0 < a.0.saturating_add(a.1 as u64)
    };
    let rounded = (start, footprint(context, ZE_MEMORY_TYPE_SHARED, size));
    let collides = |other: &Arc<Block>| {
        matches!(other.backing, Backing::Adopted(_))
            && overlap(
                rounded,
                (other.start, footprint(context, other.kind, other.size)),
            )
            && !overlap((start, size), (other.start, other.size))
    };
    if context.usm.blocks.read().values().any(collides) {
        return refuse("rounded up to whole device pages, the range overlaps another import");
    }
    Ok(())
}

/// Forgets the allocation that holds `pointer`. Its pages stay until submitted work is done.
fn take(context: &Context, pointer: Address) -> Outcome<Arc<Block>> {
    let block = context
        .usm
        .find(pointer)
        .filter(|block| !matches!(block.backing, Backing::Mapped(_)));
    let block = block.ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    context.usm.blocks.write().remove(&block.start);
    block.exported.lock().take();
    Ok(block)
}

pub fn zeMemFree(context: Handle<Context>, pointer: Address) -> Outcome {
    take(&context, pointer).map(drop)
}

pub fn zeMemFreeExt(
    context: Handle<Context>,
    desc: &ze_memory_free_ext_desc_t,
    pointer: Address,
) -> Outcome {
    let block = take(&context, pointer)?;
    if desc.freePolicy == ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE {
        block.wait_until_idle();
    }
    Ok(())
}

pub fn zeMemGetAllocProperties(
    context: Handle<Context>,
    pointer: *const c_void,
    mut properties: Chained<ze_memory_allocation_properties_t>,
    device: Option<&mut ze_device_handle_t>,
) -> Outcome {
    let block = context.usm.find(pointer as Address);
    if let Some(device) = device {
        *device = block
            .as_ref()
            .and_then(|block| Some(block.device.as_ref()?.raw()))
            .unwrap_or_default();
    }
    let Some(block) = block else {
        return properties.set(Default::default());
    };
    if let Some(export) = properties.extension_mut::<ze_external_memory_export_fd_t>() {
        export.fd = block.external.get(block.memory()?, context.options)?;
    }
    let page_size = if block.kind == ZE_MEMORY_TYPE_DEVICE {
        soft::granularity(block.size)
    } else {
        soft::page_size()
    };
    (properties.r#type, properties.id, properties.pageSize) =
        (block.kind, block.id, page_size as u64);
    Ok(())
}

pub fn zeMemGetAddressRange(
    context: Handle<Context>,
    pointer: Address,
    start: Option<&mut *mut c_void>,
    size: Option<&mut usize>,
) -> Outcome {
    let block = context
        .usm
        .find(pointer)
        .ok_or(ZE_RESULT_ERROR_ADDRESS_NOT_FOUND)?;
    if let Some(start) = start {
        *start = block.start as *mut c_void;
    }
    if let Some(size) = size {
        *size = block.size;
    }
    Ok(())
}

/// All live handles of an allocation share one descriptor, which closes with the last.
fn export_block(block: &Block) -> Outcome<i32> {
    let mut exported = block.exported.lock();
    let (descriptor, handles) = match &mut *exported {
        Some(exported) => exported,
        none => none.insert((block.memory()?.export()?.try_clone_to_owned()?, 0)),
    };
    *handles += 1;
    Ok(descriptor.as_raw_fd())
}

pub fn zeMemGetIpcHandle(
    context: Handle<Context>,
    pointer: Address,
    handle: &mut ze_ipc_mem_handle_t,
) -> Outcome {
    let block = context
        .usm
        .find(pointer)
        .ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    let exported = IpcHandle {
        descriptor: export_block(&block)?,
        process: std::process::id(),
        detail: block.start,
    };
    handle.data = exported.encode(Kind::Memory);
    Ok(())
}

/// As in Intel's driver, a handle whose allocation is gone is put without complaint.
pub fn zeMemPutIpcHandle(context: Handle<Context>, handle: ze_ipc_mem_handle_t) -> Outcome {
    if let Some(block) = context
        .usm
        .find(IpcHandle::decode(&handle.data, Kind::Memory)?.detail)
    {
        block.exported.lock().take_if(|(_, handles)| {
            *handles -= 1;
            *handles == 0
        });
    }
    Ok(())
}

/// The caller has made the descriptor in the handle one of this process.
pub fn zeMemOpenIpcHandle(
    context: Handle<Context>,
    device: Handle<Device>,
    handle: ze_ipc_mem_handle_t,
    _: ze_ipc_memory_flags_t,
    pointer: &mut *mut c_void,
) -> Outcome {
    let descriptor = ipc::duplicate(IpcHandle::decode(&handle.data, Kind::Memory)?.descriptor)?;
    let memory = Memory::import(descriptor, Some(device.id))?;
    let size = memory.size();
    add(
        &context,
        context.machine.adopt(memory)?,
        size,
        ZE_MEMORY_TYPE_DEVICE,
        Some(device),
        pointer,
    )
}

pub use zeMemFree as zeMemCloseIpcHandle;

/// The answers to repeats and overlaps are those of Intel's driver.
pub fn zexDriverImportExternalPointer(
    driver: Handle<Driver>,
    pointer: *mut c_void,
    size: usize,
) -> Outcome {
    let start = pointer as Address;
    require(start != 0 && size != 0, ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    let mut imports = driver.usm.imports.lock();
    let import_at = |address| holding(&imports, address, |import| import.0).map(|(start, _)| start);
    match (
        import_at(start),
        import_at(start.saturating_add(size as u64 - 1)),
    ) {
        (Some(first), Some(last)) => require(first == last, ZE_RESULT_ERROR_OVERLAPPING_REGIONS),
        (Some(_), None) => Err(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE.into()),
        (None, Some(_)) => Err(ZE_RESULT_ERROR_INVALID_SIZE.into()),
        (None, None) => {
            // SAFETY: such a range lets devices touch nothing that they could not before.
            let range = unsafe { driver.machine.register(start, size, HostAccess::CopyOnly) };
            imports.insert(
                start,
                (
                    size,
                    range.map_err(|error| {
                        Refusal::because(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, error)
                    })?,
                ),
            );
            Ok(())
        }
    }
}

pub fn zexDriverReleaseImportedPointer(driver: Handle<Driver>, pointer: *mut c_void) -> Outcome {
    let mut imports = driver.usm.imports.lock();
    let (start, _) = holding(&imports, pointer as Address, |import| import.0)
        .ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    imports.remove(&start);
    Ok(())
}

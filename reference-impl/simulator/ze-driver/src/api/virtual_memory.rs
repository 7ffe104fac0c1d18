//! Physical memory, its descriptors, and the reservations into which it is mapped.

use std::os::fd::RawFd;

use parking_lot::Mutex;
use soft::{Access, DeviceId, Memory, granularity};

use super::prelude::*;
use crate::ipc::{self, ExternalDescriptor, ImportedDescriptor};
use crate::usm::{self, Backing, Reserved, holding};

pub const DESCRIPTOR_TYPES: ze_external_memory_type_flags_t =
    ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD | ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF;

pub struct PhysicalMemory {
    memory: Memory,
    id: u64,
    device: Handle<Device>,
    external: ExternalDescriptor,
    /// What it was imported from, if the driver closes that when the object is destroyed.
    source: Mutex<Option<ImportedDescriptor>>,
}
object!(PhysicalMemory, ze_physical_mem_handle_t);

/// Where the descriptors of shared memory start, if the driver closes imports. A real driver has no
/// such descriptors, so closing a stale [`ImportedDescriptor`] must not hit one.
const OUT_OF_THE_WAY: RawFd = 256;

/// Works on a duplicate of the descriptor.
pub fn import_memory(
    context: &Context,
    import: &ze_external_memory_import_fd_t,
    size: usize,
    owner: Option<DeviceId>,
) -> Outcome<Memory> {
    require(
        import.flags & DESCRIPTOR_TYPES != 0,
        ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
    )?;
    let duplicate = if context.traits.closes_imports {
        ipc::duplicate_from(import.fd, OUT_OF_THE_WAY)?
    } else {
        ipc::duplicate(import.fd)?
    };
    let memory = Memory::import(duplicate, owner)?;
    require(size <= memory.size(), ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    Ok(memory)
}

/// A size decides its own page size, and the address must suit that.
fn check_pages(start: Address, size: usize) -> Outcome {
    let page = granularity(size);
    require(
        size > 0 && size.is_multiple_of(page),
        ZE_RESULT_ERROR_UNSUPPORTED_SIZE,
    )?;
    require(
        start.is_multiple_of(page as u64),
        ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT,
    )
}

/// Moves the memory's own descriptor to a high number.
fn out_of_the_way(memory: Memory) -> Outcome<Memory> {
    match rustix::io::fcntl_dupfd_cloexec(memory.export()?, OUT_OF_THE_WAY) {
        Ok(moved) => Ok(Memory::import(moved, memory.owner())?),
        Err(_) => Ok(memory),
    }
}

pub fn zePhysicalMemCreate(
    context: Handle<Context>,
    device: Handle<Device>,
    desc: Chained<ze_physical_mem_desc_t>,
    physical: &mut ze_physical_mem_handle_t,
) -> Outcome {
    require(
        desc.flags & ZE_PHYSICAL_MEM_FLAG_ALLOCATE_ON_HOST == 0,
        ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
    )?;
    check_pages(0, desc.size)?;
    let owner = Some(device.id);
    let import = desc.extension::<ze_external_memory_import_fd_t>();
    let memory = if let Some(import) = import {
        import_memory(&context, import, desc.size, owner)?
    } else if let Some(export) = desc.extension::<ze_external_memory_export_desc_t>() {
        require(
            export.flags & DESCRIPTOR_TYPES != 0,
            ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
        )?;
        let memory = context.machine.create_shareable_memory(owner, desc.size)?;
        if context.traits.closes_imports {
            out_of_the_way(memory)?
        } else {
            memory
        }
    } else {
        context.machine.create_memory(owner, desc.size)?
    };
    let source = import.filter(|_| context.traits.closes_imports);
    publish(
        PhysicalMemory {
            memory,
            id: usm::new_id(),
            device,
            external: ExternalDescriptor::default(),
            source: Mutex::new(source.map(|import| ImportedDescriptor(import.fd))),
        },
        physical,
    )
}

pub fn zePhysicalMemDestroy(_: Handle<Context>, physical: Handle<PhysicalMemory>) -> Outcome {
    physical.source.lock().take();
    physical.destroy()
}

pub fn zePhysicalMemGetProperties(
    context: Handle<Context>,
    physical: Handle<PhysicalMemory>,
    mut properties: Chained<ze_physical_mem_properties_t>,
) -> Outcome {
    if let Some(export) = properties.extension_mut::<ze_external_memory_export_fd_t>() {
        export.fd = physical.external.get(&physical.memory, context.options)?;
    }
    (properties.id, properties.size) = (physical.id, physical.memory.size() as u64);
    Ok(())
}

pub fn zeVirtualMemQueryPageSize(
    _: Handle<Context>,
    _: Handle<Device>,
    size: usize,
    page_size: &mut usize,
) -> Outcome {
    require(size > 0, ZE_RESULT_ERROR_UNSUPPORTED_SIZE)?;
    *page_size = granularity(size);
    Ok(())
}

pub fn zeVirtualMemReserve(
    context: Handle<Context>,
    hint: *const c_void,
    size: usize,
    pointer: &mut *mut c_void,
) -> Outcome {
    check_pages(0, size)?;
    let reservation = context
        .machine
        .reserve((!hint.is_null()).then_some(hint as Address), size)?;
    *pointer = reservation.address() as *mut c_void;
    context.usm.reservations.lock().insert(
        reservation.address(),
        Reserved {
            range: reservation,
            mode: ZE_MEMORY_ACCESS_ATTRIBUTE_NONE,
        },
    );
    Ok(())
}

pub fn zeVirtualMemFree(context: Handle<Context>, start: Address, size: usize) -> Outcome {
    let mut reservations = context.usm.reservations.lock();
    require(
        reservations
            .get(&start)
            .is_some_and(|reserved| reserved.range.size() == size),
        ZE_RESULT_ERROR_INVALID_ARGUMENT,
    )?;
    forget_mappings(&context, start, size);
    reservations.remove(&start);
    Ok(())
}

fn forget_mappings(context: &Context, start: Address, size: usize) {
    context
        .usm
        .blocks
        .write()
        .extract_if(start..start + size as u64, |_, _| true)
        .for_each(drop);
}

fn with_reservation<T>(
    context: &Context,
    address: Address,
    act: impl FnOnce(&mut Reserved) -> Outcome<T>,
) -> Outcome<T> {
    let mut reservations = context.usm.reservations.lock();
    let found = holding(&reservations, address, |reserved| reserved.range.size());
    let (start, _) = found.ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    act(reservations.get_mut(&start).expect("it was just found"))
}

fn access_of(attribute: ze_memory_access_attribute_t) -> Outcome<Access> {
    match attribute {
        ZE_MEMORY_ACCESS_ATTRIBUTE_NONE => Ok(Access::None),
        ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY => Ok(Access::ReadOnly),
        ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE => Ok(Access::ReadWrite),
        _ => Err(ZE_RESULT_ERROR_INVALID_ENUMERATION.into()),
    }
}

pub fn zeVirtualMemMap(
    context: Handle<Context>,
    start: Address,
    size: usize,
    physical: Handle<PhysicalMemory>,
    offset: usize,
    access: ze_memory_access_attribute_t,
) -> Outcome {
    with_reservation(&context, start, |reserved| {
        map(&context, reserved, start, size, physical, offset, access)
    })
}

fn map(
    context: &Context,
    reserved: &mut Reserved,
    start: Address,
    size: usize,
    physical: Handle<PhysicalMemory>,
    offset: usize,
    mode: ze_memory_access_attribute_t,
) -> Outcome {
    check_pages(start, size)?;
    require(
        offset.is_multiple_of(granularity(offset)),
        ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT,
    )?;
    if context.options.refuse_aliases {
        let blocks = context.usm.blocks.read();
        let mapped = blocks.values().any(
            |block| matches!(&block.backing, Backing::Mapped(other) if other.id == physical.id),
        );
        require(!mapped, ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    }
    let asked = access_of(mode)?;
    let enforced = if context.traits.coarse_reservations {
        Access::ReadWrite
    } else {
        asked
    };
    reserved
        .range
        .map(start, size, &physical.memory, offset, enforced)?;
    reserved.mode = mode;
    let device = Some(physical.device.clone());
    context.usm.add(
        start,
        size,
        ZE_MEMORY_TYPE_DEVICE,
        device,
        Backing::Mapped(physical),
    );
    Ok(())
}

/// As in Intel's driver, a range in which nothing is mapped is no error.
pub fn zeVirtualMemUnmap(context: Handle<Context>, start: Address, size: usize) -> Outcome {
    with_reservation(&context, start, |reserved| {
        unmap(&context, reserved, start, size)
    })
}

fn unmap(context: &Context, reserved: &Reserved, start: Address, size: usize) -> Outcome {
    check_pages(start, size)?;
    let parts = if context.traits.coarse_reservations {
        let end = start.saturating_add(size as u64);
        let blocks = context.usm.blocks.read();
        let mappings = blocks
            .range(start..end)
            .map(|(&at, block)| (at, block.size));
        mappings
            .filter(|&(at, size)| at + size as u64 <= end)
            .collect()
    } else {
        vec![(start, size)]
    };
    for (start, size) in parts {
        match reserved.range.unmap(start, size) {
            Ok(()) | Err(soft::Error::NotMapped) => forget_mappings(context, start, size),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

pub fn zeVirtualMemSetAccessAttribute(
    context: Handle<Context>,
    start: Address,
    size: usize,
    mode: ze_memory_access_attribute_t,
) -> Outcome {
    let access = access_of(mode)?;
    with_reservation(&context, start, |reserved| {
        if !context.traits.coarse_reservations {
            return Ok(reserved.range.set_access(start, size, access)?);
        }
        if std::mem::replace(&mut reserved.mode, mode) != mode
            && let Some(block) = context.usm.find(start).filter(|block| block.start == start)
            && let Backing::Mapped(physical) = &block.backing
        {
            // Intel's driver forgets the offset here, and ignores both results.
            _ = unmap(&context, reserved, start, size);
            _ = map(&context, reserved, start, size, physical.clone(), 0, mode);
        }
        Ok(())
    })
}

pub fn zeVirtualMemGetAccessAttribute(
    context: Handle<Context>,
    start: Address,
    size: usize,
    attribute: &mut ze_memory_access_attribute_t,
    extent: &mut usize,
) -> Outcome {
    let (access, run) = with_reservation(&context, start, |reserved| {
        if context.traits.coarse_reservations {
            return Ok((access_of(reserved.mode)?, reserved.range.size()));
        }
        let (access, run) = reserved.range.access(start).unwrap_or((Access::None, size));
        Ok((access, run.min(size)))
    })?;
    *extent = run;
    *attribute = match access {
        Access::None => ZE_MEMORY_ACCESS_ATTRIBUTE_NONE,
        Access::ReadOnly => ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY,
        Access::ReadWrite => ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE,
    };
    Ok(())
}

//! Physical memory, its descriptors, and the reservations into which it is mapped.

use soft::{Access, DeviceId, Memory, Reservation, granularity};

use super::prelude::*;
use crate::ipc::{self, ExternalDescriptor};
use crate::usm::{self, Backing, holding};

pub const DESCRIPTOR_TYPES: ze_external_memory_type_flags_t =
    ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD | ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF;

pub struct PhysicalMemory {
    memory: Memory,
    id: u64,
    device: Handle<Device>,
    external: ExternalDescriptor,
}
object!(PhysicalMemory, ze_physical_mem_handle_t);

/// The caller keeps its descriptor.
pub fn import_memory(
    import: &ze_external_memory_import_fd_t,
    size: usize,
    owner: Option<DeviceId>,
) -> Outcome<Memory> {
    require(
        import.flags & DESCRIPTOR_TYPES != 0,
        ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
    )?;
    let memory = Memory::import(ipc::duplicate(import.fd)?, owner)?;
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
    let memory = if let Some(import) = desc.extension() {
        import_memory(import, desc.size, owner)?
    } else if let Some(export) = desc.extension::<ze_external_memory_export_desc_t>() {
        require(
            export.flags & DESCRIPTOR_TYPES != 0,
            ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
        )?;
        context.machine.create_shareable_memory(owner, desc.size)?
    } else {
        context.machine.create_memory(owner, desc.size)?
    };
    publish(
        PhysicalMemory {
            memory,
            id: usm::new_id(),
            device,
            external: ExternalDescriptor::default(),
        },
        physical,
    )
}

pub fn zePhysicalMemDestroy(_: Handle<Context>, physical: Handle<PhysicalMemory>) -> Outcome {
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
    context
        .usm
        .reservations
        .lock()
        .insert(reservation.address(), reservation);
    Ok(())
}

pub fn zeVirtualMemFree(context: Handle<Context>, start: Address, size: usize) -> Outcome {
    let mut reservations = context.usm.reservations.lock();
    require(
        reservations
            .get(&start)
            .is_some_and(|reservation| reservation.size() == size),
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
    act: impl FnOnce(&Reservation) -> Outcome<T>,
) -> Outcome<T> {
    let reservations = context.usm.reservations.lock();
    act(holding(&reservations, address, Reservation::size)
        .ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?
        .1)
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
    check_pages(start, size)?;
    require(
        offset.is_multiple_of(granularity(offset)),
        ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT,
    )?;
    with_reservation(&context, start, |reservation| {
        if context.options.refuse_aliases {
            let blocks = context.usm.blocks.read();
            let mapped = blocks.values().any(
                |block| matches!(&block.backing, Backing::Mapped(other) if other.id == physical.id),
            );
            require(!mapped, ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
        }
        reservation.map(start, size, &physical.memory, offset, access_of(access)?)?;
        let device = Some(physical.device.clone());
        context.usm.add(
            start,
            size,
            ZE_MEMORY_TYPE_DEVICE,
            device,
            Backing::Mapped(physical),
        );
        Ok(())
    })
}

/// As in Intel's driver, a range in which nothing is mapped is no error.
pub fn zeVirtualMemUnmap(context: Handle<Context>, start: Address, size: usize) -> Outcome {
    check_pages(start, size)?;
    with_reservation(&context, start, |reservation| {
        match reservation.unmap(start, size) {
            Ok(()) | Err(soft::Error::NotMapped) => {
                forget_mappings(&context, start, size);
                Ok(())
            }
            Err(error) => Err(error.into()),
        }
    })
}

pub fn zeVirtualMemSetAccessAttribute(
    context: Handle<Context>,
    start: Address,
    size: usize,
    access: ze_memory_access_attribute_t,
) -> Outcome {
    with_reservation(&context, start, |reservation| {
        Ok(reservation.set_access(start, size, access_of(access)?)?)
    })
}

pub fn zeVirtualMemGetAccessAttribute(
    context: Handle<Context>,
    start: Address,
    size: usize,
    attribute: &mut ze_memory_access_attribute_t,
    extent: &mut usize,
) -> Outcome {
    let (access, run) = with_reservation(&context, start, |reservation| {
        Ok(reservation.access(start).unwrap_or((Access::None, size)))
    })?;
    *extent = run.min(size);
    *attribute = match access {
        Access::None => ZE_MEMORY_ACCESS_ATTRIBUTE_NONE,
        Access::ReadOnly => ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY,
        Access::ReadWrite => ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE,
    };
    Ok(())
}

//! The five info queries, on created and on opened objects.

use super::rules::*;
use crate::prelude::*;

param! {
    /// One of the five info queries.
    enum Query { Context, Device, Size, Properties, ReferenceCount }
}

impl Query {
    /// Expects this query to describe `memory` as a new object of `owner`, with this size and these
    /// flags.
    fn expect_right(self, memory: &PhysMem, owner: &Device, size: Size, flags: u32) -> Outcome {
        match self {
            Self::Context => expect_eq!(memory.reported_context()?, owner.context()),
            Self::Device => expect_eq!(memory.reported_device()?, owner.handle()),
            Self::Size => expect_eq!(memory.reported_size()?, size),
            Self::Properties => expect_eq!(memory.properties()?.flags, flags),
            Self::ReferenceCount => expect_eq!(memory.ref_count()?, 1),
        }
        Ok(())
    }
}

/// An object that was created without flags answers each info query correctly.
#[case(rule = INFO, needs = [VirtualMemory])]
fn created(gpu: &Device, #[each(Query::ALL)] query: Query) -> Outcome {
    let size = gpu.round_up(Size::mib(3))?;

    query.expect_right(&gpu.create_phys_mem(size, 0)?, gpu, size, 0)
}

/// An exportable object has the flag in its properties, before and after it is exported.
#[case(rule = INFO, needs = [IpcPhysMem])]
fn created_for_ipc(gpu: &Device) -> Outcome {
    let memory = gpu.ipc_phys_mem(Size::SMALL)?;
    expect_eq!(memory.properties()?.flags, UR_PHYSICAL_MEM_FLAG_ENABLE_IPC);

    memory.export()?.put()?;

    expect_eq!(memory.properties()?.flags, UR_PHYSICAL_MEM_FLAG_ENABLE_IPC);
    expect_eq!(memory.ref_count()?, 1);
    Ok(())
}

/// The properties are optional, and an object made without them has no flags.
#[case(rule = INFO, needs = [VirtualMemory])]
fn created_without_properties(gpu: &Device) -> Outcome {
    let size = gpu.round_up(Size::SMALL)?;

    Query::Properties.expect_right(&gpu.phys_mem_without_properties(size)?, gpu, size, 0)
}

/// An opened object answers with the importer's context and device, and the exporter's size.
#[case(rule = rule_at(place, OPENED_INFO), needs = [IpcPhysMem])]
fn opened(
    gpu: &Device,
    #[each(Query::ALL)] query: Query,
    #[each(Place::ALL)] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let memory = gpu.ipc_phys_mem(Size::mib(3))?;
    let export = memory.export()?;

    let opened = importer.open_phys_mem(&export)?;

    query.expect_right(
        &opened,
        &importer,
        memory.size()?,
        UR_PHYSICAL_MEM_FLAG_ENABLE_IPC,
    )
}

/// A query reports the size of its answer, and refuses a buffer that is smaller.
#[case(rule = INFO, needs = [VirtualMemory])]
fn size_of_an_answer(gpu: &Device) -> Outcome {
    let memory = gpu.phys_mem(Size::SMALL)?;
    let (object, name) = (memory.handle(), UR_PHYSICAL_MEM_INFO_SIZE);
    let (mut needed, mut room) = (0, [POISON; 8]);
    let to = room.as_mut_ptr().cast();

    // SAFETY: the object is live, and the room is larger than the size that is passed.
    let (asked, cramped) = unsafe {
        (
            ur!(
                gpu,
                urPhysicalMemGetInfo(object, name, 0, null_mut(), &raw mut needed)
            ),
            ur!(gpu, urPhysicalMemGetInfo(object, name, 4, to, null_mut())),
        )
    };

    asked?;
    expect_eq!(needed, size_of::<usize>());
    expect_error(cramped, UR_RESULT_ERROR_INVALID_SIZE)?;
    expect_eq!(room, [POISON; 8]);
    Ok(())
}

//! Virtual memory within one process.

use super::rules::*;
use crate::prelude::*;

/// A kernel writes a whole mapping, and another reads it back.
#[case(rule = MAP_SHOWS_MEMORY, needs = [VirtualMemory])]
fn kernels_use_it(gpu: &Device, #[each(Size::TIERS[1..].to_vec())] size: Size) -> Outcome {
    let memory = gpu.phys_mem(size)?;
    let (mapping, pattern) = (memory.map()?, gpu.pattern());

    gpu.kernel_writes(&mapping, pattern)?;

    gpu.kernel_sees(&mapping, pattern)
}

/// Copies and kernels see the same bytes, in both directions.
#[case(rule = MAPPED_IS_DEVICE_USM, needs = [VirtualMemory])]
fn copies_use_it(gpu: &Device) -> Outcome {
    let memory = gpu.phys_mem(Size::SMALL)?;
    let (mapping, copied, computed) = (memory.map()?, gpu.pattern(), gpu.pattern());

    gpu.copy_writes(&mapping, copied)?;
    gpu.kernel_sees(&mapping, copied)?;

    gpu.kernel_writes(&mapping, computed)?;
    gpu.copy_sees(&mapping, computed)
}

/// A fill inside a mapping changes its own bytes and no others.
#[case(rule = MAPPED_IS_DEVICE_USM, needs = [VirtualMemory])]
fn fills_use_it(gpu: &Device) -> Outcome {
    let memory = gpu.phys_mem(Size::SMALL)?;
    let (mapping, pattern) = (memory.map()?, gpu.pattern());
    let part = |n: usize| mapping.span().slice(n * 4096, 4096);
    gpu.kernel_writes(&mapping, pattern)?;

    gpu.queue().fill(&part(1), 0x11)?;

    expect!(
        first_difference(&gpu.download(&part(1))?, &[0x11; 4096]).is_none(),
        "the filled page does not hold the fill"
    );
    gpu.kernel_sees(&part(0), pattern)?;
    gpu.kernel_sees(&part(2), pattern.skip_words(2 * 1024))
}

/// Each third of an object, mapped from its offset, shows that third of the data.
#[case(rule = MAP_SHOWS_MEMORY, needs = [PartialMap])]
fn at_an_offset(gpu: &Device) -> Outcome {
    let granule = gpu.round_up(Size::HUGE_PAGE)?;
    let (memory, pattern) = (gpu.phys_mem(Size(3 * granule.0))?, gpu.pattern());
    gpu.kernel_writes(&memory.map()?, pattern)?;

    let range = gpu.reserve(granule)?;
    for offset in [2 * granule.0, granule.0, 0] {
        let third = range.map(0, &memory, offset, granule, Access::ReadWrite)?;
        gpu.kernel_sees(&third, pattern.skip_words(offset as u64 / 4))?;
    }
    Ok(())
}

/// One kernel writes across three objects in one range, and each object holds its own part.
#[case(rule = MAP_SHOWS_MEMORY, needs = [VirtualMemory])]
fn several_objects_in_one_range(gpu: &Device) -> Outcome {
    let (granule, pattern) = (gpu.round_up(Size::HUGE_PAGE)?, gpu.pattern());
    let objects = [
        gpu.phys_mem(granule)?,
        gpu.phys_mem(granule)?,
        gpu.phys_mem(granule)?,
    ];
    let range = gpu.reserve(Size(3 * granule.0))?;
    let map = |n: usize| range.map(n * granule.0, &objects[n], 0, granule, Access::ReadWrite);
    let mappings = [map(2)?, map(0)?, map(1)?];

    gpu.kernel_writes(&range, pattern)?;

    mappings.into_iter().try_for_each(Mapping::unmap)?;
    for (n, object) in objects.iter().enumerate() {
        gpu.kernel_sees(
            &object.map()?,
            pattern.skip_words((n * granule.0 / 4) as u64),
        )?;
    }
    Ok(())
}

/// A kernel reaches a mapping through a pointer that is stored in memory.
#[case(rule = MAPPED_IS_DEVICE_USM, needs = [VirtualMemory, DeviceUsm])]
fn through_a_stored_pointer(gpu: &Device) -> Outcome {
    let memory = gpu.phys_mem(Size::SMALL)?;
    let (mapping, pattern) = (memory.map()?, gpu.pattern());
    gpu.kernel_writes(&mapping, pattern)?;

    gpu.kernel_sees_indirectly(&mapping, pattern)
}

/// Maps `memory` twice. Skips where the runtime says that it cannot.
fn map_twice(memory: &PhysMem) -> Outcome<(Mapping, Mapping)> {
    let first = memory.map()?;
    match memory.map() {
        Err(refusal) if refusal.code() == Some(UR_RESULT_ERROR_UNSUPPORTED_FEATURE) => Err(
            Failure::inapplicable(format!("the driver cannot map an object twice: {refusal}")),
        ),
        second => Ok((first, second.during("the second mapping")?)),
    }
}

/// What is written through either of two mappings is read through the other.
#[case(rule = ALIASES, needs = [VirtualMemory])]
fn twice_as_aliases(gpu: &Device) -> Outcome {
    let memory = gpu.phys_mem(Size::SMALL)?;
    let (first, second) = map_twice(&memory)?;
    for (written, read) in [(&first, &second), (&second, &first)] {
        let pattern = gpu.pattern();
        gpu.kernel_writes(written, pattern)?;
        gpu.kernel_sees(read, pattern)?;
    }
    Ok(())
}

/// Unmapping one alias leaves the other.
#[case(rule = ALIASES, needs = [VirtualMemory])]
fn alias_survives_its_twin(gpu: &Device) -> Outcome {
    let memory = gpu.phys_mem(Size::SMALL)?;
    let ((first, second), pattern) = (map_twice(&memory)?, gpu.pattern());
    gpu.kernel_writes(&first, pattern)?;

    first.unmap()?;

    gpu.kernel_sees(&second, pattern)
}

/// The data is still there when the object is mapped again, somewhere else.
#[case(rule = REMAP, needs = [VirtualMemory])]
fn data_survives_unmap(gpu: &Device) -> Outcome {
    let (memory, pattern) = (gpu.phys_mem(Size::SMALL)?, gpu.pattern());
    let (mapping, size) = (memory.map()?, memory.size()?);
    let elsewhere = gpu.reserve(size)?;
    gpu.kernel_writes(&mapping, pattern)?;

    mapping.unmap()?;

    gpu.kernel_sees(
        &elsewhere.map(0, &memory, 0, size, Access::ReadWrite)?,
        pattern,
    )
}

/// Two objects take turns at one address, and each shows its own data.
#[case(rule = REMAP, needs = [VirtualMemory])]
fn one_address_two_objects(gpu: &Device) -> Outcome {
    let size = gpu.round_up(Size::SMALL)?;
    let objects = [
        (gpu.phys_mem(size)?, gpu.pattern()),
        (gpu.phys_mem(size)?, gpu.pattern()),
    ];
    let range = gpu.reserve(size)?;

    for (memory, pattern) in &objects {
        gpu.kernel_writes(&range.map(0, memory, 0, size, Access::ReadWrite)?, *pattern)?;
    }
    for (memory, pattern) in &objects {
        gpu.kernel_sees(&range.map(0, memory, 0, size, Access::ReadWrite)?, *pattern)?;
    }
    Ok(())
}

/// Unmapping one object of a range leaves its neighbour mapped.
#[case(rule = REMAP, needs = [VirtualMemory])]
fn unmap_spares_the_neighbour(gpu: &Device) -> Outcome {
    let (granule, pattern) = (gpu.round_up(Size::HUGE_PAGE)?, gpu.pattern());
    let objects = [gpu.phys_mem(granule)?, gpu.phys_mem(granule)?];
    let range = gpu.reserve(Size(2 * granule.0))?;
    let first = range.map(0, &objects[0], 0, granule, Access::ReadWrite)?;
    let second = range.map(granule.0, &objects[1], 0, granule, Access::ReadWrite)?;
    gpu.kernel_writes(&second, pattern)?;

    first.unmap()?;

    gpu.kernel_sees(&second, pattern)
}

/// A range reports the mode that it was mapped with, and works once it is made writable.
#[case(rule = ACCESS, needs = [VirtualMemory])]
fn mapped_with_a_mode(gpu: &Device, #[each(Access::ALL)] access: Access) -> Outcome {
    let (memory, pattern) = (gpu.phys_mem(Size::SMALL)?, gpu.pattern());
    let size = memory.size()?;

    let mapping = gpu.reserve(size)?.map(0, &memory, 0, size, access)?;

    expect_eq!(mapping.access()?, access);
    mapping.set_access(Access::ReadWrite)?;
    gpu.kernel_writes(&mapping, pattern)?;
    gpu.kernel_sees(&mapping, pattern)
}

/// A range goes through every mode. It reports each, and is readable in those that allow it.
#[case(rule = ACCESS, needs = [VirtualMemory])]
fn mode_changes_keep_the_data(gpu: &Device) -> Outcome {
    let memory = gpu.phys_mem(Size::SMALL)?;
    let (mapping, pattern) = (memory.map()?, gpu.pattern());
    gpu.kernel_writes(&mapping, pattern)?;

    for access in [
        Access::ReadOnly,
        Access::None,
        Access::ReadOnly,
        Access::ReadWrite,
    ] {
        mapping.set_access(access)?;
        expect_eq!(mapping.access()?, access);
        if access != Access::None {
            gpu.kernel_sees(&mapping, pattern)?;
        }
    }
    Ok(())
}

param! {
    /// Where an object comes from.
    enum Origin { Created, Opened needs [IpcPhysMem, PeerProcess] }
}

/// The second half of an object is mapped alone, and its mode is changed and changed back. It still
/// shows the second half, and a write through it leaves the first half alone.
#[case(rule = ACCESS, needs = [PartialMap])]
fn mode_changes_at_an_offset(
    gpu: &Device,
    #[each(Origin::ALL)] origin: Origin,
    #[each([Access::ReadOnly, Access::None])] access: Access,
) -> Outcome {
    let (half, old, new) = (gpu.round_up(Size::HUGE_PAGE)?, gpu.pattern(), gpu.pattern());
    let (exporter, shared);
    let memory = match origin {
        Origin::Created => gpu.phys_mem(Size(2 * half.0))?,
        Origin::Opened => {
            exporter = gpu.peer()?;
            shared = exporter.share_phys_mem(Size(2 * half.0), gpu.pattern())?;
            gpu.open_phys_mem(&shared.export)?
        }
    };
    gpu.kernel_writes(&memory.map()?, old)?;
    let mapping = gpu
        .reserve(half)?
        .map(0, &memory, half.0, half, Access::ReadWrite)?;
    let second_half = old.skip_words(half.0 as u64 / 4);
    gpu.kernel_sees(&mapping, second_half)
        .during("before the mode changed")?;

    for access in [access, Access::ReadWrite] {
        mapping.set_access(access)?;
        if access != Access::None {
            gpu.kernel_sees(&mapping, second_half)
                .during(format_args!("after a change to {access:?}"))?;
        }
    }

    gpu.kernel_writes(&mapping, new)?;
    mapping.unmap()?;
    let whole = memory.map()?;
    gpu.kernel_sees(&whole.span().slice(0, half.0), old)?;
    gpu.kernel_sees(&whole.span().slice(half.0, half.0), new)
}

/// Setting the mode of one mapping leaves its neighbour's alone.
#[case(rule = ACCESS, needs = [VirtualMemory])]
fn mode_spares_the_neighbour(gpu: &Device) -> Outcome {
    let granule = gpu.round_up(Size::HUGE_PAGE)?;
    let objects = [gpu.phys_mem(granule)?, gpu.phys_mem(granule)?];
    let range = gpu.reserve(Size(2 * granule.0))?;
    let first = range.map(0, &objects[0], 0, granule, Access::ReadWrite)?;
    let second = range.map(granule.0, &objects[1], 0, granule, Access::ReadWrite)?;

    second.set_access(Access::ReadOnly)?;

    expect_eq!(
        (first.access()?, second.access()?),
        (Access::ReadWrite, Access::ReadOnly)
    );
    gpu.kernel_writes(&first, gpu.pattern())
}

/// Records what happens when a kernel writes to a read-only range.
#[case(rule = FORBIDDEN_ACCESS, needs = [VirtualMemory], undefined)]
fn kernel_writes_read_only(gpu: &Device) -> Outcome<Observation> {
    // A context of its own, because the device may be lost.
    let gpu = gpu.new_context(&[gpu.address()])?.remove(0);
    let memory = gpu.phys_mem(Size::SMALL)?;
    let (mapping, before, after) = (memory.map()?, gpu.pattern(), gpu.pattern());
    gpu.kernel_writes(&mapping, before)?;
    mapping.set_access(Access::ReadOnly)?;

    let written = gpu.kernel_writes(&mapping, after);

    let read = written.and_then(|()| gpu.kernel_sees(&mapping, before));
    observe(read, "the writes are dropped", "the writes go through")
}

/// Sizes on both sides of the usual steps in granularity are each rounded up to the granularity
/// reported for them, and can then be mapped and used.
#[case(rule = GRANULARITY, needs = [VirtualMemory])]
fn every_rounded_size_works(gpu: &Device) -> Outcome {
    let wanted = [
        1,
        4096,
        (64 << 10) + 1,
        (2 << 20) - 1,
        2 << 20,
        (2 << 20) + 1,
        5 << 20,
    ];
    wanted.map(Size).into_iter().try_for_each(|size| {
        let works = || {
            let memory = gpu.phys_mem(size)?;
            let (mapping, pattern) = (memory.map()?, gpu.pattern());
            gpu.kernel_writes(&mapping, pattern)?;
            gpu.kernel_sees(&mapping, pattern)
        };
        works().during(format_args!("for {size}"))
    })
}

/// The recommended granularity is a size that can be used.
#[case(rule = GRANULARITY, needs = [VirtualMemory])]
fn recommended_size_works(
    gpu: &Device,
    #[each([Size::SMALL, Size::HUGE_PAGE])] size: Size,
) -> Outcome {
    let (minimum, recommended) = (gpu.granularity(size)?, gpu.recommended_granularity(size)?);
    expect!(
        recommended.0.is_multiple_of(minimum.0),
        "the recommended granularity, {recommended}, is no multiple of the minimum, {minimum}"
    );
    let memory = gpu.phys_mem(Size(size.0.next_multiple_of(recommended.0)))?;
    gpu.kernel_writes(&memory.map()?, gpu.pattern())
}

//! Get, Open and the data that goes between.

use super::rules::*;
use crate::prelude::*;

fn writes_travel_both_ways(exporter: &Device, importer: &Device, size: Size) -> Outcome {
    let (out, back) = (exporter.pattern(), exporter.pattern());
    let shared = exporter.share_phys_mem(size, out)?;
    let opened = importer.open_phys_mem(&shared.export)?;
    let view = opened.map()?;

    importer.kernel_sees(&view, out)?;
    importer.kernel_writes(&view, back)?;
    exporter.kernel_sees(&shared.mapping, back)
}

/// The importer reads what the exporter wrote, and the exporter reads what the importer wrote.
#[case(rule = rule_at(place, SHARED_BOTH_WAYS), needs = [IpcPhysMem], when = place == Place::Peer || size == Size::SMALL)]
fn both_ways(
    gpu: &Device,
    #[each(Place::ALL)] place: Place,
    #[each(Size::TIERS[1..].to_vec())] size: Size,
) -> Outcome {
    let importer = gpu.at(place)?;
    if place == Place::Peer {
        return writes_travel_both_ways(gpu, &importer, size);
    }
    // In one process the sides map in turn, since two mappings at once would be aliases.
    let (out, back) = (gpu.pattern(), gpu.pattern());
    let shared = gpu.share_phys_mem(size, out)?;
    shared.mapping.unmap()?;
    let opened = importer.open_phys_mem(&shared.export)?;

    importer.kernel_sees(&opened.map()?, out)?;
    importer.kernel_writes(&opened.map()?, back)?;
    gpu.kernel_sees(&shared.memory.map()?, back)
}

/// One process maps an object that it exported and, at the same time, the object that it opened from
/// that handle. Writes travel both ways.
#[case(rule = ALIASES, needs = [IpcPhysMem])]
fn opened_as_an_alias(
    gpu: &Device,
    #[each([Place::SameContext, Place::OtherContext])] place: Place,
) -> Outcome {
    writes_travel_both_ways(gpu, &*gpu.at(place)?, Size::SMALL)
}

/// The sharing is live, not a copy made at Open: the two sides take turns to write.
#[case(rule = SHARED_BOTH_WAYS, needs = [IpcPhysMem])]
fn round_after_round(gpu: &Device, exporter: &Peer) -> Outcome {
    let shared = exporter.share_phys_mem(Size::SMALL, gpu.pattern())?;
    let opened = gpu.open_phys_mem(&shared.export)?;
    let view = opened.map()?;

    rounds(4, || {
        let (out, back) = (gpu.pattern(), gpu.pattern());
        exporter.kernel_writes(&shared.mapping, out)?;
        gpu.kernel_sees(&view, out)?;
        gpu.kernel_writes(&view, back)?;
        exporter.kernel_sees(&shared.mapping, back)
    })
}

/// An object is exported before it was ever mapped, and the importer writes first.
#[case(rule = SHARED_BOTH_WAYS, needs = [IpcPhysMem])]
fn exported_before_any_mapping(gpu: &Device, importer: &Peer) -> Outcome {
    let (memory, pattern) = (gpu.ipc_phys_mem(Size::SMALL)?, gpu.pattern());
    let export = memory.export()?;
    let opened = importer.open_phys_mem(&export)?;

    importer.kernel_writes(&opened.map()?, pattern)?;

    gpu.kernel_sees(&memory.map()?, pattern)
}

/// Two importers open one handle. Each of the three processes writes in turn, and all of them read
/// it.
#[case(rule = SHARED_BOTH_WAYS, needs = [IpcPhysMem])]
fn three_processes(gpu: &Device, first: &Peer, second: &Peer) -> Outcome {
    let shared = gpu.share_phys_mem(Size::SMALL, gpu.pattern())?;
    let opened = [
        first.open_phys_mem(&shared.export)?,
        second.open_phys_mem(&shared.export)?,
    ];
    let sides = [
        (gpu, &shared.mapping),
        (&**first, &opened[0].map()?),
        (&**second, &opened[1].map()?),
    ];

    for (writer, view) in sides {
        let pattern = gpu.pattern();
        writer.kernel_writes(view, pattern)?;
        sides
            .iter()
            .try_for_each(|(reader, view)| reader.kernel_sees(*view, pattern))?;
    }
    Ok(())
}

/// One process opens a handle twice. Closing one object leaves the other.
#[case(rule = SHARED_BOTH_WAYS, needs = [IpcPhysMem])]
fn opened_twice(gpu: &Device, exporter: &Peer) -> Outcome {
    let shared = exporter.share_phys_mem(Size::SMALL, gpu.pattern())?;
    let first = gpu.open_phys_mem(&shared.export)?;
    let second = gpu.open_phys_mem(&shared.export)?;
    let pattern = gpu.pattern();

    gpu.kernel_writes(&first.map()?, pattern)?;
    first.close()?;

    gpu.kernel_sees(&second.map()?, pattern)
}

/// Copies reach opened memory as kernels do.
#[case(rule = MAPPED_IS_DEVICE_USM, needs = [IpcPhysMem])]
fn copies_use_it(gpu: &Device, exporter: &Peer) -> Outcome {
    let (out, back) = (gpu.pattern(), gpu.pattern());
    let shared = exporter.share_phys_mem(Size::SMALL, out)?;
    let opened = gpu.open_phys_mem(&shared.export)?;
    let view = opened.map()?;

    gpu.copy_sees(&view, out)?;
    gpu.copy_writes(&view, back)?;
    exporter.kernel_sees(&shared.mapping, back)
}

/// A kernel reaches opened memory through a pointer that is stored in memory.
#[case(rule = MAPPED_IS_DEVICE_USM, needs = [IpcPhysMem, DeviceUsm])]
fn through_a_stored_pointer(gpu: &Device, exporter: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let shared = exporter.share_phys_mem(Size::SMALL, pattern)?;
    let opened = gpu.open_phys_mem(&shared.export)?;

    gpu.kernel_sees_indirectly(&opened.map()?, pattern)
}

/// The importer maps the second half alone, and finds the second half of the data.
#[case(rule = SHARED_BOTH_WAYS, needs = [IpcPhysMem, PartialMap])]
fn opened_at_an_offset(gpu: &Device, exporter: &Peer) -> Outcome {
    let (half, pattern) = (gpu.round_up(Size::HUGE_PAGE)?, gpu.pattern());
    let shared = exporter.share_phys_mem(Size(2 * half.0), pattern)?;
    let opened = gpu.open_phys_mem(&shared.export)?;

    let view = gpu
        .reserve(half)?
        .map(0, &opened, half.0, half, Access::ReadWrite)?;

    gpu.kernel_sees(&view, pattern.skip_words(half.0 as u64 / 4))
}

/// The importer's access mode is its own: the exporter goes on writing, and the importer reads.
#[case(rule = ACCESS, needs = [IpcPhysMem])]
fn importer_maps_read_only(gpu: &Device, exporter: &Peer) -> Outcome {
    let shared = exporter.share_phys_mem(Size::SMALL, gpu.pattern())?;
    let opened = gpu.open_phys_mem(&shared.export)?;
    let (size, pattern) = (opened.size()?, gpu.pattern());

    let view = gpu
        .reserve(size)?
        .map(0, &opened, 0, size, Access::ReadOnly)?;

    expect_eq!(
        (view.access()?, shared.mapping.access()?),
        (Access::ReadOnly, Access::ReadWrite)
    );
    exporter.kernel_writes(&shared.mapping, pattern)?;
    gpu.kernel_sees(&view, pattern)
}

/// The importer opens on another device, which has peer access to and from the exporter's.
#[case(rule = OPENS_ON_PEER_DEVICE, needs = [IpcPhysMem, TwoWayPeerLink])]
fn on_another_device(gpu: &Device, importer: &Peer) -> Outcome {
    let mut linked = None;
    for it in gpu.siblings() {
        if it.capabilities.offers(Capability::IpcPhysMem)?
            && gpu.can_access(gpu.address(), it.address)?
            && gpu.can_access(it.address, gpu.address())?
        {
            linked.get_or_insert(it.address);
        }
    }
    let there =
        linked.ok_or_else(|| Failure::inapplicable("no linked device has physical memory IPC"))?;
    let importer = importer.kept_context(&[there], 0)?.remove(0);

    writes_travel_both_ways(gpu, &importer, Size::HUGE_PAGE)
}

/// Objects of different sizes are exported together and opened in the opposite order.
#[case(rule = HANDLE_NAMES_ITS_OBJECT, needs = [IpcPhysMem])]
fn several_at_once(gpu: &Device, exporter: &Peer) -> Outcome {
    let sizes = [Size::SMALL, Size::mib(4), Size::SMALL, Size::HUGE_PAGE];
    let share = |size| {
        let pattern = gpu.pattern();
        Ok((exporter.share_phys_mem(size, pattern)?, pattern))
    };
    let all: Vec<_> = sizes.into_iter().map(share).collect::<Outcome<_>>()?;

    for (shared, pattern) in all.iter().rev() {
        gpu.kernel_sees(&gpu.open_phys_mem(&shared.export)?.map()?, *pattern)?;
    }
    Ok(())
}

/// An object exports again after Put.
#[case(rule = rule_at(place, HANDLE_NAMES_ITS_OBJECT), needs = [IpcPhysMem])]
fn exports_again_after_put(
    gpu: &Device,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let memory = gpu.ipc_phys_mem(Size::SMALL)?;

    rounds(3, || {
        let pattern = gpu.pattern();
        gpu.kernel_writes(&memory.map()?, pattern)?;
        let export = memory.export()?;
        importer.kernel_sees(&importer.open_phys_mem(&export)?.map()?, pattern)?;
        export.put().map(drop)
    })
}

/// One object is exported, put and exported again, and then another is exported. If Put closed a
/// descriptor that the driver still remembers, the second object takes its number, and the first
/// object's new handle opens the wrong memory.
#[case(rule = rule_at(place, HANDLE_NAMES_ITS_OBJECT), needs = [IpcPhysMem])]
fn never_opens_a_later_object(
    gpu: &Device,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let (first, pattern) = (gpu.ipc_phys_mem(Size::SMALL)?, gpu.pattern());
    let second = gpu.ipc_phys_mem(Size::SMALL)?;
    gpu.kernel_writes(&first.map()?, pattern)?;
    gpu.kernel_writes(&second.map()?, gpu.pattern())?;

    first.export()?.put()?;
    let live = first.export()?;
    let _later = second.export()?;

    importer.kernel_sees(&importer.open_phys_mem(&live)?.map()?, pattern)
}

/// An object has two handles. Putting one leaves the other good.
#[case(rule = HANDLE_NAMES_ITS_OBJECT, needs = [IpcPhysMem])]
fn two_handles_are_independent(gpu: &Device, importer: &Peer) -> Outcome {
    let (memory, pattern) = (gpu.ipc_phys_mem(Size::SMALL)?, gpu.pattern());
    gpu.kernel_writes(&memory.map()?, pattern)?;
    let (first, second) = (memory.export()?, memory.export()?);

    first.put()?;

    importer.kernel_sees(&importer.open_phys_mem(&second)?.map()?, pattern)
}

/// Each new object takes the place of one that is gone, so its handle may have the same bytes.
/// An importer that remembers handles would show the old memory.
#[case(rule = HANDLE_NAMES_ITS_OBJECT, needs = [IpcPhysMem])]
fn never_opens_an_earlier_object(gpu: &Device, exporter: &Peer) -> Outcome {
    rounds(4, || {
        let pattern = gpu.pattern();
        let shared = exporter.share_phys_mem(Size::SMALL, pattern)?;
        let opened = gpu.open_phys_mem(&shared.export)?;
        gpu.kernel_sees(&opened.map()?, pattern)
    })
}

/// Two exporters that did the same things have the same descriptor numbers. Each handle still
/// opens its own exporter's memory.
#[case(rule = HANDLE_NAMES_ITS_OBJECT, needs = [IpcPhysMem])]
fn two_exporters(gpu: &Device, first: &Peer, second: &Peer) -> Outcome {
    let patterns = [gpu.pattern(), gpu.pattern()];
    let shared = [
        first.share_phys_mem(Size::SMALL, patterns[0])?,
        second.share_phys_mem(Size::SMALL, patterns[1])?,
    ];

    let opened = [
        gpu.open_phys_mem(&shared[0].export)?,
        gpu.open_phys_mem(&shared[1].export)?,
    ];

    gpu.kernel_sees(&opened[0].map()?, patterns[0])?;
    gpu.kernel_sees(&opened[1].map()?, patterns[1])
}

//! Get, Open and the data that goes between.

use super::rules::*;
use crate::prelude::*;

/// Less than any page, so that a runtime carves it out of a pool.
const TINY: Size = Size(100);
/// Just past a huge page, and no multiple of any page.
const ODD: Size = Size((2 << 20) + 4);

fn both_ways(exporter: &Device, importer: &Device, size: Size) -> Outcome {
    let (out, back) = (exporter.pattern(), exporter.pattern());
    let shared = exporter.share_usm(size, out)?;
    let view = importer.open_usm(&shared.export, size)?;

    importer.kernel_sees(&view, out)?;
    importer.kernel_writes(&view, back)?;
    exporter.kernel_sees(&shared.memory, back)?;
    exporter.guards_intact(&shared.memory)
}

/// The importer reads what the exporter wrote, and the exporter reads what the importer wrote.
#[case(rule = SHARED_BOTH_WAYS, needs = [IpcMem])]
fn with_a_peer(
    gpu: &Device,
    importer: &Peer,
    #[each([&[TINY, ODD][..], &Size::TIERS].concat())] size: Size,
) -> Outcome {
    both_ways(gpu, importer, size)
}

/// Writes travel both ways when the handle is opened in the exporting process.
#[case(rule = OPENS_AT_HOME, needs = [IpcMem])]
fn at_home(
    gpu: &Device,
    #[each([Place::SameContext, Place::OtherContext])] place: Place,
    #[each([TINY, Size::HUGE_PAGE])] size: Size,
) -> Outcome {
    both_ways(gpu, &*gpu.at(place)?, size)
}

/// The sharing is live, not a copy made at Open: the two sides take turns to write.
#[case(rule = SHARED_BOTH_WAYS, needs = [IpcMem])]
fn round_after_round(gpu: &Device, exporter: &Peer) -> Outcome {
    let shared = exporter.share_usm(Size::SMALL, gpu.pattern())?;
    let view = gpu.open_usm(&shared.export, Size::SMALL)?;

    rounds(4, || {
        let (out, back) = (gpu.pattern(), gpu.pattern());
        exporter.kernel_writes(&shared.memory, out)?;
        gpu.kernel_sees(&view, out)?;
        gpu.kernel_writes(&view, back)?;
        exporter.kernel_sees(&shared.memory, back)
    })
}

/// What one importer writes, another importer reads.
#[case(rule = SHARED_BOTH_WAYS, needs = [IpcMem])]
fn three_processes(gpu: &Device, writer: &Peer, reader: &Peer) -> Outcome {
    let (shared, pattern) = (gpu.share_usm(Size::SMALL, gpu.pattern())?, gpu.pattern());
    let written = writer.open_usm(&shared.export, Size::SMALL)?;
    let read = reader.open_usm(&shared.export, Size::SMALL)?;

    writer.kernel_writes(&written, pattern)?;

    reader.kernel_sees(&read, pattern)?;
    gpu.kernel_sees(&shared.memory, pattern)
}

/// Many allocations are open at once, including small ones that share a pool. Each shows its own
/// data, and writing one changes no other.
#[case(rule = HANDLE_NAMES_ITS_ALLOCATION, needs = [IpcMem])]
fn several_at_once(gpu: &Device, exporter: &Peer) -> Outcome {
    let (page, huge) = (Size::PAGE, Size::HUGE_PAGE);
    let sizes = [TINY, TINY, page, TINY, huge, page, Size::SMALL, TINY];
    let (out, back) = (sizes.map(|_| gpu.pattern()), sizes.map(|_| gpu.pattern()));
    let shared = (0..sizes.len()).map(|n| exporter.share_usm(sizes[n], out[n]));
    let shared = shared.collect::<Outcome<Vec<_>>>()?;
    let views = (0..sizes.len()).map(|n| gpu.open_usm(&shared[n].export, sizes[n]));
    let views = views.collect::<Outcome<Vec<_>>>()?;

    for (n, view) in views.iter().enumerate() {
        gpu.kernel_sees(view, out[n])?;
        gpu.kernel_writes(view, back[n])?;
    }
    (0..sizes.len()).try_for_each(|n| exporter.kernel_sees(&shared[n].memory, back[n]))
}

/// Each new allocation takes the address of one that was freed. An importer that remembers
/// handles would show the old memory.
#[case(rule = HANDLE_NAMES_ITS_ALLOCATION, needs = [IpcMem])]
fn never_opens_an_earlier_allocation(
    gpu: &Device,
    exporter: &Peer,
    #[each([TINY, Size::mib(8)])] size: Size,
) -> Outcome {
    rounds(3, || both_ways(exporter, gpu, size))
}

/// One allocation is exported, put and exported again, and then another is exported. The first
/// allocation's new handle must still open the first allocation.
#[case(rule = HANDLE_NAMES_ITS_ALLOCATION, needs = [IpcMem])]
fn never_opens_a_later_allocation(gpu: &Device, importer: &Peer) -> Outcome {
    let (first, pattern) = (gpu.device_usm(ODD)?, gpu.pattern());
    gpu.kernel_writes(&first, pattern)?;

    first.export()?.put()?;
    let live = first.export()?;
    let _later = gpu.share_usm(ODD, gpu.pattern())?;

    importer.kernel_sees(&importer.open_usm(&live, ODD)?, pattern)
}

/// An allocation has two handles. Putting one leaves the other good.
#[case(rule = HANDLE_NAMES_ITS_ALLOCATION, needs = [IpcMem])]
fn two_handles_are_independent(gpu: &Device, importer: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let shared = gpu.share_usm(Size::SMALL, pattern)?;
    let second = shared.memory.export()?;

    shared.export.put()?;

    importer.kernel_sees(&importer.open_usm(&second, Size::SMALL)?, pattern)
}

/// An opened pointer can be the source and the destination of copies to and from the host.
#[case(rule = OPENED_IS_DEVICE_USM, needs = [IpcMem])]
fn host_copies_use_it(gpu: &Device, exporter: &Peer) -> Outcome {
    let (out, back) = (gpu.pattern(), gpu.pattern());
    let shared = exporter.share_usm(Size::SMALL, out)?;
    let view = gpu.open_usm(&shared.export, Size::SMALL)?;

    gpu.copy_sees(&view, out)?;
    gpu.copy_writes(&view, back)?;
    exporter.kernel_sees(&shared.memory, back)?;
    exporter.guards_intact(&shared.memory)
}

/// One copy moves data from one exporter's memory to another's.
#[case(rule = OPENED_IS_DEVICE_USM, needs = [IpcMem])]
fn device_copies_use_it(gpu: &Device, first: &Peer, second: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let source = first.share_usm(Size::SMALL, pattern)?;
    let target = second.share_usm(Size::SMALL, gpu.pattern())?;
    let from = gpu.open_usm(&source.export, Size::SMALL)?;
    let to = gpu.open_usm(&target.export, Size::SMALL)?;

    gpu.queue().copy(&to, &from, &[])?.wait()?;

    second.kernel_sees(&target.memory, pattern)
}

/// A fill at an odd place inside an opened allocation changes its own bytes and no others.
#[case(rule = OPENED_IS_DEVICE_USM, needs = [IpcMem])]
fn fills_use_it(gpu: &Device, exporter: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let shared = exporter.share_usm(Size::PAGE, pattern)?;
    let view = gpu.open_usm(&shared.export, Size::PAGE)?;
    let mut expected = vec![0; Size::PAGE.0];
    pattern.fill(&mut expected);
    expected[1001..1334].fill(0x11);

    gpu.queue().fill(&view.span().slice(1001, 333), 0x11)?;
    gpu.queue().finish()?;

    let found = exporter.download(&shared.memory)?;
    expect_eq!(
        first_difference(&found, &expected),
        None,
        "after a fill of bytes 1001 to 1333, the first wrong byte"
    );
    Ok(())
}

/// A kernel reaches opened memory through a pointer that is stored in memory.
#[case(rule = OPENED_IS_DEVICE_USM, needs = [IpcMem])]
fn through_a_stored_pointer(gpu: &Device, exporter: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let shared = exporter.share_usm(Size::SMALL, pattern)?;

    gpu.kernel_sees_indirectly(&gpu.open_usm(&shared.export, Size::SMALL)?, pattern)
}

/// The allocation queries report an opened pointer as device USM on the device that opened it.
#[case(rule = OPENED_IS_DEVICE_USM, needs = [IpcMem])]
fn allocation_info(gpu: &Device, exporter: &Peer) -> Outcome {
    let shared = exporter.share_usm(Size::SMALL, gpu.pattern())?;

    let view = gpu.open_usm(&shared.export, Size::SMALL)?;

    expect_eq!(gpu.usm_type(view.pointer())?, UR_USM_TYPE_DEVICE);
    expect_eq!(gpu.usm_device(view.pointer())?, gpu.handle());
    let (start, len) = gpu.usm_extent(view.pointer())?;
    let first = view.base() as usize;
    let last = view.pointer() as usize + Size::SMALL.0;
    expect!(
        start <= first && last <= start + len,
        "the reported extent does not cover the allocation"
    );
    Ok(())
}

//! How long an opened pointer and a handle are good for.

use super::rules::*;
use crate::prelude::*;

/// An opened pointer is still shared after Put.
#[case(rule = SIDES_ARE_INDEPENDENT, needs = [IpcMem])]
fn opened_survives_put(gpu: &Device, importer: &Peer) -> Outcome {
    let (before, after) = (gpu.pattern(), gpu.pattern());
    let shared = gpu.share_usm(Size::SMALL, before)?;
    let view = importer.open_usm(&shared.export, Size::SMALL)?;

    shared.export.put()?;

    importer.kernel_sees(&view, before)?;
    gpu.kernel_writes(&shared.memory, after)?;
    importer.kernel_sees(&view, after)
}

/// Close leaves the exporter's allocation, its data and its handle as they were.
#[case(rule = rule_at(place, SIDES_ARE_INDEPENDENT), needs = [IpcMem])]
fn exporter_survives_close(
    gpu: &Device,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let (importer, pattern) = (gpu.at(place)?, gpu.pattern());
    let shared = gpu.share_usm(Size::SMALL, pattern)?;

    importer.open_usm(&shared.export, Size::SMALL)?.release()?;

    gpu.kernel_sees(&shared.memory, pattern)?;
    importer.kernel_sees(&importer.open_usm(&shared.export, Size::SMALL)?, pattern)
}

/// One process opens a handle twice. Closing one pointer leaves the other, even if they are equal.
#[case(rule = SIDES_ARE_INDEPENDENT, needs = [IpcMem])]
fn opened_twice_closed_once(gpu: &Device, exporter: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let shared = exporter.share_usm(Size::SMALL, pattern)?;
    let first = gpu.open_usm(&shared.export, Size::SMALL)?;
    let second = gpu.open_usm(&shared.export, Size::SMALL)?;

    first.release()?;

    gpu.kernel_sees(&second, pattern)?;
    second.release()
}

/// The importer may map two small allocations together. Closing one must leave the other usable.
#[case(rule = SIDES_ARE_INDEPENDENT, needs = [IpcMem])]
fn close_spares_the_neighbour(gpu: &Device, exporter: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let first = exporter.share_usm(Size::PAGE, gpu.pattern())?;
    let second = exporter.share_usm(Size::PAGE, pattern)?;
    let closed = gpu.open_usm(&first.export, Size::PAGE)?;
    let kept = gpu.open_usm(&second.export, Size::PAGE)?;

    closed.release()?;
    drop(first);

    gpu.kernel_sees(&kept, pattern)
}

/// An allocation exports again after Put.
#[case(rule = SIDES_ARE_INDEPENDENT, needs = [IpcMem])]
fn exports_again_after_put(gpu: &Device, importer: &Peer) -> Outcome {
    let memory = gpu.device_usm(Size::SMALL)?;
    rounds(3, || {
        let pattern = gpu.pattern();
        gpu.kernel_writes(&memory, pattern)?;
        let export = memory.export()?;
        importer.kernel_sees(&importer.open_usm(&export, Size::SMALL)?, pattern)?;
        export.put().map(drop)
    })
}

/// Records what the importer reads after the exporter has freed the allocation.
#[case(rule = AFTER_FREE, needs = [IpcMem], undefined)]
fn read_after_the_exporters_free(gpu: &Device, exporter: &Peer) -> Outcome<Observation> {
    let pattern = gpu.pattern();
    let shared = exporter.share_usm(Size::SMALL, pattern)?;
    let view = gpu.open_usm(&shared.export, Size::SMALL)?;
    gpu.kernel_sees(&view, pattern)?;

    shared.export.put()?;
    shared.memory.release()?;

    let read = gpu.kernel_sees(&view, pattern);
    observe(read, "the data is still there", "the data has changed")
}

/// A handle that was put no longer opens, although its allocation still exists.
#[case(rule = STALE_REFUSED, needs = [IpcMem], undefined)]
fn open_after_put(
    gpu: &Device,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let shared = gpu.share_usm(Size::SMALL, gpu.pattern())?;
    importer.open_usm(&shared.export, Size::SMALL)?.release()?;

    let stale = shared.export.put()?;

    expect_any_error(importer.open_usm(&stale, Size::SMALL))
}

/// A stale handle does not open the allocation that has since taken over its address.
#[case(rule = STALE_REFUSED, needs = [IpcMem], undefined)]
fn stale_handle_after_reuse(gpu: &Device, importer: &Peer) -> Outcome {
    let old = gpu.share_usm(Size::SMALL, gpu.pattern())?;
    let stale = old.export.put()?;
    old.memory.release()?;
    let successor = gpu.share_usm(Size::SMALL, gpu.pattern())?;
    importer
        .open_usm(&successor.export, Size::SMALL)?
        .release()?;

    expect_any_error(importer.open_usm(&stale, Size::SMALL))
}

/// Bytes that never were a handle are refused.
#[case(rule = STALE_REFUSED, needs = [IpcMem], undefined)]
fn garbage(gpu: &Device, exporter: &Peer) -> Outcome {
    let control = exporter.share_usm(Size::SMALL, gpu.pattern())?;
    gpu.open_usm(&control.export, Size::SMALL)?.release()?;

    expect_garbage_refused(&control.export, |bytes| gpu.open_usm(bytes, Size::SMALL))
}

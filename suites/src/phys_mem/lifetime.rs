//! How long an object and its memory live.

use super::rules::*;
use crate::prelude::*;

/// A created object's count follows Retain and Release, and it works until the count is zero.
#[case(rule = RELEASE_RESPECTS_RETAIN, needs = [VirtualMemory])]
fn release_respects_retain(gpu: &Device) -> Outcome {
    let (memory, pattern) = (gpu.phys_mem(Size::SMALL)?, gpu.pattern());
    gpu.kernel_writes(&memory.map()?, pattern)?;
    let kept = memory.retain()?;
    expect_eq!(kept.ref_count()?, 2);

    memory.release()?;

    expect_eq!(kept.ref_count()?, 1);
    gpu.kernel_sees(&kept.map()?, pattern)
}

/// Close gives up one reference; it does not destroy a retained object.
#[case(rule = rule_at(place, CLOSE_IS_RELEASE), needs = [IpcPhysMem])]
fn close_respects_retain(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let (exporter, pattern) = (gpu.at(place)?, gpu.pattern());
    let shared = exporter.share_phys_mem(Size::SMALL, pattern)?;
    shared.mapping.unmap()?;
    let opened = gpu.open_phys_mem(&shared.export)?;
    let kept = opened.retain()?;

    opened.close()?;

    expect_eq!(kept.ref_count()?, 1);
    gpu.kernel_sees(&kept.map()?, pattern)
}

/// Files that the application opens between Open and Close are still open afterwards. They take the
/// lowest free numbers, and so any number that Open has closed and Close may close again.
#[case(rule = SPARES_DESCRIPTORS, needs = [IpcPhysMem])]
fn close_spares_later_files(gpu: &Device, exporter: &Peer) -> Outcome {
    let memory = exporter.ipc_phys_mem(Size::SMALL)?;
    let export = memory.export()?;
    let opened = gpu.open_phys_mem(&export)?;
    let files = OpenFiles::new(64)?;

    opened.close()?;

    expect_eq!(
        files.closed(),
        0,
        "the number of files that Close has closed"
    );
    Ok(())
}

/// An opened object has several references. Close and Release each take away exactly one, and a
/// mapping that was made at the start works to the end.
#[case(rule = CLOSE_IS_RELEASE, needs = [IpcPhysMem])]
fn close_and_release_mix(gpu: &Device, exporter: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let shared = exporter.share_phys_mem(Size::SMALL, pattern)?;
    let opened = gpu.open_phys_mem(&shared.export)?;
    let others = [opened.retain()?, opened.retain()?, opened.retain()?];
    let view = opened.map()?;

    let ends = [PhysMem::release, PhysMem::close, PhysMem::release];
    for (reference, end) in others.into_iter().zip(ends) {
        // Not a fixed number: the mapping may hold a reference of its own.
        let before = opened.ref_count()?;
        end(reference)?;
        expect_eq!(
            opened.ref_count()? + 1,
            before,
            "one more than the new count"
        );
        gpu.kernel_sees(&view, pattern)?;
    }
    Ok(())
}

/// Memory that was opened before Put can still be mapped after it, and is still shared.
#[case(rule = rule_at(place, SIDES_ARE_INDEPENDENT), needs = [IpcPhysMem])]
fn opened_survives_put(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let importer = gpu.at(place)?;
    let (before, after) = (gpu.pattern(), gpu.pattern());
    let shared = gpu.share_phys_mem(Size::SMALL, before)?;
    shared.mapping.unmap()?;
    let opened = importer.open_phys_mem(&shared.export)?;

    shared.export.put()?;

    importer.kernel_sees(&opened.map()?, before)?;
    gpu.kernel_writes(&shared.memory.map()?, after)?;
    importer.kernel_sees(&opened.map()?, after)
}

/// Close leaves the exporter's object, its data and its handle as they were.
#[case(rule = rule_at(place, SIDES_ARE_INDEPENDENT), needs = [IpcPhysMem])]
fn exporter_survives_close(gpu: &Device, #[each(Place::ALL)] place: Place) -> Outcome {
    let (importer, pattern) = (gpu.at(place)?, gpu.pattern());
    let shared = gpu.share_phys_mem(Size::SMALL, pattern)?;

    importer.open_phys_mem(&shared.export)?.close()?;

    gpu.kernel_sees(&shared.mapping, pattern)?;
    shared.mapping.unmap()?;
    importer.kernel_sees(&importer.open_phys_mem(&shared.export)?.map()?, pattern)
}

/// The exporter keeps its memory and data when an importer that has it mapped is killed.
#[case(rule = SIDES_ARE_INDEPENDENT, needs = [IpcPhysMem])]
fn exporter_survives_the_importer(gpu: &Device, importer: &Peer) -> Outcome {
    let shared = gpu.share_phys_mem(Size::SMALL, gpu.pattern())?;
    let pattern = gpu.pattern();
    let opened = importer.open_phys_mem(&shared.export)?;
    let view = opened.map()?;
    importer.kernel_writes(&view, pattern)?;

    importer.kill()?;

    gpu.kernel_sees(&shared.mapping, pattern)
}

param! {
    /// How the exporter lets go.
    enum Farewell { Releases, Exits, IsKilled }
}

/// The importer keeps the data, and can still map and write, when the exporter has gone.
#[case(rule = OUTLIVES_EXPORTER, needs = [IpcPhysMem])]
fn outlives_an_exporter_that(
    gpu: &Device,
    exporter: &Peer,
    #[each(Farewell::ALL)] farewell: Farewell,
) -> Outcome {
    let (before, after) = (gpu.pattern(), gpu.pattern());
    let shared = exporter.share_phys_mem(Size::SMALL, before)?;
    let opened = gpu.open_phys_mem(&shared.export)?;
    let view = opened.map()?;

    // After a release, a new object would be given the same memory if that were free.
    let _successor = match farewell {
        Farewell::Exits => exporter.exit().map(|()| None),
        Farewell::IsKilled => exporter.kill().map(|()| None),
        Farewell::Releases => {
            drop(shared);
            exporter
                .share_phys_mem(Size::SMALL, gpu.pattern())
                .map(Some)
        }
    }?;

    gpu.kernel_sees(&view, before)?;
    gpu.kernel_writes(&view, after)?;
    view.unmap()?;
    gpu.kernel_sees(&opened.map()?, after)
}

/// A handle that was put no longer opens, although its object still exists.
#[case(rule = STALE_REFUSED, needs = [IpcPhysMem], undefined)]
fn open_after_put(
    gpu: &Device,
    #[each([Place::SameContext, Place::Peer])] place: Place,
) -> Outcome {
    let importer = gpu.at(place)?;
    let memory = gpu.ipc_phys_mem(Size::SMALL)?;
    let export = memory.export()?;
    importer.open_phys_mem(&export)?.close()?;

    let stale = export.put()?;

    expect_any_error(importer.open_phys_mem(&stale))
}

/// A stale handle does not open the object that has since taken over its descriptor, and the
/// refusal keeps nothing.
#[case(rule = STALE_REFUSED, needs = [IpcPhysMem], undefined)]
fn stale_handle_after_reuse(gpu: &Device, importer: &Peer) -> Outcome {
    let old = gpu.ipc_phys_mem(Size::SMALL)?;
    let stale = old.export()?.put()?;
    old.release()?;
    let successor = gpu.share_phys_mem(Size::SMALL, gpu.pattern())?;
    importer.open_phys_mem(&successor.export)?.close()?;

    expect_no_leak(&[gpu, importer], CYCLES, || {
        expect_any_error(importer.open_phys_mem(&stale))
    })
}

/// Bytes that never were a handle are refused.
#[case(rule = STALE_REFUSED, needs = [IpcPhysMem], undefined)]
fn garbage(gpu: &Device, exporter: &Peer) -> Outcome {
    let control = exporter.share_phys_mem(Size::SMALL, gpu.pattern())?;
    gpu.open_phys_mem(&control.export)?.close()?;

    expect_garbage_refused(&control.export, |bytes| gpu.open_phys_mem(bytes))
}

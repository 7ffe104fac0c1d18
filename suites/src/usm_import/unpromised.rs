//! What nobody promises. These cases record what happens, so that a change shows between runs.

use super::errors::unregister_raw;
use super::fill::fills;
use super::rules::*;
use super::works_both_ways;
use crate::prelude::*;

/// Records what a kernel reads in memory that the host imports and only then fills. These are the
/// steps of the public report of a kernel that read zeros.
#[case(rule = IMPORT_KERNEL, needs = [Kernels, UsmImport], undefined)]
fn kernel_reads_an_import(
    gpu: &Device,
    #[each([Size::PAGE, Size::HUGE_PAGE, Size::BIG, Size::TWO_GIB])] size: Size,
) -> Outcome<Observation> {
    let pattern = gpu.pattern();
    let imported = gpu.obtain(Way::Import, size)?;
    imported.host_writes(pattern);

    Ok(gpu.kernel_reading(&imported, pattern, None)?.into())
}

/// The memory holds data at the import and is rewritten after it. A runtime that took a snapshot
/// shows the old data.
#[case(rule = IMPORT_KERNEL, needs = [Kernels, UsmImport], undefined)]
fn kernel_reads_a_rewritten_import(gpu: &Device) -> Outcome<Observation> {
    let (old, new) = (gpu.pattern(), gpu.pattern());
    let memory = gpu.heap(Size::SMALL)?;
    memory.host_writes(old);
    let imported = gpu.import(&memory)?;
    memory.host_writes(new);

    Ok(gpu.kernel_reading(&imported, new, Some(old))?.into())
}

/// Records whether a kernel's writes to an imported range reach the host.
#[case(rule = IMPORT_KERNEL, needs = [Kernels, UsmImport], undefined)]
fn kernel_writes_an_import(gpu: &Device) -> Outcome<Observation> {
    let pattern = gpu.pattern();
    let imported = gpu.obtain(Way::Import, Size::SMALL)?;
    imported.poison();
    gpu.prepare()?;

    let written = gpu.kernel_writes(&imported, pattern);

    observe(
        written.and_then(|()| imported.host_sees(pattern)),
        "visible: the host read the kernel's data",
        "lost: the kernel ran, but the host does not see its data",
    )
}

/// Records what a kernel reads in plain heap memory, for comparison with an imported range.
#[case(rule = HEAP_UNPROMISED, needs = [Kernels], lacks = [SystemUsm], undefined)]
fn kernel_reads_the_heap(gpu: &Device) -> Outcome<Observation> {
    let pattern = gpu.pattern();
    let memory = gpu.heap(Size::SMALL)?;
    memory.host_writes(pattern);

    Ok(gpu.kernel_reading(&memory, pattern, None)?.into())
}

/// Records whether a fill works on plain heap memory.
#[case(rule = HEAP_UNPROMISED, needs = [DeviceUsm], lacks = [SystemUsm], undefined)]
fn fill_of_the_heap(gpu: &Device) -> Outcome<Observation> {
    let memory = gpu.obtain(Way::Heap, Size::SMALL)?;
    memory.poison();
    Observation::of_call(fills(gpu, &memory, 4))
}

param! {
    enum Oddity { Empty, UnalignedSize, UnalignedPointer, InsideOnePage }
}

/// Records whether Import accepts a range that Register must refuse. If it does, copies must work.
#[case(rule = IMPORT_SHAPE, needs = [Kernels, DeviceUsm, UsmImport])]
fn import_of_an_odd_range(
    gpu: &Device,
    #[each(Oddity::ALL)] oddity: Oddity,
) -> Outcome<Observation> {
    let memory = gpu.heap(Size(3 * page()))?;
    let range = match oddity {
        Oddity::Empty => memory.part(0, 0),
        Oddity::UnalignedSize => memory.guarded_part(0, page() + 4),
        Oddity::UnalignedPointer => memory.guarded_part(4, page()),
        Oddity::InsideOnePage => memory.guarded_part(page() + 100, 200),
    };

    let imported = gpu.import(&range);

    if imported.is_ok() && oddity != Oddity::Empty {
        works_both_ways(gpu, Way::Import, &range).during("accepted, but")?;
    }
    Observation::of_call(imported.and_then(HostRange::release))
}

/// Whether Level Zero's own import takes a range that starts on a page but not on 64 KiB.
#[case(rule = NATIVE_SHAPE, needs = [Kernels, NativeImport], undefined)]
fn native_import_of_an_odd_page(gpu: &Device) -> Outcome<Observation> {
    let memory = gpu.heap(Size(2 * Way::Native.granule()))?;
    let import = |offset| gpu.import_by(Way::Native, &memory.part(offset, page()));
    import(0).during("the control")?.release()?;

    let imported = match import(page()) {
        Ok(imported) => imported,
        Err(refusal) => return Ok(Observation(refusal.found)),
    };

    works_both_ways(gpu, Way::Native, &imported).during("accepted, but")?;
    Observation::of_call(imported.release())
}

param! {
    enum Overlap { Same, Inside, Straddling, Around }
}

/// Records whether a range is accepted that overlaps a live one, and what releasing each of them
/// then returns.
#[case(rule = RANGE_MISUSE, undefined)]
fn overlapping_ranges(
    gpu: &Device,
    #[each([Way::Register, Way::Import])] way: Way,
) -> Outcome<Observation> {
    let mut seen = Vec::new();
    // A runtime may keep hold of a range that it has lost count of, so none is freed or reused.
    let memory = gpu.heap(Size(Overlap::ALL.len() * 5 * page()))?;
    std::mem::forget(memory.clone());
    for (index, overlap) in Overlap::ALL.into_iter().enumerate() {
        let pages = |first: usize, count| memory.part((5 * index + first) * page(), count * page());
        let first = gpu.import_by(way, &pages(1, 3))?;
        let second = match overlap {
            Overlap::Same => pages(1, 3),
            Overlap::Inside => pages(2, 1),
            Overlap::Straddling => pages(3, 2),
            Overlap::Around => pages(0, 5),
        };

        let story = match gpu.import_by(way, &second) {
            Ok(second) => {
                let (second, first) = (second.release(), first.release());
                let (second, first) = (Observation::of_call(second)?, Observation::of_call(first)?);
                format!("accepted, its release {second}, the first's {first}")
            }
            refused => Observation::of_call(refused)?.0,
        };
        seen.push(format!("{}: {story}", overlap.id()));
    }
    Ok(Observation(seen.join("; ")))
}

/// Records whether one range can be given to two contexts at once.
#[case(rule = RANGE_MISUSE, undefined)]
fn one_range_in_two_contexts(
    gpu: &Device,
    #[each([Way::Register, Way::Import])] way: Way,
) -> Outcome<Observation> {
    let (first, other) = (gpu.obtain(way, Size::SMALL)?, gpu.in_context(1)?);
    Observation::of_call(other.import_by(way, &first).and_then(HostRange::release))
}

/// Records whether a copy works that starts in a range and ends in the plain memory after it.
#[case(rule = RANGE_MISUSE, needs = [Kernels, DeviceUsm], undefined)]
fn copy_across_the_end(
    gpu: &Device,
    #[each([Way::Register, Way::Import])] way: Way,
) -> Outcome<Observation> {
    let memory = gpu.heap(Size(4 * page()))?;
    let _first_half = gpu.import_by(way, &memory.part(0, 2 * page()))?;

    Observation::of_call(works_both_ways(gpu, Way::Heap, &memory))
}

/// Records what Unregister returns for a pointer into the middle of a range.
#[case(rule = RANGE_MISUSE, needs = [HostRegister], undefined)]
fn unregister_an_interior_pointer(gpu: &Device) -> Outcome<Observation> {
    let registered = gpu.register(&gpu.heap(Size(2 * page()))?)?;

    // SAFETY: the runtime does not own this memory, so it has nothing to free.
    let inside = unsafe { unregister_raw(gpu, registered.part(page(), 1).pointer()) };

    let inside = Observation::of_call(inside)?;
    let start = Observation::of_call(registered.release())?;
    Ok(Observation(format!("{inside}; the start then {start}")))
}

/// Records what Release returns for memory that was never imported.
#[case(rule = RANGE_MISUSE, needs = [UsmImport], undefined)]
fn release_without_an_import(gpu: &Device) -> Outcome<Observation> {
    let memory = gpu.heap(Size::PAGE)?;
    // SAFETY: the runtime does not own this memory, so it has nothing to free.
    Observation::of_call(unsafe { ur!(gpu, urUSMReleaseExp(gpu.context(), memory.pointer())) })
}

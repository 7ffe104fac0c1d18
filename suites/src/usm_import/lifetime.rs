//! What holds before, between and after imports. The device uses a kernel where kernel access is
//! promised, and a copy otherwise.

use super::rules::*;
use super::{device_sees, device_writes, works_both_ways};
use crate::prelude::*;

/// Neither the import nor the release changes the host's data, and the host can still write.
#[case(rule = unless_native(way, DATA_SURVIVES))]
fn host_data_survives(
    gpu: &Device,
    #[each(Way::IMPORTS)] way: Way,
    #[each(Backing::ALL)] backing: Backing,
) -> Outcome {
    let (before, after) = (gpu.pattern(), gpu.pattern());
    let memory = gpu.host_memory(backing, Size::SMALL)?;
    memory.host_writes(before);

    let imported = gpu.import_by(way, &memory)?;
    memory.host_sees(before).during("after the import")?;
    imported.release()?;
    memory.host_sees(before).during("after the release")?;

    memory.host_writes(after);
    memory.host_sees(after)
}

/// What the device wrote last is still there after the release. The host does not read it earlier,
/// because that read could be what brings the data back from the device.
#[case(rule = DATA_SURVIVES, needs = [Kernels, DeviceUsm])]
fn device_data_survives(gpu: &Device, #[each([Way::Register, Way::Import])] way: Way) -> Outcome {
    let pattern = gpu.pattern();
    let memory = gpu.heap(Size::SMALL)?;
    let imported = gpu.import_by(way, &memory)?;
    device_writes(gpu, way, &imported, pattern)?;

    imported.release()?;

    memory.host_sees(pattern)
}

/// What the host wrote last is still there after the release: no old copy is written back over it.
#[case(rule = unless_native(way, DATA_SURVIVES), needs = [Kernels, DeviceUsm])]
fn late_host_write_survives(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    let pattern = gpu.pattern();
    let memory = gpu.heap(Size::SMALL)?;
    let imported = gpu.import_by(way, &memory)?;
    works_both_ways(gpu, way, &imported)?;
    memory.host_writes(pattern);

    imported.release()?;

    memory.host_sees(pattern)
}

/// After the release, copies treat the range as the plain heap memory that it is.
#[case(rule = HEAP_COPIES, needs = [Kernels, DeviceUsm])]
fn copies_go_on_after_release(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    let memory = gpu.heap(Size::SMALL)?;
    let imported = gpu.import_by(way, &memory)?;
    works_both_ways(gpu, way, &imported)?;

    imported.release()?;

    works_both_ways(gpu, Way::Heap, &memory)
}

/// One range is imported and released again and again, and works each time.
#[case(rule = unless_native(way, RELEASE_FORGETS), needs = [Kernels, DeviceUsm])]
fn imports_again(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    let memory = gpu.heap(Size::SMALL)?;
    rounds(4, || {
        let imported = gpu.import_by(way, &memory)?;
        works_both_ways(gpu, way, &imported)?;
        imported.release()
    })
}

/// The next import starts at the same address but is longer, and all of it works.
#[case(rule = unless_native(way, RELEASE_FORGETS), needs = [Kernels, DeviceUsm])]
fn imports_again_with_another_size(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    let memory = gpu.heap(Size(4 * way.granule()))?;
    let short = gpu.import_by(way, &memory.part(0, page()))?;
    works_both_ways(gpu, way, &short)?;
    short.release()?;

    let long = gpu.import_by(way, &memory)?;

    works_both_ways(gpu, way, &long)
}

/// New pages are mapped at the address of a released range. A runtime that cached the old ones
/// reads the old data.
#[case(rule = unless_native(way, RELEASE_FORGETS), needs = [Kernels, DeviceUsm])]
fn new_mapping_shows_new_data(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    let memory = gpu.host_memory(Backing::Anonymous, Size::SMALL)?;
    let first = gpu.import_by(way, &memory)?;
    works_both_ways(gpu, way, &first)?;
    first.release()?;

    memory.remap()?;
    let second = gpu.import_by(way, &memory)?;

    works_both_ways(gpu, way, &second).during("with the new pages")
}

/// A range that one context has released serves another.
#[case(rule = unless_native(way, RELEASE_FORGETS), needs = [Kernels, DeviceUsm])]
fn moves_to_another_context(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    let pattern = gpu.pattern();
    let (memory, other) = (gpu.heap(Size::SMALL)?, gpu.in_context(1)?);
    let first = gpu.import_by(way, &memory)?;
    device_writes(gpu, way, &first, pattern)?;
    memory.host_sees(pattern)?;
    first.release()?;

    let second = other.import_by(way, &memory)?;

    device_sees(&other, way, &second, pattern)
}

/// Three ranges touch. Writing the middle one, and then releasing it, disturbs neither neighbour.
#[case(rule = unless_native(way, RANGES_INDEPENDENT), needs = [Kernels, DeviceUsm])]
fn adjacent_ranges_are_independent(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    let (low, high) = (gpu.pattern(), gpu.pattern());
    let memory = gpu.heap(Size(3 * way.granule()))?;
    let import = |index| gpu.import_by(way, &memory.part(index * way.granule(), way.granule()));
    let (below, middle, above) = (import(0)?, import(1)?, import(2)?);
    below.host_writes(low);
    above.host_writes(high);

    works_both_ways(gpu, way, &middle)?;
    middle.release()?;

    device_sees(gpu, way, &below, low).during("below the released range")?;
    device_sees(gpu, way, &above, high).during("above the released range")?;
    works_both_ways(gpu, way, &below)?;
    works_both_ways(gpu, way, &above)
}

/// Many ranges are alive at once. Every third is released, and the rest still show their own data.
#[case(rule = unless_native(way, RANGES_INDEPENDENT), needs = [Kernels, DeviceUsm])]
fn many_ranges_keep_their_own_data(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    const RANGES: usize = 36;
    let memory = gpu.heap(Size(RANGES * way.granule()))?;
    let mut ranges = Vec::new();
    // A stride that shares no factor with the count visits every page, out of order.
    for index in (0..RANGES).map(|step| step * 7 % RANGES) {
        let range = gpu.import_by(way, &memory.part(index * way.granule(), page()))?;
        let pattern = gpu.pattern();
        range.host_writes(pattern);
        ranges.push((index, range, pattern));
    }

    ranges.retain(|(index, ..)| index % 3 != 1);

    ranges.iter().try_for_each(|(index, range, pattern)| {
        device_sees(gpu, way, range, *pattern).during(format_args!("range {index}"))
    })
}

/// Importing, using and releasing new memory, over and over, leaks nothing and uses nothing up.
#[case(rule = NO_LEAK, needs = [Kernels, DeviceUsm])]
fn cycles_leak_nothing(gpu: &Device, #[each(Way::IMPORTS)] way: Way) -> Outcome {
    let on_device = gpu.device_usm(Size(page()))?;
    // Each cycle takes another page, since a runtime may keep a record for each address.
    let memory = gpu.heap(Size(4 * CYCLES * way.granule()))?;
    let mut pages = (0..4 * CYCLES)
        .cycle()
        .map(|index| memory.part(index * way.granule(), page()));

    expect_no_leak(&[gpu], CYCLES, || {
        let imported = gpu.import_by(way, &pages.next().expect("the pages repeat"))?;
        gpu.queue().copy(&on_device, &imported, &[])?.wait()?;
        imported.release()
    })?;

    let last = gpu.obtain(way, Size::PAGE)?;
    works_both_ways(gpu, way, &last)
}

/// Threads import, copy from and release ranges of their own, all at once.
#[case(rule = THREADS, needs = [Kernels], undefined)]
fn threads_import_at_once(gpu: &Device, #[each([Way::Register, Way::Import])] way: Way) -> Outcome {
    Contexts::Shared.on_threads(gpu, |gpu, _| {
        let memory = gpu.heap(Size(page()))?;
        rounds(12, || {
            let pattern = gpu.pattern();
            let imported = gpu.import_by(way, &memory)?;
            imported.host_writes(pattern);
            gpu.copy_sees(&imported, pattern)?;
            imported.release()
        })
    })
}

//! Kernels on the kinds of host memory that they are promised access to.

use super::rules::*;
use super::{LOWER_TIERS, works_both_ways};
use crate::prelude::*;

/// The host gets the memory and only then fills it, as in the public report of a kernel that read
/// zeros. A kernel checks the data and writes its own, and the host checks that.
#[case(rule = kernel_rule(way), needs = [Kernels])]
fn reads_and_writes(
    gpu: &Device,
    #[each(Way::FOR_KERNELS)] way: Way,
    #[each(Size::TIERS)] size: Size,
) -> Outcome {
    let memory = gpu.obtain(way, size)?;
    works_both_ways(gpu, way, &memory)
}

/// A kernel reads what the host wrote before the import.
#[case(rule = kernel_rule(way), needs = [Kernels], when = !way.allocates())]
fn reads_data_from_before_the_import(
    gpu: &Device,
    #[each(Way::FOR_KERNELS)] way: Way,
    #[each(LOWER_TIERS)] size: Size,
) -> Outcome {
    let pattern = gpu.pattern();
    let memory = gpu.heap(size)?;
    memory.host_writes(pattern);

    let imported = gpu.import_by(way, &memory)?;

    gpu.kernel_sees(&imported, pattern)
}

/// A kernel is the first to touch the pages, and the host sees what it wrote.
#[case(rule = kernel_rule(way), needs = [Kernels])]
fn writes_untouched_pages(
    gpu: &Device,
    #[each(Way::FOR_KERNELS)] way: Way,
    #[each(LOWER_TIERS)] size: Size,
) -> Outcome {
    let pattern = gpu.pattern();
    let memory = gpu.obtain(way, size)?;

    gpu.kernel_writes(&memory, pattern)?;

    memory.host_sees(pattern)
}

/// The host rewrites the memory between launches, and each launch reads the latest data.
#[case(rule = kernel_rule(way), needs = [Kernels])]
fn reads_each_rewrite(gpu: &Device, #[each(Way::FOR_KERNELS)] way: Way) -> Outcome {
    let memory = gpu.obtain(way, Size::SMALL)?;
    rounds(8, || {
        let pattern = gpu.pattern();
        memory.host_writes(pattern);
        gpu.kernel_sees(&memory, pattern)
    })
}

/// The host and a kernel take turns at writing, and each sees the other's turn.
#[case(rule = kernel_rule(way), needs = [Kernels])]
fn takes_turns_with_the_host(gpu: &Device, #[each(Way::FOR_KERNELS)] way: Way) -> Outcome {
    let memory = gpu.obtain(way, Size::SMALL)?;
    rounds(4, || works_both_ways(gpu, way, &memory))
}

/// The host rewrites a few words in the middle. A kernel sees those, and the old data around them.
#[case(rule = kernel_rule(way), needs = [Kernels])]
fn reads_a_partial_rewrite(gpu: &Device, #[each(Way::FOR_KERNELS)] way: Way) -> Outcome {
    let (old, new) = (gpu.pattern(), gpu.pattern());
    let memory = gpu.obtain(way, Size::SMALL)?;
    memory.host_writes(old);
    gpu.kernel_sees(&memory, old)?;

    memory.part(20_000, 12).host_writes(new);

    gpu.kernel_sees(&memory.part(20_000, 12), new)?;
    gpu.kernel_sees(&memory.part(0, 20_000), old)?;
    gpu.kernel_sees(&memory.part(20_012, 20_000), old.skip_words(20_012 / 4))
}

/// Kernels get small parts of the range: its first word, its last word, and odd numbers of words
/// across page boundaries. They read those words and write no others.
#[case(rule = kernel_rule(way), needs = [Kernels])]
fn uses_interior_pointers(gpu: &Device, #[each(Way::FOR_KERNELS)] way: Way) -> Outcome {
    let memory = gpu.obtain(way, Size::SMALL)?;
    let end = Size::SMALL.bytes();
    for (offset, len) in [
        (0, 4),
        (4, 4100),
        (4092, 12),
        (8192, 4),
        (12_300, 40_004),
        (end - 4, 4),
    ] {
        works_both_ways(gpu, way, &memory.guarded_part(offset, len))
            .during(format_args!("{len} bytes at offset {offset}"))?;
    }
    Ok(())
}

/// The kernel's only way to the memory is a pointer stored in device USM, so the runtime must
/// make it reachable without seeing it among the arguments.
#[case(rule = kernel_rule(way), needs = [Kernels, DeviceUsm])]
fn follows_a_stored_pointer(gpu: &Device, #[each(Way::FOR_KERNELS)] way: Way) -> Outcome {
    let pattern = gpu.pattern();
    let memory = gpu.obtain(way, Size::SMALL)?;
    memory.host_writes(pattern);

    gpu.kernel_sees_indirectly(&memory, pattern)
}

/// The memory belongs to the context, so a queue that is created later uses it too.
#[case(rule = kernel_rule(way), needs = [Kernels])]
fn runs_on_a_later_queue(gpu: &Device, #[each(Way::FOR_KERNELS)] way: Way) -> Outcome {
    let pattern = gpu.pattern();
    let memory = gpu.obtain(way, Size::SMALL)?;
    let later = gpu.new_queue()?;

    let write = later.start_write(&memory, pattern, &[])?;
    gpu.queue()
        .start_check(&memory, pattern, &[write.event()])?
        .finish()?;

    write.finish()?;
    memory.host_sees(pattern)
}

/// Host USM and registered ranges serve every device of their context.
#[case(rule = kernel_rule(way), needs = [Kernels, SecondDevice])]
fn runs_on_every_device_of_the_context(
    gpu: &Device,
    #[each([Way::HostUsm, Way::Register])] way: Way,
) -> Outcome {
    let (here, others) = gpu.joint_context()?;
    others
        .iter()
        .try_for_each(|other| other.require(&way.needs()))?;
    let memory = here.obtain(way, Size::SMALL)?;

    others.iter().try_for_each(|other| {
        works_both_ways(other, way, &memory).during(format_args!("on {}", other.address()))
    })
}

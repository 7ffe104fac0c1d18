//! The same promises for every kind of host memory. A runtime may refuse to register a mapping, and
//! the case then skips. Whatever it accepts must work.

use super::rules::*;
use super::{device_sees, device_writes, works_both_ways};
use crate::prelude::*;

/// Untouched pages are imported, then written by the host and by the device. A private page is
/// replaced on its first write, so a runtime that took hold of it earlier reads the wrong one.
#[case(rule = access_rule(way), needs = [Kernels, DeviceUsm])]
fn imported_untouched(
    gpu: &Device,
    #[each(Way::IMPORTS)] way: Way,
    #[each(Backing::ALL)] backing: Backing,
) -> Outcome {
    let imported = gpu.import_by(way, &gpu.host_memory(backing, Size::SMALL)?)?;
    works_both_ways(gpu, way, &imported)
}

/// Pages that already hold data are imported, read by the device, and written by it.
#[case(rule = access_rule(way), needs = [Kernels, DeviceUsm])]
fn imported_filled(
    gpu: &Device,
    #[each(Way::IMPORTS)] way: Way,
    #[each(Backing::ALL)] backing: Backing,
) -> Outcome {
    let (there, back) = (gpu.pattern(), gpu.pattern());
    let memory = gpu.host_memory(backing, Size::SMALL)?;
    memory.host_writes(there);

    let imported = gpu.import_by(way, &memory)?;

    device_sees(gpu, way, &imported, there)?;
    device_writes(gpu, way, &imported, back)?;
    memory.host_sees(back)
}

/// The device reads a file through a mapping that the host has never touched.
#[case(rule = access_rule(way), needs = [Kernels, DeviceUsm])]
fn file_is_paged_in(
    gpu: &Device,
    #[each([Way::Register, Way::Native, Way::Import, Way::Heap])] way: Way,
) -> Outcome {
    let pattern = gpu.pattern();
    let imported = gpu.import_by(way, &gpu.file_holding(Size::SMALL, pattern)?)?;

    device_sees(gpu, way, &imported, pattern)
}

//! Access modes of part of one mapping.

use super::rules::*;
use crate::prelude::*;

/// Setting the mode of a mapping's second half leaves its first half alone.
#[case(rule = ACCESS_OF_A_PART, needs = [VirtualMemory, PartialMap, Kernels])]
fn mode_of_half_a_mapping(gpu: &Device) -> Outcome {
    let half = gpu.round_up(Size::HUGE_PAGE)?.0;
    let memory = gpu.phys_mem(Size(2 * half))?;
    let mapping = memory.map()?;
    let (context, first) = (gpu.context(), mapping.span().slice(0, half));
    let start = first.pointer().unwrap_or_default();
    let mode_at = |offset| {
        let (at, name) = (
            start.wrapping_byte_add(offset),
            UR_VIRTUAL_MEM_INFO_ACCESS_MODE,
        );
        ask!(gpu, urVirtualMemGetInfo(context, at, half, name) as u32)
    };

    let (second, read_only) = (start.wrapping_byte_add(half), Access::ReadOnly.flags());
    // SAFETY: the range is mapped, and no command uses it.
    unsafe { ur!(gpu, urVirtualMemSetAccess(context, second, half, read_only)) }?;

    expect_eq!(
        mode_at(0)?,
        Access::ReadWrite.flags(),
        "the first half's mode"
    );
    expect_eq!(mode_at(half)?, read_only, "the second half's mode");
    gpu.kernel_writes(&first, gpu.pattern())
}

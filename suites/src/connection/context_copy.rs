//! `urUSMContextMemcpyExp`: a blocking copy that needs no queue.

use super::pairs_with;
use super::rules::*;
use crate::prelude::*;

/// It copies between any two kinds of USM.
#[case(rule = CONTEXT_COPY, needs = [Kernels, ContextMemcpy])]
fn between_kinds(
    gpu: &Device,
    #[each(UsmKind::ALL)] from: UsmKind,
    #[each(UsmKind::ALL)] to: UsmKind,
) -> Outcome {
    let pattern = gpu.pattern();
    let (source, target) = (gpu.usm(from, Size::SMALL)?, gpu.usm(to, Size::SMALL)?);
    gpu.kernel_writes(&source, pattern)?;

    gpu.context_copy(&target, &source)?;

    gpu.kernel_sees(&target, pattern)?;
    gpu.guards_intact(&target)
}

/// The tail of a device-to-device copy is there as soon as the call returns. It is read first,
/// because a copy that is still running gets to it last.
#[case(rule = CONTEXT_COPY, needs = [Kernels, DeviceUsm, ContextMemcpy])]
fn is_done_on_return(gpu: &Device, #[each(Size::TIERS)] size: Size) -> Outcome {
    let (pattern, last) = (gpu.pattern(), size.bytes() - 256);
    let (source, target) = (gpu.device_usm(size)?, gpu.device_usm(size)?);
    gpu.kernel_writes(&source, pattern)?;

    gpu.context_copy(&target, &source)?;

    gpu.copy_sees(
        &target.span().slice(last, 256),
        pattern.skip_words(last as u64 / 4),
    )
    .during("the tail")?;
    gpu.kernel_sees(&target, pattern)
}

/// The host reads a copy to host USM as soon as the call returns, with no other call between.
#[case(rule = CONTEXT_COPY, needs = [Kernels, DeviceUsm, HostUsm, ContextMemcpy])]
fn reaches_the_host_on_return(gpu: &Device) -> Outcome {
    let pattern = gpu.pattern();
    let source = gpu.device_usm(Size::HUGE_PAGE)?;
    let target = gpu.usm(UsmKind::Host, Size::HUGE_PAGE)?;
    gpu.kernel_writes(&source, pattern)?;

    gpu.context_copy(&target, &source)?;

    target.host_sees(pattern)
}

/// The source may be overwritten as soon as the call returns.
#[case(rule = CONTEXT_COPY, needs = [Kernels, DeviceUsm, HostUsm, ContextMemcpy])]
fn is_done_with_its_source(gpu: &Device) -> Outcome {
    let (copied, later) = (gpu.pattern(), gpu.pattern());
    let mut source = gpu.usm(UsmKind::Host, Size::HUGE_PAGE)?;
    let target = gpu.device_usm(Size::HUGE_PAGE)?;
    source.host_writes(copied)?;

    gpu.context_copy(&target, &source)?;
    source.host_writes(later)?;

    gpu.kernel_sees(&target, copied)
}

/// Odd lengths go from and to odd addresses, and their neighbours stay as they were.
#[case(rule = CONTEXT_COPY, needs = [DeviceUsm, ContextMemcpy])]
fn moves_odd_parts(gpu: &Device) -> Outcome {
    let (source, target) = (gpu.device_usm(Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    for len in [1, 3, 65, 4099] {
        let pattern = gpu.pattern();
        let from = source.span().slice(5, len);
        let to = target.span().slice(1003, len + 2 * 64).inside_guards(64);
        gpu.copy_writes(&from, pattern)?;
        gpu.poison(&to)?;

        gpu.context_copy(&to, &from)?;

        gpu.copy_sees(&to, pattern)
            .and(gpu.guards_intact(&to))
            .during(format_args!("{len} bytes"))?;
    }
    Ok(())
}

/// It copies between the device USM of any two devices of its context.
#[case(rule = CONTEXT_COPY, needs = [Kernels, DeviceUsm, ContextMemcpy, SecondDevice])]
fn between_devices(gpu: &Device) -> Outcome {
    let mut pairs = pairs_with(gpu, Pairing::TwoDevices, MemoryKind::DeviceUsm)?;
    pairs.retain(|pair| {
        [&pair.from, &pair.to]
            .iter()
            .all(|it| it.has(Capability::ContextMemcpy))
    });
    Pair::each(&pairs, |pair| {
        let pattern = gpu.pattern();
        let source = pair.from.device_usm(Size::SMALL)?;
        let target = pair.to.device_usm(Size::SMALL)?;
        pair.from.kernel_writes(&source, pattern)?;

        pair.to.context_copy(&target, &source)?;

        pair.to.kernel_sees(&target, pattern)
    })
}

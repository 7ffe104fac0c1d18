//! Bugs between two devices.

use super::rules::connection::*;
use crate::connection::pairs_with;
use crate::prelude::*;
use crate::sources::ur_commit;

/// The peer query was given its devices in the wrong order, so it named the direction that does not
/// work. The case asks in both orders, and uses each direction that the query names.
#[case(
    rule = PEER_ACCESS,
    needs = [Kernels, DeviceUsm, OneWayPeerLink],
    source = ur_commit!("1858feaa2"),
)]
fn peer_query_was_swapped(gpu: &Device) -> Outcome {
    Pair::each(&gpu.peer_links()?, |link| {
        let (memory, pattern) = (link.from.device_usm(Size::PAGE)?, gpu.pattern());
        link.from.kernel_writes(&memory, pattern)?;

        let access = link.enable_peer_access()?;

        access.to.kernel_sees(&memory, pattern)
    })
}

/// A copy between two devices was refused unless peer access was enabled.
#[case(
    rule = COPY_NEEDS_NO_PEER_ACCESS,
    needs = [Kernels, DeviceUsm, SecondDevice],
    source = ur_commit!("dbe37fe32"),
)]
fn copy_needed_peer_access(gpu: &Device) -> Outcome {
    let pairs = pairs_with(gpu, Pairing::TwoDevices, MemoryKind::DeviceUsm)?;
    Pair::each(&pairs, |pair| {
        copy_arrives(pair).during("before any access")?;
        if pair.is_peer_link()? {
            pair.enable_peer_access()?.disable()?;
            copy_arrives(pair).during("after access was disabled")?;
        }
        Ok(())
    })
}

/// Peer access was advertised, and copies over it silently delivered wrong data.
#[case(
    rule = COPY_NEEDS_NO_PEER_ACCESS,
    needs = [Kernels, DeviceUsm, PeerLink],
    source = "https://github.com/NVIDIA/open-gpu-kernel-modules/issues/1257",
)]
fn peer_copy_was_corrupt(gpu: &Device) -> Outcome {
    Pair::each(&gpu.peer_links()?, |link| {
        copy_arrives(&*link.enable_peer_access()?)
    })
}

/// Copies device USM across the pair. The data comes from the host and goes back to it, each time
/// through the memory's own device, so the link cannot hide its own damage.
fn copy_arrives(pair: &Pair) -> Outcome {
    let (source, pattern) = (pair.from.device_usm(Size::SMALL)?, pair.from.pattern());
    let target = pair.to.device_usm(Size::SMALL)?;
    pair.from.copy_writes(&source, pattern)?;

    pair.to.queue().copy(&target, &source, &[])?.wait()?;

    pair.to.copy_sees(&target, pattern)
}

/// A buffer could not be used on a second device of its context unless peer access was enabled.
#[case(rule = CONTEXT_WIDE_AFTER_A_WAIT, needs = [SecondDevice], source = ur_commit!("6408d231e"))]
fn buffer_needed_peer_access(gpu: &Device) -> Outcome {
    Pair::each(&gpu.pairs(Pairing::TwoDevices)?, |pair| {
        let (buffer, pattern) = (pair.from.buffer(Size::SMALL)?, gpu.pattern());

        pair.from.copy_writes(&buffer, pattern)?;

        pair.to.copy_sees(&buffer, pattern)
    })
}

/// A buffer moved to another device before the events in the wait list were done.
#[case(rule = CONTEXT_WIDE_ORDER, needs = [Gate, SecondDevice], source = ur_commit!("daf52a475"))]
fn migration_ignored_the_wait_list(gpu: &Device) -> Outcome {
    Pair::each(&gpu.pairs_from(Pairing::TwoDevices)?, |pair| {
        let (buffer, pattern) = (pair.from.buffer(Size::SMALL)?, gpu.pattern());
        pair.to.prepare()?;

        let (write, check) = pair.from.queue().gate()?.open_after(|| {
            let write = pair.from.queue().start_write(&buffer, pattern, &[])?;
            let check = pair
                .to
                .queue()
                .start_check(&buffer, pattern, &[write.event()])?;
            Ok((write, check))
        })?;

        check.finish().and(write.finish())
    })
}

/// A context copy between device allocations returned while it was still running.
#[case(
    rule = CONTEXT_COPY,
    needs = [Kernels, DeviceUsm, ContextMemcpy],
    source = ur_commit!("01b3ef56a"),
)]
fn context_copy_returned_early(gpu: &Device) -> Outcome {
    let (source, target) = (gpu.device_usm(Size::BIG)?, gpu.device_usm(Size::BIG)?);
    let (pattern, tail) = (gpu.pattern(), Size::BIG.bytes() - page());
    gpu.kernel_writes(&source.span().slice(tail, page()), pattern)?;

    gpu.context_copy(&target, &source)?;

    gpu.copy_sees(&target.span().slice(tail, page()), pattern)
}

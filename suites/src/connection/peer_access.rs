//! One device's access to another's device USM. In a link, `to` is the command device.

use super::rules::*;
use super::{one_way_links, pairs_with};
use crate::prelude::*;

/// The query's answer for each pair of devices around the target.
fn answers(gpu: &Device) -> Outcome<Vec<bool>> {
    gpu.pairs(Pairing::TwoDevices)?
        .iter()
        .map(Pair::is_peer_link)
        .collect()
}

/// Expects kernels on the command device to read and write `memory`, which is the other's.
#[track_caller]
fn uses_directly(link: &Pair, memory: &Usm) -> Outcome {
    let (there, back) = (link.to.pattern(), link.to.pattern());
    link.from.kernel_writes(memory, there)?;
    link.to.kernel_sees(memory, there)?;
    link.to.queue().start_write(memory, back, &[])?.finish()?;
    link.from.kernel_sees(memory, back)?;
    link.from.guards_intact(memory)
}

/// The query says that its answer is an `int`, and it stores all four bytes of one.
#[case(rule = PEER_QUERY, needs = [PeerAccess, SecondDevice])]
fn query_answers_an_int(gpu: &Device) -> Outcome {
    Pair::each(&gpu.pairs(Pairing::TwoDevices)?, |pair| {
        let name = UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT;
        let answer = pair.peer_info(name, size_of::<i32>())?;
        // The two calls start from different bytes, so they disagree if a yes is stored in part.
        let is_steady = (answer == 1) == pair.is_peer_link()?;
        expect!(
            is_steady,
            "{name:?} is 1 in one call and not in another; the first gave {answer:#x}"
        );
        expect_eq!(
            pair.peer_info_size(name)?,
            size_of::<i32>(),
            "the size of {name:?}"
        );
        Ok(())
    })
}

/// The query says whether access is possible, not whether it is on, so enabling and disabling it
/// change no answer.
#[case(rule = PEER_QUERY, needs = [PeerLink])]
fn query_ignores_the_state(gpu: &Device) -> Outcome {
    let before = answers(gpu)?;
    Pair::each(&gpu.peer_links()?, |link| {
        let access = link.enable_peer_access()?;
        expect_eq!(
            &answers(gpu)?,
            &before,
            "with access on, the list of answers"
        );
        access.disable()?;
        expect_eq!(
            &answers(gpu)?,
            &before,
            "with access off again, the list of answers"
        );
        Ok(())
    })
}

/// Access covers memory that was allocated before it was enabled.
#[case(rule = PEER_ACCESS, needs = [Kernels, DeviceUsm, PeerLink])]
fn covers_earlier_allocations(
    gpu: &Device,
    #[each([Size::PAGE, Size::HUGE_PAGE])] size: Size,
) -> Outcome {
    Pair::each(&gpu.peer_links()?, |link| {
        let memory = link.from.device_usm(size)?;
        let access = link.enable_peer_access()?;
        uses_directly(&access, &memory)
    })
}

/// Access covers memory that is allocated after it was enabled.
#[case(rule = PEER_ACCESS, needs = [Kernels, DeviceUsm, PeerLink])]
fn covers_later_allocations(
    gpu: &Device,
    #[each([Size::PAGE, Size::HUGE_PAGE])] size: Size,
) -> Outcome {
    Pair::each(&gpu.peer_links()?, |link| {
        let access = link.enable_peer_access()?;
        uses_directly(&access, &link.from.device_usm(size)?)
    })
}

/// Each direction is checked against the host, through a copy that does not use the link. A round
/// trip would miss a link that garbles data the same way in both directions.
#[case(rule = PEER_ACCESS, needs = [Kernels, DeviceUsm, PeerLink])]
fn delivers_what_the_host_sees(gpu: &Device) -> Outcome {
    Pair::each(&gpu.peer_links()?, |link| {
        let (there, back) = (gpu.pattern(), gpu.pattern());
        let memory = link.from.device_usm(Size::SMALL)?;
        let _access = link.enable_peer_access()?;

        link.from.copy_writes(&memory, there)?;
        link.to.kernel_sees(&memory, there)?;

        link.to.queue().start_write(&memory, back, &[])?.finish()?;
        link.from.copy_sees(&memory, back)
    })
}

/// A kernel on the command device follows a stored pointer into the peer's memory.
#[case(rule = PEER_ACCESS, needs = [Kernels, DeviceUsm, PeerLink])]
fn covers_stored_pointers(gpu: &Device) -> Outcome {
    Pair::each(&gpu.peer_links()?, |link| {
        let (pattern, memory) = (gpu.pattern(), link.from.device_usm(Size::SMALL)?);
        link.from.kernel_writes(&memory, pattern)?;
        let _access = link.enable_peer_access()?;

        link.to.kernel_sees_indirectly(&memory, pattern)
    })
}

/// Where the query says yes in one direction only, access works in that direction. This fails if
/// the runtime swaps the query's arguments.
#[case(rule = PEER_ACCESS, needs = [Kernels, DeviceUsm, OneWayPeerLink])]
fn one_way_link_runs_as_the_query_says(gpu: &Device) -> Outcome {
    Pair::each(&one_way_links(gpu)?, |link| {
        let access = link.enable_peer_access()?;
        uses_directly(&access, &link.from.device_usm(Size::SMALL)?)
    })
}

/// Access can be enabled again after it was disabled, and the owner's own use is never disturbed.
#[case(rule = PEER_ACCESS, needs = [Kernels, DeviceUsm, PeerLink])]
fn enables_again(gpu: &Device) -> Outcome {
    Pair::each(&gpu.peer_links()?, |link| {
        let memory = link.from.device_usm(Size::SMALL)?;
        rounds(3, || {
            let pattern = gpu.pattern();
            let access = link.enable_peer_access()?;
            uses_directly(&access, &memory)?;
            link.to
                .queue()
                .start_write(&memory, pattern, &[])?
                .finish()?;
            access.disable()?;
            link.from
                .kernel_sees(&memory, pattern)
                .during("after disabling")
        })
    })
}

/// Device USM can be copied between any two devices while peer access is off. Where they have a
/// link, it can also be copied with access on, and after access is turned off again.
#[case(rule = COPY_NEEDS_NO_PEER_ACCESS, needs = [Kernels, DeviceUsm, SecondDevice])]
fn copies_work_in_every_state(gpu: &Device) -> Outcome {
    let copies =
        |pair: &Pair| pair.reaches_by(Class::Migratable, MemoryKind::DeviceUsm, Size::PAGE);
    let pairs = pairs_with(gpu, Pairing::TwoDevices, MemoryKind::DeviceUsm)?;
    Pair::each(&pairs, |pair| {
        copies(pair).during("before enabling peer access")?;
        if pair.is_peer_link()? {
            let access = pair.enable_peer_access()?;
            copies(pair).during("with peer access")?;
            access.disable()?;
            copies(pair).during("after disabling peer access")?;
        }
        Ok(())
    })
}

/// Turning access on and off, with memory alive, leaks nothing.
#[case(rule = NO_LEAK, needs = [DeviceUsm, PeerLink])]
fn cycles_leak_nothing(gpu: &Device) -> Outcome {
    Pair::each(&gpu.peer_links()?, |link| {
        let _memory = link.from.device_usm(Size::SMALL)?;
        expect_no_leak(&[gpu], 32, || link.enable_peer_access()?.disable())
    })
}

//! What nobody promises. These cases record what happens, so that a change shows between runs.

use super::one_way_links;
use super::rules::*;
use crate::prelude::*;

/// The first of `pairs`. A probe may lose the device, and trying a second pair would then tell
/// nothing.
fn first(pairs: Vec<Pair>) -> Outcome<Pair> {
    pairs.into_iter().next().ok_or_else(|| {
        Failure::inapplicable("no pair of endpoints here has the connection that it needs")
    })
}

/// Records whether a kernel can use memory on an endpoint that is not claimed to be UNIFIED with
/// it. A backend that places hinted objects on one device need not make them work on the others.
#[case(rule = BEYOND_THE_CLAIM, needs = [Kernels], undefined)]
fn kernel_beyond_unified(
    gpu: &Device,
    #[each(MemoryKind::ALL)] kind: MemoryKind,
) -> Outcome<Observation> {
    let pair = first(gpu.pairs_claiming(kind, |class| class < Class::Unified)?)?;

    let outcome = pair.reaches_by(Class::Unified, kind, Size::PAGE);

    let seen =
        observe(outcome, "it works", "no call fails, but the data is wrong").during(&pair)?;
    Ok(Observation(format!("{pair}: {seen}")))
}

/// Records what a kernel reads in a peer's memory once access has been disabled.
#[case(rule = BEYOND_THE_CLAIM, needs = [Kernels, DeviceUsm, PeerLink], undefined)]
fn kernel_after_disabling(gpu: &Device) -> Outcome<Observation> {
    let (link, pattern) = (first(gpu.peer_links()?)?, gpu.pattern());
    let memory = link.from.device_usm(Size::PAGE)?;
    link.from.kernel_writes(&memory, pattern)?;
    let access = link.enable_peer_access()?;
    link.to.kernel_sees(&memory, pattern)?;

    access.disable()?;

    Ok(link.to.kernel_reading(&memory, pattern, None)?.into())
}

/// Records what a second Enable returns, and whether a second Disable is then accepted.
#[case(rule = PEER_STATE, needs = [PeerLink])]
fn enabling_twice(gpu: &Device) -> Outcome<Observation> {
    let link = first(gpu.peer_links()?)?;
    let once = link.enable_peer_access()?;

    match link.enable_peer_access() {
        Ok(twice) => {
            twice.disable()?;
            Ok(Observation(format!(
                "accepted; a second Disable is {}",
                Observation::of_call(once.disable())?
            )))
        }
        refused => Observation::of_call(refused),
    }
}

/// Records what Disable returns when access is off.
#[case(rule = PEER_STATE, needs = [PeerLink])]
fn disabling_when_off(gpu: &Device) -> Outcome<Observation> {
    Observation::of_call(first(gpu.peer_links()?)?.disable_peer_access())
}

/// Records what Enable returns against the direction of a one-way link.
#[case(rule = PEER_STATE, needs = [OneWayPeerLink])]
fn enabling_without_a_link(gpu: &Device) -> Outcome<Observation> {
    let against = first(one_way_links(gpu)?)?.reversed();
    Observation::of_call(against.enable_peer_access().and_then(PeerAccess::disable))
}

/// Records what Enable returns when both of its arguments are the same device.
#[case(rule = PEER_STATE, needs = [PeerAccess])]
fn enabling_itself(gpu: &Device) -> Outcome<Observation> {
    let itself = first(gpu.pairs(Pairing::SameEndpoint)?)?;
    Observation::of_call(itself.enable_peer_access().and_then(PeerAccess::disable))
}

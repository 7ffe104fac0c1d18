//! What the connection query of our extension answers.

use super::rules::*;
use super::{objects, pairs_with};
use crate::prelude::*;

/// Every pair around the target, and the class of each kind of memory for it.
fn all_classes(gpu: &Device) -> Outcome<Vec<(String, MemoryKind, Class)>> {
    let mut classes = Vec::new();
    for pairing in Pairing::ALL {
        for pair in gpu.pairs(pairing)? {
            for kind in MemoryKind::ALL {
                classes.push((pair.to_string(), kind, pair.claimed(kind)?));
            }
        }
    }
    Ok(classes)
}

#[track_caller]
fn expect_classes(gpu: &Device, expected: &[(String, MemoryKind, Class)]) -> Outcome {
    for ((pair, kind, now), (.., before)) in all_classes(gpu)?.iter().zip(expected) {
        expect!(now == before, "{kind} {pair} is {now}; expected {before}");
    }
    Ok(())
}

/// An endpoint is UNIFIED with itself, alone in a context or among other devices.
#[case(rule = LEAST_CLASS, needs = [Connection])]
fn unified_with_itself(gpu: &Device, #[each(MemoryKind::ALL)] kind: MemoryKind) -> Outcome {
    for endpoint in [gpu.clone(), gpu.joint_context()?.0] {
        expect_eq!(
            endpoint.declared_connection(&endpoint, kind)?,
            Class::Unified,
            "the class"
        );
    }
    Ok(())
}

/// Two devices of one context can at least copy to each other.
#[case(rule = LEAST_CLASS, needs = [Connection, SecondDevice])]
fn connected_within_a_context(gpu: &Device, #[each(MemoryKind::ALL)] kind: MemoryKind) -> Outcome {
    let pairs = pairs_with(gpu, Pairing::TwoDevices, kind)?;
    Pair::each(&pairs, |pair| {
        expect!(pair.claimed(kind)? != Class::None, "the class is NONE");
        Ok(())
    })
}

/// Asking again gives the same answer: at once, and after every other question has been asked.
#[case(rule = STABLE, needs = [Connection])]
fn answers_repeat(gpu: &Device) -> Outcome {
    let first = all_classes(gpu)?;
    for kind in MemoryKind::ALL {
        Pair::each(&gpu.pairs_claiming(kind, |_| true)?, |pair| {
            let class = pair.claimed(kind)?;
            rounds(4, || {
                expect_eq!(pair.claimed(kind)?, class, "the class of {kind}");
                Ok(())
            })
        })?;
    }
    expect_classes(gpu, &first)
}

/// The answers stay the same while objects exist and have been copied, and after they are released.
#[case(rule = STABLE, needs = [Connection, Kernels])]
fn answers_outlast_use(gpu: &Device) -> Outcome {
    let (kind, before) = (MemoryKind::Buffer, all_classes(gpu)?);

    Pair::each(&gpu.pairs_claiming(kind, |_| true)?, |pair| {
        let (source, target) = objects(pair, kind, Size::PAGE)?;
        pair.transfer(pair.claimed(kind)?, &source, &target)?;
        expect_classes(gpu, &before)
    })?;

    expect_classes(gpu, &before)
}

/// A new context of a device has the same classes as an older context of that device.
#[case(rule = STABLE, needs = [Connection])]
fn a_new_context_answers_alike(gpu: &Device) -> Outcome {
    let old = gpu.in_context(1)?;
    let new = gpu.new_context(&[gpu.address()])?.remove(0);
    for kind in MemoryKind::ALL {
        let both_ways = |other: &Device| -> Outcome<_> {
            Ok((
                gpu.declared_connection(other, kind)?,
                other.declared_connection(gpu, kind)?,
            ))
        };
        expect_eq!(
            both_ways(&new)?,
            both_ways(&old)?,
            "the class of {kind}, to it and from it,"
        );
    }
    Ok(())
}

/// Enabling one link makes device USM UNIFIED along it and changes nothing else: not the reverse
/// direction, other pairs or other kinds. Disabling it restores every answer.
#[case(rule = CLASS_FOLLOWS_PEER_ACCESS, needs = [Connection, PeerLink])]
fn peer_access_changes_one_answer(gpu: &Device) -> Outcome {
    let before = all_classes(gpu)?;
    Pair::each(&gpu.peer_links()?, |link| {
        let mut with_access = before.clone();
        for (pair, kind, class) in &mut with_access {
            if *pair == link.to_string() && *kind == MemoryKind::DeviceUsm {
                *class = Class::Unified;
            }
        }

        let access = link.enable_peer_access()?;
        expect_classes(gpu, &with_access).during("with peer access")?;
        access.disable()?;

        expect_classes(gpu, &before).during("after peer access")
    })
}

//! Every ordered pair, measured against its claim. These cases fill the report's matrix.

use super::pairs_with;
use super::rules::*;
use crate::prelude::*;

/// For each pair that starts or ends at the target, data arrives by the route that the pair's class
/// names. For device USM, peer access is enabled first wherever that is possible.
#[case(rule = claim_rule(kind), needs = [Kernels])]
fn claim_holds(
    gpu: &Device,
    #[each(Pairing::ALL)] pairing: Pairing,
    #[each(MemoryKind::ALL)] kind: MemoryKind,
) -> Outcome {
    let pairs = pairs_with(gpu, pairing, kind)?;

    // One broken pair must not leave the others blank.
    let mut verdicts = Vec::new();
    let measured = Pair::each(&pairs, |pair| {
        let (cell, verdict) = pair.measure(kind, Size::SMALL)?;
        verdicts.push(verdict.during(pair));
        gpu.attach("connection", &cell)
    });
    verdicts.into_iter().chain([measured]).collect()
}

/// A copy that is staged through the host reaches every endpoint, whatever the pair's class.
#[case(rule = claim_rule(kind), needs = [Kernels])]
fn the_host_always_connects(gpu: &Device, #[each(MemoryKind::ALL)] kind: MemoryKind) -> Outcome {
    Pair::each(&gpu.pairs_claiming(kind, |_| true)?, |pair| {
        pair.reaches_by(Class::None, kind, Size::PAGE)
    })
}

/// Where memory is UNIFIED, kernels on the two endpoints take turns at writing it, and each sees
/// the other's turn with no copy call.
#[case(rule = claim_rule(kind), needs = [Kernels])]
fn unified_endpoints_take_turns(
    gpu: &Device,
    #[each(MemoryKind::ALL)] kind: MemoryKind,
) -> Outcome {
    Pair::each(
        &gpu.pairs_claiming(kind, |class| class == Class::Unified)?,
        |pair| {
            let object = pair.from.place(kind, Size::PAGE)?;
            rounds(3, || {
                let (there, back) = (gpu.pattern(), gpu.pattern());
                object.written_on(&pair.from, there)?;
                object.seen_on(&pair.to, there)?;
                object.written_on(&pair.to, back)?;
                object.seen_on(&pair.from, back)
            })
        },
    )
}

/// Data goes to each endpoint and comes back into a new object, each way by the route that is
/// claimed for that direction.
#[case(rule = claim_rule(kind), needs = [Kernels])]
fn data_goes_there_and_back(gpu: &Device, #[each(MemoryKind::ALL)] kind: MemoryKind) -> Outcome {
    Pair::each(&gpu.pairs_claiming(kind, |_| true)?, |there| {
        let (pattern, back) = (gpu.pattern(), there.reversed());
        let place = |device: &Device| device.place(kind, Size::PAGE);
        let (first, abroad, last) = (place(&there.from)?, place(&there.to)?, place(&there.from)?);
        first.written_on(&there.from, pattern)?;

        there.transfer(there.claimed(kind)?, &first, &abroad)?;
        back.transfer(back.claimed(kind)?, &abroad, &last)?;

        last.seen_on(&there.from, pattern)
    })
}

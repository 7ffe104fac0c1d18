//! All 120 orders in which the two sides can let go of one object.

use super::rules::*;
use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Put,
    ExporterUnmap,
    Release,
    ImporterUnmap,
    Close,
}

param! {
    /// Groups of orders, by when the object is released. An order belongs to the first group that
    /// fits it, and each group is checked under the rule that allows it.
    enum Orders { WhileMapped, BeforePut, BeforeClose, Last }
}

impl Orders {
    fn of(order: &[Step]) -> Self {
        let at = |step| order.iter().position(|&it| it == step);
        let before = |first, second| at(first) < at(second);
        if before(Step::Release, Step::ExporterUnmap) || before(Step::Close, Step::ImporterUnmap) {
            Self::WhileMapped
        } else if before(Step::Release, Step::Put) {
            Self::BeforePut
        } else if before(Step::Release, Step::Close) {
            Self::BeforeClose
        } else {
            Self::Last
        }
    }

    fn rule(self) -> Rule {
        match self {
            Self::WhileMapped | Self::BeforePut => ANY_ORDER,
            Self::BeforeClose => OUTLIVES_EXPORTER,
            Self::Last => SIDES_ARE_INDEPENDENT,
        }
    }
}

fn permutations(steps: &[Step]) -> Vec<Vec<Step>> {
    let Some((&first, rest)) = steps.split_first() else {
        return vec![Vec::new()];
    };
    let everywhere = |order: Vec<Step>| {
        (0..=order.len()).map(move |at| [&order[..at], &[first], &order[at..]].concat())
    };
    permutations(rest)
        .into_iter()
        .flat_map(everywhere)
        .collect()
}

/// Takes each order of Put, Release, Close and the two Unmaps. After every step, the mappings that
/// are left still show the data.
#[case(rule = orders.rule(), needs = [IpcPhysMem], undefined = orders.rule() == ANY_ORDER)]
fn release(gpu: &Device, importer: &Peer, #[each(Orders::ALL)] orders: Orders) -> Outcome {
    use Step::*;
    let all = permutations(&[Put, ExporterUnmap, Release, ImporterUnmap, Close]);
    all.iter()
        .filter(|order| Orders::of(order) == orders)
        .try_for_each(|order| {
            let_go(gpu, importer, order).during(format_args!("in the order {order:?}"))
        })
}

fn let_go(exporter: &Device, importer: &Device, order: &[Step]) -> Outcome {
    let pattern = exporter.pattern();
    let shared = exporter.share_phys_mem(Size::SMALL, pattern)?;
    let opened = importer.open_phys_mem(&shared.export)?;
    let view = opened.map()?;
    // In this order, so that after a failure the rest are dropped in a way that is always allowed.
    let mut memory = Some(shared.memory);
    let mut mapping = Some(shared.mapping);
    let mut export = Some(shared.export);
    let (mut opened, mut view) = (Some(opened), Some(view));

    for step in order {
        match step {
            Step::Put => export.take().map(|export| export.put().map(drop)),
            Step::ExporterUnmap => mapping.take().map(Mapping::unmap),
            Step::Release => memory.take().map(PhysMem::release),
            Step::ImporterUnmap => view.take().map(Mapping::unmap),
            Step::Close => opened.take().map(PhysMem::close),
        }
        .transpose()?;
        for (side, mapping) in [(exporter, &mapping), (importer, &view)] {
            let seen = mapping
                .as_ref()
                .map_or(Ok(()), |mapping| side.kernel_sees(mapping, pattern));
            seen.during(format_args!("after {step:?}"))?;
        }
    }
    Ok(())
}

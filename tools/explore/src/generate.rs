//! Draws histories. Proptest supplies seeded choices, and the model turns each into a valid step.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::history::{History, KernelFill, Name, ObjectKind, Process, SizeClass, Step};
use crate::model::Model;
use crate::scope::Scope;

/// Long enough for several objects to meet, short enough to shrink quickly.
const STEPS: std::ops::Range<usize> = 20..100;

/// With more live objects than this, steps would too rarely act on the same one.
const CROWDED: usize = 12;

/// The random input of one step: which call, which of its valid forms, and the seed of any data.
type Draw = (Index, Index, u32);

/// The `nth` history of `seed`.
pub(crate) fn history(scope: &Scope, seed: u64, nth: u64) -> History {
    let key = [seed, nth, 0, 0].map(u64::to_le_bytes).concat();
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &key);
    let mut runner = TestRunner::new_with_rng(Config::default(), random);
    let choices = prop::collection::vec(any::<Draw>(), STEPS).new_tree(&mut runner);
    let mut model = Model::new(scope);
    let take = |choice| {
        model
            .take(choose(scope, &model, choice)?)
            .map(|planned| planned.step)
    };
    let steps = choices
        .expect("the strategy rejects nothing")
        .current()
        .into_iter()
        .filter_map(take);
    History {
        count_leaks: false,
        steps: steps.collect(),
    }
}

fn choose(scope: &Scope, model: &Model<'_>, (call, form, seed): Draw) -> Option<Step> {
    let mut calls = candidates(scope, model, seed);
    calls
        .iter_mut()
        .for_each(|(_, forms)| forms.retain(|&step| model.plan(step).is_some()));
    calls.retain(|(weight, forms)| *weight > 0 && !forms.is_empty());
    let total: usize = calls.iter().map(|(weight, _)| weight).sum();
    let mut ticket = (total > 0).then(|| call.index(total))?;
    calls
        .iter()
        .find_map(|(weight, forms)| match ticket.checked_sub(*weight) {
            None => Some(*form.get(forms)),
            Some(rest) => {
                ticket = rest;
                None
            }
        })
}

/// Every form of every call, valid or not, with the call's weight. Ending a process is rare,
/// because its successor takes as long to start on a GPU as a thousand other steps.
fn candidates(scope: &Scope, model: &Model<'_>, seed: u32) -> Vec<(usize, Vec<Step>)> {
    let (names, new, processes) = (model.names(), model.next_name(), scope.processes());
    let each = |step: &dyn Fn(Name) -> Step| names.iter().copied().map(step).collect::<Vec<_>>();
    let pairs = |step: &dyn Fn(Name, Name) -> Step| {
        names
            .iter()
            .flat_map(|&of| each(&|with| step(of, with)))
            .collect()
    };
    let anywhere =
        |steps: &dyn Fn(Process) -> Vec<Step>| processes.iter().copied().flat_map(steps).collect();
    let extent = if seed.is_multiple_of(8) {
        SizeClass::Big
    } else {
        SizeClass::Small
    };
    let kinds = [
        ObjectKind::PhysMem,
        ObjectKind::PhysMem,
        ObjectKind::Event,
        ObjectKind::Usm,
    ];
    let (grow, create) = match names.len() {
        0..3 => (40, 30),
        3..CROWDED => (40, 6),
        _ => (4, 0),
    };
    vec![
        (
            create,
            anywhere(&|process| {
                kinds
                    .map(|kind| Step::Create {
                        process,
                        kind,
                        extent,
                        new,
                    })
                    .to_vec()
            }),
        ),
        (grow / 2, each(&|of| Step::Retain { of, new })),
        (grow, each(&|of| Step::Map { of, new })),
        (grow / 2, each(&|of| Step::Get { of, new })),
        (
            grow,
            anywhere(&|process| each(&|of| Step::Open { process, of, new })),
        ),
        (20, each(&|of| Step::Release { of })),
        (20, each(&|of| Step::Close { of })),
        (12, each(&|of| Step::Unmap { of })),
        (12, each(&|of| Step::Put { of })),
        (30, each(&|memory| Step::Write(KernelFill { memory, seed }))),
        (50, each(&|of| Step::Check { of })),
        (30, each(&|of| Step::Query { of })),
        (10, each(&|of| Step::Signal { of, after: None })),
        (
            20,
            pairs(&|of, memory| Step::Signal {
                of,
                after: Some(KernelFill { memory, seed }),
            }),
        ),
        (20, each(&|of| Step::Wait { of, then: None })),
        (
            30,
            pairs(&|of, memory| Step::Wait {
                of,
                then: Some(memory),
            }),
        ),
        (
            1,
            anywhere(&|process| vec![Step::Exit { process }, Step::Kill { process }]),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::model::plan_all;

    #[test]
    fn histories_are_valid_repeatable_and_use_every_call() {
        for scope in [Scope::everything(true), Scope::everything(false)] {
            let mut calls = HashSet::new();
            for nth in 0..100 {
                let drawn = history(&scope, 7, nth);
                let (_, after) = plan_all(&scope, &drawn.steps).unwrap();
                assert_eq!(after.names(), []);
                calls.extend(drawn.steps.iter().map(std::mem::discriminant));
            }
            assert_eq!(calls.len(), 16);
            assert_eq!(history(&scope, 7, 3), history(&scope, 7, 3));
            assert_ne!(history(&scope, 7, 3), history(&scope, 8, 3));
        }
    }
}

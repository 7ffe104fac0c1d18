//! Draws histories. Steps are proposed at random, and the model keeps those that are valid.

mod commands;
mod objects;

use fastrand::Rng;
use memcts_fixtures::Submission;
use memcts_histories::combined::Combination;
use memcts_histories::*;

use crate::scope::Scope;
use crate::steer::{Gist, Hazard};

/// Long enough for several objects to meet, short enough to shrink quickly.
const STEPS: std::ops::Range<usize> = 30..140;

/// With more live things than this, steps would too rarely act on the same one.
const CROWDED: usize = 24;

/// Proposes some steps. It gives up at the first that is refused.
type Move = fn(&mut Drawing<'_>) -> Option<()>;

/// Moves with their weights, for histories about the lifetime of shared objects.
const SHARING: &[(u32, Move)] = &[
    (10, |it| it.shareable()),
    (20, |it| {
        it.act(&[Noun::Physical, Noun::Event], |of, new| Step::Retain {
            of,
            new,
        })
    }),
    (20, |it| {
        it.act(
            &[Noun::Physical, Noun::Event, Noun::Usm(Residence::Device)],
            |of, new| Step::Get { of, new },
        )
    }),
    (35, |it| it.open()),
    (25, |it| it.map()),
    (30, |it| it.give_up()),
    (10, |it| {
        it.act(&[Noun::Physical], |of, _| Step::Release { of })
    }),
    (25, |it| {
        it.act(
            &[Noun::Physical, Noun::Event, Noun::OpenedUsm, Noun::Mapping],
            |of, _| Step::Query { of },
        )
    }),
    (50, |it| it.kernel()),
    (20, |it| it.signal()),
    (20, |it| it.synchronise()),
    (3, |it| it.protect()),
    // A successor takes as long to start on a GPU as a thousand other steps.
    (1, |it| it.end_process()),
];

/// The same for histories about commands on all kinds of memory.
const COMMANDS: &[(u32, Move)] = &[
    (4, |it| it.new_queue().map(drop)),
    (12, |it| it.memory()),
    (45, |it| it.kernel()),
    (45, |it| it.copy()),
    (35, |it| it.other_command()),
    (20, |it| it.host_access()),
    (15, |it| it.synchronise()),
    (8, |it| it.gate()),
    (12, |it| it.give_up()),
    (8, |it| it.build_on()),
    (3, |it| it.signal()),
    (2, |it| it.protect()),
    (4, |it| {
        it.act(
            &[
                Noun::Buffer,
                Noun::SubBuffer,
                Noun::Usm(Residence::Host),
                Noun::Usm(Residence::Shared),
            ],
            |of, _| Step::Query { of },
        )
    }),
];

/// The `nth` history of `seed`, for a target that makes `offer`. It completes none of `hazards`.
pub(crate) fn history(
    scope: &Scope,
    offer: &Offer,
    hazards: &[Hazard],
    seed: u64,
    nth: u64,
) -> Vec<Step> {
    let censor = |after: &Model, earlier: &[Planned], planned: &Planned| {
        let label = |name| after.labels()[&name];
        let is_offered = planned
            .needs
            .iter()
            .all(|&need| offer.require(need).is_ok());
        let gist = Gist::of(&planned.step, label).filter(|_| !hazards.is_empty());
        let is_known = gist.is_some_and(|gist| {
            hazards
                .iter()
                .any(|it| it.is_completed_by(&gist, earlier, label))
        });
        (is_offered && !is_known && scope.admits(planned, label))
            .then_some(())
            .ok_or(Refusal::Because("it is out of scope"))
    };
    let mut random =
        Rng::with_seed(Rng::with_seed(seed).u64(..) ^ nth.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let has_second = offer.second_device().is_some() && random.u8(..3) == 0;
    let mut drawing = Drawing {
        author: Author::censored_by(&censor),
        random,
        scope,
        has_second,
    };
    let moves = match drawing.random.u8(..4) {
        0 => SHARING.to_vec(),
        1 => COMMANDS.to_vec(),
        2 => [SHARING, COMMANDS].concat(),
        _ => {
            drawing.story();
            COMMANDS.to_vec()
        }
    };
    let wanted = drawing.random.usize(STEPS);
    let total: u32 = moves.iter().map(|it| it.0).sum();
    for _ in 0..20 * wanted {
        if drawing.author.steps().len() < wanted {
            let mut ticket = drawing.random.u32(..total);
            let chosen = moves
                .iter()
                .find(|it| ticket.checked_sub(it.0).map(|rest| ticket = rest).is_none());
            chosen.and_then(|it| it.1(&mut drawing));
        }
    }
    drawing
        .author
        .steps()
        .iter()
        .map(|it| it.step.clone())
        .collect()
}

struct Drawing<'a> {
    author: Author<'a>,
    random: Rng,
    scope: &'a Scope,
    /// Whether this history works in the context of two devices.
    has_second: bool,
}

fn is_memory(noun: Noun) -> bool {
    noun.is_buffer()
        || noun.is_image()
        || matches!(
            noun,
            Noun::Usm(_) | Noun::QueueOrderedUsm | Noun::OpenedUsm | Noun::Pages | Noun::Range
        )
}

impl Drawing<'_> {
    /// Begins like a case of the suite `combined`, but with any combination at all.
    fn story(&mut self) {
        let mut draw =
            || Combination::from_indices(Combination::SIZES.map(|size| self.random.usize(..size)));
        let combination =
            std::iter::repeat_with(&mut draw).find(|it| it.makes_sense() && !it.is_slow());
        // What it wrote before a refusal is a fine beginning too.
        let _ = combination.map(|it| it.write(&mut self.author));
    }

    fn pick(&mut self, wanted: impl Fn(Label) -> bool) -> Option<(Name, Label)> {
        let live = Vec::from_iter(self.author.model().live().filter(|it| wanted(it.1)));
        self.random.choice(live)
    }

    fn one_of<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.random.usize(..values.len())]
    }

    fn has_room(&self) -> Option<()> {
        (self.author.model().live().count() < CROWDED).then_some(())
    }

    fn site(&mut self, process: Process) -> Site {
        process.at(match self.has_second {
            true => self.one_of(&[Endpoint::Joint, Endpoint::SecondDevice]),
            false if self.random.u8(..6) == 0 => Endpoint::OtherContext,
            false => Endpoint::Own,
        })
    }

    fn any_site(&mut self) -> Site {
        let process = self.one_of(self.scope.processes());
        self.site(process)
    }

    fn new_queue(&mut self) -> Option<Name> {
        let site = self.site(Process::A);
        self.has_room().and_then(|()| self.queue_at(site))
    }

    fn queue_at(&mut self, site: Site) -> Option<Name> {
        let submission = self.one_of(&[
            None,
            None,
            Some(Submission::Immediate),
            Some(Submission::Batched),
        ]);
        let out_of_order = self.random.bool();
        let mut make = |out_of_order| {
            self.author.make(|new| Step::Queue {
                site,
                out_of_order,
                submission,
                new,
            })
        };
        make(out_of_order).or_else(|_| make(false)).ok()
    }

    /// A queue in the context of `site`.
    fn queue_near(&mut self, site: Site) -> Option<Name> {
        let site = site
            .sibling()
            .filter(|_| self.random.u8(..3) == 0)
            .unwrap_or(site);
        self.pick(|it| (it.noun, it.site) == (Noun::Queue, site))
            .map(|it| it.0)
            .or_else(|| self.queue_at(site))
    }

    /// Takes a step on one of `nouns`, which may make something.
    fn act(&mut self, nouns: &[Noun], step: fn(Name, Name) -> Step) -> Option<()> {
        let (of, _) = self.pick(|it| nouns.contains(&it.noun))?;
        let step = step(of, self.author.model().fresh_name());
        (step.names().len() == 1 || self.has_room().is_some())
            .then(|| self.author.step(step).ok())?
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::collections::HashSet;
    use std::mem::discriminant;

    use super::*;

    /// The `nth` history for a target that has everything but a second device.
    pub fn drawn(hazards: &[Hazard], seed: u64, nth: u64) -> Vec<Step> {
        history(
            &Scope::everything(),
            &Offer::alone(&Default::default()),
            hazards,
            seed,
            nth,
        )
    }

    #[test]
    fn histories_are_valid_and_repeatable_and_use_every_call_and_command() {
        let (mut calls, mut works) = (HashSet::new(), HashSet::new());
        for nth in 0..300 {
            let steps = drawn(&[], 7, nth);
            assert_eq!(Plan::of(&steps).unwrap().own_steps, steps.len());
            for step in &steps {
                calls.insert(discriminant(step));
                if let Step::Enqueue(command) = step {
                    works.insert(discriminant(&command.work));
                }
            }
        }
        // Of the 32 kinds of step, peer access needs a second device.
        assert_eq!((calls.len(), works.len()), (31, 17));
        assert_eq!(drawn(&[], 7, 3), drawn(&[], 7, 3));
        assert_ne!(drawn(&[], 7, 3), drawn(&[], 8, 3));
    }

    #[test]
    fn a_command_that_ends_three_findings_is_given_up() {
        let is_fill =
            |step: &Step| matches!(step, Step::Enqueue(it) if matches!(it.work, Work::Fill { .. }));
        let up_to_a_fill = |nth| {
            let mut steps = drawn(&[], 1, nth);
            steps.truncate(steps.iter().position(is_fill)? + 1);
            Plan::of(&steps).ok()
        };
        let fills_after = |findings| {
            let hazards = Hazard::all_of((0..).filter_map(up_to_a_fill).take(findings));
            (0..40).any(|nth| drawn(&hazards, 2, nth).iter().any(is_fill))
        };

        assert!(fills_after(2));
        assert!(!fills_after(3));
    }

    #[test]
    fn a_known_finding_is_steered_round_and_its_calls_are_still_made() {
        let (memory, site) = (Name(1), Site::HOME);
        let get = |new| Step::Get {
            of: memory,
            new: Name(new),
        };
        let finding = [
            Step::Physical {
                site,
                len: 4096,
                shared: true,
                new: memory,
            },
            get(2),
            get(3),
        ];
        let most_gets = |hazards: &[Hazard]| {
            let gets = |nth| {
                Plan::of(&drawn(hazards, 1, nth))
                    .unwrap()
                    .labels
                    .values()
                    .filter(|it| it.noun == Noun::PhysicalHandle)
                    .count()
            };
            (0..40).map(gets).max()
        };

        assert!(most_gets(&[]) > Some(1));
        assert_eq!(
            most_gets(&Hazard::all_of(Plan::of(&finding).into_iter())),
            Some(1)
        );
    }
}

//! Draws histories. Steps are proposed at random, and the model keeps those that are valid.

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

    fn shareable(&mut self) -> Option<()> {
        (self.author.model().live().count() < CROWDED / 2).then_some(())?;
        let (site, len) = (
            self.any_site(),
            if self.random.u8(..8) == 0 {
                2 << 20
            } else {
                64 << 10
            },
        );
        let kind = self.random.u8(..4);
        let mut make = |shared| {
            self.author.make(|new| match kind {
                0 => Step::Event { site, shared, new },
                1 => Step::Allocate {
                    site,
                    residence: Residence::Device,
                    len,
                    pool: None,
                    new,
                },
                _ => Step::Physical {
                    site,
                    len,
                    shared,
                    new,
                },
            })
        };
        make(true).or_else(|_| make(false)).ok().map(drop)
    }

    fn open(&mut self) -> Option<()> {
        self.has_room()?;
        let (of, _) = self.pick(|it| {
            matches!(
                it.noun,
                Noun::UsmHandle | Noun::PhysicalHandle | Noun::EventHandle
            )
        })?;
        let site = self.any_site();
        self.author
            .make(|new| Step::Open { site, of, new })
            .ok()
            .map(drop)
    }

    fn map(&mut self) -> Option<()> {
        self.has_room()?;
        let (memory, Label { site, len, .. }) = self.pick(|it| it.noun == Noun::Physical)?;
        let range = self
            .pick(|it| (it.noun, it.site) == (Noun::Range, site))
            .filter(|_| self.random.bool());
        let range = range.map(|it| it.0).or_else(|| {
            self.author
                .make(|new| Step::Reserve {
                    site,
                    len: 4 << 20,
                    new,
                })
                .ok()
        })?;
        let mut map = |at| {
            self.author.make(|new| Step::Map {
                to: range.part(at, len),
                from: memory.part(0, len),
                new,
            })
        };
        map(0).or_else(|_| map(2 << 20)).ok().map(drop)
    }

    fn protect(&mut self) -> Option<()> {
        let ((of, _), writable) = (
            self.pick(|it| it.noun == Noun::Mapping)?,
            self.random.u8(..3) > 0,
        );
        self.author
            .step_when_safe(Step::Protect { of, writable })
            .ok()
    }

    fn memory(&mut self) -> Option<()> {
        self.has_room()?;
        let site = self.site(Process::A);
        let (queue, kind) = (self.queue_near(site)?, self.one_of(&Memory::ALL));
        let made = self
            .author
            .memory(kind, kind.usual_len(), queue, false)
            .ok()?;
        self.write_on(queue, made.name.part(0, made.len.min(64 << 10)))
    }

    fn write_on(&mut self, queue: Name, part: Part) -> Option<()> {
        self.enqueue(queue, Work::Write { part })
            .or_else(|| self.author.step_when_safe(Step::HostWrite { part }).ok())
    }

    /// Makes something on existing memory, or changes what a device may do with it.
    fn build_on(&mut self) -> Option<()> {
        self.has_room()?;
        let (of, label) = self.pick(|it| {
            matches!(
                it.noun,
                Noun::Pages | Noun::Buffer | Noun::Usm(Residence::Host | Residence::Device)
            )
        })?;
        let (new, site) = (self.author.model().fresh_name(), self.site(Process::A));
        let pages = of.part(
            (64 << 10) * self.random.usize(..2),
            (64 << 10) * self.random.usize(1..3),
        );
        let step = match (label.noun, self.random.u8(..4)) {
            (Noun::Usm(Residence::Device), _) => Step::PeerAccess { site, new },
            (Noun::Buffer, 0) => Step::Retain { of, new },
            (Noun::Buffer, _) => Step::SubBuffer {
                part: of.part(
                    4096 * self.random.usize(..3),
                    4096 * self.random.usize(1..4),
                ),
                new,
            },
            (Noun::Pages, 0) => Step::ReplacePages { of },
            (Noun::Pages, 1 | 2) => Step::Import {
                site,
                part: pages,
                way: self.one_of(ImportWay::ALL),
                new,
            },
            _ => {
                let array = of.part(0, 24 << 10);
                Step::Buffer {
                    site,
                    len: array.len,
                    host: self.one_of(&[HostUse::Use(array), HostUse::Copy(array)]),
                    new,
                }
            }
        };
        self.author.step_when_safe(step).ok()
    }

    fn give_up(&mut self) -> Option<()> {
        let (name, _) = self.pick(|_| true)?;
        let step = self.author.model().farewell(name).ok()?;
        self.author.step_when_safe(step).ok()
    }

    /// Some bytes of some memory that `wanted` picks, and the memory's site. Parts cluster at the
    /// ends and at the seam of two mappings, so that they often overlap.
    fn part(&mut self, wanted: impl Fn(Label) -> bool) -> Option<(Part, Label)> {
        let (of, label) = self.pick(wanted)?;
        let span = if label.noun.is_image() {
            label.len
        } else {
            label.len.min(24 << 10)
        };
        let far = match label.noun {
            Noun::Range => self.one_of(&[0, 0, 2 << 20, (2 << 20) - span / 2]),
            _ => self.one_of(&[0, label.len - span]),
        };
        if label.noun.is_image() || self.random.u8(..3) == 0 {
            return Some((of.part(far, span), label));
        }
        let unit = self.one_of(&[1, 4, 4, 256]);
        let at = self.random.usize(..span) / unit * unit;
        Some((
            of.part(
                far + at,
                self.random.usize(1..=span - at).next_multiple_of(unit),
            ),
            label,
        ))
    }

    /// Enqueues `work` in a random manner, ordered by wait lists where it can be.
    fn enqueue(&mut self, queue: Name, work: Work) -> Option<()> {
        let mut command = Command::new(queue, work);
        let fresh = Step::Enqueue(command.clone())
            .names()
            .into_iter()
            .map(|it| it.0 + 1)
            .fold(self.author.model().fresh_name().0, u32::max);
        let has_event = self.random.bool()
            && self.has_room().is_some()
            && !matches!(work, Work::Compare { .. } | Work::Signal { .. });
        command.event = has_event.then_some(Name(fresh));
        command.blocking = self.random.u8(..4) == 0
            && matches!(
                work,
                Work::Copy { .. } | Work::CopyRows { .. } | Work::MapBuffer { .. }
            );
        let site = self.author.model().labels()[&queue].site;
        while let Err(refusal) = self.author.step(Step::Enqueue(command.clone())) {
            let events = match refusal {
                Refusal::Races(index) => self.author.model().ways_to_await(index).1,
                Refusal::Unflushed(_) => Vec::new(),
                _ => return None,
            };
            let is_usable = |it: &Name| {
                !command.after.contains(it)
                    && self.author.model().labels()[it]
                        .site
                        .shares_context_with(site)
            };
            match events.into_iter().find(is_usable) {
                Some(event) => command.after.push(event),
                None => return self.author.step_when_safe(Step::Enqueue(command)).ok(),
            }
        }
        Some(())
    }

    fn kernel(&mut self) -> Option<()> {
        let (part, label) = self.part(|it| is_memory(it.noun))?;
        let (queue, checkable) = (
            self.queue_near(label.site)?,
            self.author.model().checkable(part),
        );
        match (self.random.u8(..6), checkable) {
            (0, Some(part)) => self.enqueue(queue, Work::CheckIndirectly { part }),
            (1 | 2, Some(part)) => self.enqueue(queue, Work::Check { part }),
            (3, Some(_)) => self.enqueue(queue, Work::Compare { part }),
            _ => self.write_on(queue, part),
        }
    }

    fn copy(&mut self) -> Option<()> {
        let (from, source) = self.part(|it| is_memory(it.noun))?;
        let (to, target) = self.part(|it| {
            is_memory(it.noun)
                && (it.site.shares_context_with(source.site)
                    || [it.noun, source.noun].contains(&Noun::Pages))
        })?;
        let queue = self.queue_near(if source.noun == Noun::Pages {
            target.site
        } else {
            source.site
        })?;
        let len = to.len.min(from.len);
        let has_image = source.noun.is_image() || target.noun.is_image();
        if !has_image && self.random.u8(..3) > 0 {
            let (to, from) = (Part { len, ..to }, Part { len, ..from });
            return match self.random.u8(..12) {
                0 => self
                    .author
                    .step_when_safe(Step::ContextCopy { to, from })
                    .ok(),
                _ => self.enqueue(queue, Work::Copy { to, from }),
            };
        }
        let unit = if has_image { PIXEL } else { 1 };
        let slices = if source.noun.is_buffer() || target.noun.is_buffer() {
            self.random.usize(1..3)
        } else {
            1
        };
        let block = Block {
            width: unit * self.random.usize(1..=256 / unit),
            rows: self.random.usize(1..6),
            slices,
            deep: target.noun.is_buffer() && self.random.bool(),
        };
        let mut rows = |part: Part, noun| {
            let pitch = match noun {
                Noun::Image(width, _) => width as usize * PIXEL,
                _ => block.width + unit * self.one_of(&[0, 3, 16]),
            };
            let row = part.at / pitch + self.random.usize(..3);
            Rows {
                of: part.of,
                at: row * pitch
                    + self.random.usize(..=pitch.saturating_sub(block.width)) / unit * unit,
                pitch,
            }
        };
        let (to, from) = (rows(to, target.noun), rows(from, source.noun));
        self.enqueue(queue, Work::CopyRows { to, from, block })
    }

    fn other_command(&mut self) -> Option<()> {
        let (part, label) = self.part(|it| is_memory(it.noun))?;
        let (queue, new) = (
            self.queue_near(label.site)?,
            self.author.model().fresh_name(),
        );
        let work = match self.random.u8(..8) {
            0 => self.one_of(&[Work::Barrier, Work::Marker]),
            1 | 2 if label.noun.is_buffer() => Work::MapBuffer {
                part,
                access: self.one_of(MapAccess::ALL),
                new,
            },
            1 => Work::Prefetch { part },
            2 => Work::Advise {
                part,
                advice: self.one_of(Advice::ALL),
            },
            3 => Work::UnmapBuffer {
                of: self.pick(|it| it.noun == Noun::View)?.0,
            },
            _ => {
                let width = self.one_of(&[1, 2, 3, 4, 8, 12, 16, 64, 128]);
                let at = if label.noun.is_buffer() {
                    part.at / width * width
                } else {
                    part.at
                };
                Work::Fill {
                    part: part.of.part(at, part.len / width * width),
                    width,
                }
            }
        };
        self.enqueue(queue, work)
    }

    fn host_access(&mut self) -> Option<()> {
        let (part, _) = self.part(|it| {
            matches!(
                it.noun,
                Noun::Pages | Noun::View | Noun::Usm(Residence::Host | Residence::Shared)
            )
        })?;
        let step = if self.random.bool() {
            Step::HostCheck { part }
        } else {
            Step::HostWrite { part }
        };
        self.author.step_when_safe(step).ok()
    }

    fn gate(&mut self) -> Option<()> {
        let (queue, _) = self.pick(|it| it.noun == Noun::Queue)?;
        self.gate_on(queue).map(drop)
    }

    fn gate_on(&mut self, queue: Name) -> Option<Name> {
        self.author
            .make(|event| {
                Step::Enqueue(Command {
                    event: Some(event),
                    ..Command::new(queue, Work::Gate)
                })
            })
            .ok()
    }

    /// Signals a reusable event, mostly behind the gate and a write.
    fn signal(&mut self) -> Option<()> {
        let (of, Label { site, .. }) = self.pick(|it| it.noun == Noun::Event)?;
        let signal = |queue| Step::Enqueue(Command::new(queue, Work::Signal { of }));
        let queue = self.queue_near(site)?;
        self.author.model().clone().take(signal(queue)).ok()?;
        if self.random.u8(..4) > 0 {
            self.gate_on(queue);
        }
        if let Some((part, _)) = self.part(|it| is_memory(it.noun) && it.site == site) {
            self.enqueue(queue, Work::Write { part });
        }
        self.author.step_when_safe(signal(queue)).ok()?;
        self.author.step(Step::Flush { of: queue }).ok()
    }

    fn synchronise(&mut self) -> Option<()> {
        let step = match self.random.u8(..6) {
            0 | 1 if self.author.model().is_gated() => Step::OpenGate,
            0 => Step::Flush {
                of: self.pick(|it| it.noun == Noun::Queue)?.0,
            },
            1 | 2 => Step::Finish {
                of: self.pick(|it| it.noun == Noun::Queue)?.0,
            },
            count => Step::Wait {
                events: (0..1 + count / 5)
                    .filter_map(|_| self.pick(|it| it.noun == Noun::Event))
                    .map(|it| it.0)
                    .collect(),
            },
        };
        self.author.step_when_safe(step).ok()
    }

    fn end_process(&mut self) -> Option<()> {
        let process = self.one_of(&[Process::B, Process::C]);
        let step = if self.random.bool() {
            Step::Exit { process }
        } else {
            Step::Kill { process }
        };
        self.author.step_when_safe(step).ok()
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

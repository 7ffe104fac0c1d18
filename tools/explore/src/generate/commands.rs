//! The moves that use memory, order work and wait for it.

use super::*;

impl Drawing<'_> {
    /// Some bytes of some memory that `wanted` picks, and the memory's site. Parts cluster at the
    /// ends and at the seam of two mappings, so that they often overlap.
    pub(super) fn part(&mut self, wanted: impl Fn(Label) -> bool) -> Option<(Part, Label)> {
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
    pub(super) fn enqueue(&mut self, queue: Name, work: Work) -> Option<()> {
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

    pub(super) fn kernel(&mut self) -> Option<()> {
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

    pub(super) fn copy(&mut self) -> Option<()> {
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

    pub(super) fn other_command(&mut self) -> Option<()> {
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

    pub(super) fn host_access(&mut self) -> Option<()> {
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

    pub(super) fn gate(&mut self) -> Option<()> {
        let (queue, _) = self.pick(|it| it.noun == Noun::Queue)?;
        self.gate_on(queue).map(drop)
    }

    pub(super) fn gate_on(&mut self, queue: Name) -> Option<Name> {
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
    pub(super) fn signal(&mut self) -> Option<()> {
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

    pub(super) fn synchronise(&mut self) -> Option<()> {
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

    pub(super) fn end_process(&mut self) -> Option<()> {
        let process = self.one_of(&[Process::B, Process::C]);
        let step = if self.random.bool() {
            Step::Exit { process }
        } else {
            Step::Kill { process }
        };
        self.author.step_when_safe(step).ok()
    }
}

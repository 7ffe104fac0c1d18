//! The moves that make, share and give up objects.

use super::*;

impl Drawing<'_> {
    pub(super) fn shareable(&mut self) -> Option<()> {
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

    pub(super) fn open(&mut self) -> Option<()> {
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

    pub(super) fn map(&mut self) -> Option<()> {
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

    pub(super) fn protect(&mut self) -> Option<()> {
        let ((of, _), writable) = (
            self.pick(|it| it.noun == Noun::Mapping)?,
            self.random.u8(..3) > 0,
        );
        self.author
            .step_when_safe(Step::Protect { of, writable })
            .ok()
    }

    pub(super) fn memory(&mut self) -> Option<()> {
        self.has_room()?;
        let site = self.site(Process::A);
        let (queue, kind) = (self.queue_near(site)?, self.one_of(&Memory::ALL));
        let made = self
            .author
            .memory(kind, kind.usual_len(), queue, false)
            .ok()?;
        self.write_on(queue, made.name.part(0, made.len.min(64 << 10)))
    }

    pub(super) fn write_on(&mut self, queue: Name, part: Part) -> Option<()> {
        self.enqueue(queue, Work::Write { part })
            .or_else(|| self.author.step_when_safe(Step::HostWrite { part }).ok())
    }

    /// Makes something on existing memory, or changes what a device may do with it.
    pub(super) fn build_on(&mut self) -> Option<()> {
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

    pub(super) fn give_up(&mut self) -> Option<()> {
        let (name, _) = self.pick(|_| true)?;
        let step = self.author.model().farewell(name).ok()?;
        self.author.step_when_safe(step).ok()
    }
}

//! Histories of format 1, and their translation into today's steps.
//!
//! That format has one device and no queues, and several of its steps are more than one call.

use std::collections::BTreeMap;

use memcts_histories::{
    self as now, Author, Command, Endpoint, Invalid, Name, Part, Process, Refusal, Residence, Work,
};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct History {
    pub count_leaks: bool,
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    PhysMem,
    Usm,
    Event,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Extent {
    Small,
    Big,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fill {
    memory: Name,
    /// Each write has a pattern of its own now.
    #[serde(rename = "seed")]
    _seed: u32,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "call", rename_all = "kebab-case", deny_unknown_fields)]
enum Step {
    Create {
        process: Process,
        kind: Kind,
        extent: Extent,
        new: Name,
    },
    Retain {
        of: Name,
        new: Name,
    },
    Release {
        of: Name,
    },
    Close {
        of: Name,
    },
    Map {
        of: Name,
        new: Name,
    },
    Unmap {
        of: Name,
    },
    Write(Fill),
    Check {
        of: Name,
    },
    Query {
        of: Name,
    },
    Get {
        of: Name,
        new: Name,
    },
    Put {
        of: Name,
    },
    Open {
        process: Process,
        of: Name,
        new: Name,
    },
    /// Closes a gate, and enqueues `after` and the signal behind it.
    Signal {
        of: Name,
        after: Option<Fill>,
    },
    /// Opens that gate. With `then`, a kernel that checks that memory waits before the host does.
    Wait {
        of: Name,
        then: Option<Name>,
    },
    Exit {
        process: Process,
    },
    Kill {
        process: Process,
    },
}

/// What a name of format 1 has become.
#[derive(Clone, Copy)]
struct Translated {
    /// For a mapping, its range.
    name: Name,
    mapping: Option<Name>,
    /// The object that it goes back to.
    origin: Name,
}

#[derive(Default)]
struct Translator {
    author: Author<'static>,
    names: BTreeMap<Name, Translated>,
    /// For each process, the queue for work and the one for waits, which the gate does not hold.
    queues: BTreeMap<Process, [Name; 2]>,
    /// The origin of the event that the gate holds, and the gate's own event.
    gated: Option<(Name, Name)>,
    exports: bool,
}

impl History {
    /// The same history in today's steps. An error names a step of the file.
    pub fn translated(&self) -> Result<Vec<now::Step>, Invalid> {
        let exports = self
            .steps
            .iter()
            .any(|step| matches!(step, Step::Get { .. }));
        let mut translator = Translator {
            exports,
            ..Translator::default()
        };
        for (index, &step) in self.steps.iter().enumerate() {
            translator
                .step(step)
                .map_err(|refusal| Invalid { index, refusal })?;
        }
        Ok(translator
            .author
            .steps()
            .iter()
            .map(|it| it.step.clone())
            .collect())
    }
}

impl Translator {
    fn step(&mut self, step: Step) -> Result<(), Refusal> {
        let name = |this: &Self, of| this.find(of).map(|it| it.name);
        match step {
            Step::Create {
                process,
                kind,
                extent,
                new,
            } => {
                let (site, shared) = (process.at(Endpoint::Own), self.exports);
                let len = match extent {
                    Extent::Small => 64 << 10,
                    Extent::Big => 2 << 20,
                };
                let name = self.author.make(|new| match kind {
                    Kind::PhysMem => now::Step::Physical {
                        site,
                        len,
                        shared,
                        new,
                    },
                    Kind::Usm => now::Step::Allocate {
                        site,
                        residence: Residence::Device,
                        len,
                        pool: None,
                        new,
                    },
                    Kind::Event => now::Step::Event {
                        site,
                        shared: true,
                        new,
                    },
                })?;
                self.names.insert(
                    new,
                    Translated {
                        name,
                        mapping: None,
                        origin: name,
                    },
                );
                Ok(())
            }
            Step::Retain { of, new } => {
                self.derive(of, new, |of, new| now::Step::Retain { of, new })
            }
            Step::Get { of, new } => self.derive(of, new, |of, new| now::Step::Get { of, new }),
            Step::Open { process, of, new } => self.derive(of, new, |of, new| now::Step::Open {
                site: process.at(Endpoint::Own),
                of,
                new,
            }),
            Step::Map { of, new } => {
                let (from, origin) = (self.all_of(of)?, self.find(of)?.origin);
                let site = self.author.model().labels()[&from.of].site;
                let name = self.author.make(|new| now::Step::Reserve {
                    site,
                    len: from.len,
                    new,
                })?;
                let mapping = self.author.make(|new| now::Step::Map {
                    to: name.part(0, from.len),
                    from,
                    new,
                })?;
                self.names.insert(
                    new,
                    Translated {
                        name,
                        mapping: Some(mapping),
                        origin,
                    },
                );
                Ok(())
            }
            Step::Release { of } | Step::Put { of } | Step::Unmap { of } => {
                let Translated { name, mapping, .. } = self.find(of)?;
                mapping
                    .into_iter()
                    .chain([name])
                    .try_for_each(|of| self.author.step(now::Step::Release { of }))
            }
            Step::Close { of } => self.author.step(now::Step::Close {
                of: name(self, of)?,
            }),
            Step::Query { of } => self.author.step(now::Step::Query {
                of: name(self, of)?,
            }),
            Step::Write(Fill { memory: of, .. }) | Step::Check { of } => {
                let (part, [queue, _]) = (self.all_of(of)?, self.queues_for(of)?);
                self.author.complete(
                    queue,
                    if matches!(step, Step::Write(_)) {
                        Work::Write { part }
                    } else {
                        Work::Check { part }
                    },
                )
            }
            Step::Signal { of, after } => self.signal(of, after),
            Step::Wait { of, then } => self.wait(of, then),
            Step::Exit { process } | Step::Kill { process } => {
                self.queues.remove(&process);
                self.gated = None;
                self.author.step(if matches!(step, Step::Exit { .. }) {
                    now::Step::Exit { process }
                } else {
                    now::Step::Kill { process }
                })
            }
        }
    }

    fn signal(&mut self, of: Name, after: Option<Fill>) -> Result<(), Refusal> {
        let (event, [queue, _]) = (self.find(of)?, self.queues_for(of)?);
        let gate = self.author.make(|new| {
            now::Step::Enqueue(Command {
                event: Some(new),
                ..Command::new(queue, Work::Gate)
            })
        })?;
        let write = after
            .map(|fill| self.all_of(fill.memory).map(|part| Work::Write { part }))
            .transpose()?;
        for work in write.into_iter().chain([Work::Signal { of: event.name }]) {
            self.author
                .step(now::Step::Enqueue(Command::new(queue, work)))?;
        }
        self.gated = Some((event.origin, gate));
        self.author.step(now::Step::Flush { of: queue })
    }

    fn wait(&mut self, of: Name, then: Option<Name>) -> Result<(), Refusal> {
        let (event, [_, queue]) = (self.find(of)?, self.queues_for(of)?);
        let mut spent = Vec::new();
        if let Some(memory) = then {
            let check = Command {
                after: vec![event.name],
                ..Command::new(
                    queue,
                    Work::Check {
                        part: self.all_of(memory)?,
                    },
                )
            };
            spent.push(self.author.make(|new| {
                now::Step::Enqueue(Command {
                    event: Some(new),
                    ..check
                })
            })?);
            self.author.step(now::Step::Flush { of: queue })?;
        }
        let awaited = spent.first().copied().unwrap_or(event.name);
        if let Some((_, gate)) = self.gated.take_if(|gated| gated.0 == event.origin) {
            self.author.step(now::Step::OpenGate)?;
            spent.push(gate);
        }
        self.author.step(now::Step::Wait {
            events: vec![awaited],
        })?;
        self.author.step(now::Step::Query { of: event.name })?;
        spent
            .into_iter()
            .try_for_each(|of| self.author.step(now::Step::Release { of }))
    }

    fn derive(
        &mut self,
        of: Name,
        new: Name,
        step: impl FnOnce(Name, Name) -> now::Step,
    ) -> Result<(), Refusal> {
        let from = self.find(of)?;
        let name = self.author.make(|new| step(from.name, new))?;
        self.names.insert(new, Translated { name, ..from });
        Ok(())
    }

    fn find(&self, old: Name) -> Result<Translated, Refusal> {
        let is_live = |it: &Translated| self.author.model().live().any(|live| live.0 == it.name);
        self.names
            .get(&old)
            .copied()
            .filter(is_live)
            .ok_or(Refusal::Unknown(old))
    }

    fn all_of(&self, old: Name) -> Result<Part, Refusal> {
        let name = self.find(old)?.name;
        Ok(name.part(0, self.author.model().labels()[&name].len))
    }

    fn queues_for(&mut self, old: Name) -> Result<[Name; 2], Refusal> {
        let site = self.author.model().labels()[&self.find(old)?.name].site;
        if !self.queues.contains_key(&site.process) {
            let queues = [self.author.queue(site)?, self.author.queue(site)?];
            self.queues.insert(site.process, queues);
        }
        Ok(self.queues[&site.process])
    }
}

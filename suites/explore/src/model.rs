//! The rules, as a state machine: which steps are valid, and what each must find.
//!
//! For a vendor's library it allows only what UR and the SYCL extension promise: an object is
//! unmapped and its handles are put before its last reference goes, and the exporter's object
//! outlives those that were opened from it. The reference promises every order, except for USM.

use std::collections::{BTreeMap, BTreeSet};

use memcts_fixtures::Size;

use crate::history::{Extent, Fill, Kind, Name, Process, Step};
use crate::scope::{Avoid, Scope};

/// What one Create made, which every process that opens it shares. Named after that step's result.
#[derive(Clone)]
struct Store {
    kind: Kind,
    extent: Extent,
    /// The seed of the data, once there is any.
    data: Option<u32>,
    signal: Option<Signal>,
    signaller: Option<Process>,
    exported: bool,
}

/// The state of an event that has been signalled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// Behind the closed gate.
    Pending,
    Complete,
    /// Its signaller died first.
    Failed,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A reference to a physical memory object or an event, or a USM pointer.
    Object,
    Mapping,
    Handle,
}

#[derive(Clone, Copy)]
struct Held {
    role: Role,
    process: Process,
    /// The Create or Open that made the runtime's object. For a Create it equals `store`.
    object: Name,
    store: Name,
}

impl Held {
    fn is_opened(self) -> bool {
        self.object != self.store
    }
}

/// The one closed gate.
#[derive(Clone, Copy)]
struct Gate {
    process: Process,
    /// The reference that was signalled, and its event.
    signalled: Name,
    event: Name,
    /// The store that is written behind the gate.
    writing: Option<Name>,
}

/// A valid step, and what the model knows of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Planned {
    pub step: Step,
    pub process: Process,
    /// Of the object that the step is about.
    pub kind: Kind,
    pub size: Size,
    /// The size of the memory that a signal writes or a wait checks, and the data to find in it.
    pub payload: Size,
    pub data: Option<u32>,
    /// The reference count, where nothing else may hold the object.
    pub references: Option<u32>,
    /// The event's state before the step.
    pub signal: Option<Signal>,
    /// The process whose gate a wait opens.
    pub opens_gate_of: Option<Process>,
}

#[derive(Clone)]
pub(crate) struct Model<'a> {
    scope: &'a Scope,
    stores: BTreeMap<Name, Store>,
    held: BTreeMap<Name, Held>,
    /// Every name so far, with what it stood for.
    pub named: BTreeMap<Name, (Role, Kind)>,
    /// Event objects that have been in a queue, which may keep references of its own.
    enqueued: BTreeSet<Name>,
    gate: Option<Gate>,
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

impl<'a> Model<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        let (stores, held, named, enqueued) = Default::default();
        Self {
            scope,
            stores,
            held,
            named,
            enqueued,
            gate: None,
        }
    }

    pub fn names(&self) -> Vec<Name> {
        self.held.keys().copied().collect()
    }

    pub fn next_name(&self) -> Name {
        Name(
            self.named
                .keys()
                .next_back()
                .map_or(1, |last| last.0.saturating_add(1)),
        )
    }

    /// What `step` must find, if it is valid now.
    pub fn plan(&self, step: Step) -> Option<Planned> {
        let plan = |process, kind, extent: Extent| Planned {
            step,
            process,
            kind,
            size: extent.size(),
            payload: extent.size(),
            data: None,
            references: None,
            signal: None,
            opens_gate_of: None,
        };
        let of = match step {
            Step::Create {
                process,
                kind,
                extent,
                new,
            } => {
                require(self.scope.creates(kind) && self.gate.is_none())?;
                return self
                    .can_make(process, new)
                    .map(|()| plan(process, kind, extent));
            }
            Step::Exit { process } | Step::Kill { process } => {
                return self
                    .can_end(process, step)
                    .map(|()| plan(process, Kind::Event, Extent::Small));
            }
            _ => *step.clone().names_mut()[0],
        };
        let held = *self.held.get(&of)?;
        let store = &self.stores[&held.store];
        // Memory calls may wait for the whole device, so none is made while a gate is closed.
        require(self.gate.is_none() || store.kind == Kind::Event)?;
        self.plan_on(
            of,
            held,
            Planned {
                signal: store.signal,
                ..plan(held.process, store.kind, store.extent)
            },
        )
    }

    fn plan_on(&self, of: Name, held: Held, mut planned: Planned) -> Option<Planned> {
        let (store, scope) = (&self.stores[&held.store], self.scope);
        let (kind, is_object) = (store.kind, held.role == Role::Object);
        let is_usable_event =
            is_object && kind == Kind::Event && store.signal != Some(Signal::Failed);
        match planned.step {
            Step::Retain { new, .. } => {
                require(is_object && kind != Kind::Usm)?;
                self.can_make(held.process, new)?;
            }
            Step::Release { .. } => {
                require(is_object && !(kind == Kind::Usm && held.is_opened()))?;
                self.can_let_go(of, held)?;
            }
            Step::Close { .. } => {
                require(is_object && kind != Kind::Event && held.is_opened())?;
                self.can_let_go(of, held)?;
            }
            Step::Map { new, .. } => {
                require(is_object && kind == Kind::PhysMem)?;
                let is_alias = |it: &Held| {
                    (it.role, it.store, it.process) == (Role::Mapping, held.store, held.process)
                };
                require(scope.allows(Avoid::Aliases) || !self.held.values().any(is_alias))?;
                self.can_make(held.process, new)?;
            }
            Step::Unmap { .. } => require(held.role == Role::Mapping)?,
            Step::Write(_) => self.memory(of, held.process).map(drop)?,
            Step::Check { .. } => planned.data = Some(self.memory(of, held.process)?.data?),
            Step::Query { .. } => {
                require(is_object && kind != Kind::Usm)?;
                let count = |role| self.count(|it| it.object == held.object && it.role == role);
                let alone = count(Role::Mapping) + count(Role::Handle) == 0
                    && !self.enqueued.contains(&held.object);
                planned.references = alone.then(|| count(Role::Object) as u32);
            }
            Step::Get { new, .. } => {
                require(is_object && !held.is_opened() && scope.exports(kind))?;
                require(store.signal != Some(Signal::Failed))?;
                require(scope.allows(Avoid::SecondGet) || !store.exported)?;
                self.can_make(held.process, new)?;
            }
            Step::Put { .. } => require(held.role == Role::Handle)?,
            Step::Open { process, new, .. } => {
                require(held.role == Role::Handle && store.signal != Some(Signal::Failed))?;
                require(self.count(|it| it.object == held.object && it.role == Role::Object) > 0)?;
                require(scope.allows(Avoid::OpenAtHome) || process != held.process)?;
                self.can_make(process, new)?;
                planned.process = process;
            }
            Step::Signal { after, .. } => {
                require(is_usable_event && self.gate.is_none())?;
                require(scope.allows(Avoid::ImporterSignal) || !held.is_opened())?;
                if let Some(Fill { memory, .. }) = after {
                    planned.payload = self.memory(memory, held.process)?.extent.size();
                }
            }
            Step::Wait { then, .. } => {
                require(is_object && kind == Kind::Event && store.signal.is_some())?;
                let gate = self.gate.filter(|gate| gate.event == held.store);
                planned.opens_gate_of = gate.map(|gate| gate.process);
                if let Some(memory) = then {
                    require(is_usable_event && (self.gate.is_none() || gate.is_some()))?;
                    let checked = self.memory(memory, held.process)?;
                    (planned.payload, planned.data) = (checked.extent.size(), Some(checked.data?));
                }
            }
            Step::Create { .. } | Step::Exit { .. } | Step::Kill { .. } => return None,
        }
        Some(planned)
    }

    /// Takes `step`, if it is valid now.
    pub fn take(&mut self, step: Step) -> Option<Planned> {
        let planned = self.plan(step)?;
        let process = planned.process;
        match step {
            Step::Create {
                kind, extent, new, ..
            } => {
                let store = Store {
                    kind,
                    extent,
                    data: None,
                    signal: None,
                    signaller: None,
                    exported: false,
                };
                self.stores.insert(new, store);
                self.hold(
                    new,
                    Held {
                        role: Role::Object,
                        process,
                        object: new,
                        store: new,
                    },
                );
            }
            Step::Retain { of, new } => self.hold(new, self.held[&of]),
            Step::Map { of, new } => self.hold(
                new,
                Held {
                    role: Role::Mapping,
                    ..self.held[&of]
                },
            ),
            Step::Get { of, new } => {
                self.store_of(of).exported = true;
                self.hold(
                    new,
                    Held {
                        role: Role::Handle,
                        ..self.held[&of]
                    },
                );
            }
            Step::Open { of, new, .. } => {
                self.hold(
                    new,
                    Held {
                        role: Role::Object,
                        process,
                        object: new,
                        ..self.held[&of]
                    },
                );
            }
            Step::Release { of } | Step::Close { of } | Step::Unmap { of } | Step::Put { of } => {
                self.held.remove(&of);
            }
            Step::Write(Fill { memory, seed }) => self.store_of(memory).data = Some(seed),
            Step::Check { .. } | Step::Query { .. } => {}
            Step::Signal { of, after } => {
                let event = self.store_of(of);
                (event.signal, event.signaller) = (Some(Signal::Pending), Some(process));
                after
                    .iter()
                    .for_each(|fill| self.store_of(fill.memory).data = Some(fill.seed));
                let writing = after.map(|fill| self.held[&fill.memory].store);
                self.gate = Some(Gate {
                    process,
                    signalled: of,
                    event: self.held[&of].store,
                    writing,
                });
                self.enqueued.insert(self.held[&of].object);
            }
            Step::Wait { of, .. } => {
                if planned.opens_gate_of.is_some() {
                    self.store_of(of).signal = Some(Signal::Complete);
                    self.gate = None;
                }
                self.enqueued.insert(self.held[&of].object);
            }
            Step::Exit { .. } | Step::Kill { .. } => {
                if let Some(gate) = self.gate.take() {
                    self.store_of(gate.signalled).signal = Some(Signal::Failed);
                    gate.writing.iter().for_each(|store| {
                        self.stores.get_mut(store).expect("stores stay").data = None
                    });
                }
                self.held.retain(|_, held| held.process != process);
            }
        }
        Some(planned)
    }

    /// Lets go of everything, in an order that every runtime allows.
    pub fn tear_down(&mut self) -> Vec<Planned> {
        let mut steps: Vec<_> = self
            .gate
            .map(|gate| Step::Wait {
                of: gate.signalled,
                then: None,
            })
            .into_iter()
            .collect();
        let mut rest: Vec<_> = self
            .held
            .iter()
            .rev()
            .map(|(&name, &held)| (name, held))
            .collect();
        rest.sort_by_key(|(_, held)| (held.role == Role::Object, !held.is_opened()));
        steps.extend(rest.into_iter().map(|(of, held)| match held.role {
            Role::Mapping => Step::Unmap { of },
            Role::Handle => Step::Put { of },
            Role::Object if held.is_opened() && self.stores[&held.store].kind != Kind::Event => {
                Step::Close { of }
            }
            Role::Object => Step::Release { of },
        }));
        steps
            .into_iter()
            .map(|step| self.take(step).expect("this order is always valid"))
            .collect()
    }

    fn hold(&mut self, name: Name, held: Held) {
        self.named
            .insert(name, (held.role, self.stores[&held.store].kind));
        self.held.insert(name, held);
    }

    fn store_of(&mut self, name: Name) -> &mut Store {
        self.stores
            .get_mut(&self.held[&name].store)
            .expect("stores stay")
    }

    fn count(&self, which: impl Fn(&Held) -> bool) -> usize {
        self.held.values().filter(|held| which(held)).count()
    }

    /// The store behind `name`, if kernels of `process` can use that name.
    fn memory(&self, name: Name, process: Process) -> Option<&Store> {
        let held = self
            .held
            .get(&name)
            .filter(|held| held.process == process)?;
        let store = &self.stores[&held.store];
        (held.role == Role::Mapping || (held.role, store.kind) == (Role::Object, Kind::Usm))
            .then_some(store)
    }

    fn can_make(&self, process: Process, new: Name) -> Option<()> {
        require(self.scope.processes().contains(&process) && !self.named.contains_key(&new))
    }

    /// Whether others may keep using `store` once its creator has let go.
    fn outlives_creator(&self, store: Name) -> bool {
        self.scope.reference && self.stores[&store].kind != Kind::Usm
    }

    fn can_let_go(&self, name: Name, held: Held) -> Option<()> {
        // The reference that is behind the gate stays, so that something can always open the gate.
        require(self.gate.is_none_or(|gate| gate.signalled != name))?;
        let is_last = self.count(|it| it.object == held.object && it.role == Role::Object) == 1;
        let dependants = self
            .count(|it| it.object == held.object || (it.store == held.store && !held.is_opened()));
        require(!is_last || dependants == 1 || self.outlives_creator(held.store))
    }

    fn can_end(&self, process: Process, step: Step) -> Option<()> {
        require(process != Process::A && self.scope.allows(Avoid::Exits))?;
        require(self.count(|held| held.process == process) > 0)?;
        let dies_signalling = |gate: Gate| {
            self.scope.reference
                && step
                    == Step::Kill {
                        process: gate.process,
                    }
        };
        require(self.gate.is_none_or(dies_signalling))?;
        let needs_it = |other: &Held| {
            let created_there =
                self.count(|it| it.process == process && it.object == other.store) > 0;
            let signalled_there = self.stores[&other.store].signaller == Some(process);
            (created_there || signalled_there) && !self.outlives_creator(other.store)
        };
        require(self.count(|other| other.process != process && needs_it(other)) == 0)
    }
}

/// The plan for `steps` and their tear-down, and the model after it. It fails with the index of the
/// first step that is not valid.
pub(crate) fn plan_all<'a>(
    scope: &'a Scope,
    steps: &[Step],
) -> Result<(Vec<Planned>, Model<'a>), usize> {
    let mut model = Model::new(scope);
    let planned = steps
        .iter()
        .enumerate()
        .map(|(index, &step)| model.take(step).ok_or(index));
    let mut planned = planned.collect::<Result<Vec<_>, _>>()?;
    planned.extend(model.tear_down());
    Ok((planned, model))
}

/// `steps`, less those that are not valid where they stand.
pub(crate) fn repair(scope: &Scope, steps: impl IntoIterator<Item = Step>) -> Vec<Step> {
    let mut model = Model::new(scope);
    steps
        .into_iter()
        .filter(|&step| model.take(step).is_some())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// B exports an object as 1, with the handle 2, which A opens as 3.
    fn shared(kind: Kind) -> Vec<Step> {
        vec![
            Step::Create {
                process: Process::B,
                kind,
                extent: Extent::Small,
                new: Name(1),
            },
            Step::Get {
                of: Name(1),
                new: Name(2),
            },
            Step::Open {
                process: Process::A,
                of: Name(2),
                new: Name(3),
            },
            Step::Put { of: Name(2) },
        ]
    }

    #[test]
    fn only_the_reference_lets_the_exporter_go_first_and_never_for_usm() {
        for last in [
            Step::Release { of: Name(1) },
            Step::Kill {
                process: Process::B,
            },
        ] {
            let valid = |kind, reference| {
                plan_all(
                    &Scope::everything(reference),
                    &[shared(kind), vec![last]].concat(),
                )
                .is_ok()
            };
            assert!(valid(Kind::PhysMem, true) && valid(Kind::Event, true));
            assert!(!valid(Kind::PhysMem, false) && !valid(Kind::Event, false));
            assert!(!valid(Kind::Usm, true) && !valid(Kind::Usm, false));
        }
    }

    #[test]
    fn a_write_on_one_side_is_expected_on_the_other() {
        let scope = Scope::everything(false);
        let mut model = Model::new(&scope);
        shared(Kind::Usm)
            .into_iter()
            .for_each(|step| assert!(model.take(step).is_some()));
        let check = Step::Check { of: Name(1) };
        assert!(
            model.plan(check).is_none(),
            "nothing is promised about new memory"
        );

        model
            .take(Step::Write(Fill {
                memory: Name(3),
                seed: 7,
            }))
            .unwrap();

        assert_eq!(model.plan(check).unwrap().data, Some(7));
        assert!(
            model
                .plan(Step::Open {
                    process: Process::C,
                    of: Name(2),
                    new: Name(4)
                })
                .is_none()
        );
    }
}

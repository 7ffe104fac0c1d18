//! The rules, as a state machine: which steps are valid, and what each must find.
//!
//! For a vendor's library it allows only what UR and the SYCL extension promise: an object is
//! unmapped and its handles are put before its last reference goes, and the exporter's object
//! outlives those that were opened from it. The reference promises every order, except for USM.

#[cfg(test)]
mod tests;
mod valid;

use std::collections::{BTreeMap, BTreeSet};

use memcts_fixtures::Size;

use crate::history::{KernelFill, Name, ObjectKind, Process, SizeClass, Step};
use crate::scope::Scope;

/// What one Create step made, shared by every process that opens it. Its key is the name of that
/// step's result.
#[derive(Clone)]
struct Resource {
    kind: ObjectKind,
    extent: SizeClass,
    /// The seed of the data, once there is any.
    data: Option<u32>,
    signal: Option<SignalState>,
    signaller: Option<Process>,
    exported: bool,
}

/// The state of an event that has been signalled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SignalState {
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
struct Holding {
    role: Role,
    process: Process,
    /// The Create or Open that made the runtime's object. For a Create it equals `store`.
    object: Name,
    store: Name,
}

impl Holding {
    fn origin(self) -> (Process, Name, Name) {
        (self.process, self.object, self.store)
    }

    fn is_opened(self) -> bool {
        self.object != self.store
    }
}

/// The one closed gate.
#[derive(Clone, Copy)]
struct ClosedGate {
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
    /// The kind of the object that the step acts on.
    pub kind: ObjectKind,
    pub size: Size,
    /// The size of the memory that a signal writes or a wait checks.
    pub payload: Size,
    pub data: Option<u32>,
    /// The expected reference count. It is unknown if a mapping, handle or queue may hold one.
    pub references: Option<u32>,
    /// The event's state before the step.
    pub signal: Option<SignalState>,
    /// The process whose gate a wait opens.
    pub opens_gate_of: Option<Process>,
}

#[derive(Clone)]
pub(crate) struct Model<'a> {
    scope: &'a Scope,
    stores: BTreeMap<Name, Resource>,
    held: BTreeMap<Name, Holding>,
    /// Every name so far, with what it stood for.
    pub named: BTreeMap<Name, (Role, ObjectKind)>,
    /// Event objects that have been in a queue, which may keep references of its own.
    enqueued: BTreeSet<Name>,
    gate: Option<ClosedGate>,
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
        let last = self.named.keys().next_back();
        Name(last.map_or(1, |last| last.0.saturating_add(1)))
    }

    /// Takes `step`, if it is valid now.
    pub fn take(&mut self, step: Step) -> Option<Planned> {
        let planned = self.plan(step)?;
        let process = planned.process;
        match step {
            Step::Create {
                kind, extent, new, ..
            } => {
                let store = Resource {
                    kind,
                    extent,
                    data: None,
                    signal: None,
                    signaller: None,
                    exported: false,
                };
                self.stores.insert(new, store);
                self.hold(new, Role::Object, (process, new, new));
            }
            Step::Retain { of, new } => self.hold(new, Role::Object, self.held[&of].origin()),
            Step::Map { of, new } => self.hold(new, Role::Mapping, self.held[&of].origin()),
            Step::Get { of, new } => {
                self.store_of(of).exported = true;
                self.hold(new, Role::Handle, self.held[&of].origin());
            }
            Step::Open { of, new, .. } => {
                self.hold(new, Role::Object, (process, new, self.held[&of].store))
            }
            Step::Release { of } | Step::Close { of } | Step::Unmap { of } | Step::Put { of } => {
                self.held.remove(&of);
            }
            Step::Write(KernelFill { memory, seed }) => self.store_of(memory).data = Some(seed),
            Step::Check { .. } | Step::Query { .. } => {}
            Step::Signal { of, after } => {
                let event = self.store_of(of);
                (event.signal, event.signaller) = (Some(SignalState::Pending), Some(process));
                after
                    .iter()
                    .for_each(|fill| self.store_of(fill.memory).data = Some(fill.seed));
                let writing = after.map(|fill| self.held[&fill.memory].store);
                self.gate = Some(ClosedGate {
                    process,
                    signalled: of,
                    event: self.held[&of].store,
                    writing,
                });
                self.enqueued.insert(self.held[&of].object);
            }
            Step::Wait { of, .. } => {
                if planned.opens_gate_of.is_some() {
                    self.store_of(of).signal = Some(SignalState::Complete);
                    self.gate = None;
                }
                self.enqueued.insert(self.held[&of].object);
            }
            Step::Exit { .. } | Step::Kill { .. } => {
                if let Some(gate) = self.gate.take() {
                    self.store_of(gate.signalled).signal = Some(SignalState::Failed);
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
        let gated = self.gate.map(|gate| gate.signalled);
        let mut steps = Vec::from_iter(gated.map(|of| Step::Wait { of, then: None }));
        let mut rest = Vec::from_iter(self.held.clone().into_iter().rev());
        rest.sort_by_key(|(_, held)| (held.role == Role::Object, !held.is_opened()));
        steps.extend(rest.into_iter().map(|(of, held)| match held.role {
            Role::Mapping => Step::Unmap { of },
            Role::Handle => Step::Put { of },
            Role::Object
                if held.is_opened() && self.stores[&held.store].kind != ObjectKind::Event =>
            {
                Step::Close { of }
            }
            Role::Object => Step::Release { of },
        }));
        steps
            .into_iter()
            .map(|step| self.take(step).expect("this order is always valid"))
            .collect()
    }

    fn hold(&mut self, name: Name, role: Role, (process, object, store): (Process, Name, Name)) {
        self.named.insert(name, (role, self.stores[&store].kind));
        let held = Holding {
            role,
            process,
            object,
            store,
        };
        self.held.insert(name, held);
    }

    fn store_of(&mut self, name: Name) -> &mut Resource {
        self.stores
            .get_mut(&self.held[&name].store)
            .expect("stores stay")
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

/// Drops each of `steps` that is not valid at its place.
pub(crate) fn repair(scope: &Scope, steps: impl IntoIterator<Item = Step>) -> Vec<Step> {
    let mut model = Model::new(scope);
    steps
        .into_iter()
        .filter(|&step| model.take(step).is_some())
        .collect()
}

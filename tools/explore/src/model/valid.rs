//! Which steps are valid in a state, and what each must find.

use super::{ClosedGate, Holding, Model, Planned, Resource, Role, SignalState};
use crate::history::{KernelFill, Name, ObjectKind, Process, SizeClass, Step};
use crate::scope::Avoid;

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

impl Model<'_> {
    /// What `step` must find, if it is valid now.
    pub fn plan(&self, step: Step) -> Option<Planned> {
        let plan = |process, kind, extent: SizeClass| Planned {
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
                    .map(|()| plan(process, ObjectKind::Event, SizeClass::Small));
            }
            _ => *step.clone().names_mut()[0],
        };
        let held = *self.held.get(&of)?;
        let store = &self.stores[&held.store];
        // Memory calls may wait for the whole device, so none is made while a gate is closed.
        require(self.gate.is_none() || store.kind == ObjectKind::Event)?;
        let mut planned = plan(held.process, store.kind, store.extent);
        planned.signal = store.signal;
        self.plan_on(of, held, planned)
    }

    fn plan_on(&self, of: Name, held: Holding, mut planned: Planned) -> Option<Planned> {
        let (store, scope) = (&self.stores[&held.store], self.scope);
        let (kind, is_object) = (store.kind, held.role == Role::Object);
        let is_usable_event =
            is_object && kind == ObjectKind::Event && store.signal != Some(SignalState::Failed);
        match planned.step {
            Step::Retain { new, .. } => {
                require(is_object && kind != ObjectKind::Usm)?;
                self.can_make(held.process, new)?;
            }
            Step::Release { .. } => {
                require(is_object && !(kind == ObjectKind::Usm && held.is_opened()))?;
                self.can_let_go(of, held)?;
            }
            Step::Close { .. } => {
                require(is_object && kind != ObjectKind::Event && held.is_opened())?;
                self.can_let_go(of, held)?;
            }
            Step::Map { new, .. } => {
                require(is_object && kind == ObjectKind::PhysMem)?;
                let is_alias = |it: &Holding| {
                    (it.role, it.store, it.process) == (Role::Mapping, held.store, held.process)
                };
                let may_alias = scope.reference && scope.allows(Avoid::Aliases);
                require(may_alias || !self.held.values().any(is_alias))?;
                self.can_make(held.process, new)?;
            }
            Step::Unmap { .. } => require(held.role == Role::Mapping)?,
            Step::Write(_) => self.memory(of, held.process).map(drop)?,
            Step::Check { .. } => planned.data = Some(self.memory(of, held.process)?.data?),
            Step::Query { .. } => {
                require(is_object && kind != ObjectKind::Usm)?;
                let count = |role| self.count(|it| it.object == held.object && it.role == role);
                let alone = count(Role::Mapping) + count(Role::Handle) == 0
                    && !self.enqueued.contains(&held.object);
                planned.references = alone.then(|| count(Role::Object) as u32);
            }
            Step::Get { new, .. } => {
                require(is_object && !held.is_opened() && scope.exports(kind))?;
                require(store.signal != Some(SignalState::Failed))?;
                require(scope.allows(Avoid::SecondGet) || !store.exported)?;
                self.can_make(held.process, new)?;
            }
            Step::Put { .. } => require(held.role == Role::Handle)?,
            Step::Open { process, new, .. } => {
                require(held.role == Role::Handle && store.signal != Some(SignalState::Failed))?;
                require(self.count(|it| it.object == held.object && it.role == Role::Object) > 0)?;
                require(scope.allows(Avoid::OpenAtHome) || process != held.process)?;
                self.can_make(process, new)?;
                planned.process = process;
            }
            Step::Signal { after, .. } => {
                require(is_usable_event && self.gate.is_none())?;
                require(scope.allows(Avoid::ImporterSignal) || !held.is_opened())?;
                if let Some(KernelFill { memory, .. }) = after {
                    planned.payload = self.memory(memory, held.process)?.extent.size();
                }
            }
            Step::Wait { then, .. } => {
                require(is_object && kind == ObjectKind::Event && store.signal.is_some())?;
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

    fn count(&self, which: impl Fn(&Holding) -> bool) -> usize {
        self.held.values().filter(|held| which(held)).count()
    }

    /// The store behind `name`, if kernels of `process` can use that name.
    fn memory(&self, name: Name, process: Process) -> Option<&Resource> {
        let held = self
            .held
            .get(&name)
            .filter(|held| held.process == process)?;
        let store = &self.stores[&held.store];
        (held.role == Role::Mapping || (held.role, store.kind) == (Role::Object, ObjectKind::Usm))
            .then_some(store)
    }

    fn can_make(&self, process: Process, new: Name) -> Option<()> {
        require(self.scope.processes().contains(&process) && !self.named.contains_key(&new))
    }

    /// Whether others may keep using `store` once its creator has let go.
    fn outlives_creator(&self, store: Name) -> bool {
        self.scope.reference && self.stores[&store].kind != ObjectKind::Usm
    }

    fn can_let_go(&self, name: Name, held: Holding) -> Option<()> {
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
        let is_killed = self.scope.reference && matches!(step, Step::Kill { .. });
        let dies_signalling = |gate: ClosedGate| is_killed && gate.process == process;
        require(self.gate.is_none_or(dies_signalling))?;
        let needs_it = |other: &Holding| {
            let created_there =
                self.count(|it| it.process == process && it.object == other.store) > 0;
            let signalled_there = self.stores[&other.store].signaller == Some(process);
            (created_there || signalled_there) && !self.outlives_creator(other.store)
        };
        require(self.count(|other| other.process != process && needs_it(other)) == 0)
    }
}

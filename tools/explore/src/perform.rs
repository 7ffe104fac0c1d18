//! Performs a plan on the fixtures, in a worker.

use std::collections::BTreeMap;
use std::rc::Rc;

use memcts_fixtures::ur_sys::{UR_EVENT_STATUS_COMPLETE, UR_EVENT_STATUS_ERROR};
use memcts_fixtures::*;

use crate::history::{KernelFill, Name, ObjectKind, Process, Step};
use crate::model::{Planned, SignalState};
use crate::scope::Scope;

enum Thing {
    PhysMem(PhysMem),
    Event(Event),
    Memory(Rc<View>),
    PhysMemHandle(Export<PhysMem>),
    EventHandle(Export<Event>),
    UsmHandle(Export<Usm>),
}

enum View {
    Mapping(Mapping),
    Usm(Usm),
}

impl Memory for View {
    fn span(&self) -> Span<'_> {
        match self {
            Self::Mapping(mapping) => mapping.span(),
            Self::Usm(usm) => usm.span(),
        }
    }
}

/// A process of the history.
struct Actor {
    /// The queue for waits, because the device's own queue may be held by the gate.
    second_queue: Queue,
    device: Device,
    peer: Option<Peer>,
}

/// The processes, which last from one history to the next unless a step ends them.
pub(crate) struct Performer<'a> {
    scope: &'a Scope,
    gpu: &'a Device,
    things: BTreeMap<Name, (Process, Thing)>,
    actors: BTreeMap<Process, Actor>,
}

/// The steps that are left, each with its index.
type Rest<'a> = std::iter::Enumerate<std::slice::Iter<'a, Planned>>;

/// The model has checked the plan, so a name always stands for what a step needs.
fn unplanned() -> ! {
    unreachable!("the model planned a step on the wrong kind of thing")
}

impl<'a> Performer<'a> {
    pub fn new(scope: &'a Scope, gpu: &'a Device) -> Self {
        Self {
            scope,
            gpu,
            things: BTreeMap::new(),
            actors: BTreeMap::new(),
        }
    }

    /// The device of every process, started if need be.
    pub fn devices(&mut self) -> Outcome<Vec<Device>> {
        self.scope
            .processes()
            .iter()
            .map(|&process| self.device(process))
            .collect()
    }

    /// Performs `plan`, and tells `begin` the index of each step first.
    pub fn perform(&mut self, plan: &[Planned], begin: &mut dyn FnMut(usize)) -> Outcome {
        let rest = &mut plan.iter().enumerate();
        while let Some((index, planned)) = rest.next() {
            begin(index);
            match planned.step {
                Step::Signal { of, after } => self.signal(planned, of, after, rest, begin),
                _ => self.step(planned),
            }?;
        }
        Ok(())
    }

    /// Performs a signal, and all the steps up to the one that opens or destroys its gate.
    fn signal(
        &mut self,
        signal: &Planned,
        event: Name,
        after: Option<KernelFill>,
        rest: &mut Rest<'_>,
        begin: &mut dyn FnMut(usize),
    ) -> Outcome {
        // Starting a process builds kernels, which may wait for the gate.
        let until_open = rest
            .clone()
            .map(|(_, it)| it)
            .take_while(|it| it.opens_gate_of.is_none());
        until_open
            .map(|it| it.process)
            .try_for_each(|process| self.device(process).map(drop))?;

        let queue = self.device(signal.process)?.queue();
        let written = after.map(|fill| (self.memory(fill.memory), Pattern::new(fill.seed)));
        let gate = queue.gate()?;
        let writing = written
            .as_ref()
            .map(|(view, pattern)| queue.start_write(&**view, *pattern, &[]))
            .transpose()?;
        queue.signal(self.event(event))?;

        for (index, planned) in rest {
            begin(index);
            match planned.step {
                Step::Wait { of, then } if planned.opens_gate_of.is_some() => {
                    self.wait(planned, of, then, Some(gate))?;
                    return writing.map_or(Ok(()), Launch::finish);
                }
                Step::Kill { .. } => return self.step(planned),
                _ => self.step(planned)?,
            }
        }
        Ok(())
    }

    fn wait(
        &self,
        planned: &Planned,
        event: Name,
        then: Option<Name>,
        gate: Option<Gate>,
    ) -> Outcome {
        let event = self.event(event);
        if planned.signal == Some(SignalState::Failed) {
            return expect_any_error(event.wait());
        }
        let open_after = |waiting: &Event| {
            gate.map_or(Ok(()), |gate| {
                waiting.expect_pending().and_then(|()| gate.open())
            })
        };
        if let Some((memory, seed)) = then.zip(planned.data) {
            let (view, queue) = (
                self.memory(memory),
                &self.actors[&planned.process].second_queue,
            );
            let checking = queue.start_check(&*view, Pattern::new(seed), &[event])?;
            open_after(checking.event())?;
            checking.finish()?;
        } else {
            open_after(event)?;
            event.wait()?;
        }
        expect_eq!(
            event.status()?,
            UR_EVENT_STATUS_COMPLETE,
            "after the wait, the status"
        );
        Ok(())
    }

    fn step(&mut self, planned: &Planned) -> Outcome {
        let device = self.device(planned.process)?;
        let made = match planned.step {
            Step::Create { new, .. } => (new, self.create(&device, planned)?),
            Step::Retain { of, new } => (new, self.retain(of)?),
            Step::Map { of, new } => (new, self.map(of, planned.size)?),
            Step::Get { of, new } => (new, self.get(of)?),
            Step::Open { of, new, .. } => (new, self.open(&device, of, planned.size)?),
            Step::Release { of } | Step::Close { of } | Step::Unmap { of } | Step::Put { of } => {
                return self.let_go(of, planned.step);
            }
            Step::Write(KernelFill { memory, seed }) => {
                return device.kernel_writes(&*self.memory(memory), Pattern::new(seed));
            }
            Step::Check { of } => {
                return device.kernel_sees(
                    &*self.memory(of),
                    Pattern::new(planned.data.unwrap_or_else(|| unplanned())),
                );
            }
            Step::Query { of } => return self.query(of, planned),
            Step::Wait { of, then } => return self.wait(planned, of, then, None),
            Step::Exit { process } => return self.end(process, Peer::exit),
            Step::Kill { process } => return self.end(process, Peer::kill),
            Step::Signal { .. } => unplanned(),
        };
        self.things.insert(made.0, (planned.process, made.1));
        Ok(())
    }

    fn create(&self, device: &Device, planned: &Planned) -> Outcome<Thing> {
        Ok(match planned.kind {
            ObjectKind::PhysMem if self.scope.exports(ObjectKind::PhysMem) => {
                Thing::PhysMem(device.ipc_phys_mem(planned.size)?)
            }
            ObjectKind::PhysMem => Thing::PhysMem(device.phys_mem(planned.size)?),
            ObjectKind::Usm => Thing::Memory(Rc::new(View::Usm(device.device_usm(planned.size)?))),
            ObjectKind::Event => Thing::Event(device.ipc_event()?),
        })
    }

    fn retain(&self, of: Name) -> Outcome<Thing> {
        match self.thing(of) {
            Thing::PhysMem(memory) => memory.retain().map(Thing::PhysMem),
            Thing::Event(event) => event.retain().map(Thing::Event),
            _ => unplanned(),
        }
    }

    fn map(&self, of: Name, size: Size) -> Outcome<Thing> {
        let Thing::PhysMem(memory) = self.thing(of) else {
            unplanned()
        };
        let size = memory.device().round_up(size)?;
        let mapping = memory
            .device()
            .reserve(size)?
            .map(0, memory, 0, size, Access::ReadWrite)?;
        Ok(Thing::Memory(Rc::new(View::Mapping(mapping))))
    }

    fn get(&self, of: Name) -> Outcome<Thing> {
        match self.thing(of) {
            Thing::PhysMem(memory) => memory.export().map(Thing::PhysMemHandle),
            Thing::Event(event) => event.export().map(Thing::EventHandle),
            _ => match &*self.memory(of) {
                View::Usm(usm) => usm.export().map(Thing::UsmHandle),
                View::Mapping(_) => unplanned(),
            },
        }
    }

    fn open(&self, device: &Device, of: Name, size: Size) -> Outcome<Thing> {
        match self.thing(of) {
            Thing::PhysMemHandle(handle) => device.open_phys_mem(handle).map(Thing::PhysMem),
            Thing::EventHandle(handle) => device.open_event(handle).map(Thing::Event),
            Thing::UsmHandle(handle) => Ok(Thing::Memory(Rc::new(View::Usm(
                device.open_usm(handle, size)?,
            )))),
            _ => unplanned(),
        }
    }

    fn let_go(&mut self, of: Name, step: Step) -> Outcome {
        match self.things.remove(&of).unwrap_or_else(|| unplanned()).1 {
            Thing::PhysMem(memory) if step == (Step::Close { of }) => memory.close(),
            Thing::PhysMem(memory) => memory.release(),
            Thing::Event(event) => event.release(),
            Thing::Memory(view) => match Rc::into_inner(view).unwrap_or_else(|| unplanned()) {
                View::Mapping(mapping) => mapping.unmap(),
                View::Usm(usm) => usm.release(),
            },
            Thing::PhysMemHandle(export) => export.put().map(drop),
            Thing::EventHandle(export) => export.put().map(drop),
            Thing::UsmHandle(export) => export.put().map(drop),
        }
    }

    fn query(&self, of: Name, planned: &Planned) -> Outcome {
        let count = match self.thing(of) {
            Thing::PhysMem(memory) => {
                expect_eq!(
                    memory.reported_size()?,
                    memory.device().round_up(planned.size)?,
                    "the size"
                );
                memory.ref_count()?
            }
            Thing::Event(event) => {
                match planned.signal {
                    None => {}
                    Some(SignalState::Pending) => event.expect_pending()?,
                    Some(SignalState::Complete) => {
                        expect_eq!(event.status()?, UR_EVENT_STATUS_COMPLETE, "the status")
                    }
                    Some(SignalState::Failed) => {
                        // Only a wait is bound to notice the death.
                        expect_any_error(event.wait())?;
                        expect_eq!(event.status()?, UR_EVENT_STATUS_ERROR, "the status");
                    }
                }
                event.ref_count()?
            }
            _ => unplanned(),
        };
        expect_eq!(
            count,
            planned.references.unwrap_or(count.max(1)),
            "the reference count"
        );
        Ok(())
    }

    fn end(&mut self, process: Process, how: fn(&Peer) -> Outcome) -> Outcome {
        let actor = self.actors.remove(&process).unwrap_or_else(|| unplanned());
        how(actor.peer.as_ref().unwrap_or_else(|| unplanned()))?;
        self.things.retain(|_, (holder, _)| *holder != process);
        Ok(())
    }

    fn device(&mut self, process: Process) -> Outcome<Device> {
        if !self.actors.contains_key(&process) {
            let peer = (process != Process::A)
                .then(|| self.gpu.peer())
                .transpose()?;
            let device = peer.as_deref().unwrap_or(self.gpu).clone();
            device.prepare()?;
            self.actors.insert(
                process,
                Actor {
                    second_queue: device.new_queue()?,
                    device,
                    peer,
                },
            );
        }
        Ok(self.actors[&process].device.clone())
    }

    fn thing(&self, name: Name) -> &Thing {
        &self.things[&name].1
    }

    fn event(&self, name: Name) -> &Event {
        let Thing::Event(event) = self.thing(name) else {
            unplanned()
        };
        event
    }

    fn memory(&self, name: Name) -> Rc<View> {
        let Thing::Memory(view) = self.thing(name) else {
            unplanned()
        };
        view.clone()
    }
}

/// After a failure, releasing what is left could crash or hang, and hide the first symptom.
/// The worker is thrown away instead.
impl Drop for Performer<'_> {
    fn drop(&mut self) {
        std::mem::forget(std::mem::take(&mut self.things));
    }
}

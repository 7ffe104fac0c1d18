//! Knows each address range and handle of a process, and finds the mistakes that it makes with them.
//!
//! A creation is recorded after its call has succeeded. An end is recorded before its call, because
//! another thread may get the same address or handle as soon as the driver has let go of it. Where
//! the facts leave room for a sound program, the checker says nothing.

mod commands;
mod ipc;
mod kernels;
mod memory;
mod tables;
#[cfg(test)]
mod tests;
mod virtual_memory;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use commands::Side;
pub use kernels::{Argument, Word};
use tables::{Counted, Ended, Ranges};

use crate::finding::{Action, Device, Finding, Kind, Mistake, Object, Site, Span};

/// A UR handle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub usize);

/// What the driver says of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Usm(Span),
    NotUsm,
    Failed,
}

/// The process around the checker. These may wait for a driver or the dynamic linker, which may in
/// turn wait for a thread that needs the checker. So none is called under the checker's lock.
pub trait Process {
    /// Where the program makes the present call.
    fn site(&self) -> Arc<Site>;
    fn report(&self, finding: Finding);
    fn describe(&self, device: Handle) -> Device;
    fn can_enable_peer(&self, device: Handle, peer: Handle) -> bool;
    /// The smallest granularity of physical memory on the device.
    fn granularity(&self, context: Handle, device: Handle) -> Option<usize>;
    fn ask_driver(&self, context: Handle, address: usize) -> Answer;
    /// Whether the address could be that of a live variable or heap block.
    fn is_host_memory(&self, address: usize) -> bool;
    /// Whether the program has lately unmapped the address, and nothing has taken it since.
    fn is_given_up(&self, address: usize) -> bool;
    fn page_size(&self) -> usize;
}

/// An object with addresses.
#[derive(Clone)]
struct Range {
    object: Object,
    context: Handle,
    /// The device that holds it, if one does.
    home: Option<Home>,
    /// For a mapping: its access mode is `none`.
    barred: bool,
    /// For an ended range: the driver's allocation that still held it, as a pool's block does.
    lingers_in: Option<Span>,
}

/// A device with its handle.
#[derive(Clone)]
struct Home(Handle, Arc<Device>);

#[derive(Clone)]
struct Queue {
    context: Handle,
    device: Home,
}

/// Two handles may name one native context, unless both were created through UR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Created,
    Native,
}

/// An object that is known by its handle: physical memory, an opened event or an IPC handle.
#[derive(Clone)]
struct Held {
    object: Object,
    /// For physical memory: its device, and the granularity there.
    home: Option<(Home, Option<usize>)>,
    /// For an IPC handle of USM: an address in that memory.
    exports: Option<usize>,
}

#[derive(Default)]
struct State {
    devices: HashMap<Handle, Arc<Device>>,
    /// The names of the devices that have had a queue.
    in_use: HashSet<String>,
    /// Each pair is a device and the peer that it may reach.
    peers: HashSet<(Handle, Handle)>,
    contexts: Counted<Origin>,
    queues: Counted<Queue>,
    programs: Counted<kernels::Modules>,
    kernels: Counted<kernels::Kernel>,
    buffers: Counted<Object>,
    /// USM and mappings.
    memory: Ranges,
    reservations: Ranges,
    /// Imports and registrations, which may overlap. One that failed, or whose memory is gone, has
    /// `ended` set.
    loans: Vec<Range>,
    /// One for each Open, although several may give the same pointer.
    opened: Vec<Range>,
    ended: Ended,
    held: Counted<Held>,
    /// The handles that ended last, oldest first.
    dropped: VecDeque<Object>,
}

/// The classes of objects that UR retains and releases.
#[derive(Clone, Copy)]
pub enum Class {
    Context,
    Queue,
    Program,
    Kernel,
    Buffer,
    Event,
}

/// The checker of one process.
#[derive(Default)]
pub struct Checker(Mutex<State>);

impl Object {
    fn new(kind: Kind, span: Span, process: &dyn Process) -> Self {
        Self {
            kind,
            span,
            made: process.site(),
            ended: None,
        }
    }
}

impl Range {
    fn new(object: Object, context: Handle, home: Option<Home>) -> Self {
        Self {
            object,
            context,
            home,
            barred: false,
            lingers_in: None,
        }
    }

    fn span(&self) -> Span {
        self.object.span
    }

    fn kind(&self) -> Kind {
        self.object.kind
    }
}

impl Finding {
    pub(crate) fn new(action: Action, mistake: Mistake, object: Option<&Object>) -> Self {
        Self {
            action,
            mistake,
            object: object.cloned(),
            device: None,
        }
    }
}

impl Checker {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `check` under the lock, and reports its findings after that.
    fn check<F>(&self, process: &dyn Process, check: impl FnOnce(&mut State) -> F)
    where
        F: IntoIterator<Item = Finding>,
    {
        let findings = check(&mut self.state());
        findings.into_iter().for_each(|it| process.report(it));
    }

    fn home(&self, process: &dyn Process, device: Handle) -> Home {
        let known = self.state().devices.get(&device).cloned();
        let facts = known.unwrap_or_else(|| Arc::new(process.describe(device)));
        self.state().devices.insert(device, facts.clone());
        Home(device, facts)
    }

    /// A partition may get the handle of one that was released.
    pub fn device_released(&self, device: Handle) {
        let mut state = self.state();
        let is_part = |facts: &Arc<Device>| facts.root != device.0;
        if state.devices.get(&device).is_some_and(is_part) {
            state.devices.remove(&device);
        }
    }

    pub fn context_made(&self, context: Handle, origin: Origin) {
        self.state().contexts.insert(context, origin);
    }

    /// Returns the queue's device, if this is the first queue on one of its name.
    pub fn queue_made(
        &self,
        process: &dyn Process,
        queue: Handle,
        context: Handle,
        device: Handle,
    ) -> Option<Device> {
        let device = self.home(process, device);
        let (facts, mut state) = (Device::clone(&device.1), self.state());
        state.queues.insert(queue, Queue { context, device });
        state.in_use.insert(facts.name.clone()).then_some(facts)
    }

    /// The context and the device of a queue.
    pub fn queue(&self, queue: Handle) -> Option<(Handle, Handle)> {
        let state = self.state();
        state.queues.get(queue).map(|it| (it.context, it.device.0))
    }

    pub fn set_peer_access(&self, device: Handle, peer: Handle, enabled: bool) {
        let peers = &mut self.state().peers;
        match enabled {
            true => peers.insert((device, peer)),
            false => peers.remove(&(device, peer)),
        };
    }

    pub fn retain(&self, class: Class, handle: Handle) {
        let mut state = self.state();
        match class {
            Class::Context => state.contexts.retain(handle),
            Class::Queue => state.queues.retain(handle),
            Class::Program => state.programs.retain(handle),
            Class::Kernel => state.kernels.retain(handle),
            Class::Buffer => state.buffers.retain(handle),
            Class::Event => state.held.retain(handle),
        };
    }

    pub fn release(&self, class: Class, handle: Handle) {
        let mut state = self.state();
        match class {
            Class::Context => {
                // Its memory goes with it, and the next context may get its handle.
                if state.contexts.release(handle).is_some() {
                    state.memory.retain(|range| range.context != handle);
                    state.reservations.retain(|range| range.context != handle);
                    state.ended.ranges.retain(|range| range.context != handle);
                }
            }
            Class::Queue => drop(state.queues.release(handle)),
            Class::Program => drop(state.programs.release(handle)),
            Class::Kernel => drop(state.kernels.release(handle)),
            Class::Buffer => drop(state.buffers.release(handle)),
            Class::Event => drop(state.held.release(handle)),
        }
    }

    /// Reports what should have been given back by now.
    pub fn exit(&self, process: &dyn Process) {
        self.check(process, |state| {
            let ranges = state.loans.iter().chain(&state.opened);
            let held = state.held.values().map(|held| &held.object);
            let mut left: Vec<_> = ranges.map(|range| &range.object).chain(held).collect();
            left.retain(|object| object.ended.is_none());
            left.sort_by_key(|object| (object.kind as u8, object.span.start));
            let finding = |object| Finding::new(Action::Exit, Mistake::Left, Some(object));
            left.into_iter().map(finding).collect::<Vec<_>>()
        });
    }

    /// In a new child: it is for the parent to give back what it made. Returns false if another
    /// thread had the lock, which then stays locked for ever.
    pub fn forked(&self) -> bool {
        let Ok(mut state) = self.0.try_lock() else {
            return false;
        };
        state.loans.clear();
        state.opened.clear();
        state.held = Counted::default();
        true
    }
}

impl State {
    fn are_different_contexts(&self, a: Handle, b: Handle) -> bool {
        let is_created = |context| self.contexts.get(context) == Some(&Origin::Created);
        a != b && is_created(a) && is_created(b)
    }

    fn loan_at(&self, kind: Kind, address: usize) -> Option<&Range> {
        let mut live = self.loans.iter().filter(|it| it.object.ended.is_none());
        live.find(|loan| loan.kind() == kind && loan.span().contains(address))
    }

    /// The range that makes `address` USM. Where several do, one of `context` comes first.
    fn usm_at(&self, address: usize, context: Handle) -> Option<&Range> {
        let owned = self.memory.at(address);
        if owned.is_some_and(|range| range.context == context) {
            return owned;
        }
        let opened = self.opened.iter().filter(|it| it.span().contains(address));
        let all = owned.into_iter().chain(opened);
        let all = all.chain(self.loan_at(Kind::Registered, address));
        all.min_by_key(|range| range.context != context)
    }

    fn end(&mut self, mut range: Range, site: Arc<Site>) {
        range.object.ended = Some(site);
        self.ended.insert(range);
    }
}

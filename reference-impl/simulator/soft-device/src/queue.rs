//! In-order queues, each run by a thread of its own.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex};

use crate::page_table::{Bus, Engine};
use crate::{
    Address, DeviceId, Error, Fault, Fence, Launch, Machine, Signal, Status, Strided, now,
};

/// What a device does. Addresses are translated when the work runs, not when it is submitted.
#[derive(Clone, Default)]
pub enum Work {
    /// A barrier or marker.
    #[default]
    Nothing,
    /// Either side may be any device's memory or any of the host's.
    Copy {
        to: Address,
        from: Address,
        size: usize,
    },
    /// `extent` is `[bytes, rows, slices]`.
    CopyRegion {
        to: Strided,
        from: Strided,
        extent: [usize; 3],
    },
    Fill {
        to: Address,
        pattern: Vec<u8>,
        size: usize,
    },
    Launch(Launch),
    /// Runs on the queue's thread.
    Call(Arc<dyn Fn() -> Result<(), Fault> + Send + Sync>),
}

/// Work with what comes before and after it.
#[derive(Default)]
pub struct Submission {
    pub waits: Vec<Fence>,
    pub work: Work,
    pub signals: Vec<Signal>,
    /// Dropped when the work is over, before anything is signalled.
    pub keep_alive: Vec<Arc<dyn Any + Send + Sync>>,
}

impl From<Work> for Submission {
    fn from(work: Work) -> Self {
        Self {
            work,
            ..Self::default()
        }
    }
}

/// An in-order queue. Dropping it does not block, and what was submitted still runs.
///
/// After a failed wait the queue fails its work without running it, until [`finish`](Self::finish)
/// has reported that. After a page fault every queue of the device does so for good.
pub struct Queue {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    machine: Machine,
    device: DeviceId,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Submission>,
    last: Fence,
    unreported: Option<Fault>,
    closed: bool,
}

/// Starts a thread of a queue.
pub(crate) fn spawn(serve: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
    thread::Builder::new()
        .name("memcts-queue".into())
        .stack_size(256 << 10)
        .spawn(serve)
}

impl Machine {
    pub fn create_queue(&self, device: DeviceId) -> Result<Queue, Error> {
        let shared = Arc::new(Shared {
            machine: self.clone(),
            device,
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        let served = shared.clone();
        let thread = spawn(move || served.serve())?;
        Ok(Queue {
            shared,
            thread: Some(thread),
        })
    }
}

impl Queue {
    pub fn device(&self) -> DeviceId {
        self.shared.device
    }

    /// Returns at once, with the fence of this submission.
    ///
    /// # Safety
    /// Host memory that the work names, other than an [`Allocation`](crate::Allocation), must be
    /// the device's to read or write until the fence has passed.
    pub unsafe fn submit(&self, submission: impl Into<Submission>) -> Fence {
        let mut submission = submission.into();
        let done = Signal::new();
        let fence = done.fence();
        // Last, so that whoever sees the queue finished sees its events complete.
        submission.signals.push(done);
        let mut state = self.shared.state.lock();
        state.last = fence.clone();
        state.waiting.push_back(submission);
        drop(state);
        self.shared.changed.notify_one();
        fence
    }

    /// The fence of everything submitted so far.
    pub fn fence(&self) -> Fence {
        self.shared.state.lock().last.clone()
    }

    /// Waits for everything submitted so far, and reports a failure since the last call.
    pub fn finish(&self) -> Result<(), Fault> {
        let _ = self.fence().wait();
        let unreported = self.shared.state.lock().unreported.take();
        self.shared
            .machine
            .fault(self.shared.device)
            .or(unreported)
            .map_or(Ok(()), Err)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.shared.state.lock().closed = true;
        self.shared.changed.notify_one();
        // Joining an idle thread is quick, and leaves nothing for a leak count to see.
        if self.fence().status() != Status::Pending
            && let Some(thread) = self.thread.take()
        {
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn serve(&self) {
        loop {
            let mut state = self.state.lock();
            self.changed.wait_while(&mut state, |state| {
                state.waiting.is_empty() && !state.closed
            });
            let Some(submission) = state.waiting.pop_front() else {
                return;
            };
            let earlier = self.machine.fault(self.device).or(state.unreported);
            drop(state);
            submission.perform(&self.machine, self.device, earlier, |fault| {
                self.state.lock().unreported = Some(fault);
            });
        }
    }
}

impl Submission {
    /// Waits, works and signals. After an `earlier` failure it only passes that on. A new failure
    /// goes to `report` before any fence shows it.
    pub(crate) fn perform(
        self,
        machine: &Machine,
        device: DeviceId,
        earlier: Option<Fault>,
        report: impl FnOnce(Fault),
    ) {
        let ready = earlier.map_or_else(|| self.waits.iter().try_for_each(Fence::wait), Err);
        let started = now();
        let outcome = ready.and_then(|()| self.work.run(machine, device));
        drop((self.waits, self.work, self.keep_alive));
        if let Err(fault) = outcome
            && earlier.is_none()
        {
            report(fault);
        }
        for mut signal in self.signals {
            signal.finish(outcome, started);
        }
    }
}

impl Work {
    fn run(&self, machine: &Machine, device: DeviceId) -> Result<(), Fault> {
        let bus = |engine| Bus {
            machine,
            device,
            engine,
        };
        match self {
            Self::Nothing => Ok(()),
            Self::Copy { to, from, size } => bus(Engine::Copy).copy(*to, *from, *size),
            Self::CopyRegion { to, from, extent } => {
                bus(Engine::Copy).copy_region(*to, *from, *extent)
            }
            Self::Fill { to, pattern, size } => bus(Engine::Copy).fill(*to, pattern, *size),
            Self::Launch(launch) => launch.run(bus(Engine::Compute)),
            Self::Call(call) => call(),
        }
    }
}

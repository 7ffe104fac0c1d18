//! One completion: the [`Signal`] that its producer holds and the [`Fence`] that others wait on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::time::{ClockId, clock_gettime};

use crate::Fault;
use crate::doorbell::Doorbell;
use crate::shared_counter::{SharedCounter, Ticket};

/// The devices' clock, in nanoseconds. It is the host's monotonic clock.
pub fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// How far the work behind a fence has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Pending,
    Complete,
    Failed(Fault),
}

/// When work passed each stage, by [`now`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Timestamps {
    pub submitted: u64,
    pub started: u64,
    pub ended: u64,
}

struct Local {
    state: Mutex<(Status, Timestamps)>,
    finished: Condvar,
    /// The out-of-order queue that may be holding the work back.
    producer: Option<Arc<Doorbell>>,
    /// The out-of-order queues that wait for it.
    listeners: Mutex<Vec<Arc<Doorbell>>>,
}

/// A point in time to wait for. The default one has already passed.
#[derive(Clone, Default)]
pub struct Fence(Source);

#[derive(Clone, Default)]
enum Source {
    #[default]
    Passed,
    Local(Arc<Local>),
    Shared(Arc<SharedCounter>, Ticket),
}

impl Fence {
    pub(crate) fn shared(counter: Arc<SharedCounter>, ticket: Ticket) -> Self {
        Self(Source::Shared(counter, ticket))
    }

    pub fn status(&self) -> Status {
        match &self.0 {
            Source::Passed => Status::Complete,
            Source::Local(local) => local.state.lock().0,
            Source::Shared(counter, ticket) => counter.status(*ticket),
        }
    }

    pub(crate) fn is_pending(&self) -> bool {
        self.status() == Status::Pending
    }

    /// Has an out-of-order queue stop holding the work back. A wait does this by itself, and a
    /// caller that polls [`status`](Self::status) should.
    pub fn hurry(&self) {
        if let Source::Local(local) = &self.0
            && let Some(producer) = &local.producer
            && self.is_pending()
        {
            producer.hurry();
        }
    }

    /// Asks that `bell` be rung when the work is over. False means that the caller must look again
    /// by itself: the fence is another process's, or is already over.
    pub(crate) fn will_ring(&self, bell: &Arc<Doorbell>) -> bool {
        let Source::Local(local) = &self.0 else {
            return false;
        };
        let is_ours = |other: &Arc<Doorbell>| Arc::ptr_eq(other, bell);
        if !local.producer.as_ref().is_some_and(is_ours) {
            self.hurry();
        }
        let mut listeners = local.listeners.lock();
        let is_pending = self.is_pending();
        if is_pending && !listeners.iter().any(is_ours) {
            listeners.push(Arc::clone(bell));
        }
        is_pending
    }

    /// Blocks until the work is done or can no longer be done.
    pub fn wait(&self) -> Result<(), Fault> {
        match self.wait_for(Duration::MAX) {
            Status::Failed(fault) => Err(fault),
            Status::Complete | Status::Pending => Ok(()),
        }
    }

    /// The same, for `limit` at most.
    pub fn wait_for(&self, limit: Duration) -> Status {
        self.hurry();
        match &self.0 {
            Source::Passed => Status::Complete,
            Source::Local(local) => {
                let mut state = local.state.lock();
                local.finished.wait_while_for(
                    &mut state,
                    |state| state.0 == Status::Pending,
                    limit,
                );
                state.0
            }
            Source::Shared(counter, ticket) => {
                let start = Instant::now();
                loop {
                    let status = counter.nap(*ticket, limit.saturating_sub(start.elapsed()));
                    if status != Status::Pending || start.elapsed() >= limit {
                        return status;
                    }
                }
            }
        }
    }

    /// Known once the work is complete, and never for a shared event.
    pub fn timestamps(&self) -> Option<Timestamps> {
        let Source::Local(local) = &self.0 else {
            return None;
        };
        let (status, timestamps) = *local.state.lock();
        (status == Status::Complete).then_some(timestamps)
    }
}

/// The duty to complete a fence. Dropping it instead fails the fence, so no waiter hangs.
pub struct Signal(Fence);

impl Signal {
    /// A new, pending completion within this process.
    pub fn new() -> Self {
        Self::local(None)
    }

    /// The same, for work of the out-of-order queue that has this bell.
    pub(crate) fn of_queue(bell: &Arc<Doorbell>) -> Self {
        Self::local(Some(Arc::clone(bell)))
    }

    fn local(producer: Option<Arc<Doorbell>>) -> Self {
        let timestamps = Timestamps {
            submitted: now(),
            ..Timestamps::default()
        };
        let state = Mutex::new((Status::Pending, timestamps));
        Self(Fence(Source::Local(Arc::new(Local {
            state,
            finished: Condvar::new(),
            producer,
            listeners: Mutex::default(),
        }))))
    }

    pub(crate) fn shared(counter: Arc<SharedCounter>, ticket: Ticket) -> Self {
        Self(Fence::shared(counter, ticket))
    }

    pub fn fence(&self) -> Fence {
        self.0.clone()
    }

    /// Completes the fence from the host.
    pub fn complete(mut self) {
        self.finish(Ok(()), now());
    }

    pub(crate) fn finish(&mut self, outcome: Result<(), Fault>, started: u64) {
        match std::mem::take(&mut self.0).0 {
            Source::Passed => {}
            Source::Local(local) => {
                let mut state = local.state.lock();
                let timestamps = Timestamps {
                    started,
                    ended: now(),
                    ..state.1
                };
                *state = (
                    outcome.map_or_else(Status::Failed, |()| Status::Complete),
                    timestamps,
                );
                drop(state);
                local.finished.notify_all();
                for bell in std::mem::take(&mut *local.listeners.lock()) {
                    bell.ring();
                }
            }
            Source::Shared(counter, ticket) => counter.finish(ticket, outcome.is_ok()),
        }
    }
}

impl Default for Signal {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        self.finish(Err(Fault::Abandoned), 0);
    }
}

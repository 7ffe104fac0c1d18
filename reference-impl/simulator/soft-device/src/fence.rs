//! One completion: the [`Signal`] that its producer holds and the [`Fence`] that others wait on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::time::{ClockId, clock_gettime};

use crate::Fault;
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

    /// Blocks until the work is done or can no longer be done.
    pub fn wait(&self) -> Result<(), Fault> {
        match self.wait_for(Duration::MAX) {
            Status::Failed(fault) => Err(fault),
            Status::Complete | Status::Pending => Ok(()),
        }
    }

    /// The same, for `limit` at most.
    pub fn wait_for(&self, limit: Duration) -> Status {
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
        let timestamps = Timestamps {
            submitted: now(),
            ..Timestamps::default()
        };
        let state = Mutex::new((Status::Pending, timestamps));
        Self(Fence(Source::Local(Arc::new(Local {
            state,
            finished: Condvar::new(),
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

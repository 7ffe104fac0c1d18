//! Events that are signalled again and again, in one process or between several.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::shared_counter::{SharedCounter, Ticket};
use crate::{Error, Fence, Signal};

/// A reusable event: it stands for its latest signal, and is complete before the first.
pub struct Event(State);

enum State {
    Private(Mutex<Fence>),
    Shared(Arc<SharedCounter>),
}

impl Event {
    /// An event for this process alone.
    pub fn private() -> Self {
        Self(State::Private(Mutex::default()))
    }

    /// An event that other processes can import, and then both wait for and signal.
    pub fn shareable() -> Result<Self, Error> {
        Ok(Self(State::Shared(Arc::new(SharedCounter::new()?))))
    }

    /// The event behind a duplicate of what [`export`](Self::export) returned, in any process.
    pub fn import(file: OwnedFd) -> Result<Self, Error> {
        Ok(Self(State::Shared(Arc::new(SharedCounter::import(file)?))))
    }

    /// The event's own descriptor. Duplicate it to hand it out.
    pub fn export(&self) -> Result<BorrowedFd<'_>, Error> {
        match &self.0 {
            State::Private(_) => Err(Error::NotShareable),
            State::Shared(counter) => Ok(counter.file()),
        }
    }

    /// Makes the event pending, in every process, until the returned signal completes.
    pub fn arm(&self) -> Result<Signal, Error> {
        match &self.0 {
            State::Private(latest) => {
                let signal = Signal::new();
                *latest.lock() = signal.fence();
                Ok(signal)
            }
            State::Shared(counter) => Ok(Signal::shared(counter.clone(), counter.draw()?)),
        }
    }

    /// The latest signal. Later ones do not affect the returned fence.
    pub fn fence(&self) -> Fence {
        match &self.0 {
            State::Private(latest) => latest.lock().clone(),
            State::Shared(counter) => Fence::shared(counter.clone(), counter.latest()),
        }
    }

    /// Names a shared event's latest signal in every process. `None` before the first signal.
    pub fn latest_signal(&self) -> Option<u64> {
        match &self.0 {
            State::Private(_) => None,
            State::Shared(counter) => Some(counter.latest().0).filter(|&number| number > 0),
        }
    }

    /// A private event that stands for one [signal](Self::latest_signal) of a shared event, and
    /// does not follow later ones.
    pub fn import_signal(file: OwnedFd, number: u64) -> Result<Self, Error> {
        let fence = Fence::shared(Arc::new(SharedCounter::import(file)?), Ticket(number));
        Ok(Self(State::Private(Mutex::new(fence))))
    }
}

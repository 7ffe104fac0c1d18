//! A backend's queue, and how far it is known to have got.
//!
//! Freeing memory must wait for the commands that use it, and should not wait for others, which may
//! sit behind a gate that the freeing thread has yet to open. So commands are numbered, and each piece
//! of memory remembers the last that used it on each queue. An out-of-order queue has no last
//! command, so there each command is remembered by a marker.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, Weak};

use memcts_backend::{self as backend, DeviceId};
use parking_lot::Mutex;

use crate::error::Result;

/// An in-order queue of a backend.
pub struct Stream {
    driver: Box<dyn backend::Queue>,
    enqueued: AtomicU64,
    done: AtomicU64,
    /// Outlives `driver`.
    _context: Arc<dyn backend::Context>,
}

impl Stream {
    pub fn new(context: &Arc<dyn backend::Context>, device: DeviceId) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            driver: context.create_queue(device)?,
            enqueued: AtomicU64::new(0),
            done: AtomicU64::new(0),
            _context: Arc::clone(context),
        }))
    }

    pub fn driver(&self) -> &dyn backend::Queue {
        &*self.driver
    }

    /// Numbers the command that was just enqueued.
    pub fn ticket(self: &Arc<Self>) -> Ticket {
        Ticket::Numbered {
            stream: Arc::downgrade(self),
            earlier: self.enqueued.fetch_add(1, AcqRel),
        }
    }

    pub fn finish(&self) -> Result {
        let enqueued = self.enqueued.load(Acquire);
        self.driver.finish()?;
        self.done.fetch_max(enqueued, AcqRel);
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Nobody is left to hear of a failure.
        let _ = self.driver.finish();
    }
}

/// A command that can be waited for.
#[derive(Clone)]
pub enum Ticket {
    /// By its place in its stream.
    Numbered {
        stream: Weak<Stream>,
        /// How many commands came before it.
        earlier: u64,
    },
    /// By a marker of its own.
    Marked(Arc<dyn backend::Event>),
}

impl Ticket {
    /// Notes that the command was seen to be done.
    pub fn mark_done(&self) {
        if let Self::Numbered { stream, earlier } = self
            && let Some(stream) = stream.upgrade()
        {
            stream.done.fetch_max(earlier + 1, AcqRel);
        }
    }

    /// Waits for the command, unless it is known to be done.
    pub fn wait(&self) -> Result {
        match self {
            Self::Numbered { stream, earlier } => stream
                .upgrade()
                .filter(|stream| stream.done.load(Acquire) <= *earlier)
                .map_or(Ok(()), |stream| stream.finish()),
            Self::Marked(marker) => Ok(marker.wait()?),
        }
    }

    fn may_be_pending(&self) -> bool {
        match self {
            Self::Numbered { stream, .. } => stream.strong_count() != 0,
            Self::Marked(marker) => marker.is_complete() == Ok(false),
        }
    }

    /// Makes this the later of two commands, if they are of one stream.
    fn absorb(&mut self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Numbered { stream, earlier },
                Self::Numbered {
                    stream: same,
                    earlier: others,
                },
            ) if stream.ptr_eq(same) => {
                *earlier = (*earlier).max(*others);
                true
            }
            _ => false,
        }
    }
}

/// The commands that used something: of each stream, only the last.
#[derive(Default)]
pub struct Users(Mutex<Vec<Ticket>>);

impl Users {
    /// Asking about a marker makes its queue start the work, and so leaves less to reorder.
    const WORTH_PRUNING: usize = 16;

    pub fn add(&self, ticket: &Ticket) {
        let mut tickets = self.0.lock();
        if tickets.iter_mut().any(|held| held.absorb(ticket)) {
            return;
        }
        let is_full = tickets.len() == tickets.capacity() && tickets.len() >= Self::WORTH_PRUNING;
        if is_full || matches!(ticket, Ticket::Numbered { .. }) {
            tickets.retain(Ticket::may_be_pending);
        }
        tickets.push(ticket.clone());
    }

    /// Waits for all the commands. One that failed counts as done, and its queue reports the failure.
    pub fn wait(&self) {
        let tickets = self.0.lock().clone();
        for ticket in tickets {
            let _ = ticket.wait();
        }
    }
}

//! A backend's queue, and how far it is known to have got.
//!
//! Freeing memory must wait for the commands that use it, and should not wait for others, which may
//! sit behind a gate that the freeing thread has yet to open. So commands are numbered, and each piece
//! of memory remembers the last that used it on each queue.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, Weak};

use memcts_backend::{self as backend, DeviceId, ErrorKind};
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
        Ticket {
            stream: Arc::downgrade(self),
            earlier: self.enqueued.fetch_add(1, AcqRel),
        }
    }

    /// Holds later commands behind an event of this platform.
    pub fn wait(&self, event: &Arc<dyn backend::Event>) -> Result {
        match self.driver.wait(event) {
            Err(error) if error.kind == ErrorKind::Unsupported => Ok(event.wait()?),
            result => Ok(result?),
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

/// A command's place in its stream.
#[derive(Clone)]
pub struct Ticket {
    stream: Weak<Stream>,
    /// How many commands came before it.
    earlier: u64,
}

impl Ticket {
    /// Notes that the command was seen to be done.
    pub fn mark_done(&self) {
        if let Some(stream) = self.stream.upgrade() {
            stream.done.fetch_max(self.earlier + 1, AcqRel);
        }
    }

    /// The stream, unless the command is known to be done.
    fn pending_on(&self) -> Option<Arc<Stream>> {
        self.stream
            .upgrade()
            .filter(|stream| stream.done.load(Acquire) <= self.earlier)
    }
}

/// The last command of each stream that used something.
#[derive(Default)]
pub struct Users(Mutex<Vec<Ticket>>);

impl Users {
    pub fn add(&self, ticket: &Ticket) {
        let mut tickets = self.0.lock();
        match tickets
            .iter_mut()
            .find(|held| held.stream.ptr_eq(&ticket.stream))
        {
            Some(held) => held.earlier = held.earlier.max(ticket.earlier),
            None => {
                tickets.retain(|held| held.stream.strong_count() != 0);
                tickets.push(ticket.clone());
            }
        }
    }

    /// Waits for all the commands. One that failed counts as done, and its queue reports the failure.
    pub fn wait(&self) {
        let tickets = self.0.lock().clone();
        for stream in tickets.iter().filter_map(Ticket::pending_on) {
            let _ = stream.finish();
        }
    }
}

//! What orders the steps of a queue: the device's in-order queue, or a strand of its out-of-order one.

use std::sync::Arc;

use memcts_backend::{self as backend, Result};
use memcts_soft_device::{self as device, Fault, Fence, Status, Submission};
use parking_lot::Mutex;

use crate::error::faulted;
use crate::objects::Event;
use crate::queue::Queue;

/// Runs submissions one after another.
pub trait Order: Send + Sync {
    /// # Safety
    /// Host memory that the work names stays valid until it is done.
    unsafe fn submit(&self, submission: Submission) -> Fence;

    /// Holds later submissions until `fence` has passed.
    fn wait(&self, fence: Fence);

    /// A fence for the waits and submissions so far, if one exists already.
    fn last(&self) -> Option<Fence>;

    fn finish(&self) -> Result<(), Fault>;
}

fn waiting_for(waits: Vec<Fence>) -> Submission {
    Submission {
        waits,
        ..Submission::default()
    }
}

impl Order for device::Queue {
    unsafe fn submit(&self, submission: Submission) -> Fence {
        // SAFETY: the caller's promise.
        unsafe { self.submit(submission) }
    }

    fn wait(&self, fence: Fence) {
        // SAFETY: no work names no memory.
        unsafe { self.submit(waiting_for(vec![fence])) };
    }

    fn last(&self) -> Option<Fence> {
        // The last fence must not pass on an old failure.
        Some(self.fence()).filter(|last| !matches!(last.status(), Status::Failed(_)))
    }

    fn finish(&self) -> Result<(), Fault> {
        self.finish()
    }
}

/// The steps of one command of an out-of-order queue. Each waits for the one before.
struct Strand<'a> {
    queue: &'a device::OutOfOrderQueue,
    tail: Mutex<Tail>,
}

/// What the next step of a strand waits for.
#[derive(Default)]
struct Tail {
    step: Option<Fence>,
    waits: Vec<Fence>,
}

impl Order for Strand<'_> {
    unsafe fn submit(&self, mut submission: Submission) -> Fence {
        let tail = &mut *self.tail.lock();
        submission
            .waits
            .extend(tail.waits.drain(..).chain(tail.step.take()));
        // SAFETY: the caller's promise.
        let fence = unsafe { self.queue.submit(submission) };
        tail.step.insert(fence).clone()
    }

    fn wait(&self, fence: Fence) {
        self.tail.lock().waits.push(fence);
    }

    fn last(&self) -> Option<Fence> {
        let tail = self.tail.lock();
        tail.step.clone().filter(|_| tail.waits.is_empty())
    }

    fn finish(&self) -> Result<(), Fault> {
        // SAFETY: no work names no memory.
        unsafe { self.submit(Submission::default()) }.wait()
    }
}

pub struct OutOfOrderQueue(pub device::OutOfOrderQueue);

impl backend::OutOfOrderQueue for OutOfOrderQueue {
    fn strand(&self) -> Box<dyn backend::Queue + '_> {
        Box::new(Queue(Strand {
            queue: &self.0,
            tail: Mutex::default(),
        }))
    }

    fn record(&self) -> Result<Arc<dyn backend::Event>> {
        // SAFETY: no work names no memory.
        let fence = unsafe { self.0.submit(waiting_for(self.0.outstanding())) };
        Ok(Arc::new(Event::Marker(fence)))
    }

    fn barrier(&self, event: &Arc<dyn backend::Event>) -> Result<()> {
        self.0.barrier(event.downcast::<Event>()?.fence());
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        self.0.finish().map_err(faulted)
    }
}

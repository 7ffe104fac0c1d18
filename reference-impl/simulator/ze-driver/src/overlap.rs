//! The commands that a list without the in-order flag lets overlap.
//!
//! Such a list still dispatches in order, so a command's waits hold up all that follows. What may
//! change places is the work of copies, fills and kernels between two barriers.

use std::sync::OnceLock;

use memcts_soft_device::{Fence, Machine, OutOfOrderQueue, Queue, Submission, Work};

use crate::refusal::Outcome;

/// Whether a list keeps its commands in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Kept,
    Free,
}

impl Order {
    pub fn kept_if(is_flagged: bool) -> Self {
        if is_flagged { Self::Kept } else { Self::Free }
    }
}

/// Whether `work` is of a kind that may overlap. Anything else acts as a barrier.
pub fn may_overlap(work: &Work) -> bool {
    !matches!(work, Work::Nothing | Work::Call(_))
}

/// The work of one engine that has been dispatched and may still run. Its thread starts on first use.
#[derive(Default)]
pub struct Overlapping(OnceLock<OutOfOrderQueue>);

impl Overlapping {
    /// Has `dispatcher` do the waits of `submission` in its turn, and then go on without its work.
    ///
    /// # Safety
    /// As for [`Queue::submit`].
    pub unsafe fn submit(
        &self,
        machine: &Machine,
        dispatcher: &Queue,
        mut submission: Submission,
    ) -> Outcome<Fence> {
        if self.0.get().is_none() {
            let started = machine.create_out_of_order_queue(dispatcher.device())?;
            self.0.get_or_init(|| started);
        }
        let dispatch = Submission {
            waits: std::mem::take(&mut submission.waits),
            ..Submission::default()
        };
        // SAFETY: the caller's promise, and the dispatch itself names no memory.
        unsafe {
            submission.waits.push(dispatcher.submit(dispatch));
            Ok(self.0.wait().submit(submission))
        }
    }

    /// Holds the later work of `dispatcher` until all of this is over.
    pub fn join(&self, dispatcher: &Queue) {
        let waits = self.0.get().map(OutOfOrderQueue::outstanding);
        if let Some(waits) = waits.filter(|waits| !waits.is_empty()) {
            // SAFETY: no work names no memory.
            unsafe {
                dispatcher.submit(Submission {
                    waits,
                    ..Submission::default()
                })
            };
        }
    }
}

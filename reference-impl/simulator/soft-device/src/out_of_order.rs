//! Queues that run their work in any order that its waits allow.
//!
//! One thread gathers submissions for a moment, and then runs those that are ready. It mostly takes
//! the newest first, because that is the order which shows a missing wait.

use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

use crate::doorbell::Doorbell;
use crate::queue::spawn;
use crate::{DeviceId, Error, Fault, Fence, Machine, Signal, Status, Submission, Work};

/// The variable whose number chooses the order in which out-of-order queues run their work.
pub const ORDER_SEED_VARIABLE: &str = "MEMCTS_ORDER_SEED";

static SEED: LazyLock<u64> = LazyLock::new(|| {
    let given = std::env::var(ORDER_SEED_VARIABLE).ok();
    given.and_then(|text| text.parse().ok()).unwrap_or(1)
});

/// How often the thread looks at a fence of another process, which cannot ring its bell.
const POLLING: Duration = Duration::from_micros(200);

/// An out-of-order queue. Dropping it does not block, and what was submitted still runs.
///
/// A failed wait fails only the work that depends on it. A page fault fails all work of the device.
pub struct OutOfOrderQueue {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    machine: Machine,
    device: DeviceId,
    state: Mutex<State>,
    bell: Arc<Doorbell>,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    waiting: Vec<Submission>,
    /// The fences of the submissions that may not be over yet.
    outstanding: Vec<Fence>,
    barrier: Option<Fence>,
    unreported: Option<Fault>,
    closed: bool,
}

impl Machine {
    /// A queue whose order follows from [`ORDER_SEED_VARIABLE`].
    pub fn create_out_of_order_queue(&self, device: DeviceId) -> Result<OutOfOrderQueue, Error> {
        self.create_seeded_queue(device, *SEED)
    }

    /// An out-of-order queue whose order follows from `seed`.
    pub fn create_seeded_queue(
        &self,
        device: DeviceId,
        seed: u64,
    ) -> Result<OutOfOrderQueue, Error> {
        let shared = Arc::new(Shared {
            machine: self.clone(),
            device,
            state: Mutex::default(),
            bell: Arc::default(),
        });
        let served = Arc::clone(&shared);
        let thread = Some(spawn(move || served.serve(Dice(seed)))?);
        Ok(OutOfOrderQueue { shared, thread })
    }
}

impl OutOfOrderQueue {
    /// Returns at once, with the fence of this submission alone.
    ///
    /// # Safety
    /// As for [`Queue::submit`](crate::Queue::submit).
    pub unsafe fn submit(&self, submission: impl Into<Submission>) -> Fence {
        let mut submission = submission.into();
        let done = Signal::of_queue(&self.shared.bell);
        let fence = done.fence();
        // Last, so that whoever sees the queue finished sees its events complete.
        submission.signals.push(done);
        // The host learns that a gate has started by polling memory, which hurries nothing.
        let is_urgent = holds_its_thread(&submission.work);
        let mut state = self.shared.state.lock();
        submission.waits.extend(state.barrier.clone());
        if state.outstanding.len() == state.outstanding.capacity() {
            state.outstanding.retain(Fence::is_pending);
        }
        state.outstanding.push(fence.clone());
        state.waiting.push(submission);
        drop(state);
        self.shared.bell.gather();
        if is_urgent {
            self.shared.bell.hurry();
        }
        fence
    }

    /// The fences of the submissions that are not over yet.
    pub fn outstanding(&self) -> Vec<Fence> {
        let mut state = self.shared.state.lock();
        state.outstanding.retain(Fence::is_pending);
        state.outstanding.clone()
    }

    /// Makes every later submission wait for `fence`, as well as for earlier barriers.
    pub fn barrier(&self, fence: Fence) {
        let mut done = Submission::default();
        let signal = Signal::of_queue(&self.shared.bell);
        let mut state = self.shared.state.lock();
        done.waits.push(fence);
        done.waits.extend(state.barrier.replace(signal.fence()));
        state.outstanding.push(signal.fence());
        done.signals.push(signal);
        state.waiting.push(done);
        drop(state);
        self.shared.bell.gather();
    }

    /// Waits for everything submitted so far, and reports a failure since the last call.
    pub fn finish(&self) -> Result<(), Fault> {
        for fence in self.outstanding() {
            let _ = fence.wait();
        }
        let mut state = self.shared.state.lock();
        // A barrier that failed has now been reported, and must not fail later work.
        state.barrier.take_if(|barrier| !barrier.is_pending());
        let lost = self.shared.machine.fault(self.shared.device);
        lost.or(state.unreported.take()).map_or(Ok(()), Err)
    }
}

impl Drop for OutOfOrderQueue {
    fn drop(&mut self) {
        self.shared.state.lock().closed = true;
        self.shared.bell.hurry();
        self.shared.bell.ring();
        // Joining an idle thread is quick, and leaves nothing for a leak count to see.
        if self.outstanding().is_empty()
            && let Some(thread) = self.thread.take()
        {
            let _ = thread.join();
        }
    }
}

/// Whether `work` may run for as long as the host likes.
fn holds_its_thread(work: &Work) -> bool {
    matches!(work, Work::Launch(launch) if launch.is_gate())
}

impl Shared {
    fn serve(self: &Arc<Self>, mut dice: Dice) {
        let (mut gates, mut limit) = (Vec::new(), None);
        loop {
            self.bell.sleep(limit);
            while let Some(next) = self.take_ready(&mut dice) {
                match holds_its_thread(&next.work) {
                    true => self.run_apart(next, &mut gates),
                    false => self.run(next),
                }
            }
            let state = self.state.lock();
            if state.closed && state.waiting.is_empty() {
                break;
            }
            let waits = state.waiting.iter().flat_map(|it| &it.waits);
            let silent = waits.filter(|fence| !fence.will_ring(&self.bell)).count();
            limit = (silent > 0).then_some(POLLING);
        }
        for gate in gates {
            let _ = gate.join();
        }
    }

    fn take_ready(&self, dice: &mut Dice) -> Option<Submission> {
        let waiting = &mut self.state.lock().waiting;
        // A wait that failed stays, to fail its work.
        for submission in waiting.iter_mut() {
            submission
                .waits
                .retain(|it| it.status() != Status::Complete);
        }
        let is_ready = |&index: &usize| !waiting[index].waits.iter().any(Fence::is_pending);
        let ready: Vec<_> = (0..waiting.len()).filter(is_ready).collect();
        (!ready.is_empty()).then(|| waiting.remove(ready[dice.choose(ready.len())]))
    }

    /// Gives `submission` a thread of its own, so that it holds up nothing else. If there is no
    /// thread to be had, the submission is dropped, which fails its fences.
    fn run_apart(self: &Arc<Self>, submission: Submission, threads: &mut Vec<JoinHandle<()>>) {
        for ended in threads.extract_if(.., |thread| thread.is_finished()) {
            let _ = ended.join();
        }
        let this = Arc::clone(self);
        threads.extend(spawn(move || this.run(submission)));
    }

    fn run(&self, submission: Submission) {
        let lost = self.machine.fault(self.device);
        submission.perform(&self.machine, self.device, lost, |fault| {
            self.state.lock().unreported = Some(fault);
        });
    }
}

/// SplitMix64.
struct Dice(u64);

impl Dice {
    /// One of `count` things: the last three times in four, and otherwise any.
    fn choose(&mut self, count: usize) -> usize {
        if count == 1 {
            return 0;
        }
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mix = |x: u64, shift: u32, factor: u64| (x ^ (x >> shift)).wrapping_mul(factor);
        let roll = mix(
            mix(self.0, 30, 0xBF58_476D_1CE4_E5B9),
            27,
            0x94D0_49BB_1331_11EB,
        ) >> 32;
        match roll % 4 {
            0 => (roll / 4) as usize % count,
            _ => count - 1,
        }
    }
}

//! How the thread of an out-of-order queue is woken. No other lock is taken while this one is held,
//! so any thread may ring at any time.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// How long new work is held back, unless somebody waits for it. A device that started each
/// submission at once would have nothing to reorder.
const GATHERING: Duration = Duration::from_micros(500);

#[derive(Default)]
pub(crate) struct Doorbell {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    rung: bool,
    gathering_until: Option<Instant>,
}

impl Doorbell {
    /// Something that the thread waits for may have happened.
    pub fn ring(&self) {
        self.state.lock().rung = true;
        self.changed.notify_one();
    }

    /// There is new work, and more may follow.
    pub fn gather(&self) {
        let mut state = self.state.lock();
        if state.gathering_until.is_none() {
            state.gathering_until = Some(Instant::now() + GATHERING);
            self.changed.notify_one();
        }
    }

    /// Somebody waits for the work, so nothing more is worth gathering.
    pub fn hurry(&self) {
        let mut state = self.state.lock();
        if state.gathering_until.take().is_some() {
            state.rung = true;
            self.changed.notify_one();
        }
    }

    /// Returns once there is a reason to look at the queue, which the end of `limit` also is.
    pub fn sleep(&self, limit: Option<Duration>) {
        let deadline = limit.map(|limit| Instant::now() + limit);
        let mut state = self.state.lock();
        loop {
            match state.gathering_until.or(deadline) {
                _ if state.rung && state.gathering_until.is_none() => break,
                Some(until) if until <= Instant::now() => break,
                Some(until) => _ = self.changed.wait_until(&mut state, until),
                None => self.changed.wait(&mut state),
            }
        }
        *state = State::default();
    }
}

//! The clock of every deadline. It stands still while the job is stopped.
//!
//! A batch system suspends a job with SIGSTOP or a cgroup freezer, and the system's clocks run on
//! meanwhile. Every wait reads this clock at least once a [`TICK`], so a much longer gap between two
//! readings is time in which the runner was not running.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The longest that a wait may sleep between two readings.
pub(super) const TICK: Duration = Duration::from_millis(100);

/// The most that one gap between readings counts for.
const LONGEST_GAP: Duration = Duration::from_millis(250);

/// When the clock was last read, and what it showed.
static LAST_READING: Mutex<Option<(Instant, Duration)>> = Mutex::new(None);

static SECONDS_ADDED: AtomicU64 = AtomicU64::new(0);

/// How long the runner has been running and waiting for workers.
pub(crate) fn now() -> Duration {
    let mut last = LAST_READING.lock();
    let instant = Instant::now();
    let shown = last.map_or(Duration::ZERO, |(then, shown)| {
        shown + (instant - then).min(LONGEST_GAP)
    });
    *last = Some((instant, shown));
    shown + Duration::from_secs(SECONDS_ADDED.load(Ordering::Relaxed))
}

/// Puts the clock forward, so that a test need not wait for a deadline. A signal handler may call it.
pub fn advance_clock(seconds: u64) {
    SECONDS_ADDED.fetch_add(seconds, Ordering::Relaxed);
}

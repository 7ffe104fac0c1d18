//! Releases streams that wait for a signal from a process that has died.
//!
//! A stream's wait has no timeout, and the thread that enqueued it may by now be blocked in the
//! driver, so a thread of its own looks after such waits. It never calls the driver.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use memcts_backend::{Error, Result};
use parking_lot::{Condvar, Mutex};

use crate::{Page, Signal};

const PERIOD: Duration = Duration::from_millis(10);

struct Watchdog {
    started: bool,
    /// Pages and tickets. The queue that waits keeps the page mapped, so we need not.
    watched: Vec<(Weak<Page>, u32)>,
}

static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog {
    started: false,
    watched: Vec::new(),
});
static HAS_WORK: Condvar = Condvar::new();

/// Sees to it that `signal` ends, even if the process that owes it dies.
pub fn watch(signal: &Signal) -> Result<()> {
    if signal.foreign_owner().is_none() {
        return Ok(());
    }
    let mut watchdog = WATCHDOG.lock();
    if !watchdog.started {
        let thread = thread::Builder::new().name("event-watchdog".to_owned());
        thread
            .spawn(run)
            .map_err(|error| Error::system("starting the watchdog", error))?;
        watchdog.started = true;
    }
    let page = Arc::downgrade(&signal.page);
    watchdog.watched.push((page, signal.ticket));
    HAS_WORK.notify_one();
    Ok(())
}

fn run() {
    loop {
        thread::sleep(PERIOD);
        let mut watchdog = WATCHDOG.lock();
        watchdog.watched.retain(|(page, ticket)| {
            page.upgrade().is_some_and(|page| {
                let signal = page.signal(*ticket);
                signal.release_if_abandoned();
                !signal.has_ended()
            })
        });
        HAS_WORK.wait_while(&mut watchdog, |watchdog| watchdog.watched.is_empty());
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::tests::owed_by_a_child;

    #[test]
    fn a_wait_for_a_killed_process_is_released_before_it_is_reaped() {
        let (page, _) = Page::create().unwrap();
        let (signal, mut child) = owed_by_a_child(&page);
        watch(&signal).unwrap();
        child.kill().unwrap();

        let deadline = Instant::now() + Duration::from_secs(60);
        while !signal.has_ended() && Instant::now() < deadline {
            thread::sleep(PERIOD);
        }
        assert!(signal.is_complete().is_err());
        child.wait().unwrap();
    }
}

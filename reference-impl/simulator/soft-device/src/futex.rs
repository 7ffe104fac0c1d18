//! Sleeping on a word, which may be in memory shared between processes.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use rustix::thread::futex::{self, Flags, Timespec};

/// Sleeps while `word` holds `expected`. May return early, so callers look again.
pub(crate) fn wait(word: &AtomicU32, expected: u32, limit: Duration) {
    let _ = futex::wait(
        word,
        Flags::empty(),
        expected,
        Timespec::try_from(limit).ok().as_ref(),
    );
}

pub(crate) fn wake_all(word: &AtomicU32) {
    let _ = futex::wake(word, Flags::empty(), i32::MAX as u32);
}

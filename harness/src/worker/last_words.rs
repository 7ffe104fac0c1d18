//! Tells the runner which UR calls led to a crash or a hang.

use std::os::fd::BorrowedFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{mem, process, ptr};

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTERM, c_int, c_void};

use crate::process::CHANNEL;

/// A line in the channel that starts with this is a UR call, not a message.
pub(super) const PREFIX: &str = "call ";

/// The runner sends SIGTERM to a worker that has missed its deadline.
const SIGNALS: [c_int; 6] = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTERM];

static PREVIOUS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

/// The worker's process id, or zero once it has sent its calls. A process that the worker forks
/// inherits the handler, and must not send them too.
static SPEAKER: AtomicU32 = AtomicU32::new(0);

/// Call this before loading a library: a driver that handles page faults of its own passes the
/// others on to the handler that it found.
pub(super) fn install() {
    SPEAKER.store(process::id(), Ordering::SeqCst);
    let _ = PREVIOUS.set(SIGNALS.map(catch));
}

/// Call this before each task. The LLVM inside a driver installs handlers of its own when it first
/// compiles a kernel, and for these two signals it does not pass on to ours.
pub(super) fn renew() {
    catch(SIGABRT);
    catch(SIGTERM);
}

/// Installs our handler, and returns the one before it.
fn catch(signal: c_int) -> libc::sigaction {
    // SAFETY: a zeroed sigaction is valid, and `on_signal` makes only async-signal-safe calls.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, _) = (mem::zeroed(), mem::zeroed());
        action.sa_sigaction = on_signal as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, &action, &mut previous);
        previous
    }
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    if SPEAKER.swap(0, Ordering::SeqCst) == process::id() {
        // SAFETY: a worker's channel is open until the process ends.
        let channel = unsafe { BorrowedFd::borrow_raw(CHANNEL) };
        memcts_fixtures::trace::write_recent_calls(channel, PREFIX);
    }
    let index = SIGNALS.iter().position(|&known| known == signal);
    let previous = PREVIOUS.get().zip(index).map(|(all, index)| &all[index]);
    // SAFETY: `info` is null or the kernel's, and these calls are async-signal-safe.
    unsafe {
        match previous {
            // A faulting instruction runs again and meets the earlier handler, which is how Rust
            // names a stack overflow and how a sanitizer prints its report.
            Some(previous) if info.as_ref().is_some_and(|info| info.si_code > 0) => {
                libc::sigaction(signal, previous, ptr::null_mut());
            }
            _ => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
    }
}

//! Crashes, hangs and leaks. Each stays inside this process, and none touches a device.

use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::*;

/// Dies as a wild pointer would make a driver die.
pub fn segfault() -> ! {
    die(libc::SIGSEGV)
}

/// Dies as the C library makes a driver die that frees twice.
pub fn double_free() -> ! {
    eprintln!("double free or corruption");
    die(libc::SIGABRT)
}

/// Dies as an adapter does when one of its own checks fails.
pub fn abort() -> ! {
    die(libc::SIGABRT)
}

fn die(signal: libc::c_int) -> ! {
    let no_core = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: these act on this process alone, which ends here.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        // A handler that takes the stack gets its turn first. Rust's own would let the process live.
        libc::raise(signal);
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    std::process::abort()
}

/// Blocks this thread for far longer than a case may take, and then ends the process.
pub fn hang() -> ! {
    std::thread::sleep(Duration::from_secs(3600));
    die(libc::SIGKILL)
}

pub fn leak_descriptor() {
    std::mem::forget(std::fs::File::open("/dev/null"));
}

/// The number that the next descriptor will get, or -1 if there is none.
pub fn lowest_free_descriptor() -> i32 {
    std::fs::File::open("/dev/null").map_or(-1, |file| file.as_raw_fd())
}

/// Closes a number that now belongs to someone else, but only if it names `/dev/null`. Losing a socket
/// or a device would make unrelated cases fail.
pub fn close_stale_descriptor(number: i32) {
    let file = std::fs::read_link(format!("/proc/self/fd/{number}"));
    if file.is_ok_and(|path| path.as_os_str() == "/dev/null") {
        // SAFETY: none; this is the damage.
        unsafe { libc::close(number) };
    }
}

pub fn leak_mapping() {
    // Shared, because the kernel would merge private neighbours into one mapping.
    let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
    // SAFETY: a new mapping, at an address of the kernel's choice, that nothing ever uses.
    unsafe { libc::mmap(null_mut(), page_size(), libc::PROT_READ, flags, -1, 0) };
}

/// Leaks memory that has been touched. The kernel merges each piece with the one before, so the
/// number of mappings does not grow.
pub fn leak_pages(bytes: usize) {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_POPULATE;
    // SAFETY: a new mapping, at an address of the kernel's choice, that nothing ever uses.
    unsafe {
        libc::mmap(
            null_mut(),
            bytes,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            -1,
            0,
        )
    };
}

pub fn leak_heap(bytes: usize) {
    std::hint::black_box(vec![1_u8; bytes].leak());
}

/// State that a driver forgot to lock.
#[derive(Clone, Copy)]
pub struct Unlocked(&'static AtomicBool);

impl Unlocked {
    pub fn new() -> Self {
        Self(Box::leak(Box::default()))
    }

    /// Uses the state for a moment. `harm` happens if another thread is doing so too.
    pub fn touch(self, harm: fn() -> !) {
        let taken = self.0.swap(true, Ordering::SeqCst);
        // Sleeping lets another thread in even on a single core.
        std::thread::sleep(Duration::from_micros(500));
        self.0.store(false, Ordering::SeqCst);
        if taken {
            harm()
        }
    }
}

/// The size of a driver's record of one object: what a forgotten `delete` loses.
pub const RECORD: usize = 512;

//! The keeper: a worker's parent, which ends everything that the worker started.
//!
//! The process that the runner starts forks before it loads anything. The child becomes the worker
//! and leads a process group, which its peers join. The parent stays behind as the keeper. It is a
//! subreaper, so even a daemon that has left the group becomes its child, and no driver runs in it,
//! so nothing can change its descriptors or signals.
//!
//! The keeper's standard input is the lifeline, a pipe that only the runner can write to. When that
//! closes or the worker ends, the keeper kills all its descendants and ends as the worker did.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;
use std::{io, mem, ptr, thread};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self as sys, Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus};
use rustix::stdio::stdin;

use super::{CHANNEL, clock, tasks};

/// How long the worker's group gets to die before the keeper looks for processes outside it.
const GROUP_PATIENCE: Duration = Duration::from_secs(1);

/// Forks, and returns in the child, which has no blocked signal whatever the runner inherited.
///
/// # Safety
/// The process must have a single thread.
pub(crate) unsafe fn fork_worker() -> io::Result<()> {
    sys::set_child_subreaper(Some(sys::getpid())).ok();
    // A keeper that was stopped with its job must wake up if the runner is killed meanwhile.
    sys::set_parent_process_death_signal(Some(Signal::CONT)).ok();
    // SAFETY: the sets are initialised before use, the descriptor is new, and the caller's promise
    // lets the child of the fork run any code.
    unsafe {
        let (mut all, mut none) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &all, ptr::null_mut());
        let signals = match libc::signalfd(-1, &all, libc::SFD_CLOEXEC) {
            ..0 => return Err(io::Error::last_os_error()),
            descriptor => OwnedFd::from_raw_fd(descriptor),
        };
        let child = match libc::fork() {
            ..0 => return Err(io::Error::last_os_error()),
            child => Pid::from_raw(child),
        };
        // Both sides make the group, because either may run first.
        sys::setpgid(child, child).ok();
        if let Some(worker) = child {
            libc::close(CHANNEL);
            arm_lifeline(worker);
            watch(worker, &signals);
            end_as(kill_descendants(worker));
        }
        libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
    }
    Ok(())
}

/// Has the kernel kill `group` when the lifeline closes, in case the keeper is killed too.
fn arm_lifeline(group: Pid) {
    /// From the kernel's asm-generic/fcntl.h; the libc crate has it only for some targets.
    const F_SETSIG: libc::c_int = 10;
    let lifeline = stdin().as_raw_fd();
    // SAFETY: these commands take an integer, and change only the open file behind the lifeline.
    unsafe {
        libc::fcntl(lifeline, libc::F_SETOWN, -group.as_raw_pid());
        libc::fcntl(lifeline, F_SETSIG, libc::SIGKILL);
        libc::fcntl(lifeline, libc::F_SETFL, libc::O_ASYNC);
    }
}

/// Passes SIGTERM on to the worker, until the worker has ended or the lifeline has closed.
fn watch(worker: Pid, signals: &OwnedFd) {
    // The worker stays a zombie for now, so that the id of its group cannot be reused.
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    while let Ok(None) = sys::waitid(WaitId::Pid(worker), peek) {
        let mut watched = [
            PollFd::from_borrowed_fd(stdin(), PollFlags::IN),
            PollFd::new(signals, PollFlags::IN),
        ];
        if poll(&mut watched, None).is_err() {
            continue;
        }
        if !watched[0].revents().is_empty() {
            return;
        }
        // The record begins with the signal's number.
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        if rustix::io::read(signals, &mut record).is_ok()
            && record.starts_with(&libc::SIGTERM.to_ne_bytes())
        {
            sys::kill_process(worker, Signal::TERM).ok();
        }
    }
}

/// Kills and reaps until the keeper has no child, and returns how the worker ended. A child's id
/// cannot be reused before the keeper reaps it, so no other process is ever signalled.
fn kill_descendants(worker: Pid) -> Option<WaitStatus> {
    sys::kill_process_group(worker, Signal::KILL).ok();
    let (started, mut nap) = (clock::now(), Duration::from_micros(50));
    let mut end = None;
    loop {
        match sys::wait(WaitOptions::NOHANG) {
            Ok(Some((child, status))) if child == worker => end = Some(status),
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Err(_) => return end,
            Ok(None) => {
                // Listing children reads all of /proc, so it waits until the group is gone.
                let is_group_gone = sys::test_kill_process_group(worker).is_err();
                if is_group_gone || clock::now() > started + GROUP_PATIENCE {
                    for child in tasks::children_of(sys::getpid()) {
                        sys::kill_process(child, Signal::KILL).ok();
                    }
                }
                thread::sleep(nap);
                nap = clock::TICK.min(nap * 5 / 4);
            }
        }
    }
}

/// Exits with the worker's code, or dies of the worker's signal without a core dump of its own.
fn end_as(worker: Option<WaitStatus>) -> ! {
    // SAFETY: the set is initialised before use, and the process ends here either way.
    unsafe {
        if let Some(signal) = worker.and_then(WaitStatus::terminating_signal) {
            sys::set_dumpable_behavior(sys::DumpableBehavior::NotDumpable).ok();
            let mut only = mem::zeroed();
            libc::sigemptyset(&mut only);
            libc::sigaddset(&mut only, signal);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_UNBLOCK, &only, ptr::null_mut());
            libc::raise(signal);
        }
        libc::_exit(worker.and_then(WaitStatus::exit_status).unwrap_or(1))
    }
}

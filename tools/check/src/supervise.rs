//! Runs the program as if it had been started by itself, and waits for what it leaves running.

use std::io;
use std::mem::zeroed;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, sigset_t};
use memcts_harness::console;
use rustix::process::{self, Pid, Signal, WaitOptions};

const PASSED_ON: [i32; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
/// How long a process that outlives the program has for its first UR call. It may be a daemon.
const GRACE: Duration = Duration::from_secs(3);

/// How the program ended.
#[derive(Clone, Copy)]
pub struct End {
    pub status: ExitStatus,
    /// Some of its descendants were still running when the watch ended.
    pub left_processes: bool,
}

pub struct Supervisor {
    awaited: sigset_t,
    original_mask: sigset_t,
}

impl Supervisor {
    pub fn new() -> Self {
        // Orphans become our children. Without that we only cannot wait for them.
        let _ = process::set_child_subreaper(Some(process::getpid()));
        // SAFETY: zeros are an empty set, and the calls write only the sets that they are given.
        unsafe {
            let (mut awaited, mut original_mask) = (zeroed(), zeroed());
            for signal in PASSED_ON.into_iter().chain([SIGCHLD]) {
                libc::sigaddset(&raw mut awaited, signal);
            }
            // If it were ignored, Linux would throw the program's status away.
            libc::signal(SIGCHLD, libc::SIG_DFL);
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const awaited, &raw mut original_mask);
            Self {
                awaited,
                original_mask,
            }
        }
    }

    pub fn spawn(&self, program: &mut Command) -> io::Result<Pid> {
        let mask = self.original_mask;
        // SAFETY: the closure makes two system calls, which is safe after a fork.
        unsafe {
            program.pre_exec(move || {
                libc::sigprocmask(libc::SIG_SETMASK, &raw const mask, null_mut());
                // SIGKILL is the one signal that cannot be passed on in any other way.
                Ok(process::set_parent_process_death_signal(Some(
                    Signal::KILL,
                ))?)
            });
        }
        Ok(Pid::from_child(&program.spawn()?))
    }

    pub fn wait(&self, program: Pid, has_watched_process: impl Fn() -> bool) -> End {
        let mut status = None;
        loop {
            let has_children = reap(program, &mut status);
            if let Some(status) = status {
                let left_processes = has_children && !self.outwait(program, has_watched_process);
                return End {
                    status,
                    left_processes,
                };
            }
            if let Some(signal) = self.next_signal().filter(|it| is_for(program, it)) {
                // SAFETY: the program is not reaped yet, so the id is still its own.
                unsafe { libc::kill(program.as_raw_pid(), signal.si_signo) };
            }
        }
    }

    /// Waits for the program's orphans, and says whether they have all ended.
    fn outwait(&self, program: Pid, has_watched_process: impl Fn() -> bool) -> bool {
        let (start, mut has_told) = (Instant::now(), false);
        while reap(program, &mut None) {
            if start.elapsed() > GRACE {
                if !has_watched_process() {
                    return false;
                }
                if !std::mem::replace(&mut has_told, true) {
                    let note = "the program has ended, but one of its processes still uses UR; \
                                waiting for that, or for Ctrl-C";
                    console::tell("memcts", note);
                }
            }
            if self.next_signal().is_some_and(|it| it.si_signo != SIGCHLD) {
                return false;
            }
        }
        true
    }

    /// Waits for a signal, but not for long.
    fn next_signal(&self) -> Option<libc::siginfo_t> {
        // SAFETY: zeros are valid for both structures, and the call writes only the first.
        unsafe {
            let (mut signal, mut limit) = (zeroed(), zeroed::<libc::timespec>());
            limit.tv_nsec = 250_000_000;
            (libc::sigtimedwait(&self.awaited, &raw mut signal, &limit) > 0).then_some(signal)
        }
    }
}

/// Collects the children that have ended, and says whether any is left.
fn reap(program: Pid, status: &mut Option<ExitStatus>) -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some((pid, it))) if pid == program => {
                *status = Some(ExitStatus::from_raw(it.as_raw()))
            }
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// The program is in our process group, so it already has what the terminal or it itself sent there.
fn is_for(program: Pid, signal: &libc::siginfo_t) -> bool {
    match (signal.si_signo, signal.si_code) {
        (SIGCHLD, _) | (SIGINT | SIGQUIT, libc::SI_KERNEL) => false,
        // SAFETY: a signal from `kill` names its sender.
        (_, libc::SI_USER) => (unsafe { signal.si_pid() }) != program.as_raw_pid(),
        _ => true,
    }
}

//! A child process that cannot outlive the runner, hang it, or fill its memory.
//!
//! The child is the [`keeper`] of a worker. It ends the worker and all that the worker started when
//! a pipe from the runner closes, so they die with the runner however the runner dies.

pub(crate) mod clock;
mod interrupt;
pub(crate) mod keeper;
pub(crate) mod limits;
mod output;
pub(crate) mod tasks;

use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::Duration;
use std::{fmt, mem, ptr, thread};

use memcts_fixtures::wrapping::Wrapping;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};

use clock::TICK;
pub(crate) use interrupt::interrupt;
pub use interrupt::{catch_interrupts, interrupted};
use output::Output;

use crate::stack::Snapshots;
use crate::wrap::{Finding, LentTerminal};

/// Where the child finds its end of the channel.
pub(crate) const CHANNEL: RawFd = 3;

/// Where a worker and its peers find the runner's standard input, if it is for their debuggers.
pub(crate) const RUNNERS_INPUT: RawFd = 4;

/// How long killed processes may take to go. One that is stuck in a driver's ioctl never does.
const KILL_PATIENCE: Duration = Duration::from_secs(10);

/// No message comes near this size; a child that sends one is writing to the wrong descriptor.
const MESSAGE_LIMIT: usize = 64 << 20;

/// Why no message came.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Silence {
    Ended(Exit),
    Deadline,
    Garbled,
    Interrupted,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signal = match *self {
            Self::Code(code) => return write!(f, "exited with code {code}"),
            Self::Signal(signal) => signal,
        };
        match known_signal(signal) {
            Some((name, meaning)) => write!(f, "died of {name} ({meaning})"),
            None => write!(f, "died of {}", signal_name(signal)),
        }
    }
}

fn known_signal(signal: libc::c_int) -> Option<(&'static str, &'static str)> {
    Some(match signal {
        libc::SIGSEGV => ("SIGSEGV", "invalid memory access"),
        libc::SIGABRT => ("SIGABRT", "abort"),
        libc::SIGBUS => ("SIGBUS", "bus error"),
        libc::SIGILL => ("SIGILL", "illegal instruction"),
        libc::SIGFPE => ("SIGFPE", "arithmetic error"),
        libc::SIGSYS => ("SIGSYS", "forbidden system call"),
        libc::SIGKILL => ("SIGKILL", "if nobody sent it, memory ran out"),
        _ => return None,
    })
}

pub fn signal_name(signal: libc::c_int) -> String {
    known_signal(signal).map_or_else(|| format!("signal {signal}"), |(name, _)| name.to_owned())
}

/// A worker with its keeper and peers, which exchanges lines with the runner. Dropping it kills them.
pub(crate) struct ProcessGroup {
    keeper: Child,
    channel: UnixStream,
    channel_open: bool,
    inbox: Vec<u8>,
    output: Output,
    /// Closing this pipe tells the keeper to kill everything.
    lifeline: Option<PipeWriter>,
    pub snapshots: Snapshots,
    terminal: Option<LentTerminal>,
}

impl ProcessGroup {
    pub fn spawn(mut command: Command, wrapping: Option<Wrapping>) -> io::Result<Self> {
        stop_ignoring_children();
        let (channel, far_end) = UnixStream::pair()?;
        let (lifeline_end, lifeline) = io::pipe()?;
        let (output, output_end) = Output::pipe()?;
        command.process_group(0).stdin(lifeline_end);
        let mut input = None;
        if wrapping.is_some_and(Wrapping::is_debugger) {
            // A copy with a higher number cannot be overwritten on its way into place.
            input = Some(rustix::io::fcntl_dupfd_cloexec(
                io::stdin(),
                RUNNERS_INPUT + 1,
            )?);
        } else {
            command.stdout(output_end.try_clone()?).stderr(output_end);
        }
        let is_interactive = wrapping == Some(Wrapping::Interactive);
        let terminal = is_interactive.then(LentTerminal::new).flatten();
        let snapshots = Snapshots::for_child(&mut command);
        let far_end_fd = far_end.as_raw_fd();
        let pass_channel = move || {
            // SAFETY: these calls are async-signal-safe, and touch only the child's descriptors.
            let failed = unsafe {
                libc::dup2(far_end_fd, CHANNEL) < 0
                    || libc::fcntl(CHANNEL, libc::F_SETFD, 0) < 0
                    || input
                        .as_ref()
                        .is_some_and(|it| libc::dup2(it.as_raw_fd(), RUNNERS_INPUT) < 0)
            };
            if failed {
                Err(io::Error::last_os_error())
            } else {
                Ok(())
            }
        };
        // SAFETY: the closure neither allocates nor locks.
        let keeper = unsafe { command.pre_exec(pass_channel) }.spawn()?;
        let process = Self {
            keeper,
            channel,
            channel_open: true,
            inbox: Vec::new(),
            output,
            lifeline: Some(lifeline),
            snapshots,
            terminal,
        };
        process.channel.set_write_timeout(Some(KILL_PATIENCE))?;
        Ok(process)
    }

    /// Sends a line. If the child is gone, the next `receive` says how it went.
    pub fn send(&mut self, line: &[u8]) {
        let _ = self.channel.write_all(line);
    }

    /// Waits for the next line until the [`clock`] shows `deadline`, and keeps the child's output
    /// meanwhile.
    pub fn receive(&mut self, deadline: Duration) -> Result<Vec<u8>, Silence> {
        let mut searched = 0;
        let mut nap = Duration::from_micros(200);
        loop {
            if let Some(end) = self.inbox[searched..]
                .iter()
                .position(|&byte| byte == b'\n')
            {
                return Ok(self.inbox.drain(..=searched + end).collect());
            }
            searched = self.inbox.len();
            if searched > MESSAGE_LIMIT {
                return Err(Silence::Garbled);
            }
            if interrupted() {
                return Err(Silence::Interrupted);
            }
            // No descriptor announces an interrupt or the child's end, so the wait looks for them.
            // The channel closes just before that end.
            let patience = if self.channel_open {
                TICK
            } else {
                nap = TICK.min(nap * 3 / 2);
                nap
            };
            // Reading comes before the deadline's check: after Ctrl-Z the answer is already there.
            if self.pump(patience.min(deadline.saturating_sub(clock::now()))) {
                continue;
            }
            if let Some(exit) = self.exit() {
                if self.pump(Duration::ZERO) {
                    continue;
                }
                return Err(Silence::Ended(exit));
            }
            if clock::now() >= deadline {
                return Err(Silence::Deadline);
            }
        }
    }

    /// Reads what is ready within `patience`, and says whether the inbox grew.
    fn pump(&mut self, patience: Duration) -> bool {
        let channel = self
            .channel_open
            .then(|| PollFd::new(&self.channel, PollFlags::IN));
        let output = self
            .output
            .source()
            .map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let mut watched: Vec<_> = channel.into_iter().chain(output).collect();
        let _ = poll(&mut watched, Timespec::try_from(patience).ok().as_ref());
        let has_message = self.channel_open && !watched[0].revents().is_empty();
        self.output.drain();
        if !has_message {
            return false;
        }
        let mut chunk = [0; 16 << 10];
        match self.channel.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => false,
            Ok(0) | Err(_) => {
                self.channel_open = false;
                false
            }
            Ok(length) => {
                self.inbox.extend_from_slice(&chunk[..length]);
                true
            }
        }
    }

    /// How the worker ended, if it has. The keeper ends in the same way.
    fn exit(&mut self) -> Option<Exit> {
        let status = self.keeper.try_wait().ok()??;
        (status.code().map(Exit::Code)).or(status.signal().map(Exit::Signal))
    }

    fn is_running(&mut self) -> bool {
        matches!(self.keeper.try_wait(), Ok(None))
    }

    /// Signals the keeper, which passes SIGTERM on to the worker.
    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            let _ = kill_process(Pid::from_child(&self.keeper), signal);
        }
    }

    /// What the group wrote since the last call, cut in the middle if it was long.
    pub fn take_output(&mut self) -> String {
        self.output.take()
    }

    /// What checkers have reported in that output since the last call.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        self.output.drain();
        self.output.findings.take()
    }

    /// Has every thread of the worker and its peers leave a snapshot, and stop for good.
    pub fn stop_threads(&mut self, is_wrapped: bool) {
        if self.is_running() {
            self.snapshots
                .stop_threads(Pid::from_child(&self.keeper), is_wrapped);
        }
    }

    /// Kills the worker and all that it started, and waits for them. Returns those that survive.
    pub fn kill(&mut self) -> Vec<Pid> {
        let _taken_back_afterwards = self.terminal.take();
        let deadline = clock::now() + KILL_PATIENCE;
        if self.lifeline.take().is_none() {
            return Vec::new();
        }
        self.signal(Signal::CONT);
        let mut nap = Duration::from_micros(100);
        while self.is_running() {
            if clock::now() >= deadline {
                return tasks::children_of(Pid::from_child(&self.keeper));
            }
            thread::sleep(nap);
            nap = (nap * 3 / 2).min(Duration::from_millis(10));
        }
        Vec::new()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A process that ignores SIGCHLD cannot learn how its children ended, and they inherit the setting.
fn stop_ignoring_children() {
    // SAFETY: a zeroed sigaction is valid, and so is the default action.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGCHLD, ptr::null(), &mut action);
        if action.sa_sigaction == libc::SIG_IGN {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
    }
}

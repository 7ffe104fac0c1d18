//! A child process that cannot outlive the runner, hang it, or fill its memory.
//!
//! The child leads a process group, which its peers join. Its standard input is a pipe that only
//! the runner can write to, armed so that the *kernel* sends SIGKILL to the group when that end
//! closes. So the group dies with the runner however the runner dies, and whatever state the
//! child is in.

mod interrupt;
mod output;

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self as sys, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};

pub use interrupt::{catch_interrupts, interrupted};
use output::Output;

/// Where the child finds its end of the channel.
pub(crate) const CHANNEL: RawFd = 3;

/// How long a killed group may take to go. One stuck in a driver's ioctl never does.
const KILL_PATIENCE: Duration = Duration::from_secs(10);

/// How often a wait looks for what no descriptor announces: an interrupt, or the death of a child
/// whose own child holds the channel open.
const TICK: Duration = Duration::from_millis(100);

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
        let name = match *self {
            Self::Code(code) => return write!(f, "exited with code {code}"),
            Self::Signal(libc::SIGSEGV) => "SIGSEGV (invalid memory access)",
            Self::Signal(libc::SIGABRT) => "SIGABRT (abort)",
            Self::Signal(libc::SIGBUS) => "SIGBUS (bus error)",
            Self::Signal(libc::SIGILL) => "SIGILL (illegal instruction)",
            Self::Signal(libc::SIGFPE) => "SIGFPE (arithmetic error)",
            Self::Signal(libc::SIGSYS) => "SIGSYS (forbidden system call)",
            Self::Signal(libc::SIGKILL) => "SIGKILL (if nobody sent it, memory ran out)",
            Self::Signal(number) => return write!(f, "died of signal {number}"),
        };
        write!(f, "died of {name}")
    }
}

/// A child that exchanges lines with the runner. Dropping it kills its whole group.
pub(crate) struct ProcessGroup {
    pid: Pid,
    channel: UnixStream,
    channel_open: bool,
    inbox: Vec<u8>,
    output: Output,
    reaped: bool,
    _lifeline: PipeWriter,
}

impl ProcessGroup {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        // Peers whose worker died become our children, so that we can see them go.
        let _ = sys::set_child_subreaper(Some(sys::getpid()));

        let (channel, far_end) = UnixStream::pair()?;
        let (lifeline_end, lifeline) = io::pipe()?;
        let (output, output_end) = Output::pipe()?;
        command
            .process_group(0)
            .stdin(lifeline_end.try_clone()?)
            .stdout(output_end.try_clone()?)
            .stderr(output_end);
        let far_end_fd = far_end.as_raw_fd();
        let pass_channel = move || {
            // SAFETY: both calls are async-signal-safe, and touch only the child's descriptors.
            let failed = unsafe {
                libc::dup2(far_end_fd, CHANNEL) < 0 || libc::fcntl(CHANNEL, libc::F_SETFD, 0) < 0
            };
            if failed {
                Err(io::Error::last_os_error())
            } else {
                Ok(())
            }
        };
        // SAFETY: the closure neither allocates nor locks.
        let child = unsafe { command.pre_exec(pass_channel) }.spawn()?;
        let process = Self {
            pid: Pid::from_child(&child),
            channel,
            channel_open: true,
            inbox: Vec::new(),
            output,
            reaped: false,
            _lifeline: lifeline,
        };
        arm(&lifeline_end, process.pid);
        process.channel.set_write_timeout(Some(KILL_PATIENCE))?;
        Ok(process)
    }

    /// Sends a line. If the child is gone, the next `receive` says how it went.
    pub fn send(&mut self, line: &[u8]) {
        let _ = self.channel.write_all(line);
    }

    /// Waits for the next line, keeping the child's output meanwhile.
    pub fn receive(&mut self, deadline: Instant) -> Result<Vec<u8>, Silence> {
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
            // A child closes its descriptors just before it can be waited for.
            let patience = if self.channel_open {
                TICK
            } else {
                nap = TICK.min(nap * 3 / 2);
                nap
            };
            // Reading comes before the deadline's check: after Ctrl-Z the answer is already there.
            if self.pump(patience.min(deadline.saturating_duration_since(Instant::now()))) {
                continue;
            }
            if let Some(exit) = self.exit() {
                if self.pump(Duration::ZERO) {
                    continue;
                }
                return Err(Silence::Ended(exit));
            }
            if Instant::now() >= deadline {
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

    /// How the child ended, if it has. It stays a zombie, so its group's id cannot be reused yet.
    pub fn exit(&self) -> Option<Exit> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = sys::waitid(WaitId::Pid(self.pid), options).ok()??;
        let code = status.exit_status().map(Exit::Code);
        code.or(status.terminating_signal().map(Exit::Signal))
    }

    /// Signals the child alone.
    pub fn signal(&self, signal: Signal) {
        if !self.reaped {
            let _ = sys::kill_process(self.pid, signal);
        }
    }

    /// What the group wrote since the last call, cut in the middle if it was long.
    pub fn take_output(&mut self) -> String {
        self.output.take()
    }

    /// Kills the group and waits for it. If something survives, returns the group's id.
    pub fn kill(&mut self) -> Result<(), Pid> {
        if std::mem::replace(&mut self.reaped, true) {
            return Ok(());
        }
        let _ = sys::kill_process_group(self.pid, Signal::KILL);
        let deadline = Instant::now() + KILL_PATIENCE;
        let mut nap = Duration::from_micros(100);
        loop {
            match sys::waitpgid(self.pid, WaitOptions::NOHANG) {
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Err(_) => return Ok(()),
                Ok(None) if Instant::now() >= deadline => return Err(self.pid),
                Ok(None) => {
                    thread::sleep(nap);
                    nap = (nap * 3 / 2).min(Duration::from_millis(10));
                }
            }
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}

/// Makes the kernel kill `group` when the write end of `pipe` closes. Where a sandbox lacks this,
/// a worker still ends when it finds its channel closed.
fn arm(pipe: &PipeReader, group: Pid) {
    /// From the kernel's asm-generic/fcntl.h; the libc crate has it only for some targets.
    const F_SETSIG: libc::c_int = 10;
    let fd = pipe.as_raw_fd();
    // SAFETY: these commands take an integer, and change only the open file behind `pipe`.
    unsafe {
        libc::fcntl(fd, libc::F_SETOWN, -group.as_raw_nonzero().get());
        libc::fcntl(fd, F_SETSIG, libc::SIGKILL);
        libc::fcntl(fd, libc::F_SETFL, libc::O_ASYNC);
    }
}

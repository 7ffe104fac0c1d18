//! The steps by which a new worker or peer gets under its wrapper.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;

use memcts_fixtures::wrapping::{Wrapping, announce_peer, take_foreground};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::stdio::{dup2_stdin, stdin};

use super::Wrapper;
use crate::process::{CHANNEL, RUNNERS_INPUT};
use crate::stack::snapshot::Role;

impl Wrapper {
    /// Replaces this process with the wrapper, which is to start `program` with `arguments` and
    /// pass descriptor [`CHANNEL`] on. It returns only if that fails, and says why.
    pub(crate) fn exec(&self, role: Role, program: &Path, arguments: &[OsString]) -> String {
        let failure = match self.prepare(role) {
            Ok(()) => self.command(program, arguments).exec(),
            Err(error) => error,
        };
        format!("cannot run {}: {failure}", self.name())
    }

    fn prepare(&self, role: Role) -> io::Result<()> {
        // A peer's socket is its standard input, which a debugger would read commands from.
        // SAFETY: nothing in a new peer uses that number.
        if role == Role::Peer && unsafe { libc::dup2(libc::STDIN_FILENO, CHANNEL) } < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the channel is open, and so is the runner's input under a debugger.
        let [channel, input] =
            [CHANNEL, RUNNERS_INPUT].map(|fd| unsafe { BorrowedFd::borrow_raw(fd) });
        fcntl_setfd(channel, FdFlags::empty())?;
        match self.kind().is_debugger() {
            true => dup2_stdin(input)?,
            false => dup2_stdin(std::fs::File::open("/dev/null")?)?,
        }
        if self.kind() == Wrapping::Interactive {
            // The keeper has given a worker its own group already.
            rustix::process::setpgid(None, None).ok();
            take_foreground(stdin());
            // The shell would not notice a suspended debugger, and the terminal would be dead.
            // SAFETY: ignoring a signal is always valid.
            unsafe { libc::signal(libc::SIGTSTP, libc::SIG_IGN) };
            let advice = match role {
                Role::Peer => "a peer. Set breakpoints and run it; the debugger ends with the peer",
                _ => "a worker. Set breakpoints and run it, or quit now to end the run",
            };
            crate::console::tell("note", format!("{} starts {advice}", self.name()));
        }
        Ok(())
    }
}

/// In a peer of a wrapped worker: tells the worker which process it is. If it has a wrapper of its
/// own, its socket first becomes its standard input again.
pub(crate) fn greet_worker(has_own_wrapper: bool) -> io::Result<()> {
    if has_own_wrapper {
        // SAFETY: `exec` left the socket there. If the wrapper has closed it, the call fails.
        dup2_stdin(unsafe { BorrowedFd::borrow_raw(CHANNEL) })?;
        // SAFETY: it is open, and nothing else in this process knows of it.
        drop(unsafe { OwnedFd::from_raw_fd(CHANNEL) });
    }
    announce_peer(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?))
}

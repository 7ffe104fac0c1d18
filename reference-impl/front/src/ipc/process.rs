//! Duplicating an exporter's descriptors.

use std::os::fd::{BorrowedFd, OwnedFd, RawFd};

use rustix::fs::{Mode, OFlags, open, readlink};
use rustix::io::{Errno, fcntl_dupfd_cloexec};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};
use ur_sys::*;

use crate::error::{Error, OrCode, Result};

pub const STALE: &str =
    "the IPC handle is stale: it was put, its memory was freed, or its exporter has ended";

pub fn this_process() -> i32 {
    getpid().as_raw_pid()
}

/// The process that made a handle.
pub enum Exporter {
    ThisProcess,
    Other(Pid, Option<OwnedFd>),
}

impl Exporter {
    pub fn find(process: i32) -> Result<Self> {
        if process == this_process() {
            return Ok(Self::ThisProcess);
        }
        let pid = Pid::from_raw(process).or_code(UR_RESULT_ERROR_INVALID_VALUE, STALE)?;
        match pidfd_open(pid, PidfdFlags::empty()) {
            Err(Errno::NOSYS) => Ok(Self::Other(pid, None)),
            opened => opened.map(|it| Self::Other(pid, Some(it))).map_err(explain),
        }
    }

    pub fn is_this_process(&self) -> bool {
        matches!(self, Self::ThisProcess)
    }

    pub fn duplicate(&self, number: RawFd) -> Result<OwnedFd> {
        match self {
            // SAFETY: the number is not negative, and is only duplicated. If it is closed or reused by
            // now the call fails, or the ledger then has the duplicate thrown away.
            Self::ThisProcess => fcntl_dupfd_cloexec(unsafe { BorrowedFd::borrow_raw(number) }, 0),
            Self::Other(pid, process) => {
                let duplicate = |it| pidfd_getfd(it, number, PidfdGetfdFlags::empty());
                match process.as_ref().map(duplicate) {
                    None | Some(Err(Errno::NOSYS)) => reopen(*pid, number),
                    Some(duplicated) => duplicated,
                }
            }
        }
        .map_err(explain)
    }
}

/// For a kernel or a valgrind that lacks `pidfd_getfd`. Only a file in memory can be opened anew,
/// and the number may stand for anything by now, so it is looked at first.
fn reopen(process: Pid, number: RawFd) -> rustix::io::Result<OwnedFd> {
    let link = format!("/proc/{process}/fd/{number}");
    match readlink(&link, Vec::new())?
        .to_bytes()
        .starts_with(b"/memfd:")
    {
        true => open(&link, OFlags::RDWR | OFlags::CLOEXEC, Mode::empty()),
        false => Err(Errno::NOSYS),
    }
}

fn explain(errno: Errno) -> Error {
    let failed = |code, cure| {
        Error::new(
            code,
            format!("cannot duplicate the exporter's descriptor: {errno}; {cure}"),
        )
    };
    match errno {
        Errno::SRCH | Errno::BADF | Errno::INVAL | Errno::NOENT => {
            Error::new(UR_RESULT_ERROR_INVALID_VALUE, STALE)
        }
        Errno::MFILE | Errno::NFILE => failed(
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "raise the limit with ulimit -n",
        ),
        _ => failed(
            UR_RESULT_ERROR_ADAPTER_SPECIFIC,
            "pidfd_getfd needs Linux 5.6 and leave to trace the exporter, which can give it with \
             prctl(PR_SET_PTRACER); in a container, add CAP_SYS_PTRACE",
        ),
    }
}

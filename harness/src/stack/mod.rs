//! The stacks of a worker or peer that crashed or hung.
//!
//! A process that has crashed can be trusted with little, so its signal handler only takes a
//! [`snapshot`]: the registers, the top of the stack and the list of mappings. The runner then
//! [`unwind`]s that with the tables of each [`object_file`], and [`select`]s the frames that
//! matter. After a timeout it first has every one of the [`threads`] take a snapshot.
//!
//! None of this needs a debugger or the permission to trace, and none of it runs while cases pass.

pub mod object_file;
mod select;
pub(crate) mod snapshot;
mod threads;
mod unwind;

use std::cmp::Reverse;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::process::{self, Command};

use memcts_reports::Stack;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Pid;

use crate::process::signal_name;
use select::Selected;
use snapshot::{Occasion, Role, Snapshot};

/// A driver's pool of threads may have a different stack in each.
const MOST_STACKS: usize = 16;

/// The file in memory to which a worker and its peers append their snapshots. They open it only
/// when they have one, so a driver that closes descriptors cannot take it from them.
pub(crate) struct Snapshots {
    file: Option<File>,
    /// Those that the runner took itself, of threads that cannot run a signal handler.
    from_outside: Vec<Snapshot>,
}

impl Snapshots {
    /// Makes the file, and tells the process of `command` where it is.
    pub fn for_child(command: &mut Command) -> Self {
        let file = memfd_create("memcts stacks", MemfdFlags::CLOEXEC).ok();
        let path = |file: &dyn AsRawFd| format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd());
        let path = file.as_ref().map(|file| path(file)).unwrap_or_default();
        command.env(snapshot::FILE_VARIABLE, path);
        Self {
            file: file.map(File::from),
            from_outside: Vec::new(),
        }
    }

    /// Stops every thread of the worker and peers below `keeper`, and takes its snapshot.
    pub fn stop_threads(&mut self, keeper: Pid, is_wrapped: bool) {
        self.from_outside = threads::stop(keeper, is_wrapped, || self.written());
    }

    fn written(&self) -> Vec<Snapshot> {
        let read = |file: &File| {
            let mut bytes = vec![0; file.metadata().ok()?.len().try_into().ok()?];
            file.read_exact_at(&mut bytes, 0).ok()?;
            Some(Snapshot::parse_all(&bytes))
        };
        self.file.as_ref().and_then(read).unwrap_or_default()
    }

    /// The signal that the worker itself died of, which a wrapper may not pass on.
    pub fn fatal_signal(&self) -> Option<i32> {
        self.written().iter().find_map(|it| match it.occasion {
            Occasion::Crash { signal, .. } if it.role == Role::Worker => Some(signal),
            _ => None,
        })
    }

    /// The stacks so far, the most telling first. Threads with the same frames share one.
    pub fn stacks(&self) -> Vec<Stack> {
        let written = self.written();
        let mut all: Vec<_> = (written.iter().chain(&self.from_outside))
            .filter(|it| it.role != Role::Other)
            .map(|it| (it, Selected::of(unwind::frames(it))))
            .filter(|(it, selected)| concern(it, selected) > Concern::Idle)
            .collect();
        all.sort_by_key(|(it, selected)| (Reverse(concern(it, selected)), it.role, it.thread));

        let mut merged: Vec<(&Snapshot, Selected, usize)> = Vec::new();
        for (snapshot, selected) in all {
            let is_same = |(other, frames, _): &&mut (&Snapshot, Selected, _)| {
                other.process == snapshot.process && frames.frames == selected.frames
            };
            match merged.iter_mut().find(is_same) {
                Some((_, _, threads)) => *threads += 1,
                None => merged.push((snapshot, selected, 1)),
            }
        }
        let stack = |(snapshot, selected, threads): (_, Selected, _)| {
            let mut stack = Stack::default();
            stack.title = title(snapshot, threads);
            stack.background = concern(snapshot, &selected) == Concern::Background;
            stack.frames = selected.frames;
            stack
        };
        merged.into_iter().take(MOST_STACKS).map(stack).collect()
    }
}

/// How much a thread has to do with what went wrong.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Concern {
    /// One of ours, which waits for work.
    Idle,
    /// A library's own.
    Background,
    /// One that a case or a fixture has started, and that is in a call.
    Calling,
    RunningTheCase,
    /// A peer's that is in a call, for which the worker only waits.
    CallingInAPeer,
    Ending,
}

fn concern(snapshot: &Snapshot, selected: &Selected) -> Concern {
    match snapshot.role {
        _ if snapshot.occasion != Occasion::Asked => Concern::Ending,
        Role::Worker if snapshot.thread == snapshot.process => Concern::RunningTheCase,
        _ if !selected.is_busy => Concern::Idle,
        Role::Peer if selected.is_ours => Concern::CallingInAPeer,
        _ if selected.is_ours => Concern::Calling,
        _ => Concern::Background,
    }
}

fn title(snapshot: &Snapshot, threads: usize) -> String {
    let process = match snapshot.role {
        Role::Peer => format!("peer {}", snapshot.process),
        _ => "the worker".to_owned(),
    };
    let who = match threads {
        1 if snapshot.thread == snapshot.process => process,
        1 => format!("thread {:?} of {process}", snapshot.name),
        _ => format!("{threads} threads of {process}"),
    };
    match snapshot.occasion {
        Occasion::Asked => format!("{who}, at the deadline"),
        Occasion::Exit => format!("{who}, when it called exit"),
        Occasion::Crash { signal, address } => {
            let on = address.map(|address| format!(" on address {address:#x}"));
            format!(
                "{who}, at {}{}",
                signal_name(signal),
                on.unwrap_or_default()
            )
        }
    }
}

/// Stands in for the stack of a worker that left no snapshot.
pub(crate) fn missing() -> Stack {
    let mut stack = Stack::default();
    stack.title = "the worker left no stack".to_owned();
    stack.missing = Some(
        "no signal handler of ours could run in it; add --wrap gdb to the rerun command to get one"
            .to_owned(),
    );
    stack
}

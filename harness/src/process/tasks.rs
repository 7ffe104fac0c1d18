//! What /proc says about other processes.

use std::fs;

use rustix::process::{Pid, Uid};

/// The children of `parent`, zombies included.
pub(super) fn children_of(parent: Pid) -> Vec<Pid> {
    let parent = u64::from(parent.as_raw_pid().unsigned_abs());
    let children = processes().filter(|(_, status)| number(status, "PPid:") == Some(parent));
    children.map(|(pid, _)| pid).collect()
}

/// The children of `ancestor`, their children, and so on.
pub(crate) fn descendants_of(ancestor: Pid) -> Vec<Pid> {
    let parent = |status: &str| Pid::from_raw(number(status, "PPid:")?.try_into().ok()?);
    let mut rest: Vec<_> = processes()
        .map(|(pid, status)| (pid, parent(&status)))
        .collect();
    let (mut family, mut next) = (vec![ancestor], 0);
    while let Some(&member) = family.get(next) {
        family.extend(
            rest.extract_if(.., |it| it.1 == Some(member))
                .map(|it| it.0),
        );
        next += 1;
    }
    family.split_off(1)
}

pub(crate) fn threads(process: Pid) -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// The status file of a thread, which is empty if the thread is gone.
pub(crate) struct Status(String);

impl Status {
    pub fn of(process: Pid, thread: Pid) -> Self {
        let bytes = fs::read(format!("/proc/{process}/task/{thread}/status"));
        Self(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
    }

    pub fn is_alive_and_not_stopped(&self) -> bool {
        matches!(value(&self.0, "State:"), Some("R" | "S" | "D"))
    }

    /// Whether it has a handler for `signal`. A sandbox's kernel may not tell, and then it may have.
    pub fn catches(&self, signal: libc::c_int) -> bool {
        self.set_has("SigCgt:", signal).unwrap_or(true)
    }

    pub fn blocks(&self, signal: libc::c_int) -> bool {
        self.set_has("SigBlk:", signal).unwrap_or(false)
    }

    fn set_has(&self, key: &str, signal: libc::c_int) -> Option<bool> {
        let set = u64::from_str_radix(value(&self.0, key)?, 16).ok()?;
        Some(set >> (signal - 1) & 1 == 1)
    }
}

/// How many threads the processes of `user` have, which is what `ulimit -u` limits.
pub(super) fn threads_of(user: Uid) -> u64 {
    processes()
        .filter(|(_, status)| number(status, "Uid:") == Some(user.as_raw().into()))
        .filter_map(|(_, status)| number(&status, "Threads:"))
        .sum()
}

/// Each process, with the text of its status file.
fn processes() -> impl Iterator<Item = (Pid, String)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read(entry.path().join("status")).ok()?;
        Some((pid, String::from_utf8_lossy(&status).into_owned()))
    })
}

fn number(status: &str, key: &str) -> Option<u64> {
    value(status, key)?.parse().ok()
}

fn value<'a>(status: &'a str, key: &str) -> Option<&'a str> {
    let values = status.lines().find_map(|line| line.strip_prefix(key))?;
    values.split_whitespace().next()
}

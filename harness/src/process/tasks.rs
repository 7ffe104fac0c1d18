//! What /proc says about other processes.

use std::fs;

use rustix::process::{Pid, Uid};

/// The children of `parent`, zombies included.
pub(super) fn children_of(parent: Pid) -> Vec<Pid> {
    let parent = u64::from(parent.as_raw_pid().unsigned_abs());
    let children = processes().filter(|(_, status)| number(status, "PPid:") == Some(parent));
    children.map(|(pid, _)| pid).collect()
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
    let values = status.lines().find_map(|line| line.strip_prefix(key))?;
    values.split_whitespace().next()?.parse().ok()
}

//! Why an IPC handle did not open.

use std::fs;

use super::sys;
use crate::finding::Mistake;

/// `EPERM`, `EACCES` and `ENOSYS`.
const REFUSALS: [i32; 3] = [1, 13, 38];

/// A handle that is opened with `pidfd_getfd` holds its exporter's process id, at a place that
/// differs between libraries. So any word that names another process with UR loaded is tried.
pub fn forbidden(handle: &[u8]) -> Option<Mistake> {
    let words = handle.as_chunks().0.iter();
    let pids = words.map(|bytes| i32::from_ne_bytes(*bytes));
    let mut others = pids.filter(|&pid| pid > 0 && pid as u32 != std::process::id());
    let exporter = others.find(|&pid| has_ur(pid))?;
    let errno = sys::pidfd_getfd_error(exporter);
    (REFUSALS.contains(&errno)).then_some(Mistake::Forbidden { exporter, errno })
}

fn has_ur(pid: i32) -> bool {
    let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    super::UR_LIBRARIES.iter().any(|name| maps.contains(name))
}

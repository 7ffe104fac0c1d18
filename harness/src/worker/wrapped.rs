//! What the runner keeps of a worker under a wrapper.
//!
//! The worker starts only when the wrapper lets it, and a debugger may start it again. So it says
//! when it has started, and is then sent the requests that bring it to the present task.

use std::io::Write;
use std::os::unix::net::UnixStream;

use rustix::net::{RecvFlags, recv};

use super::protocol::{ToWorker, encode};
use crate::wrap::Finding;

/// The line that a worker sends as soon as its wrapper has started it.
pub(super) const STARTED: &[u8] = b"started\n";

/// In the worker: drops the requests that an earlier start left unread, and asks for them anew.
pub(super) fn say_started(mut channel: &UnixStream) {
    while let Ok((1.., _)) = recv(channel, &mut [0; 4096], RecvFlags::DONTWAIT) {}
    // If the runner is gone, the next read ends the worker.
    let _ = channel.write_all(STARTED);
}

#[derive(Default)]
pub(super) struct Wrapped {
    pub has_started: bool,
    open: Option<Vec<u8>>,
    /// The latest request, unless that was to open the device.
    latest: Option<Vec<u8>>,
    /// Whether the next reply only says that the device is open again.
    pub is_reopening: bool,
    /// What the checker found while the library loaded, which belongs to no case.
    pub found_at_start: Vec<Finding>,
}

impl Wrapped {
    pub fn remember(&mut self, request: &ToWorker) {
        match request {
            ToWorker::Open { .. } => (self.open, self.latest) = (Some(encode(request)), None),
            _ => self.latest = Some(encode(request)),
        }
    }

    /// Notes a start, and gives what to send.
    pub fn on_start(&mut self) -> Vec<u8> {
        self.has_started = true;
        self.is_reopening = self.open.is_some() && self.latest.is_some();
        self.open
            .iter()
            .chain(&self.latest)
            .flatten()
            .copied()
            .collect()
    }

    /// Whether the worker's start brought the same finding. Each peer's start then brings it again.
    pub fn knows(&self, finding: &Finding) -> bool {
        let headline = finding.headline();
        self.found_at_start
            .iter()
            .any(|it| it.headline() == headline)
    }
}

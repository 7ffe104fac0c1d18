//! The way to `memcts`.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::mem::discriminant;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::sys;
use crate::finding::{Action, Finding, Site};
use crate::protocol::{COUNTERS, Counter, Reply, Request, SOCKET};
use crate::wire::Wire;

pub struct Link {
    folder: PathBuf,
    counters: &'static [AtomicU64],
    /// The findings that were sent, by their [`identity`].
    sent: Mutex<HashMap<u64, Counter>>,
}

/// Sends `request` to the `memcts` that owns `folder`. There is no reply if that has gone.
pub fn ask(folder: &Path, request: &Request) -> Option<Reply> {
    let mut stream = UnixStream::connect(folder.join(SOCKET)).ok()?;
    let bytes = request.to_bytes();
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        let fd = stream.as_raw_fd();
        // SAFETY: the bytes are ours. Unlike `write`, this cannot end the program with SIGPIPE.
        match unsafe { sys::send(fd, rest.as_ptr(), rest.len(), sys::MSG_NOSIGNAL) } {
            ..0 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            ..0 => return None,
            sent => rest = &rest[sent as usize..],
        }
    }
    stream.shutdown(Shutdown::Write).ok()?;
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply).ok()?;
    Reply::take(&mut &reply[..])
}

impl Link {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let path = folder.join(COUNTERS);
        let file = File::options().read(true).write(true).open(path)?;
        let (size, fd) = (Counter::COUNT * size_of::<u64>(), file.as_raw_fd());
        // SAFETY: `memcts` made the file this large, and the mapping is never undone.
        let counters = unsafe {
            match sys::mmap(0, size, sys::PROT_READ_WRITE, sys::MAP_SHARED, fd, 0) {
                -1 => return Err(io::Error::last_os_error()),
                start => std::slice::from_raw_parts(start as *const AtomicU64, Counter::COUNT),
            }
        };
        Ok(Self {
            folder: folder.into(),
            counters,
            sent: Mutex::default(),
        })
    }

    pub fn ask(&self, request: &Request) -> Option<Reply> {
        ask(&self.folder, request)
    }

    pub fn count(&self, counter: Counter) {
        if let Some(counter) = self.counters.get(counter.index) {
            counter.fetch_add(1, Relaxed);
        }
    }

    /// Returns once the finding is written. A repeat is only counted.
    pub fn report(&self, finding: Finding, site: Site) {
        let sent = || self.sent.lock().unwrap_or_else(PoisonError::into_inner);
        let identity = identity(&finding, &site);
        if let Some(&counter) = sent().get(&identity) {
            return self.count(counter);
        }
        let sites = finding.object.iter();
        let sites = sites.flat_map(|it| it.ended.iter().chain([&it.made]));
        let stacks = sites.map(|site| &site.stack).chain([&site.stack]);
        let addresses: Vec<_> = stacks.flatten().copied().collect();
        let mut modules = sys::modules();
        modules.retain(|module| addresses.iter().any(|it| module.span.contains(*it)));
        let request = Request::Found {
            finding: Box::new(finding),
            site,
            modules: modules.into_iter().map(sys::resolve).collect(),
        };
        if let Some(Reply::Counted { counter }) = self.ask(&request) {
            sent().insert(identity, counter);
            self.count(counter);
        }
    }

    /// In a new child: whether no other thread had the lock.
    pub fn is_usable(&self) -> bool {
        self.sent.try_lock().is_ok()
    }
}

/// Equal for the repeats of a finding, whatever their addresses and sizes.
fn identity(finding: &Finding, site: &Site) -> u64 {
    let mut hasher = DefaultHasher::new();
    match &finding.action {
        launch @ Action::Launch { .. } => launch.hash(&mut hasher),
        Action::Transfer { role, .. } => role.hash(&mut hasher),
        other => discriminant(other).hash(&mut hasher),
    }
    let made = finding.object.as_ref().map(|object| &object.made);
    (discriminant(&finding.mistake), made, site).hash(&mut hasher);
    hasher.finish()
}

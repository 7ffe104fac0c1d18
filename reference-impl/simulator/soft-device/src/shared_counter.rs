//! The state of an event that processes share.
//!
//! Each signal draws a ticket from a counter and holds a slot until it completes. One "completed"
//! count would not do: signals from two queues may finish out of order, and a waiter must stay
//! blocked until its own does.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use crate::backing::{self, Pages};
use crate::{Error, Fault, Status, futex};

const SLOTS: usize = 2000;
const MAGIC: u64 = u64::from_le_bytes(*b"memctsEv");

/// How long a waiter sleeps before it looks whether the producer still lives.
const LIVENESS_PERIOD: Duration = Duration::from_millis(10);

#[repr(C)]
struct Layout {
    magic: AtomicU64,
    drawn: AtomicU64,
    /// The newest ticket that has a slot. Zero, which reads as complete, before the first.
    latest: AtomicU64,
    /// The futex: counts completions.
    completions: AtomicU32,
    /// The low half of a ticket, then its state: the producer's process id while it is pending.
    slots: [AtomicU64; SLOTS],
}

const COMPLETE: u32 = 0;
const FAILED: u32 = u32::MAX;

/// One signal of a shared counter.
#[derive(Clone, Copy)]
pub(crate) struct Ticket(pub u64);

impl Ticket {
    fn with(self, state: u32) -> u64 {
        self.0 << 32 | u64::from(state)
    }
}

pub(crate) struct SharedCounter {
    pages: Pages,
    file: OwnedFd,
}

impl SharedCounter {
    pub fn new() -> Result<Self, Error> {
        let counter = Self::map(backing::sealed_file("memcts-event", size_of::<Layout>())?)?;
        counter.layout().magic.store(MAGIC, SeqCst);
        Ok(counter)
    }

    pub fn import(file: OwnedFd) -> Result<Self, Error> {
        if backing::sealed_len(file.as_fd())? != size_of::<Layout>() {
            return Err(Error::ForeignDescriptor);
        }
        let counter = Self::map(file)?;
        if counter.layout().magic.load(SeqCst) != MAGIC {
            return Err(Error::ForeignDescriptor);
        }
        Ok(counter)
    }

    fn map(file: OwnedFd) -> Result<Self, Error> {
        Ok(Self {
            pages: Pages::of_file(file.as_fd(), size_of::<Layout>())?,
            file,
        })
    }

    pub fn file(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    fn layout(&self) -> &Layout {
        // SAFETY: the mapping is page-aligned and of this size, and any bytes are valid atomics.
        unsafe { &*self.pages.as_ptr().cast() }
    }

    fn slot(&self, ticket: Ticket) -> &AtomicU64 {
        &self.layout().slots[ticket.0 as usize % SLOTS]
    }

    pub fn draw(&self) -> Result<Ticket, Error> {
        for _ in 0..SLOTS {
            let ticket = Ticket(self.layout().drawn.fetch_add(1, SeqCst) + 1);
            let claim = |old: u64| {
                matches!(old as u32, COMPLETE | FAILED).then(|| ticket.with(std::process::id()))
            };
            if self
                .slot(ticket)
                .fetch_update(SeqCst, SeqCst, claim)
                .is_ok()
            {
                self.layout().latest.fetch_max(ticket.0, SeqCst);
                return Ok(ticket);
            }
        }
        Err(Error::TooManySignals)
    }

    pub fn latest(&self) -> Ticket {
        Ticket(self.layout().latest.load(SeqCst))
    }

    pub fn finish(&self, ticket: Ticket, succeeded: bool) {
        self.slot(ticket).store(
            ticket.with(if succeeded { COMPLETE } else { FAILED }),
            SeqCst,
        );
        self.layout().completions.fetch_add(1, SeqCst);
        futex::wake_all(&self.layout().completions);
    }

    /// Fails the signal if its producer has died.
    pub fn status(&self, ticket: Ticket) -> Status {
        let slot = self.slot(ticket);
        let seen = slot.load(SeqCst);
        if !matches!(seen as u32, COMPLETE | FAILED) && has_ended(seen as u32) {
            // The producer may have completed the signal just before it went.
            let _ = slot.compare_exchange(seen, seen | u64::from(FAILED), SeqCst, SeqCst);
        }
        self.recorded_status(ticket)
    }

    fn recorded_status(&self, ticket: Ticket) -> Status {
        let seen = self.slot(ticket).load(SeqCst);
        match seen as u32 {
            // The slot was free for a later signal, so this one is over.
            state if seen != ticket.with(state) => Status::Complete,
            COMPLETE => Status::Complete,
            FAILED => Status::Failed(Fault::Abandoned),
            _ => Status::Pending,
        }
    }

    /// Sleeps until some signal finishes, for `limit` at most, and returns this one's status.
    pub fn nap(&self, ticket: Ticket, limit: Duration) -> Status {
        let completions = &self.layout().completions;
        let before = completions.load(SeqCst);
        if self.recorded_status(ticket) == Status::Pending {
            futex::wait(completions, before, limit.min(LIVENESS_PERIOD));
        }
        self.status(ticket)
    }
}

/// A zombie counts as ended, which is why a null signal would not do: the waiter may be the parent.
fn has_ended(pid: u32) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::process::{Pid, PidfdFlags, pidfd_open};

    if pid == std::process::id() {
        return false;
    }
    let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) else {
        return true;
    };
    match pidfd_open(pid, PidfdFlags::empty()) {
        Ok(process) => {
            poll(
                &mut [PollFd::new(&process, PollFlags::IN)],
                Some(&Timespec::default()),
            ) == Ok(1)
        }
        Err(_) => rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH),
    }
}

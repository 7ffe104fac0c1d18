//! The state of a shared event: one page that every process maps, and that GPUs write and poll.
//!
//! Each signal draws a ticket, and is complete once the ticket has been written to its slot. A
//! single counter would not work, because signals from two queues finish in any order. If the
//! earlier one wrote last, a complete event would become incomplete for ever.

mod awaited;
mod watchdog;

use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;
use std::{process, thread};

use memcts_backend::{Error, ErrorKind, Export, Import, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use rustix::process::{Pid, PidfdFlags, pidfd_open, test_kill_process};

pub use awaited::Awaited;
pub use watchdog::watch;

/// The size of an event's page.
pub const PAGE_BYTES: usize = 4096;
/// How many signals of one event can be pending. A power of two, so that tickets can wrap.
const SLOTS: usize = 128;

/// All zeros is an event whose signal 0 is complete.
#[repr(C)]
struct PageLayout {
    slots: [TicketSlot; SLOTS],
    /// The last ticket drawn.
    drawn: AtomicU32,
    /// The ticket of the latest signal that has been enqueued, for which the event stands.
    latest: AtomicU32,
}
const _: () = assert!(size_of::<PageLayout>() <= PAGE_BYTES);

#[repr(C)]
struct TicketSlot {
    /// The ticket that holds the slot, and in the upper half the process that owes the signal.
    claim: AtomicU64,
    /// The last ticket completed. This is the word that GPUs write and poll.
    done: AtomicU32,
    /// The last ticket completed because its process had died.
    abandoned: AtomicU32,
}

/// Whether `counter` has come as far as `ticket`, allowing for wrapping as the GPU's wait does.
fn reached(counter: u32, ticket: u32) -> bool {
    counter.wrapping_sub(ticket) as i32 >= 0
}

/// This process's mapping of an event's page.
pub struct Page(NonNull<PageLayout>);

// SAFETY: the page holds only atomics.
unsafe impl Send for Page {}
// SAFETY: as for `Send`.
unsafe impl Sync for Page {}

impl Page {
    /// A new page, and the file through which others map it.
    pub fn create() -> Result<(Arc<Self>, File)> {
        let descriptor = memfd_create("memcts-event", MemfdFlags::CLOEXEC);
        let file = File::from(descriptor.map_err(|error| Error::system("memfd_create", error))?);
        file.set_len(PAGE_BYTES as u64)
            .map_err(|error| Error::system("ftruncate", error))?;
        Ok((Self::map(&file)?, file))
    }

    /// Maps the page behind a descriptor that another event gave out.
    pub fn open(descriptor: OwnedFd) -> Result<Arc<Self>> {
        let file = File::from(descriptor);
        match file.metadata() {
            Ok(metadata) if metadata.len() == PAGE_BYTES as u64 => Self::map(&file),
            _ => Err(Error::invalid("the handle's descriptor is not an event")),
        }
    }

    fn map(file: &File) -> Result<Arc<Self>> {
        let (anywhere, access) = (ptr::null_mut(), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let page = unsafe { mmap(anywhere, PAGE_BYTES, access, MapFlags::SHARED, file, 0) };
        let page = page.map_err(|error| Error::system("mmap", error))?;
        let page = NonNull::new(page.cast()).expect("the kernel maps nothing at null");
        Ok(Arc::new(Self(page)))
    }

    /// Where the page is mapped, for registering it with a driver.
    pub fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }

    fn layout(&self) -> &PageLayout {
        // SAFETY: the page is mapped until we are dropped, and any bytes are valid atomics.
        unsafe { self.0.as_ref() }
    }

    /// The event's latest signal, which is the one that waits and queries apply to.
    pub fn latest(self: &Arc<Self>) -> Signal {
        self.signal(self.layout().latest.load(SeqCst))
    }

    fn signal(self: &Arc<Self>, ticket: u32) -> Signal {
        Signal {
            page: self.clone(),
            ticket,
        }
    }

    /// Starts a signal that this process must complete. If every slot is taken it waits for a free
    /// one, as a driver does when a stream is full.
    pub fn begin(self: &Arc<Self>) -> Signal {
        self.begin_for(process::id())
    }

    fn begin_for(self: &Arc<Self>, owner: u32) -> Signal {
        loop {
            for _ in 0..SLOTS {
                let signal = self.signal(self.layout().drawn.fetch_add(1, SeqCst).wrapping_add(1));
                let slot = signal.slot();
                let old = slot.claim.load(SeqCst);
                let new = u64::from(owner) << 32 | u64::from(signal.ticket);
                let holder = self.signal(old as u32);
                let free = slot.done.load(SeqCst) == holder.ticket
                    && !reached(holder.ticket, signal.ticket);
                if free
                    && slot
                        .claim
                        .compare_exchange(old, new, SeqCst, SeqCst)
                        .is_ok()
                {
                    return signal;
                }
                holder.release_if_abandoned();
            }
            thread::sleep(Duration::from_micros(100));
        }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing refers to it now.
        let _ = unsafe { munmap(self.0.as_ptr().cast(), PAGE_BYTES) };
    }
}

/// The part of a shared event that is the same on every backend.
#[non_exhaustive]
pub struct EventPage {
    /// The page, mapped in this process.
    pub page: Arc<Page>,
    /// The page's file, if the event was made here.
    file: Option<File>,
}

impl EventPage {
    /// Makes the page of a new event.
    pub fn create() -> Result<Self> {
        let (page, file) = Page::create().map(|(page, file)| (page, Some(file)))?;
        Ok(Self { page, file })
    }

    /// Maps the page of an exported event.
    pub fn open(import: Import) -> Result<Self> {
        let page = Page::open(import.into_descriptor()?)?;
        Ok(Self { page, file: None })
    }

    /// Exports the page. Only the process that made the event can.
    pub fn export(&self) -> Result<Export> {
        let opened = || Error::invalid("an opened event cannot be exported");
        Export::duplicate(self.file.as_ref().ok_or_else(opened)?)
    }

    /// Whether the latest signal is complete, or an error if its process has died.
    pub fn is_complete(&self) -> Result<bool> {
        let signal = self.page.latest();
        signal.release_if_abandoned();
        signal.is_complete()
    }
}

/// One signal of an event.
#[derive(Clone)]
pub struct Signal {
    page: Arc<Page>,
    ticket: u32,
}

impl PartialEq for Signal {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.page, &other.page) && self.ticket == other.ticket
    }
}

impl Signal {
    fn slot(&self) -> &TicketSlot {
        &self.page.layout().slots[self.ticket as usize % SLOTS]
    }

    /// What a GPU writes to the counter to complete the signal.
    pub fn ticket(&self) -> u32 {
        self.ticket
    }

    /// The word that reaches the ticket when the signal is complete.
    pub fn counter_address(&self) -> u64 {
        self.slot().done.as_ptr() as u64
    }

    /// Makes this the event's latest signal, unless a later one has been published already.
    pub fn publish(&self) {
        self.advance(&self.page.layout().latest);
    }

    /// Completes the signal from the host.
    pub fn complete(&self) {
        self.advance(&self.slot().done);
    }

    fn advance(&self, counter: &AtomicU32) {
        let forward = |old| (!reached(old, self.ticket)).then_some(self.ticket);
        let _ = counter.fetch_update(SeqCst, SeqCst, forward);
    }

    /// Whether the signal has ended, well or badly.
    pub fn has_ended(&self) -> bool {
        reached(self.slot().done.load(SeqCst), self.ticket)
    }

    /// Whether the signal is complete, or an error if it ended because its process died.
    pub fn is_complete(&self) -> Result<bool> {
        let ended = self.has_ended();
        if ended && self.ticket != 0 && self.slot().abandoned.load(SeqCst) == self.ticket {
            let message = "the process that was to signal the event died first";
            return Err(Error::new(ErrorKind::ProducerDied, message));
        }
        Ok(ended)
    }

    /// The process that owes the signal, if it is another and the signal is pending.
    fn foreign_owner(&self) -> Option<u32> {
        let claim = self.slot().claim.load(SeqCst);
        let owner = (claim >> 32) as u32;
        (claim as u32 == self.ticket && !self.has_ended() && owner != process::id())
            .then_some(owner)
    }

    /// Ends the signal, with an error, if its process has died. That releases waiting GPUs too.
    pub fn release_if_abandoned(&self) {
        // The process may have completed the signal just before it ended.
        if self.foreign_owner().is_some_and(has_died) && !self.has_ended() {
            self.slot().abandoned.store(self.ticket, SeqCst);
            self.complete();
        }
    }
}

fn has_died(process: u32) -> bool {
    let Some(process) = i32::try_from(process).ok().and_then(Pid::from_raw) else {
        return true;
    };
    match pidfd_open(process, PidfdFlags::empty()) {
        // Unlike a signal, this tells a zombie from the living.
        Ok(pidfd) => {
            let mut exited = [PollFd::from_borrowed_fd(pidfd.as_fd(), PollFlags::IN)];
            poll(&mut exited, Some(&Timespec::default())) == Ok(1)
        }
        Err(_) => test_kill_process(process) == Err(Errno::SRCH),
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::process::{Child, Command, Stdio};

    use super::*;

    /// A published signal that a new process owes. The process lives until its input is closed.
    pub(crate) fn owed_by_a_child(page: &Arc<Page>) -> (Signal, Child) {
        let child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let signal = page.begin_for(child.id());
        signal.publish();
        (signal, child)
    }

    fn published(page: &Arc<Page>) -> Signal {
        let signal = page.begin();
        signal.publish();
        signal
    }

    #[test]
    fn an_opened_page_follows_the_original() {
        let (page, file) = Page::create().unwrap();
        let opened = Page::open(file.into()).unwrap();
        assert_eq!(opened.latest().is_complete(), Ok(true));
        let signal = published(&page);
        assert_eq!(opened.latest().is_complete(), Ok(false));
        signal.complete();
        assert_eq!(opened.latest().is_complete(), Ok(true));
    }

    #[test]
    fn a_slow_signal_is_neither_completed_nor_undone_by_later_ones() {
        let (page, _) = Page::create().unwrap();
        let slow = published(&page);
        for _ in 0..3 * SLOTS {
            published(&page).complete();
            assert_eq!(slow.is_complete(), Ok(false));
        }
        // A GPU writes the ticket whatever the slot holds.
        slow.slot().done.store(slow.ticket, SeqCst);
        assert_eq!(slow.is_complete(), Ok(true));
        assert_eq!(page.latest().is_complete(), Ok(true));
    }

    #[test]
    fn a_signal_ends_with_an_error_only_once_its_process_is_dead() {
        let (page, _) = Page::create().unwrap();
        let (signal, mut child) = owed_by_a_child(&page);
        signal.release_if_abandoned();
        assert_eq!(signal.is_complete(), Ok(false));

        child.wait().unwrap();
        signal.release_if_abandoned();
        assert_eq!(
            signal.is_complete().unwrap_err().kind,
            ErrorKind::ProducerDied
        );

        published(&page).complete();
        assert_eq!(page.latest().is_complete(), Ok(true));
    }

    #[test]
    fn another_file_is_not_taken_for_an_event() {
        let refused = Page::open(File::open("/dev/null").unwrap().into());
        assert_eq!(refused.err().unwrap().kind, ErrorKind::InvalidValue);
    }
}

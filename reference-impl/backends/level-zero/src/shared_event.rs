//! Events that processes share: a page of tickets that GPUs write and hosts watch.
//!
//! Level Zero's own counter-based IPC events are one-way on some drivers, and nothing can release
//! a queue that waits for one whose producer has died. The reference promises both.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use memcts_backend::{Access, Error, ErrorKind, Event, Export, Result};
use memcts_signals::{PAGE_BYTES, Page, Signal};

use crate::context::Shared;
use crate::descriptor;
use crate::driver::ze;
use crate::marker::Marker;
use crate::stream::Stream;
use crate::usm::Allocation;

pub(crate) struct SharedEvent {
    /// Declared first, so that the page is unregistered before it is unmapped.
    _registration: Allocation,
    page: Arc<Page>,
    /// The page's file, if the event was made here.
    file: Option<File>,
    pub(crate) context: Arc<Shared>,
}

impl SharedEvent {
    pub(crate) fn create(context: &Arc<Shared>) -> Result<Self> {
        let (page, file) = Page::create()?;
        Self::new(context, page, Some(file))
    }

    pub(crate) fn open(context: &Arc<Shared>, descriptor: Option<OwnedFd>) -> Result<Self> {
        Self::new(
            context,
            Page::open(descriptor.ok_or_else(descriptor::missing)?)?,
            None,
        )
    }

    fn new(context: &Arc<Shared>, page: Arc<Page>, file: Option<File>) -> Result<Self> {
        // SAFETY: the event keeps the page mapped for longer than the registration.
        let registration = unsafe {
            Allocation::register(context, page.address(), PAGE_BYTES, Access::ReadWrite)
        }?;
        Ok(Self {
            _registration: registration,
            page,
            file,
            context: Arc::clone(context),
        })
    }

    pub(crate) fn export(&self) -> Result<Export> {
        let opened = || {
            Error::new(
                ErrorKind::InvalidValue,
                "only the event's creator exports it",
            )
        };
        descriptor::duplicate(self.file.as_ref().ok_or_else(opened)?)
    }

    /// Has `stream`, of the event's context, signal it after the commands so far.
    ///
    /// # Safety
    /// The event lives until the stream has done so.
    pub(crate) unsafe fn signal(&self, stream: &mut Stream) -> Result<()> {
        // The marker flushes the work's writes before the ticket can be seen.
        stream.record(false)?;
        let signal = self.page.begin();
        let (slot, ticket) = (
            signal.counter_address() as usize,
            signal.ticket().to_ne_bytes(),
        );
        // SAFETY: the slot is in the registered page, which the caller keeps.
        unsafe { stream.fill(slot, &ticket, ticket.len()) }.inspect_err(|_| signal.complete())?;
        signal.publish();
        // And this one flushes the ticket.
        stream.record(false).map(drop)
    }

    /// Holds `stream` until the latest signal ends. Returns that signal if it has failed or yet may.
    pub(crate) fn hold(
        &self,
        stream: &mut Stream,
        context: &Arc<Shared>,
    ) -> Result<Option<Signal>> {
        let signal = self.page.latest();
        if signal.has_ended() {
            return Ok(signal.is_complete().is_err().then_some(signal));
        }
        let (latch, watched) = (Marker::new(context, false)?, signal.clone());
        let opened = Arc::clone(&latch);
        let watch = move || {
            // However the signal ends, the stream goes on; its markers report a failure.
            _ = await_end(&watched, &opened.context);
            _ = opened.signal_from_host();
        };
        let failed =
            |error| Error::new(ErrorKind::OutOfResources, format!("a new thread: {error}"));
        thread::Builder::new()
            .name("ze-event-watch".into())
            .spawn(watch)
            .map_err(failed)?;
        stream.wait(latch)?;
        Ok(Some(signal))
    }
}

/// A GPU's write wakes nobody, so this polls, ever less eagerly.
fn await_end(signal: &Signal, context: &Shared) -> Result<()> {
    const LONGEST_NAP: Duration = Duration::from_micros(500);

    let mut nap = Duration::from_micros(1);
    while !signal.is_complete()? {
        thread::sleep(nap);
        nap = LONGEST_NAP.min(nap * 2);
        if nap == LONGEST_NAP {
            signal.release_if_abandoned();
            // SAFETY: the context is live. A signal of our own never comes once it is lost.
            unsafe { ze!(zeContextGetStatus(context.handle)) }?;
        }
    }
    Ok(())
}

impl Event for SharedEvent {
    fn is_complete(&self) -> Result<bool> {
        let signal = self.page.latest();
        signal.release_if_abandoned();
        signal.is_complete()
    }

    fn wait(&self) -> Result<()> {
        await_end(&self.page.latest(), &self.context)
    }
}

//! Events that processes share: a page of tickets that GPUs write and hosts watch.
//!
//! The reference promises that either side can signal, and that a wait ends if the producer dies.
//! Level Zero's own counter-based IPC events are one-way on some drivers, and nothing can release a
//! queue that waits for one whose producer has died.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use memcts_backend::{Access, Error, Event, Result};
use memcts_signals::{EventPage, PAGE_BYTES, Signal};

use crate::context::ZeContext;
use crate::driver::ze;
use crate::marker::Marker;
use crate::stream::Stream;
use crate::usm::Allocation;

pub(crate) struct SharedEvent {
    /// Declared first, so that the page is unregistered before it is unmapped.
    _registration: Allocation,
    pub(crate) shared: EventPage,
    pub(crate) context: Arc<ZeContext>,
}

impl SharedEvent {
    pub(crate) fn new(context: &Arc<ZeContext>, shared: EventPage) -> Result<Self> {
        let (address, access) = (shared.page.address(), Access::ReadWrite);
        Ok(Self {
            // SAFETY: the event keeps the page mapped for longer than the registration.
            _registration: unsafe { Allocation::register(context, address, PAGE_BYTES, access) }?,
            shared,
            context: Arc::clone(context),
        })
    }

    /// Has `stream`, of the event's context, signal it after the commands so far.
    ///
    /// # Safety
    /// The event lives until the stream has done so.
    pub(crate) unsafe fn signal(&self, stream: &mut Stream) -> Result<()> {
        // The marker flushes the work's writes before the ticket can be seen.
        stream.record(false)?;
        let signal = self.shared.page.begin();
        let slot = signal.counter_address() as usize;
        let ticket = signal.ticket().to_ne_bytes();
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
        context: &Arc<ZeContext>,
    ) -> Result<Option<Signal>> {
        let signal = self.shared.page.latest();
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
        let thread = thread::Builder::new().name("ze-event-watch".into());
        thread
            .spawn(watch)
            .map_err(|error| Error::system("a new thread", error))?;
        stream.wait(latch)?;
        Ok(Some(signal))
    }
}

/// Polls at growing intervals, because a GPU's write wakes no thread.
fn await_end(signal: &Signal, context: &ZeContext) -> Result<()> {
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
        self.shared.is_complete()
    }

    fn wait(&self) -> Result<()> {
        await_end(&self.shared.page.latest(), &self.context)
    }
}

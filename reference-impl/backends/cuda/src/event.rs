//! The two kinds of event: markers in a stream, and events shared between processes.

use std::ffi::c_void;
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

use cudarc::driver::sys::{CUevent_flags, CUevent_st, CUstreamWaitValue_flags};
use memcts_backend::{Access, Event, Result};
use memcts_signals::{Awaited, EventPage, PAGE_BYTES, Signal};
use parking_lot::Mutex;

use crate::driver::{CuHandle, api, cu, is_ready};
use crate::gpu::Gpu;
use crate::stream::{self, Stream};
use crate::{host, retire};

/// A CUDA event, recorded once.
pub(crate) struct Marker {
    gpu: &'static Gpu,
    handle: CuHandle<CUevent_st>,
    /// The shared signals that the work before the marker waits for.
    pub(crate) awaited: Awaited,
}

impl Marker {
    /// Records on `stream`, whose GPU has been entered.
    pub(crate) fn record(stream: &Stream, timed: bool, awaited: Awaited) -> Result<Self> {
        let flags = if timed {
            // The epoch must come first.
            stream.gpu.epoch()?;
            CUevent_flags::CU_EVENT_DEFAULT
        } else {
            CUevent_flags::CU_EVENT_DISABLE_TIMING
        };
        let mut event = ptr::null_mut();
        // SAFETY: the call writes one handle.
        unsafe { cu!(cuEventCreate(&mut event, flags as u32)) }?;
        let marker = Self {
            gpu: stream.gpu,
            handle: CuHandle(event),
            awaited,
        };
        // SAFETY: the event and the stream are alive.
        unsafe { cu!(cuEventRecord(event, stream.raw())) }?;
        Ok(marker)
    }

    /// Holds `stream`, which may be on another GPU, until the marker is reached.
    pub(crate) fn hold(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both are alive, and the driver lets an event go while a stream waits for it.
        unsafe { cu!(cuStreamWaitEvent(stream.raw(), self.handle.0, 0)) }
    }
}

impl Event for Marker {
    fn is_complete(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        let reached = is_ready("cuEventQuery", unsafe { api::cuEventQuery(self.handle.0) })?;
        if reached {
            self.awaited.check()?;
        }
        Ok(reached)
    }

    fn wait(&self) -> Result<()> {
        self.gpu.enter()?;
        // SAFETY: the event is alive.
        unsafe { cu!(cuEventSynchronize(self.handle.0)) }?;
        retire::collect();
        self.awaited.check()
    }

    fn timestamp(&self) -> Result<u64> {
        self.gpu.enter()?;
        let (mut milliseconds, epoch) = (0.0, self.gpu.epoch()?);
        // SAFETY: both events are alive, and the call writes one number.
        unsafe { cu!(cuEventElapsedTime(&mut milliseconds, epoch, self.handle.0)) }?;
        Ok((f64::from(milliseconds) * 1e6) as u64)
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: the event is ours. The driver keeps a pending one until it is reached.
        unsafe { api::cuEventDestroy_v2(self.handle.0) };
    }
}

/// An event that each process which has it can signal, and wait for on the host or in a stream.
pub(crate) struct SharedEvent {
    pub(crate) shared: EventPage,
    /// The GPU through which the page was pinned, which happens when a stream first needs it.
    pinned_by: Mutex<Option<&'static Gpu>>,
}

impl SharedEvent {
    pub(crate) fn new(shared: EventPage) -> Self {
        let pinned_by = Mutex::new(None);
        Self { shared, pinned_by }
    }

    /// Signals after the work so far in `stream`, whose GPU has been entered.
    pub(crate) fn signal(&self, stream: &Stream) -> Result<()> {
        // On an idle stream the host signals, which saves the GPU a switch between processes.
        if stream.is_idle()? {
            let signal = self.shared.page.begin();
            signal.complete();
            signal.publish();
            return Ok(());
        }
        self.pin(stream.gpu)?;
        let signal = self.shared.page.begin();
        let (raw, counter, ticket) = (stream.raw(), signal.counter_address(), signal.ticket());
        // SAFETY: the page stays pinned while any stream is busy. The write comes after a fence.
        unsafe { cu!(cuStreamWriteValue32_v2(raw, counter, ticket, 0)) }
            .inspect_err(|_| signal.complete())?;
        // Publishing last means that a wait is always for enqueued work, so waits cannot form a
        // cycle.
        signal.publish();
        Ok(())
    }

    /// Holds `stream`, whose GPU has been entered, until the latest signal ends. Returns that
    /// signal if it has failed or yet may.
    pub(crate) fn hold(&self, stream: &Stream) -> Result<Option<Signal>> {
        let signal = self.shared.page.latest();
        match signal.is_complete() {
            Ok(true) => return Ok(None),
            Ok(false) => {}
            Err(_) => return Ok(Some(signal)),
        }
        self.pin(stream.gpu)?;
        memcts_signals::watch(&signal)?;
        let (raw, counter, ticket) = (stream.raw(), signal.counter_address(), signal.ticket());
        let at_least = CUstreamWaitValue_flags::CU_STREAM_WAIT_VALUE_GEQ as u32;
        // SAFETY: the page stays pinned while any stream is busy.
        unsafe { cu!(cuStreamWaitValue32_v2(raw, counter, ticket, at_least)) }?;
        Ok(Some(signal))
    }

    fn pin(&self, gpu: &'static Gpu) -> Result<()> {
        let mut pinned_by = self.pinned_by.lock();
        if pinned_by.is_none() {
            // SAFETY: `drop` keeps the page mapped until it is unpinned.
            unsafe { host::pin(self.shared.page.address(), PAGE_BYTES, Access::ReadWrite) }?;
            *pinned_by = Some(gpu);
        }
        Ok(())
    }
}

impl Event for SharedEvent {
    fn is_complete(&self) -> Result<bool> {
        self.shared.is_complete()
    }

    /// A GPU's write wakes nobody, so this polls: eagerly at first, as the driver's own waits do.
    fn wait(&self) -> Result<()> {
        const EAGER: Duration = Duration::from_millis(2);
        const NAP: Duration = Duration::from_micros(100);
        let (signal, start) = (self.shared.page.latest(), Instant::now());
        while !signal.is_complete()? {
            if start.elapsed() < EAGER {
                hint::spin_loop();
            } else {
                signal.release_if_abandoned();
                // Our own signal never comes if our device is lost.
                stream::all_idle()?;
                thread::sleep(NAP);
            }
        }
        retire::collect();
        Ok(())
    }
}

impl Drop for SharedEvent {
    fn drop(&mut self) {
        if let Some(gpu) = *self.pinned_by.get_mut() {
            let page = self.shared.page.clone();
            // SAFETY: the page was pinned once, and no stream uses it now.
            retire::retire(gpu, move || unsafe {
                api::cuMemHostUnregister(page.address() as *mut c_void);
            });
        }
    }
}

//! Level Zero events, each signalled once, and the pools that they are recycled through.

use std::ptr::null_mut;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::Result;
use parking_lot::Mutex;

use crate::context::Shared;
use crate::driver::{check, loader, output, ze};

/// A pool costs an allocation on every device, so it is made for many events at once.
const EVENTS_PER_POOL: u32 = 64;

/// The events of one kind in a context.
#[derive(Default)]
pub(crate) struct Stock(Mutex<Shelves>);

#[derive(Default)]
struct Shelves {
    pools: Vec<ze_event_pool_handle_t>,
    /// Events made so far, in all pools.
    made: u32,
    free: Vec<ze_event_handle_t>,
}

impl Stock {
    fn take(&self, context: &Shared, timed: bool) -> Result<ze_event_handle_t> {
        let mut shelves = self.0.lock();
        if let Some(event) = shelves.free.pop() {
            return Ok(event);
        }
        if shelves.made / EVENTS_PER_POOL == shelves.pools.len() as u32 {
            let timing = if timed {
                ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP
            } else {
                0
            };
            let pool = ze_event_pool_desc_t {
                flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE | timing,
                count: EVENTS_PER_POOL,
                ..Default::default()
            };
            // SAFETY: the context is live; no devices means all of them.
            let create = |out: &mut _| unsafe {
                ze!(zeEventPoolCreate(context.handle, &pool, 0, null_mut(), out))
            };
            shelves.pools.push(output(create)?);
        }
        // The host's scope flushes and invalidates caches, which other processes need too.
        let event = ze_event_desc_t {
            index: shelves.made % EVENTS_PER_POOL,
            signal: ZE_EVENT_SCOPE_FLAG_HOST,
            wait: ZE_EVENT_SCOPE_FLAG_HOST,
            ..Default::default()
        };
        let pool = shelves.pools[shelves.pools.len() - 1];
        // SAFETY: the pool is live, and no event has this index in it.
        let event = output(|out| unsafe { ze!(zeEventCreate(pool, &event, out)) })?;
        shelves.made += 1;
        Ok(event)
    }

    /// Destroys the events and the pools, once no marker is left.
    pub(crate) fn destroy(&mut self) {
        let shelves = std::mem::take(self.0.get_mut());
        // SAFETY: the stock is their one owner.
        unsafe {
            shelves
                .free
                .into_iter()
                .for_each(|event| _ = ze!(zeEventDestroy(event)));
            shelves
                .pools
                .into_iter()
                .for_each(|pool| _ = ze!(zeEventPoolDestroy(pool)));
        }
    }
}

/// An event in use. A stream that signals it or waits for it holds it until it has done so.
pub(crate) struct Marker {
    pub(crate) context: Arc<Shared>,
    pub(crate) handle: ze_event_handle_t,
    timed: bool,
}

impl Marker {
    pub(crate) fn new(context: &Arc<Shared>, timed: bool) -> Result<Arc<Self>> {
        let handle = context.events(timed).take(context, timed)?;
        Ok(Arc::new(Self {
            context: Arc::clone(context),
            handle,
            timed,
        }))
    }

    pub(crate) fn is_reached(&self) -> Result<bool> {
        // SAFETY: the event is live.
        match unsafe { loader().zeEventQueryStatus(self.handle) } {
            ZE_RESULT_NOT_READY => Ok(false),
            result => check("zeEventQueryStatus", result).map(|()| true),
        }
    }

    pub(crate) fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { ze!(zeEventHostSynchronize(self.handle, u64::MAX)) }
    }

    pub(crate) fn signal_from_host(&self) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { ze!(zeEventHostSignal(self.handle)) }
    }

    /// When a timed marker was reached, on its device's clock.
    pub(crate) fn ticks(&self) -> Result<u64> {
        // SAFETY: the event is live.
        let times = output(|out| unsafe { ze!(zeEventQueryKernelTimestamp(self.handle, out)) })?;
        Ok(times.global.kernelEnd)
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: the event is live, and no stream uses it now.
        unsafe {
            match ze!(zeEventHostReset(self.handle)) {
                Ok(()) => self
                    .context
                    .events(self.timed)
                    .0
                    .lock()
                    .free
                    .push(self.handle),
                Err(_) => _ = ze!(zeEventDestroy(self.handle)),
            }
        }
    }
}

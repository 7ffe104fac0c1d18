//! Level Zero events, each signalled once, and the pools that they are recycled through.

use std::ptr::null_mut;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::Result;
use parking_lot::Mutex;

use crate::context::ZeContext;
use crate::driver::{check, loader, ze, ze_get};

/// A pool costs an allocation on every device, so it is made for many events at once.
const EVENTS_PER_POOL: u32 = 64;

/// The events of one kind in a context.
#[derive(Default)]
pub(crate) struct EventStock(Mutex<Shelves>);

#[derive(Default)]
struct Shelves {
    pools: Vec<ze_event_pool_handle_t>,
    /// Events made so far, in all pools.
    made: u32,
    free: Vec<ze_event_handle_t>,
}

impl EventStock {
    fn take(&self, context: &ZeContext, timed: bool) -> Result<ze_event_handle_t> {
        let mut shelves = self.0.lock();
        if let Some(event) = shelves.free.pop() {
            return Ok(event);
        }
        if shelves.made / EVENTS_PER_POOL == shelves.pools.len() as u32 {
            let timing = timed.then_some(ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP);
            let pool = ze_event_pool_desc_t {
                flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE | timing.unwrap_or(0),
                count: EVENTS_PER_POOL,
                ..Default::default()
            };
            // SAFETY: the context is live; no devices means all of them.
            let pool = unsafe { ze_get!(zeEventPoolCreate(context.handle, &pool, 0, null_mut())) }?;
            shelves.pools.push(pool);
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
        let event = unsafe { ze_get!(zeEventCreate(pool, &event)) }?;
        shelves.made += 1;
        Ok(event)
    }

    /// Destroys the events and the pools, once no marker is left.
    pub(crate) fn destroy(&mut self) {
        let shelves = std::mem::take(self.0.get_mut());
        for event in shelves.free {
            // SAFETY: the stock is its one owner.
            _ = unsafe { ze!(zeEventDestroy(event)) };
        }
        for pool in shelves.pools {
            // SAFETY: the stock is its one owner, and its events are gone.
            _ = unsafe { ze!(zeEventPoolDestroy(pool)) };
        }
    }
}

/// An event in use. A stream that signals it or waits for it holds it until it has done so.
pub(crate) struct Marker {
    pub(crate) context: Arc<ZeContext>,
    pub(crate) handle: ze_event_handle_t,
    /// Which stock it goes back to: the timed one or the other. `None` if it is the application's.
    timed: Option<bool>,
}

impl Marker {
    pub(crate) fn new(context: &Arc<ZeContext>, timed: bool) -> Result<Arc<Self>> {
        let handle = context.events(timed).take(context, timed)?;
        Ok(Arc::new(Self {
            context: Arc::clone(context),
            handle,
            timed: Some(timed),
        }))
    }

    pub(crate) fn borrowed(context: &Arc<ZeContext>, handle: ze_event_handle_t) -> Arc<Self> {
        Arc::new(Self {
            context: Arc::clone(context),
            handle,
            timed: None,
        })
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
        let times = unsafe { ze_get!(zeEventQueryKernelTimestamp(self.handle)) }?;
        Ok(times.global.kernelEnd)
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        let Some(timed) = self.timed else { return };
        let stock = self.context.events(timed);
        // SAFETY: the event is live, and no stream uses it now.
        unsafe {
            match ze!(zeEventHostReset(self.handle)) {
                Ok(()) => stock.0.lock().free.push(self.handle),
                Err(_) => _ = ze!(zeEventDestroy(self.handle)),
            }
        }
    }
}

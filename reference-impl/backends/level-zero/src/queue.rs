//! Queues. Each has a stream on its own device, and helper streams for memory that it cannot reach.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{
    self as backend, Advice, Destination, DeviceId, Error, Event, Extent, Launch, Memory,
    PIXEL_BYTES, Pitched, Place, Rect, Result, UsmKind,
};
use memcts_signals::Awaited;
use parking_lot::Mutex;

use crate::context::ZeContext;
use crate::driver::{narrow, ze};
use crate::image::Image;
use crate::marker::Marker;
use crate::program::append_launch;
use crate::shared_event::SharedEvent;
use crate::stream::Stream;
use crate::usm::Allocation;

pub(crate) struct Queue {
    context: Arc<ZeContext>,
    device: DeviceId,
    state: Mutex<QueueState>,
}

struct QueueState {
    helpers: BTreeMap<DeviceId, Stream>,
    own: Stream,
    awaited: Awaited,
}

impl Queue {
    pub(crate) fn new(context: &Arc<ZeContext>, device: DeviceId) -> Result<Self> {
        let own = Stream::new(context, device)?;
        let state = Mutex::new(QueueState {
            helpers: BTreeMap::new(),
            own,
            awaited: Awaited::default(),
        });
        Ok(Self {
            context: Arc::clone(context),
            device,
            state,
        })
    }

    /// Has `device` run `command`, in this queue's order.
    fn run_on(
        &self,
        state: &mut QueueState,
        device: DeviceId,
        command: impl FnOnce(&mut Stream) -> Result<()>,
    ) -> Result<()> {
        if device == self.device {
            return command(&mut state.own);
        }
        let helper = match state.helpers.entry(device) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Stream::new(&self.context, device)?),
        };
        helper.wait(state.own.record(false)?)?;
        command(helper)?;
        state.own.wait(helper.record(false)?)
    }

    /// The device that should access `address`: the queue's own, or the owner if ours cannot reach
    /// it.
    fn device_for(&self, address: usize) -> Result<DeviceId> {
        Ok(match self.context.owner_of(address)? {
            Some(owner) if !self.context.machine.reaches(self.device, owner)? => owner,
            _ => self.device,
        })
    }

    /// Moves `size` bytes through host memory: one device reads them out, another writes them in.
    fn stage(
        &self,
        size: usize,
        [reader, writer]: [DeviceId; 2],
        read: impl FnOnce(&mut Stream, usize) -> Result<()>,
        write: impl FnOnce(&mut Stream, usize) -> Result<()>,
    ) -> Result<()> {
        let staging = Allocation::new(&self.context, UsmKind::Host, size, 0)?;
        let (state, address) = (&mut *self.state.lock(), staging.address());
        let moved = self
            .run_on(state, reader, |stream| read(stream, address))
            .and_then(|()| self.run_on(state, writer, |stream| write(stream, address)));
        state.own.hold(staging).and(moved)
    }
}

impl backend::Queue for Queue {
    unsafe fn copy(&self, to: Place<'_>, from: Place<'_>, size: usize) -> Result<()> {
        let (to, from) = (to.address(), from.address());
        let (writer, reader) = (self.device_for(to)?, self.device_for(from)?);
        // SAFETY: each device reaches the ranges that it is given, which the caller keeps valid.
        unsafe {
            if reader == writer {
                return self.run_on(&mut self.state.lock(), reader, |stream| {
                    stream.copy(to, from, size)
                });
            }
            self.stage(
                size,
                [reader, writer],
                |stream, host| stream.copy(host, from, size),
                |stream, host| stream.copy(to, host, size),
            )
        }
    }

    unsafe fn copy_rows(&self, to: Pitched<'_>, from: Pitched<'_>, extent: Extent) -> Result<()> {
        let (writer, reader) = (
            self.device_for(to.start.address())?,
            self.device_for(from.start.address())?,
        );
        // A slice pitch is the largest of the numbers that Level Zero takes in 32 bits.
        let fits = [to.slice_pitch, from.slice_pitch, extent.slices]
            .into_iter()
            .all(|it| narrow(it).is_ok());
        // SAFETY: as for `copy`.
        unsafe {
            if reader != writer || !fits {
                return self.copy_row_by_row(to, from, extent);
            }
            self.run_on(&mut self.state.lock(), reader, |stream| {
                stream.copy_rows(to, from, extent)
            })
        }
    }

    fn prefetch(&self, address: usize, size: usize, to: Destination) -> Result<()> {
        // Level Zero prefetches only to the list's device.
        if to != Destination::Device {
            return Ok(());
        }
        let stream = &mut self.state.lock().own;
        // SAFETY: we hold the stream's lock, and the range is shared USM of its context.
        unsafe {
            ze!(zeCommandListAppendMemoryPrefetch(
                stream.list(),
                address as _,
                size
            ))
        }
    }

    fn advise(&self, address: usize, size: usize, advice: Advice) -> Result<()> {
        let advice = match advice {
            Advice::SetReadMostly => ZE_MEMORY_ADVICE_SET_READ_MOSTLY,
            Advice::ClearReadMostly => ZE_MEMORY_ADVICE_CLEAR_READ_MOSTLY,
            Advice::SetPreferredLocation => ZE_MEMORY_ADVICE_SET_PREFERRED_LOCATION,
            Advice::ClearPreferredLocation => ZE_MEMORY_ADVICE_CLEAR_PREFERRED_LOCATION,
            _ => return Ok(()),
        };
        let (stream, device) = (
            &mut self.state.lock().own,
            self.context.machine.handle(self.device),
        );
        // SAFETY: as for `prefetch`.
        unsafe {
            ze!(zeCommandListAppendMemAdvise(
                stream.list(),
                device,
                address as _,
                size,
                advice
            ))
        }
    }

    unsafe fn fill(&self, to: Place<'_>, pattern: &[u8], size: usize) -> Result<()> {
        let (address, length) = (to.address(), pattern.len());
        let device = self.device_for(address)?;
        let longest = self.context.machine.devices[device.0]
            .max_pattern_bytes
            .max(1);
        // SAFETY: as for `copy`.
        unsafe {
            if !length.is_power_of_two() || length > longest || address % length != 0 {
                return self.fill_by_copies(to, pattern, size);
            }
            self.run_on(&mut self.state.lock(), device, |stream| {
                stream.fill(address, pattern, size)
            })
        }
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let stream = &mut self.state.lock().own;
        // SAFETY: we hold the stream's lock, and the caller answers for the arguments.
        unsafe { append_launch(stream.list(), self.device, launch) }?;
        stream.hold(Arc::clone(launch.kernel))
    }

    unsafe fn read_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        to: usize,
        row_pitch: usize,
    ) -> Result<()> {
        let image = image.downcast::<Image>()?;
        // SAFETY: the stream is of the image's device, and the caller keeps the rows valid.
        let read = |stream: &mut Stream| unsafe { stream.read_image((image, rect), to, row_pitch) };
        self.run_on(&mut self.state.lock(), image.device, read)
    }

    unsafe fn write_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        from: usize,
        row_pitch: usize,
    ) -> Result<()> {
        let image = image.downcast::<Image>()?;
        // SAFETY: as for `read_image`.
        let write =
            |stream: &mut Stream| unsafe { stream.write_image((image, rect), from, row_pitch) };
        self.run_on(&mut self.state.lock(), image.device, write)
    }

    fn copy_image(
        &self,
        to: &dyn Memory,
        to_rect: Rect,
        from: &dyn Memory,
        from_rect: Rect,
    ) -> Result<()> {
        let (to, from) = (to.downcast::<Image>()?, from.downcast::<Image>()?);
        let pitch = to_rect.width * PIXEL_BYTES;
        // SAFETY: each image is used by its own device, and `stage` keeps its memory until the end.
        unsafe {
            if to.device == from.device {
                let copy =
                    |stream: &mut Stream| stream.copy_image((to, to_rect), (from, from_rect));
                return self.run_on(&mut self.state.lock(), to.device, copy);
            }
            self.stage(
                pitch * to_rect.height,
                [from.device, to.device],
                |stream, host| stream.read_image((from, from_rect), host, pitch),
                |stream, host| stream.write_image((to, to_rect), host, pitch),
            )
        }
    }

    fn wait(&self, event: &Arc<dyn Event>) -> Result<()> {
        let state = &mut *self.state.lock();
        if let Ok(shared) = event.downcast::<SharedEvent>() {
            let signal = shared.hold(&mut state.own, &self.context)?;
            state.awaited.add(&signal);
            return Ok(());
        }
        let recorded = event.downcast::<Recorded>()?;
        if !Arc::ptr_eq(&recorded.marker.context, &self.context) {
            return Err(Error::unsupported("waiting for another context's event"));
        }
        state.awaited.add(recorded.awaited.signals());
        state.own.wait(Arc::clone(&recorded.marker))
    }

    fn record(&self, timed: bool) -> Result<Arc<dyn Event>> {
        let state = &mut *self.state.lock();
        Ok(Arc::new(Recorded {
            marker: state.own.record(timed)?,
            awaited: state.awaited.clone(),
            nanoseconds_per_tick: self.context.machine.devices[self.device.0].nanoseconds_per_tick,
        }))
    }

    fn signal(&self, event: &Arc<dyn Event>) -> Result<()> {
        let shared = event.downcast::<SharedEvent>()?;
        if !Arc::ptr_eq(&shared.context, &self.context) {
            return Err(Error::unsupported("signalling another context's event"));
        }
        let stream = &mut self.state.lock().own;
        // SAFETY: the stream holds the event from here on, whatever the result.
        let signalled = unsafe { shared.signal(stream) };
        stream.hold(Arc::clone(event)).and(signalled)
    }

    fn finish(&self) -> Result<()> {
        // Synchronising the list itself would shut other threads out of it meanwhile.
        let (marker, awaited) = {
            let state = &mut *self.state.lock();
            (state.own.record(false)?, std::mem::take(&mut state.awaited))
        };
        marker.wait()?;
        let state = &mut *self.state.lock();
        state
            .helpers
            .values_mut()
            .chain([&mut state.own])
            .for_each(Stream::release_done);
        awaited.check()
    }
}

/// A point in a queue.
pub(crate) struct Recorded {
    marker: Arc<Marker>,
    awaited: Awaited,
    nanoseconds_per_tick: u64,
}

impl Recorded {
    /// A point that the application marks itself, and that has no timestamp.
    pub(crate) fn untimed(marker: Arc<Marker>) -> Self {
        Self {
            marker,
            awaited: Awaited::default(),
            nanoseconds_per_tick: 0,
        }
    }
}

impl Event for Recorded {
    fn is_complete(&self) -> Result<bool> {
        Ok(self.marker.is_reached()? && self.awaited.check().map(|()| true)?)
    }

    fn wait(&self) -> Result<()> {
        self.marker.wait()?;
        self.awaited.check()
    }

    fn timestamp(&self) -> Result<u64> {
        Ok(self.marker.ticks()?.wrapping_mul(self.nanoseconds_per_tick))
    }
}

//! A queue: one stream, and what it waits for in other processes.

use std::sync::Arc;

use cudarc::driver::sys::{CUdevice, CUmem_advise};
use memcts_backend::{
    Advice, Destination, Event, Extent, Launch, Memory, Pitched, Place, Queue, Rect, Result,
};
use memcts_signals::Awaited;
use parking_lot::Mutex;

use crate::driver::cu;
use crate::event::{Marker, SharedEvent};
use crate::gpu::Gpu;
use crate::image::Image;
use crate::stream::Stream;
use crate::transfer::{self, CopyDirection, Transfers};
use crate::{program, retire};

/// `CU_DEVICE_CPU`, a macro that cudarc lacks.
const HOST: CUdevice = -1;

pub(crate) struct CudaQueue {
    stream: Stream,
    transfers: Transfers,
    /// Signals that the stream waits for, and those that were abandoned since the last finish.
    awaited: Mutex<Awaited>,
}

impl CudaQueue {
    /// Makes a queue on `gpu`, which has been entered.
    pub(crate) fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self {
            stream: Stream::new(gpu)?,
            transfers: Transfers::default(),
            awaited: Mutex::default(),
        })
    }

    #[inline]
    fn enter(&self) -> Result<&Stream> {
        self.stream.gpu.enter().map(|()| &self.stream)
    }
}

impl Queue for CudaQueue {
    unsafe fn copy(&self, to: Place<'_>, from: Place<'_>, size: usize) -> Result<()> {
        let (stream, to, from) = (self.enter()?, to.address(), from.address());
        // SAFETY: the caller vouches for both ranges.
        unsafe { self.transfers.copy(stream, to, from, size) }
    }

    unsafe fn copy_rows(&self, to: Pitched<'_>, from: Pitched<'_>, extent: Extent) -> Result<()> {
        // SAFETY: the caller vouches for the rows.
        unsafe {
            if !transfer::copy_rows(self.enter()?, to, from, extent)? {
                self.copy_row_by_row(to, from, extent)?;
            }
        }
        Ok(())
    }

    fn prefetch(&self, address: usize, size: usize, to: Destination) -> Result<()> {
        let stream = self.enter()?;
        let to = match to {
            Destination::Host => HOST,
            _ => stream.gpu.device,
        };
        // SAFETY: the stream is alive, and the driver checks the range.
        unsafe { cu!(cuMemPrefetchAsync(address as u64, size, to, stream.raw())) }
    }

    fn advise(&self, address: usize, size: usize, advice: Advice) -> Result<()> {
        let advice = match advice {
            Advice::SetReadMostly => CUmem_advise::CU_MEM_ADVISE_SET_READ_MOSTLY,
            Advice::ClearReadMostly => CUmem_advise::CU_MEM_ADVISE_UNSET_READ_MOSTLY,
            Advice::SetPreferredLocation => CUmem_advise::CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
            Advice::ClearPreferredLocation => CUmem_advise::CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
            _ => return Ok(()),
        };
        let device = self.enter()?.gpu.device;
        // SAFETY: the driver checks the range.
        unsafe { cu!(cuMemAdvise(address as u64, size, advice, device)) }
    }

    unsafe fn fill(&self, to: Place<'_>, pattern: &[u8], size: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe {
            if !transfer::fill(self.enter()?, to.address(), pattern, size)? {
                self.fill_by_copies(to, pattern, size)?;
            }
        }
        Ok(())
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { program::launch(self.enter()?, launch) }
    }

    unsafe fn read_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        to: usize,
        row_pitch: usize,
    ) -> Result<()> {
        let (stream, part) = (self.enter()?, (image.downcast()?, rect));
        // SAFETY: the caller vouches for the rows.
        unsafe { (self.transfers).copy_image(stream, CopyDirection::ToHost, part, to, row_pitch) }
    }

    unsafe fn write_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        from: usize,
        row_pitch: usize,
    ) -> Result<()> {
        let (stream, part) = (self.enter()?, (image.downcast()?, rect));
        // SAFETY: the caller vouches for the rows.
        unsafe {
            (self.transfers).copy_image(stream, CopyDirection::ToDevice, part, from, row_pitch)
        }
    }

    fn copy_image(
        &self,
        to: &dyn Memory,
        to_rect: Rect,
        from: &dyn Memory,
        from_rect: Rect,
    ) -> Result<()> {
        let to: &Image = to.downcast()?;
        to.copy_from(self.enter()?, to_rect, from.downcast()?, from_rect)
    }

    fn wait(&self, event: &Arc<dyn Event>) -> Result<()> {
        let stream = self.enter()?;
        if let Some(marker) = (&**event as &dyn std::any::Any).downcast_ref::<Marker>() {
            self.awaited.lock().add(marker.awaited.signals());
            return marker.hold(stream);
        }
        let signal = event.downcast::<SharedEvent>()?.hold(stream)?;
        self.awaited.lock().add(&signal);
        Ok(())
    }

    fn record(&self, timed: bool) -> Result<Arc<dyn Event>> {
        let awaited = self.awaited.lock().clone();
        Ok(Arc::new(Marker::record(self.enter()?, timed, awaited)?))
    }

    fn signal(&self, event: &Arc<dyn Event>) -> Result<()> {
        event.downcast::<SharedEvent>()?.signal(self.enter()?)
    }

    fn finish(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { cu!(cuStreamSynchronize(self.enter()?.raw())) }?;
        retire::collect();
        self.awaited.lock().take_ended().check()
    }
}

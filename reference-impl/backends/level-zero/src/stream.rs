//! An immediate command list, with what its pending commands need kept alive.

use std::any::Any;
use std::collections::VecDeque;
use std::ptr::null_mut;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{DeviceId, Extent, Pitched, Rect, Result};

use crate::context::ZeContext;
use crate::driver::{narrow, ze, ze_append, ze_get};
use crate::image::{Image, region};
use crate::marker::Marker;

/// After this many objects a stream adds a marker of its own, to learn when it may let them go.
const MAX_UNMARKED: usize = 32;

type KeptAlive = Box<dyn Any + Send>;
type ImagePart<'a> = (&'a Image, Rect);

pub(crate) struct Stream {
    context: Arc<ZeContext>,
    /// Level Zero lets one thread at a time append, which `&mut self` ensures.
    list: ze_command_list_handle_t,
    /// What the commands since the last marker use.
    unmarked: Vec<KeptAlive>,
    /// Markers, oldest first, each with what the commands just before it use.
    marked: VecDeque<(Arc<Marker>, Vec<KeptAlive>)>,
}

impl Stream {
    pub(crate) fn new(context: &Arc<ZeContext>, device: DeviceId) -> Result<Self> {
        let device = &context.machine.devices[device.0];
        let description = ze_command_queue_desc_t {
            ordinal: device.compute_ordinal,
            flags: ZE_COMMAND_QUEUE_FLAG_IN_ORDER,
            mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
            ..Default::default()
        };
        let (owner, on) = (context.handle, device.handle);
        // SAFETY: the handles are live.
        let list = unsafe { ze_get!(zeCommandListCreateImmediate(owner, on, &description)) }?;
        Ok(Self {
            context: Arc::clone(context),
            list,
            unmarked: Vec::new(),
            marked: VecDeque::new(),
        })
    }

    /// The list, for as long as the caller keeps the stream borrowed.
    pub(crate) fn list(&mut self) -> ze_command_list_handle_t {
        self.list
    }

    /// Keeps `object` until the commands so far are done.
    pub(crate) fn hold(&mut self, object: impl Any + Send) -> Result<()> {
        self.unmarked.push(Box::new(object));
        if self.unmarked.len() >= MAX_UNMARKED {
            self.record(false)?;
        }
        Ok(())
    }

    pub(crate) fn record(&mut self, timed: bool) -> Result<Arc<Marker>> {
        self.release_done();
        let marker = Marker::new(&self.context, timed)?;
        let (list, event) = (self.list, marker.handle);
        // SAFETY: the list and the event are live, and the event is held below.
        unsafe { ze!(zeCommandListAppendBarrier(list, event, 0, null_mut())) }?;
        self.marked
            .push_back((Arc::clone(&marker), std::mem::take(&mut self.unmarked)));
        Ok(marker)
    }

    pub(crate) fn wait(&mut self, marker: Arc<Marker>) -> Result<()> {
        let mut event = marker.handle;
        // SAFETY: as in `record`.
        unsafe { ze!(zeCommandListAppendWaitOnEvents(self.list, 1, &mut event)) }?;
        self.hold(marker)
    }

    pub(crate) fn release_done(&mut self) {
        let is_done = |(marker, _): &mut (Arc<Marker>, _)| marker.is_reached() == Ok(true);
        while self.marked.pop_front_if(is_done).is_some() {}
    }

    /// # Safety
    /// The stream's device reaches both ranges, which stay valid until the command is done.
    pub(crate) unsafe fn copy(&mut self, to: usize, from: usize, size: usize) -> Result<()> {
        let (list, to, from) = (self.list, to as _, from as _);
        // SAFETY: the caller's promise.
        unsafe { ze_append!(zeCommandListAppendMemoryCopy(list, to, from, size)) }
    }

    /// # Safety
    /// As for [`copy`](Self::copy).
    pub(crate) unsafe fn copy_rows(
        &mut self,
        to: Pitched<'_>,
        from: Pitched<'_>,
        extent: Extent,
    ) -> Result<()> {
        let region = &ze_copy_region_t {
            width: narrow(extent.bytes)?,
            height: narrow(extent.rows)?,
            depth: narrow(extent.slices)?,
            ..Default::default()
        };
        let (list, target, source) = (
            self.list,
            to.start.address() as _,
            from.start.address() as _,
        );
        let (to_row, to_slice) = (narrow(to.row_pitch)?, narrow(to.slice_pitch)?);
        let (from_row, from_slice) = (narrow(from.row_pitch)?, narrow(from.slice_pitch)?);
        // SAFETY: the caller's promise.
        unsafe {
            ze_append!(zeCommandListAppendMemoryCopyRegion(
                list, target, region, to_row, to_slice, source, region, from_row, from_slice
            ))
        }
    }

    /// # Safety
    /// As for [`copy`](Self::copy).
    pub(crate) unsafe fn fill(&mut self, to: usize, pattern: &[u8], size: usize) -> Result<()> {
        let (list, to, length, bytes) =
            (self.list, to as _, pattern.len(), pattern.as_ptr().cast());
        // SAFETY: the caller's promise; the driver copies the pattern before it returns.
        unsafe { ze_append!(zeCommandListAppendMemoryFill(list, to, bytes, length, size)) }
    }

    /// # Safety
    /// The image is on the stream's device, and the rows stay valid until the command is done.
    pub(crate) unsafe fn read_image(
        &mut self,
        (image, rect): ImagePart<'_>,
        to: usize,
        pitch: usize,
    ) -> Result<()> {
        let (list, image, region, pitch) = (self.list, image.handle, region(rect)?, narrow(pitch)?);
        // SAFETY: the caller's promise.
        unsafe {
            ze_append!(zeCommandListAppendImageCopyToMemoryExt(
                list, to as _, image, &region, pitch, 0
            ))
        }
    }

    /// # Safety
    /// As for [`read_image`](Self::read_image).
    pub(crate) unsafe fn write_image(
        &mut self,
        (image, rect): ImagePart<'_>,
        from: usize,
        pitch: usize,
    ) -> Result<()> {
        let (list, image, region, pitch) = (self.list, image.handle, region(rect)?, narrow(pitch)?);
        // SAFETY: the caller's promise.
        unsafe {
            ze_append!(zeCommandListAppendImageCopyFromMemoryExt(
                list, image, from as _, &region, pitch, 0
            ))
        }
    }

    /// Both images must be on the stream's device.
    pub(crate) fn copy_image(&mut self, to: ImagePart<'_>, from: ImagePart<'_>) -> Result<()> {
        let (to_region, from_region) = (&region(to.1)?, &region(from.1)?);
        let (list, to, from) = (self.list, to.0.handle, from.0.handle);
        // SAFETY: the handles are live, and the front keeps both images until the command is done.
        unsafe {
            ze_append!(zeCommandListAppendImageCopyRegion(
                list,
                to,
                from,
                to_region,
                from_region
            ))
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: this is the list's one owner, and it is idle once synchronised.
        unsafe {
            _ = ze!(zeCommandListHostSynchronize(self.list, u64::MAX));
            _ = ze!(zeCommandListDestroy(self.list));
        }
    }
}

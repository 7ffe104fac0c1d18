//! An immediate command list, with what its pending commands need kept alive.

use std::any::Any;
use std::collections::VecDeque;
use std::ptr::null_mut;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{DeviceId, Result};

use crate::context::Shared;
use crate::driver::{output, ze};
use crate::marker::Marker;

/// After this many objects a stream adds a marker of its own, to learn when it may let them go.
const MAX_UNMARKED: usize = 32;

type Held = Box<dyn Any + Send>;

pub(crate) struct Stream {
    context: Arc<Shared>,
    /// Level Zero lets one thread at a time append, which `&mut self` ensures.
    list: ze_command_list_handle_t,
    /// What the commands since the last marker use.
    unmarked: Vec<Held>,
    /// Markers, oldest first, each with what the commands just before it use.
    marked: VecDeque<(Arc<Marker>, Vec<Held>)>,
}

impl Stream {
    pub(crate) fn new(context: &Arc<Shared>, device: DeviceId) -> Result<Self> {
        let device = &context.machine.devices[device.0];
        let description = ze_command_queue_desc_t {
            ordinal: device.compute_ordinal,
            flags: ZE_COMMAND_QUEUE_FLAG_IN_ORDER,
            mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
            ..Default::default()
        };
        // SAFETY: the handles are live.
        let list = output(|out| unsafe {
            ze!(zeCommandListCreateImmediate(
                context.handle,
                device.handle,
                &description,
                out
            ))
        })?;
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
        // SAFETY: the list and the event are live, and the event is held below.
        unsafe {
            ze!(zeCommandListAppendBarrier(
                self.list,
                marker.handle,
                0,
                null_mut()
            ))
        }?;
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
        let none = ze_event_handle_t::NULL;
        // SAFETY: the caller's promise.
        unsafe {
            ze!(zeCommandListAppendMemoryCopy(
                self.list,
                to as _,
                from as _,
                size,
                none,
                0,
                null_mut()
            ))
        }
    }

    /// # Safety
    /// As for [`copy`](Self::copy).
    pub(crate) unsafe fn fill(&mut self, to: usize, pattern: &[u8], size: usize) -> Result<()> {
        let (length, pattern, none) = (
            pattern.len(),
            pattern.as_ptr().cast(),
            ze_event_handle_t::NULL,
        );
        // SAFETY: the caller's promise; the driver copies the pattern before it returns.
        unsafe {
            ze!(zeCommandListAppendMemoryFill(
                self.list,
                to as _,
                pattern,
                length,
                size,
                none,
                0,
                null_mut()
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

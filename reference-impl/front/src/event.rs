//! Events: of a command, reusable, or shared between processes.

use std::sync::Arc;

use memcts_backend::{self as backend, ErrorKind};
use parking_lot::Mutex;
use ur_sys::*;

use crate::context::Context;
use crate::error::Result;
use crate::handle::Ref;
use crate::lane::Lane;
use crate::stream::Ticket;

type Marker = Arc<dyn backend::Event>;

/// Where an event came from.
pub enum Origin {
    /// A command made it.
    Command,
    /// `urEventCreateExp`.
    Reusable,
    /// `urEventCreateExp` with the IPC flag.
    Exportable(Marker),
    /// `urIPCOpenEventHandleExp`.
    Opened(Marker),
    /// `urEventCreateWithNativeHandle`.
    Native(Marker),
}

/// The command of this process that last signalled an event.
#[derive(Clone)]
pub struct Signal {
    pub queue: ur_queue_handle_t,
    pub command: ur_command_t,
    pub ticket: Ticket,
    /// A timed marker before the command, if it is profiled.
    pub start: Option<Marker>,
    /// A marker after it. A shared event needs one only for its timestamp.
    pub end: Option<Marker>,
}

/// An event. One that nothing has signalled counts as complete.
pub struct Event {
    pub origin: Origin,
    pub profiled: bool,
    last: Mutex<Option<Signal>>,
    pub context: Ref<Context>,
}

impl Event {
    pub fn new(context: &Ref<Context>, origin: Origin, profiled: bool) -> Self {
        Self {
            origin,
            profiled,
            last: Mutex::new(None),
            context: context.clone(),
        }
    }

    pub fn is_reusable(&self) -> bool {
        !matches!(self.origin, Origin::Command | Origin::Native(_))
    }

    pub fn last_signal(&self) -> Option<Signal> {
        self.last.lock().clone()
    }

    fn shared(&self) -> Option<&Marker> {
        match &self.origin {
            Origin::Exportable(shared) | Origin::Opened(shared) | Origin::Native(shared) => {
                Some(shared)
            }
            Origin::Command | Origin::Reusable => None,
        }
    }

    /// Makes the event complete when the steps that are now in `lane` are done.
    pub fn signal(&self, lane: &Lane<'_>, mut signal: Signal) -> Result {
        let timed = signal.start.is_some();
        if timed || self.shared().is_none() {
            signal.end = Some(lane.record(timed)?);
        }
        if let Some(shared) = self.shared() {
            lane.signal(shared)?;
        }
        *self.last.lock() = Some(signal);
        Ok(())
    }

    /// The backend's object to wait for, and the command that is done when that wait ends.
    fn awaited(&self) -> Option<(Marker, Option<Ticket>)> {
        if let Some(shared) = self.shared() {
            // Its latest signal may be another process's, which says nothing of our queues.
            return Some((Arc::clone(shared), None));
        }
        let Signal { end, ticket, .. } = self.last_signal()?;
        Some((end?, Some(ticket)))
    }

    /// Holds the later steps of `lane` until the event is complete.
    pub fn hold(&self, lane: &Lane<'_>) -> Result {
        let queue = lane.queue;
        match self.awaited() {
            Some((marker, _)) if queue.device.shares_platform_with(&self.context.devices[0]) => {
                lane.hold_behind(&marker)
            }
            _ => self.wait(),
        }
    }

    pub fn wait(&self) -> Result {
        if let Some((marker, ticket)) = self.awaited() {
            marker.wait()?;
            ticket.inspect(Ticket::mark_done);
        }
        Ok(())
    }

    pub fn status(&self) -> Result<ur_event_status_t> {
        match self
            .awaited()
            .map_or(Ok(true), |(marker, _)| marker.is_complete())
        {
            Ok(true) => Ok(UR_EVENT_STATUS_COMPLETE),
            Ok(false) => Ok(UR_EVENT_STATUS_SUBMITTED),
            Err(error) => match error.kind {
                ErrorKind::ProducerDied => Ok(UR_EVENT_STATUS_ERROR),
                _ => Err(error.into()),
            },
        }
    }
}

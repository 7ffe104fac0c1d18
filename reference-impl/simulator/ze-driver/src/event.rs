//! Level Zero's two kinds of event.

use std::time::Duration;

use level_zero_sys::*;
use memcts_soft_device::{self as soft, Fault, Status, Timestamps};
use parking_lot::{Condvar, Mutex};

use crate::handle::object;
use crate::refusal::Outcome;

pub enum Event {
    /// Stands for its latest signal. A wait is tied to that signal when it is appended.
    Counter(soft::Event),
    /// Set and reset explicitly. A wait looks at it when the queue gets there.
    Flag(Flag),
}
object!(Event, ze_event_handle_t);

impl Event {
    pub fn wait_for(&self, limit: Duration) -> Status {
        match self {
            Self::Counter(event) => event.fence().wait_for(limit),
            Self::Flag(flag) => flag.wait_for(limit),
        }
    }

    pub fn timestamps(&self) -> Option<Timestamps> {
        match self {
            Self::Counter(event) => event.fence().timestamps(),
            Self::Flag(flag) => flag.state.lock().and_then(Result::ok),
        }
    }

    /// For what only a flag can do.
    pub fn flag(&self) -> Outcome<&Flag> {
        match self {
            Self::Counter(_) => Err(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE.into()),
            Self::Flag(flag) => Ok(flag),
        }
    }

    /// For what only a counter can do.
    pub fn counter(&self) -> Outcome<&soft::Event> {
        match self {
            Self::Counter(event) => Ok(event),
            Self::Flag(_) => Err(ZE_RESULT_ERROR_INVALID_ARGUMENT.into()),
        }
    }
}

#[derive(Default)]
pub struct Flag {
    state: Mutex<Option<Result<Timestamps, Fault>>>,
    changed: Condvar,
}

impl Flag {
    /// `fault` is what lost the device on which the work ran.
    pub fn set(&self, fault: Option<Fault>) {
        let now = soft::now();
        *self.state.lock() = Some(fault.map_or(
            Ok(Timestamps {
                submitted: now,
                started: now,
                ended: now,
            }),
            Err,
        ));
        self.changed.notify_all();
    }

    pub fn reset(&self) {
        *self.state.lock() = None;
    }

    fn wait_for(&self, limit: Duration) -> Status {
        let mut state = self.state.lock();
        self.changed
            .wait_while_for(&mut state, |state| state.is_none(), limit);
        match *state {
            None => Status::Pending,
            Some(Ok(_)) => Status::Complete,
            Some(Err(fault)) => Status::Failed(fault),
        }
    }
}

//! Cases that block behind a closed gate, and libraries whose queues have quirks.

use std::process::{self, Command};
use std::sync::Arc;
use std::time::Duration;

use memcts_fixtures::{Device, Failure, Outcome, Peer, Size, expect};
use memcts_harness::case;
use ur_sys::*;

use super::{PROMISE, is_first, log};

/// Closes a gate, makes a blocking copy behind it if `blocks`, and has a check of its own that the
/// gate is still closed.
fn check_behind_a_gate(gpu: &Device, blocks: bool) -> Outcome {
    log("attempts", String::new());
    let memory = gpu.device_usm(Size::PAGE)?;
    let gate = gpu.queue().gate()?;
    let marker = gpu.queue().marker(&[])?;
    if blocks {
        gpu.upload(&memory, &[0; 4])?;
    }
    expect!(
        marker.status()? != UR_EVENT_STATUS_COMPLETE,
        "the marker is complete"
    );
    gate.open()
}

/// Blocks only where the library does.
#[case(rule = PROMISE, needs = [Gate])]
fn holds(gpu: &Device) -> Outcome {
    check_behind_a_gate(gpu, false)
}

/// Blocks in another process, every time.
#[case(rule = PROMISE, needs = [Gate])]
fn blocks(peer: &Peer) -> Outcome {
    check_behind_a_gate(peer, true)
}

/// Blocks once per sandbox.
#[case(rule = PROMISE, needs = [Gate])]
fn stumbles(gpu: &Device) -> Outcome {
    check_behind_a_gate(gpu, is_first("stumbled"))
}

/// Fails while its gate holds, and blocks on the way out.
#[case(rule = PROMISE, needs = [Gate])]
fn fails_first(gpu: &Device) -> Outcome {
    let (memory, _gate) = (gpu.device_usm(Size::PAGE)?, gpu.queue().gate()?);
    let failure = Failure::new("found in time");
    gpu.upload(&memory, &[0; 4])?;
    Err(failure)
}

/// Blocks where it says that it may.
#[case(rule = PROMISE, needs = [Gate])]
fn may_block(gpu: &Device) -> Outcome {
    let (memory, gate) = (gpu.device_usm(Size::PAGE)?, gpu.queue().gate()?);
    gate.open_after(|| gpu.upload(&memory, &[0; 4]))
}

/// Makes queues here and in another process, one of them with a mode of its own.
#[case(rule = PROMISE)]
fn makes_queues(gpu: &Device, peer: &Peer) -> Outcome {
    peer.new_queue()?;
    gpu.new_queue_with(UR_QUEUE_FLAG_PRIORITY_LOW)?;
    gpu.new_queue_with(UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE)?;
    Err(Failure::new("for the sake of a rerun line"))
}

/// How a library departs from the one beneath.
#[derive(Clone, Copy, PartialEq)]
pub enum Quirk {
    /// A flush waits for the queue.
    FlushFinishes,
    /// The process is suspended for a while in each call that enqueues a marker.
    Suspended,
    /// It logs the flags of each new queue.
    LogsQueues,
    /// Host USM has only these flags.
    HostUsm(u32),
}

pub struct Quirky(pub Arc<dyn Api>, pub Quirk);

impl Api for Quirky {
    fn beneath(&self) -> Option<&dyn Api> {
        Some(&*self.0)
    }

    unsafe fn urQueueCreate(
        &self,
        context: ur_context_handle_t,
        device: ur_device_handle_t,
        properties: *const ur_queue_properties_t,
        queue: *mut ur_queue_handle_t,
    ) -> ur_result_t {
        // SAFETY: the caller's arguments go on as they are, and the fixtures always give properties.
        unsafe {
            if self.1 == Quirk::LogsQueues {
                log("queues", (*properties).flags.to_string());
            }
            self.0.urQueueCreate(context, device, properties, queue)
        }
    }

    unsafe fn urQueueFlush(&self, queue: ur_queue_handle_t) -> ur_result_t {
        // SAFETY: the caller's argument goes on as it is.
        unsafe {
            match self.1 {
                Quirk::FlushFinishes => self.0.urQueueFinish(queue),
                _ => self.0.urQueueFlush(queue),
            }
        }
    }

    unsafe fn urEnqueueEventsWait(
        &self,
        queue: ur_queue_handle_t,
        count: u32,
        list: *const ur_event_handle_t,
        event: *mut ur_event_handle_t,
    ) -> ur_result_t {
        if self.1 == Quirk::Suspended {
            // The call is under way for a tick or two on both sides of the suspension.
            let script = "sleep 0.05; kill -STOP $0; sleep 0.4; kill -CONT $0";
            let pid = process::id().to_string();
            let status = Command::new("sh").args(["-c", script, &pid]).status();
            assert!(status.unwrap().success());
            std::thread::sleep(Duration::from_millis(30));
        }
        // SAFETY: the caller's arguments go on as they are.
        unsafe { self.0.urEnqueueEventsWait(queue, count, list, event) }
    }

    unsafe fn urDeviceGetInfo(
        &self,
        device: ur_device_handle_t,
        query: ur_device_info_t,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> ur_result_t {
        // SAFETY: the caller's arguments go on as they are, and this query answers with flags.
        unsafe {
            let result = self.0.urDeviceGetInfo(device, query, size, value, size_out);
            if let (Quirk::HostUsm(flags), UR_DEVICE_INFO_USM_HOST_SUPPORT) = (self.1, query)
                && !value.is_null()
            {
                value.cast::<u32>().write_unaligned(flags);
            }
            result
        }
    }
}

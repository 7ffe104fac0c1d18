//! Events.

use super::prelude::*;
use crate::event::{Event, Origin};
use crate::queue::events;

pub fn urEventCreateExp(
    context: Ref<Context>,
    device: Ref<Device>,
    description: &ur_exp_event_desc_t,
    out: Out<ur_event_handle_t>,
) -> Result {
    ensure_known(description.flags, UR_EXP_EVENT_FLAGS_MASK)?;
    let id = context.member(&device)?;
    let profiled = has(description.flags, UR_EXP_EVENT_FLAG_ENABLE_PROFILING);
    let origin = if has(description.flags, UR_EXP_EVENT_FLAG_IPC_EXP) {
        ensure(
            !profiled,
            UR_RESULT_ERROR_INVALID_VALUE,
            "an IPC event cannot be profiled",
        )?;
        device.require(|has| has.ipc_event)?;
        Origin::Exportable(context.driver.create_shared_event(id)?)
    } else {
        if profiled {
            device.require(|has| has.timestamps)?;
        }
        Origin::Reusable
    };
    Event::new(&context, origin, profiled).publish_to(out)
}

pub fn urEventCreateWithNativeHandle(
    native: ur_native_handle_t,
    context: Ref<Context>,
    properties: Option<&ur_event_native_properties_t>,
    out: Out<ur_event_handle_t>,
) -> Result {
    ensure(
        native != 0 && !properties.is_some_and(|it| it.isNativeHandleOwned),
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "only an event that the application makes and keeps can be wrapped",
    )?;
    // SAFETY: the entry point's contract is the backend's.
    let origin = Origin::Native(unsafe { context.driver.borrow_event(native) }?);
    Event::new(&context, origin, false).publish_to(out)
}

pub fn urEventWait(count: u32, list: List<ur_event_handle_t>) -> Result {
    ensure(
        count != 0,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the list of events is empty",
    )?;
    events(count, &list, UR_RESULT_ERROR_INVALID_EVENT)?
        .iter()
        .try_for_each(|event| event.wait())
}

pub fn urEventGetInfo(event: Ref<Event>, query: ur_event_info_t, reply: Reply) -> Result {
    match query {
        UR_EVENT_INFO_COMMAND_EXECUTION_STATUS => reply.value(event.status()?),
        UR_EVENT_INFO_REFERENCE_COUNT => reply.value(event.references()),
        UR_EVENT_INFO_CONTEXT => reply.value(event.context.handle()),
        UR_EVENT_INFO_COMMAND_QUEUE => reply.value(
            event
                .last_signal()
                .map_or(ur_queue_handle_t::NULL, |last| last.queue),
        ),
        UR_EVENT_INFO_COMMAND_TYPE => reply.value(
            event
                .last_signal()
                .map_or(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, |last| last.command),
        ),
        _ => unanswered(query.name()),
    }
}

pub fn urEventGetProfilingInfo(
    event: Ref<Event>,
    query: ur_profiling_info_t,
    reply: Reply,
) -> Result {
    let (start, end) = (event
        .last_signal()
        .and_then(|last| last.start.zip(last.end)))
    .or_code(
        UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
        "no profiled command has signalled the event",
    )?;
    let marker = match query {
        UR_PROFILING_INFO_COMMAND_START => start,
        UR_PROFILING_INFO_COMMAND_END | UR_PROFILING_INFO_COMMAND_COMPLETE => end,
        _ => return unanswered(query.name()),
    };
    marker.wait()?;
    reply.value(marker.timestamp()?)
}

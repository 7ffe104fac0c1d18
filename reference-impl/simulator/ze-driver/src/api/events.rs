//! Events, their pools, and their IPC handles.

use std::os::fd::AsRawFd;

use super::prelude::*;
use crate::event::Flag;
use crate::ipc::{IpcHandle, Kind};

pub struct EventPool {
    capacity: u32,
    counter_based: bool,
}
object!(EventPool, ze_event_pool_handle_t);

pub fn zeEventPoolCreate(
    _: Handle<Context>,
    desc: Chained<ze_event_pool_desc_t>,
    count: u32,
    devices: Array<ze_device_handle_t>,
    pool: &mut ze_event_pool_handle_t,
) -> Outcome {
    devices.handles::<Device>(count)?;
    require(desc.count > 0, ZE_RESULT_ERROR_INVALID_SIZE)?;
    require(
        desc.flags & ZE_EVENT_POOL_FLAG_IPC == 0,
        ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
    )?;
    let counter_based = desc
        .extension::<ze_event_pool_counter_based_exp_desc_t>()
        .is_some();
    publish(
        EventPool {
            capacity: desc.count,
            counter_based,
        },
        pool,
    )
}

pub fn zeEventPoolDestroy(pool: Handle<EventPool>) -> Outcome {
    pool.destroy()
}

pub fn zeEventCreate(
    pool: Handle<EventPool>,
    desc: &ze_event_desc_t,
    event: &mut ze_event_handle_t,
) -> Outcome {
    require(desc.index < pool.capacity, ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    let created = if pool.counter_based {
        Event::Counter(soft::Event::private())
    } else {
        Event::Flag(Flag::default())
    };
    publish(created, event)
}

pub fn zeEventCounterBasedCreate(
    _: Handle<Context>,
    _: Handle<Device>,
    desc: Option<&ze_event_counter_based_desc_t>,
    event: &mut ze_event_handle_t,
) -> Outcome {
    let flags = desc.map_or(0, |desc| desc.flags);
    if flags & ZE_EVENT_COUNTER_BASED_FLAG_IPC == 0 {
        return publish(Event::Counter(soft::Event::private()), event);
    }
    let timestamps =
        ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP | ZE_EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP;
    require(flags & timestamps == 0, ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    publish(Event::Counter(soft::Event::shareable()?), event)
}

pub fn zeEventDestroy(event: Handle<Event>) -> Outcome {
    event.destroy()
}

pub fn zeEventHostSignal(event: Handle<Event>) -> Outcome {
    event.flag().map(|flag| flag.set(None))
}

pub fn zeEventHostReset(event: Handle<Event>) -> Outcome {
    event.flag().map(Flag::reset)
}

pub fn zeEventHostSynchronize(event: Handle<Event>, timeout: u64) -> Outcome {
    completion(event.wait_for(limit(timeout)))
}

pub fn zeEventQueryStatus(event: Handle<Event>) -> Outcome {
    zeEventHostSynchronize(event, 0)
}

pub fn zeEventQueryKernelTimestamp(
    event: Handle<Event>,
    result: &mut ze_kernel_timestamp_result_t,
) -> Outcome {
    let times = event.timestamps().ok_or(ZE_RESULT_NOT_READY)?;
    let data = ze_kernel_timestamp_data_t {
        kernelStart: times.started,
        kernelEnd: times.ended,
    };
    *result = ze_kernel_timestamp_result_t {
        global: data,
        context: data,
    };
    Ok(())
}

/// The handle names the event's own descriptor, so it lasts as long as the event.
pub fn zeEventCounterBasedGetIpcHandle(
    event: Handle<Event>,
    handle: &mut ze_ipc_event_counter_based_handle_t,
) -> Outcome {
    let event = event.counter()?;
    let descriptor = event.export()?.as_raw_fd();
    let only_signal = if Driver::get()?.options.one_way_events {
        event
            .latest_signal()
            .ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?
    } else {
        0
    };
    handle.data = IpcHandle {
        descriptor,
        process: std::process::id(),
        detail: only_signal,
    }
    .encode(Kind::Event);
    Ok(())
}

pub fn zeEventCounterBasedOpenIpcHandle(
    _: Handle<Context>,
    handle: ze_ipc_event_counter_based_handle_t,
    event: &mut ze_event_handle_t,
) -> Outcome {
    let handle = IpcHandle::decode(&handle.data, Kind::Event)?;
    let opened = match handle.detail {
        0 => soft::Event::import(handle.fetch()?),
        only_signal => soft::Event::import_signal(handle.fetch()?, only_signal),
    };
    publish(Event::Counter(opened?), event)
}

pub use zeEventDestroy as zeEventCounterBasedCloseIpcHandle;

//! Commands that move memory or order other commands.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use soft::{Strided, Work};

use super::CommandList;
use super::prelude::*;
use crate::command::Command;

pub fn zeCommandListAppendBarrier(
    list: Handle<CommandList>,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    list.append(Command::default(), signal, wait_count, waits)
}

pub fn zeCommandListAppendSignalEvent(list: Handle<CommandList>, event: Handle<Event>) -> Outcome {
    list.push(Command {
        signal: Some(event),
        ..Command::default()
    })
}

pub fn zeCommandListAppendWaitOnEvents(
    list: Handle<CommandList>,
    count: u32,
    events: Array<ze_event_handle_t>,
) -> Outcome {
    list.append(Command::default(), None, count, events)
}

pub fn zeCommandListAppendEventReset(list: Handle<CommandList>, event: Handle<Event>) -> Outcome {
    require(event.flag().is_ok(), ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    let reset = move || {
        if let Event::Flag(flag) = &*event {
            flag.reset();
        }
        Ok(())
    };
    list.push(Command::new(Work::Call(Arc::new(reset)), &[]))
}

pub fn zeCommandListAppendWriteGlobalTimestamp(
    list: Handle<CommandList>,
    to: Address,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    // The destination may be device memory, which only a copy reaches.
    let register = Arc::new(AtomicU64::new(0));
    let copy = Work::Copy {
        to,
        from: register.as_ptr() as Address,
        size: size_of::<u64>(),
    };
    let mut command = Command {
        keep_alive: vec![register.clone()],
        ..Command::new(copy, &[to])
    };
    let read_clock = move || {
        register.store(soft::now(), Ordering::Relaxed);
        Ok(())
    };
    command.steps.insert(0, Work::Call(Arc::new(read_clock)));
    list.append(command, signal, wait_count, waits)
}

pub fn zeCommandListAppendMemoryCopy(
    list: Handle<CommandList>,
    to: Address,
    from: Address,
    size: usize,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    list.append(
        Command::new(Work::Copy { to, from, size }, &[to, from]),
        signal,
        wait_count,
        waits,
    )
}

pub fn zeCommandListAppendMemoryCopyFromContext(
    list: Handle<CommandList>,
    to: Address,
    _: Handle<Context>,
    from: Address,
    size: usize,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    zeCommandListAppendMemoryCopy(list, to, from, size, signal, wait_count, waits)
}

pub fn zeCommandListAppendMemoryFill(
    list: Handle<CommandList>,
    to: Address,
    pattern: Array<u8>,
    pattern_size: usize,
    size: usize,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    require(pattern_size.is_power_of_two(), ZE_RESULT_ERROR_INVALID_SIZE)?;
    let fill = Work::Fill {
        to,
        pattern: pattern.first(pattern_size)?.into(),
        size,
    };
    list.append(Command::new(fill, &[to]), signal, wait_count, waits)
}

pub fn zeCommandListAppendMemoryCopyRegion(
    list: Handle<CommandList>,
    to: Address,
    to_region: &ze_copy_region_t,
    to_pitch: u32,
    to_slice_pitch: u32,
    from: Address,
    from_region: &ze_copy_region_t,
    from_pitch: u32,
    from_slice_pitch: u32,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    let side = |address, region: &ze_copy_region_t, row_pitch: u32, slice_pitch: u32| {
        let whole = Strided {
            address,
            row_pitch: row_pitch as usize,
            slice_pitch: slice_pitch as usize,
        };
        whole.at([region.originX, region.originY, region.originZ].map(|origin| origin as usize))
    };
    // A depth of zero means a copy in two dimensions.
    let extent = |region: &ze_copy_region_t| {
        [region.width, region.height, region.depth.max(1)].map(|length| length as usize)
    };
    require(
        extent(to_region) == extent(from_region),
        ZE_RESULT_ERROR_INVALID_ARGUMENT,
    )?;
    let copy = Work::CopyRegion {
        to: side(to, to_region, to_pitch, to_slice_pitch),
        from: side(from, from_region, from_pitch, from_slice_pitch),
        extent: extent(from_region),
    };
    list.append(Command::new(copy, &[to, from]), signal, wait_count, waits)
}

/// A hint, and nothing migrates here.
pub fn zeCommandListAppendMemoryPrefetch(
    _: Handle<CommandList>,
    _: Address,
    _size: usize,
) -> Outcome {
    Ok(())
}

/// A hint, and nothing migrates here.
pub fn zeCommandListAppendMemAdvise(
    _: Handle<CommandList>,
    _: Handle<Device>,
    _: Address,
    _size: usize,
    advice: ze_memory_advice_t,
) -> Outcome {
    let is_known = advice <= ZE_MEMORY_ADVICE_CLEAR_SYSTEM_MEMORY_PREFERRED_LOCATION;
    require(
        is_known || Driver::get()?.options.ignore_unknown_advice,
        ZE_RESULT_ERROR_INVALID_ENUMERATION,
    )
}

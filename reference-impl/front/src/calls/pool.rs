//! Pools of USM, and allocation and free as commands of a queue.
//!
//! A pool keeps no memory in reserve. Each of its allocations is one of the backend's, so a use
//! after free is as visible as it is without a pool.

use std::sync::Arc;

use memcts_backend::UsmKind;

use super::prelude::*;
use super::usm::{allocate_region, ensure_available};
use crate::regions::Source;

/// A pool.
pub struct Pool {
    pub(super) zeroes: bool,
    context: Ref<Context>,
}

impl Pool {
    /// The pool that an optional handle names, which must be of `context`.
    pub(super) fn optional(
        handle: ur_usm_pool_handle_t,
        context: &Ref<Context>,
    ) -> Result<Option<Ref<Self>>> {
        if handle.is_null() {
            return Ok(None);
        }
        let pool = Self::find(handle)?;
        ensure(
            Arc::ptr_eq(&pool.context, context),
            UR_RESULT_ERROR_INVALID_CONTEXT,
            "the pool belongs to another context",
        )?;
        Ok(Some(pool))
    }
}

pub fn urUSMPoolCreate(
    context: Ref<Context>,
    description: Out<ur_usm_pool_desc_t>,
    out: Out<ur_usm_pool_handle_t>,
) -> Result {
    let flags = description.get().flags;
    ensure_known(flags, UR_USM_POOL_FLAGS_MASK)?;
    let zeroes = has(flags, UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK);
    Pool { zeroes, context }.publish_to(out)
}

pub fn urUSMPoolGetInfo(pool: Ref<Pool>, query: ur_usm_pool_info_t, reply: Reply) -> Result {
    match query {
        UR_USM_POOL_INFO_REFERENCE_COUNT => reply.value(pool.references()),
        UR_USM_POOL_INFO_CONTEXT => reply.value(pool.context.handle()),
        _ => unanswered(query.name()),
    }
}

/// The memory exists at once, which is never too early.
pub fn urEnqueueUSMDeviceAllocExp(
    queue: Ref<Queue>,
    pool: ur_usm_pool_handle_t,
    size: usize,
    properties: Option<&ur_exp_async_usm_alloc_properties_t>,
    count: u32,
    list: List<ur_event_handle_t>,
    out: Out<*mut c_void>,
    event: Option<Out<ur_event_handle_t>>,
) -> Result {
    ensure_known(
        properties.map_or(0, |it| it.flags),
        UR_EXP_ASYNC_USM_ALLOC_FLAGS_MASK,
    )?;
    ensure_available(&queue.device, |has| has.device_usm, size)?;
    let command = Command::new(
        &queue,
        UR_COMMAND_ENQUEUE_USM_DEVICE_ALLOC_EXP,
        Events(count, list, event),
    )?;
    let region = allocate_region(
        &queue.context,
        UsmKind::Device(queue.device.id),
        pool,
        size,
        0,
    )?;
    command.run(|_| Ok(()))?;
    let address = region.range.start;
    queue.context.regions.add(region);
    out.set(address as *mut c_void)
}

/// The pointer stops being an allocation at once, and its memory lasts until the command is done.
pub fn urEnqueueUSMFreeExp(
    queue: Ref<Queue>,
    pool: ur_usm_pool_handle_t,
    Address(pointer): Address,
    events: Events,
) -> Result {
    let context = &queue.context;
    Pool::optional(pool, context)?;
    let command = Command::new(&queue, UR_COMMAND_ENQUEUE_USM_FREE_EXP, events)?;
    let region = context.regions.forget(pointer, Source::Allocated).or_code(
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "the pointer is not the start of an allocation of this context",
    )?;
    let enqueued = command.run(|lane| {
        context
            .retired
            .add(lane.record(false)?, Arc::clone(&region));
        Ok(())
    });
    match enqueued {
        Ok(_) => context.exports.revoke(pointer),
        // Nothing was freed, and commands may still use the memory.
        Err(_) => context.regions.add(region),
    }
    enqueued.map(drop)
}

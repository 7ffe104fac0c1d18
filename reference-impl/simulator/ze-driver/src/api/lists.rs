//! Command lists, command queues and their fences.

use std::sync::Arc;

use parking_lot::Mutex;

use super::prelude::*;
use crate::command::{Command, Engine};
use crate::overlap::Order;

pub enum CommandList {
    Immediate(Arc<Engine>, Order),
    Regular(Mutex<Vec<Command>>, Order),
}
object!(CommandList, ze_command_list_handle_t);

pub struct CommandQueue(Arc<Engine>);
object!(CommandQueue, ze_command_queue_handle_t);

/// `None` until it is given to an execution, and again after a reset.
pub struct QueueFence(Mutex<Option<soft::Fence>>);
object!(QueueFence, ze_fence_handle_t);

impl CommandList {
    /// The last three parameters are those with which most append calls end.
    pub fn append(
        &self,
        command: Command,
        signal: Option<Handle<Event>>,
        wait_count: u32,
        waits: Array<ze_event_handle_t>,
    ) -> Outcome {
        self.push(Command {
            signal,
            waits: waits.handles(wait_count)?,
            ..command
        })
    }

    pub fn push(&self, mut command: Command) -> Outcome {
        match self {
            Self::Immediate(engine, order) => engine.run(&mut command, *order),
            Self::Regular(commands, _) => {
                command.ties = Some(command.tie()?);
                commands.lock().push(command);
                Ok(())
            }
        }
    }

    fn engine(&self) -> Outcome<&Engine> {
        match self {
            Self::Immediate(engine, _) => Ok(engine),
            Self::Regular(..) => Err(ZE_RESULT_ERROR_INVALID_ARGUMENT.into()),
        }
    }
}

fn execute(engine: &Engine, lists: &[Handle<CommandList>]) -> Outcome {
    lists.iter().try_for_each(|list| match &**list {
        CommandList::Immediate(..) => Err(ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE.into()),
        CommandList::Regular(commands, order) => {
            // The lists of one queue do not overlap.
            engine.fence();
            (commands.lock().iter_mut()).try_for_each(|command| engine.run(command, *order))
        }
    })
}

pub fn zeCommandListCreate(
    _: Handle<Context>,
    _: Handle<Device>,
    desc: &ze_command_list_desc_t,
    list: &mut ze_command_list_handle_t,
) -> Outcome {
    let order = Order::kept_if(desc.flags & ZE_COMMAND_LIST_FLAG_IN_ORDER != 0);
    publish(CommandList::Regular(Mutex::default(), order), list)
}

pub fn zeCommandListCreateImmediate(
    context: Handle<Context>,
    device: Handle<Device>,
    desc: &ze_command_queue_desc_t,
    list: &mut ze_command_list_handle_t,
) -> Outcome {
    let order = Order::kept_if(desc.flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER != 0);
    publish(
        CommandList::Immediate(Engine::start(context.0.clone(), &device, desc)?, order),
        list,
    )
}

pub fn zeCommandListDestroy(list: Handle<CommandList>) -> Outcome {
    list.destroy()
}

pub fn zeCommandListClose(_: Handle<CommandList>) -> Outcome {
    Ok(())
}

pub fn zeCommandListReset(list: Handle<CommandList>) -> Outcome {
    if let CommandList::Regular(commands, _) = &*list {
        commands.lock().clear();
    }
    Ok(())
}

pub fn zeCommandListIsImmediate(list: Handle<CommandList>, answer: &mut ze_bool_t) -> Outcome {
    *answer = list.engine().is_ok().into();
    Ok(())
}

pub fn zeCommandListHostSynchronize(list: Handle<CommandList>, timeout: u64) -> Outcome {
    list.engine()?.synchronize(limit(timeout))
}

pub fn zeCommandListImmediateAppendCommandListsExp(
    list: Handle<CommandList>,
    count: u32,
    lists: Array<ze_command_list_handle_t>,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    let (engine, lists) = (list.engine()?, lists.handles(count)?);
    list.append(Command::default(), None, wait_count, waits)?;
    execute(engine, &lists)?;
    list.push(Command {
        signal,
        ..Command::default()
    })
}

pub fn zeCommandQueueCreate(
    context: Handle<Context>,
    device: Handle<Device>,
    desc: &ze_command_queue_desc_t,
    queue: &mut ze_command_queue_handle_t,
) -> Outcome {
    publish(
        CommandQueue(Engine::start(context.0.clone(), &device, desc)?),
        queue,
    )
}

pub fn zeCommandQueueDestroy(queue: Handle<CommandQueue>) -> Outcome {
    queue.destroy()
}

pub fn zeCommandQueueExecuteCommandLists(
    queue: Handle<CommandQueue>,
    count: u32,
    lists: Array<ze_command_list_handle_t>,
    fence: Option<Handle<QueueFence>>,
) -> Outcome {
    execute(&queue.0, &lists.handles(count)?)?;
    if let Some(fence) = fence {
        *fence.0.lock() = Some(queue.0.fence());
    }
    Ok(())
}

pub fn zeCommandQueueSynchronize(queue: Handle<CommandQueue>, timeout: u64) -> Outcome {
    queue.0.synchronize(limit(timeout))
}

pub fn zeFenceCreate(
    _: Handle<CommandQueue>,
    desc: &ze_fence_desc_t,
    fence: &mut ze_fence_handle_t,
) -> Outcome {
    let state = (desc.flags & ZE_FENCE_FLAG_SIGNALED != 0).then(soft::Fence::default);
    publish(QueueFence(Mutex::new(state)), fence)
}

pub fn zeFenceDestroy(fence: Handle<QueueFence>) -> Outcome {
    fence.destroy()
}

pub fn zeFenceHostSynchronize(fence: Handle<QueueFence>, timeout: u64) -> Outcome {
    let execution = fence.0.lock().clone().ok_or(ZE_RESULT_NOT_READY)?;
    completion(execution.wait_for(limit(timeout)))
}

pub fn zeFenceQueryStatus(fence: Handle<QueueFence>) -> Outcome {
    zeFenceHostSynchronize(fence, 0)
}

pub fn zeFenceReset(fence: Handle<QueueFence>) -> Outcome {
    *fence.0.lock() = None;
    Ok(())
}

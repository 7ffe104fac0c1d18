//! One hook on every command, for faults that follow the history of a queue.

use std::any::Any;

use super::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Kernel,
    Copy,
    Fill,
    Map,
    Marker,
    Barrier,
    Prefetch,
    Allocation,
}

/// A `urEnqueue` call of any kind that has a wait list. A hook may change the public fields.
#[derive(Clone, Copy)]
pub struct AnyCommand<'a> {
    pub work: Work,
    pub queue: ur_queue_handle_t,
    pub after: &'a [ur_event_handle_t],
    pub event: *mut ur_event_handle_t,
    pub blocking: bool,
    call: &'a dyn Any,
    sender: &'a dyn Fn(AnyCommand) -> ur_result_t,
}

impl AnyCommand<'_> {
    /// The caller's own arguments, if this is a `C`.
    pub fn of<C: Call>(&self) -> Option<C> {
        self.call.downcast_ref().copied()
    }

    /// # Safety
    /// Any field that was changed is valid for this command.
    pub unsafe fn send(self) -> ur_result_t {
        (self.sender)(self)
    }

    /// The reusable event that the command is about to signal.
    fn reused(&self) -> Option<ur_event_handle_t> {
        let call = self.of::<urEnqueueEventsWaitWithBarrierExt>()?;
        call.event().filter(|event| !event.is_null())
    }

    /// Sends the command, and gives an event of the fault's own that completes with it. The
    /// reference count of the caller's event stays as it would be.
    ///
    /// # Safety
    /// As for [`AnyCommand::send`].
    pub unsafe fn send_watched(self, ur: &dyn Api) -> Result<ur_event_handle_t, ur_result_t> {
        let mut own = ur_event_handle_t::NULL;
        let event = if self.event.is_null() {
            &raw mut own
        } else {
            self.event
        };
        // SAFETY: the caller's promise, and a command that succeeds has stored its event.
        unsafe {
            match (Self { event, ..self }).send() {
                SUCCESS if self.event.is_null() => Ok(own),
                SUCCESS => Ok(marker(ur, self.queue, &[*event])),
                error => Err(error),
            }
        }
    }
}

/// A new event that follows `after`.
///
/// # Safety
/// The handles are live.
pub unsafe fn marker(
    ur: &dyn Api,
    queue: ur_queue_handle_t,
    after: &[ur_event_handle_t],
) -> ur_event_handle_t {
    let mut event = ur_event_handle_t::NULL;
    // SAFETY: the caller's promise.
    unsafe { ur.urEnqueueEventsWait(queue, after.len() as u32, first(after), &mut event) };
    event
}

/// # Safety
/// The fault owns a reference to each event.
pub unsafe fn release_all(ur: &dyn Api, events: impl IntoIterator<Item = ur_event_handle_t>) {
    for event in events {
        // SAFETY: the caller's promise.
        unsafe { ur.urEventRelease(event) };
    }
}

/// The queue of the command that signals `event`, or null.
pub fn queue_of(ur: &dyn Api, event: ur_event_handle_t) -> ur_queue_handle_t {
    // SAFETY: the hook's caller vouches for the event, and that is the type of the answer.
    unsafe { ask!(ur.urEventGetInfo(event, UR_EVENT_INFO_COMMAND_QUEUE) as ur_queue_handle_t) }
}

pub fn flags_of(ur: &dyn Api, queue: ur_queue_handle_t) -> ur_queue_flags_t {
    // SAFETY: the hook's caller vouches for the queue, and that is the type of the answer.
    unsafe { ask!(ur.urQueueGetInfo(queue, UR_QUEUE_INFO_FLAGS) as ur_queue_flags_t) }
}

pub const OUT_OF_ORDER: ur_queue_flags_t = UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE;

pub fn is_in_order(ur: &dyn Api, queue: ur_queue_handle_t) -> bool {
    flags_of(ur, queue) & OUT_OF_ORDER == 0
}

macro_rules! any_commands {
    ($($call:ident: $work:ident $(, $blocking:ident)?;)*) => {
        impl Layer {
            /// Replaces every command that has a wait list. The hook does not see its own commands.
            pub fn on_commands(
                &mut self,
                hook: impl Fn(&dyn Api, AnyCommand) -> ur_result_t + Copy + Send + Sync + 'static,
            ) {
                let table = self.table();
                $(let beneath = table.clone();
                self.on(move |_, call: $call| {
                    let ur = &*beneath;
                    // SAFETY: the list is valid for as long as the call lasts.
                    let after = unsafe { list(call.phEventWaitList, call.numEventsInWaitList) };
                    let sender = |command: AnyCommand| {
                        let mut call = $call { hQueue: command.queue, phEvent: command.event, ..call };
                        // A list that disagrees with its length must still be refused.
                        if command.after != after {
                            call.numEventsInWaitList = command.after.len() as u32;
                            call.phEventWaitList = first(command.after);
                        }
                        $(call.$blocking = command.blocking;)?
                        // SAFETY: the promise of whoever called `AnyCommand::send`.
                        unsafe { call.send(ur) }
                    };
                    hook(ur, AnyCommand {
                        work: Work::$work,
                        queue: call.hQueue,
                        after,
                        event: call.phEvent,
                        blocking: false $(|| call.$blocking)?,
                        call: &call,
                        sender: &sender,
                    })
                });)*
            }
        }
    };
}

any_commands! {
    urEnqueueEventsWait: Marker;
    urEnqueueEventsWaitWithBarrier: Barrier;
    urEnqueueEventsWaitWithBarrierExt: Barrier;
    urEnqueueKernelLaunchWithArgsExp: Kernel;
    urEnqueueMemBufferCopy: Copy;
    urEnqueueMemBufferCopyRect: Copy;
    urEnqueueMemBufferFill: Fill;
    urEnqueueMemBufferMap: Map, blockingMap;
    urEnqueueMemBufferRead: Copy, blockingRead;
    urEnqueueMemBufferReadRect: Copy, blockingRead;
    urEnqueueMemBufferWrite: Copy, blockingWrite;
    urEnqueueMemBufferWriteRect: Copy, blockingWrite;
    urEnqueueMemImageCopy: Copy;
    urEnqueueMemImageRead: Copy, blockingRead;
    urEnqueueMemImageWrite: Copy, blockingWrite;
    urEnqueueMemUnmap: Map;
    urEnqueueUSMDeviceAllocExp: Allocation;
    urEnqueueUSMFill: Fill;
    urEnqueueUSMFreeExp: Allocation;
    urEnqueueUSMMemcpy: Copy, blocking;
    urEnqueueUSMMemcpy2D: Copy, blocking;
    urEnqueueUSMPrefetch: Prefetch;
}

impl Layer {
    /// Makes a command only if `hook` gives no result in its place.
    pub fn instead_of_commands(
        &mut self,
        hook: impl Fn(&dyn Api, AnyCommand) -> Option<ur_result_t> + Copy + Send + Sync + 'static,
    ) {
        // SAFETY: the caller's own call, unchanged.
        self.on_commands(move |ur, it| hook(ur, it).unwrap_or_else(|| unsafe { it.send() }));
    }

    pub fn before_commands(
        &mut self,
        hook: impl Fn(&dyn Api, AnyCommand) + Copy + Send + Sync + 'static,
    ) {
        self.instead_of_commands(move |ur, command| {
            hook(ur, command);
            None
        });
    }

    /// Runs `hook` after each command that succeeds, with the new event if it made one.
    pub fn after_commands(
        &mut self,
        hook: impl Fn(&dyn Api, AnyCommand, Option<ur_event_handle_t>) + Copy + Send + Sync + 'static,
    ) {
        self.on_commands(move |ur, command| {
            let is_new = command.reused().is_none();
            // SAFETY: the caller's own call, which has stored its event if it succeeds.
            let event = unsafe {
                attempt!(command.send());
                command.event.as_ref().copied()
            };
            hook(ur, command, event.filter(|_| is_new));
            SUCCESS
        });
    }

    /// Calls `hook` just before the last reference to a queue goes.
    pub fn on_last_queue_release(
        &mut self,
        hook: impl Fn(&dyn Api, ur_queue_handle_t) + Send + Sync + 'static,
    ) {
        let counts = Ledger::<_, usize>::new();
        self.made(move |_, _: urQueueCreate, queue| _ = counts.set(*queue, 1));
        self.after(move |_, call: urQueueRetain| _ = counts.count(call.hQueue));
        self.before(move |ur, call: &mut urQueueRelease| {
            let left = counts.update(call.hQueue, |count| {
                *count -= 1;
                *count
            });
            if left == Some(0) {
                counts.take(call.hQueue);
                hook(ur, call.hQueue);
            }
        });
    }

    /// Calls `hook` when a queue has been finished, and when it is about to be destroyed.
    pub fn when_drained(
        &mut self,
        hook: impl Fn(&dyn Api, ur_queue_handle_t) + Copy + Send + Sync + 'static,
    ) {
        self.after(move |ur, call: urQueueFinish| hook(ur, call.hQueue));
        self.on_last_queue_release(hook);
    }

    /// As [`Layer::when_drained`], and also after a host wait for any command of the queue.
    pub fn when_waited_for(
        &mut self,
        hook: impl Fn(&dyn Api, ur_queue_handle_t) + Copy + Send + Sync + 'static,
    ) {
        self.when_drained(hook);
        self.after_host_waits(move |ur, event| hook(ur, queue_of(ur, event)));
        self.after_commands(move |ur, command, _| {
            if command.blocking {
                hook(ur, command.queue);
            }
        });
    }

    /// Any use of an event in the returned ledger does `harm`, as if it had been freed.
    pub fn freed_events(&mut self, harm: fn() -> !) -> Ledger<ur_event_handle_t> {
        let freed = Ledger::new();
        let touch = move |events: &[ur_event_handle_t]| {
            if events.iter().any(|event| freed.has(*event)) {
                harm()
            }
        };
        self.before(move |_, call: &mut urEventWait| touch(call.events()));
        self.before(move |_, call: &mut urEventGetInfo| touch(&[call.hEvent]));
        self.before(move |_, call: &mut urEventRelease| touch(&[call.hEvent]));
        self.before_commands(move |_, command| touch(command.after));
        freed
    }

    /// The kernels that write to their first argument, and those that read from it.
    pub fn writers_and_readers(&mut self) -> [Ledger<ur_kernel_handle_t>; 2] {
        [&b"memcts_fill"[..], b"memcts_check"].map(|prefix| {
            let kernels = Ledger::new();
            self.made(move |_, call: urKernelCreate, kernel| {
                // The handle may once have been another kernel's.
                kernels.take(*kernel);
                // SAFETY: the call succeeded, so the name is a C string.
                if unsafe { std::ffi::CStr::from_ptr(call.pKernelName) }
                    .to_bytes()
                    .starts_with(prefix)
                {
                    kernels.add(*kernel);
                }
            });
            kernels
        })
    }
}

impl Launch {
    /// Every argument that is a pointer.
    pub fn pointers(&self) -> impl Iterator<Item = *mut c_void> {
        let pointers = self
            .arguments()
            .iter()
            .filter(|it| it.r#type == UR_EXP_KERNEL_ARG_TYPE_POINTER);
        // SAFETY: the type says which member is set.
        pointers.map(|argument| unsafe { argument.value.pointer } as *mut c_void)
    }
}

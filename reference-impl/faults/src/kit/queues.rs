//! Commands, their wait lists, and work that a fault does on the side.

use super::*;

/// The part that every `urEnqueue` call has.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub queue: ur_queue_handle_t,
    pub after: &'a [ur_event_handle_t],
    pub event: *mut ur_event_handle_t,
}

/// A `urEnqueue` call.
pub trait Command: Call {
    fn order(&self) -> Order<'_>;

    /// The event that the command has made, or the reusable one that it is about to signal.
    fn event(&self) -> Option<ur_event_handle_t> {
        // SAFETY: the caller's pointer is valid for as long as the call lasts, unless it is null.
        unsafe { self.order().event.as_ref().copied() }
    }

    /// Makes the call with another wait list.
    ///
    /// # Safety
    /// As for [`Call::send`].
    unsafe fn send_after(self, ur: &dyn Api, events: &[ur_event_handle_t]) -> ur_result_t;

    /// Enqueues a command that does nothing in this one's place, so that its event completes.
    ///
    /// # Safety
    /// As for [`Call::send`].
    unsafe fn skip(self, ur: &dyn Api) -> ur_result_t {
        let Order {
            queue,
            after,
            event,
        } = self.order();
        // SAFETY: the caller's promise.
        unsafe { ur.urEnqueueEventsWait(queue, after.len() as u32, first(after), event) }
    }
}

macro_rules! commands {
    ($($call:ident),*) => {
        $(impl Command for $call {
            fn order(&self) -> Order<'_> {
                // SAFETY: the list is valid for as long as the call lasts.
                let after = unsafe { list(self.phEventWaitList, self.numEventsInWaitList) };
                Order { queue: self.hQueue, after, event: self.phEvent }
            }

            unsafe fn send_after(mut self, ur: &dyn Api, events: &[ur_event_handle_t]) -> ur_result_t {
                self.numEventsInWaitList = events.len() as u32;
                self.phEventWaitList = first(events);
                // SAFETY: the caller's promise.
                unsafe { self.send(ur) }
            }
        })*

        impl Layer {
            /// Takes out of every command's wait list the events that `ignored` picks.
            pub fn ignore_in_wait_lists(
                &mut self,
                ignored: impl Fn(&dyn Api, Order, ur_event_handle_t) -> bool + Copy + Send + Sync + 'static,
            ) {
                $(self.ignore_in_wait_list_of::<$call>(ignored);)*
            }
        }
    };
}

commands!(
    urEnqueueEventsWait,
    urEnqueueEventsWaitWithBarrier,
    urEnqueueEventsWaitWithBarrierExt,
    urEnqueueKernelLaunchWithArgsExp,
    urEnqueueMemBufferCopy,
    urEnqueueMemBufferMap,
    urEnqueueMemBufferRead,
    urEnqueueMemBufferWrite,
    urEnqueueMemImageCopy,
    urEnqueueUSMFill,
    urEnqueueUSMMemcpy,
    urEnqueueUSMMemcpy2D,
    urEnqueueMemBufferCopyRect,
    urEnqueueMemBufferReadRect,
    urEnqueueMemBufferWriteRect,
    urEnqueueUSMPrefetch,
    urEnqueueUSMDeviceAllocExp,
    urEnqueueUSMFreeExp
);

pub type Launch = urEnqueueKernelLaunchWithArgsExp;
pub type Argument = ur_exp_kernel_arg_properties_t;

impl Layer {
    /// As [`Layer::ignore_in_wait_lists`], for one kind of command.
    pub fn ignore_in_wait_list_of<C: Command>(
        &mut self,
        ignored: impl Fn(&dyn Api, Order, ur_event_handle_t) -> bool + Send + Sync + 'static,
    ) {
        self.on(move |ur, call: C| {
            let mut kept = call.order().after.to_vec();
            kept.retain(|event| !ignored(ur, call.order(), *event));
            // SAFETY: the caller's own call, with fewer events.
            unsafe { call.send_after(ur, &kept) }
        });
    }

    /// Makes `urEventWait` return at once for the events that `ignored` picks.
    pub fn ignore_in_host_waits(
        &mut self,
        ignored: impl Fn(ur_event_handle_t) -> bool + Send + Sync + 'static,
    ) {
        self.on(move |ur, call: urEventWait| {
            let mut kept = call.events().to_vec();
            kept.retain(|event| !ignored(*event));
            if kept.is_empty() {
                return SUCCESS;
            }
            // SAFETY: the caller's own call, with fewer events.
            unsafe { ur.urEventWait(kept.len() as u32, kept.as_ptr()) }
        });
    }

    /// Calls `hook` for each event that `urEventWait` has waited for.
    pub fn after_host_waits(
        &mut self,
        hook: impl Fn(&dyn Api, ur_event_handle_t) + Send + Sync + 'static,
    ) {
        self.after(move |ur, call: urEventWait| call.events().iter().for_each(|it| hook(ur, *it)));
    }

    /// A command whose result `picked` picks does nothing instead, and its event completes.
    pub fn swallow<C: Command>(
        &mut self,
        picked: impl Fn(ur_result_t) -> bool + Send + Sync + 'static,
    ) {
        self.amend(move |ur, call: C, result| match picked(result) {
            // SAFETY: less than the caller's own call.
            true => unsafe { call.skip(ur) },
            false => result,
        });
    }

    /// Keeps the first device of each context.
    pub fn first_devices(&mut self) -> Ledger<ur_context_handle_t, ur_device_handle_t> {
        let first = Ledger::new();
        self.made(move |_, call: urContextCreate, new| {
            // SAFETY: a context has at least one device.
            first.set(*new, unsafe { *call.phDevices });
        });
        first
    }

    /// Drops the kernels that have indirect access, while `dropped` says so. A real driver would
    /// let them run into a page fault, which would lose the device.
    pub fn drop_indirect_launches(&mut self, dropped: impl Fn() -> bool + Send + Sync + 'static) {
        let indirect = Ledger::new();
        self.after(move |_, call: urKernelSetExecInfo| {
            if call.propName == UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS {
                indirect.add(call.hKernel);
            }
        });
        self.drop_commands(move |_, launch: Launch| indirect.has(launch.hKernel) && dropped());
    }

    /// Drops the commands that `dropped` picks, and reports success.
    pub fn drop_commands<C: Command>(
        &mut self,
        dropped: impl Fn(&dyn Api, C) -> bool + Send + Sync + 'static,
    ) {
        // SAFETY: less than the caller's own call.
        self.instead(move |ur, call: C| dropped(ur, call).then(|| unsafe { call.skip(ur) }));
    }
}

impl urEventWait {
    pub fn events(&self) -> &[ur_event_handle_t] {
        // SAFETY: the list is valid for as long as the call lasts.
        unsafe { list(self.phEventWaitList, self.numEvents) }
    }
}

impl Launch {
    pub fn arguments(&self) -> &[Argument] {
        // SAFETY: the list is valid for as long as the call lasts.
        unsafe { list(self.pArgs, self.numArgs) }
    }

    /// The USM that the kernel works on. The suite's kernels take it first.
    pub fn pointer(&self) -> Option<usize> {
        let data = self.data(UR_EXP_KERNEL_ARG_TYPE_POINTER)?;
        // SAFETY: the type says which member is set.
        Some(unsafe { data.pointer } as usize)
    }

    /// The buffer or image that the kernel works on.
    pub fn object(&self) -> Option<ur_mem_handle_t> {
        let data = self.data(UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ)?;
        // SAFETY: the type says which member is set.
        Some(unsafe { data.memObjTuple.hMem })
    }

    fn data(&self, kind: ur_exp_kernel_arg_type_t) -> Option<ur_exp_kernel_arg_value_t> {
        let argument = self
            .arguments()
            .iter()
            .find(|argument| argument.index == 0)?;
        (argument.r#type == kind).then_some(argument.value)
    }

    /// Launches the kernel on other memory.
    ///
    /// # Safety
    /// As for [`Call::send`], with `pointer` in place of the first argument.
    pub unsafe fn send_on(self, ur: &dyn Api, pointer: usize) -> ur_result_t {
        let mut arguments = self.arguments().to_vec();
        for argument in arguments.iter_mut().filter(|argument| argument.index == 0) {
            argument.value.pointer = pointer as _;
        }
        // SAFETY: the caller's promise.
        unsafe {
            Self {
                pArgs: arguments.as_ptr(),
                ..self
            }
            .send(ur)
        }
    }
}

/// A C array, which may be null when it is empty.
///
/// # Safety
/// Unless it is null, `first` points to `count` values that outlive the slice.
pub unsafe fn list<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if first.is_null() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(first, count as usize) }
}

pub(super) fn first<T>(list: &[T]) -> *const T {
    list.first().map_or(null(), std::ptr::from_ref)
}

/// A device in a context.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub context: ur_context_handle_t,
    pub device: ur_device_handle_t,
}

impl Place {
    pub fn new(context: ur_context_handle_t, device: ur_device_handle_t) -> Self {
        Self { context, device }
    }

    pub fn of_queue(ur: &dyn Api, queue: ur_queue_handle_t) -> Self {
        // SAFETY: the hook's caller vouches for the queue, and the types are those of the answers.
        unsafe {
            Self {
                context: ask!(
                    ur.urQueueGetInfo(queue, UR_QUEUE_INFO_CONTEXT) as ur_context_handle_t
                ),
                device: ask!(ur.urQueueGetInfo(queue, UR_QUEUE_INFO_DEVICE) as ur_device_handle_t),
            }
        }
    }

    /// Does `work` on a new queue, and waits for it.
    pub fn on_the_side(self, ur: &dyn Api, work: impl FnOnce(ur_queue_handle_t)) {
        let mut queue = ur_queue_handle_t::NULL;
        // SAFETY: the queue is ours from its creation to its release.
        unsafe {
            if ur.urQueueCreate(self.context, self.device, null(), &mut queue) == SUCCESS {
                work(queue);
                ur.urQueueFinish(queue);
                ur.urQueueRelease(queue);
            }
        }
    }

    /// Zeroes memory of this device, as a driver does before it gives the pages to someone else.
    ///
    /// # Safety
    /// The device may write the range.
    pub unsafe fn scrub(self, ur: &dyn Api, range: Range) {
        let zero = c"".as_ptr().cast();
        // SAFETY: the caller's promise.
        self.on_the_side(ur, |queue| unsafe {
            ur.urEnqueueUSMFill(
                queue,
                range.pointer(),
                1,
                zero,
                range.size,
                0,
                null(),
                null_mut(),
            );
        });
    }

    /// # Safety
    /// The device may read `from` and write `to`, which have the same size.
    pub unsafe fn copy(self, ur: &dyn Api, from: Range, to: Range) {
        let (size, to, from) = (to.size, to.pointer(), from.pointer());
        // SAFETY: the caller's promise.
        self.on_the_side(ur, |queue| unsafe {
            ur.urEnqueueUSMMemcpy(queue, false, to, from, size, 0, null(), null_mut());
        });
    }
}

//! Hooks on entry points.
//!
//! A hook is given a call in flight, whose arguments the caller has vouched for. The kit reads those
//! arguments and passes the call on. Anything more that a fault does through a pointer, and any UR
//! call of its own, is `unsafe` where it happens.

use std::any::Any;
use std::sync::Arc;

use ur_sys::*;

/// The arguments of one call. Each entry point has a struct of its own name, with C's field names,
/// so that a hook can pass a call on with one argument changed.
pub trait Call: Copy + 'static {
    /// Makes the call.
    ///
    /// # Safety
    /// As for the entry point.
    unsafe fn send(self, ur: &dyn Api) -> ur_result_t;
}

type Hook<C> = Box<dyn Fn(&dyn Api, C) -> ur_result_t + Send + Sync>;

/// A table with a hook on one entry point.
struct Hooked {
    beneath: Arc<dyn Api>,
    hook: Box<dyn Any + Send + Sync>,
}

macro_rules! declare_calls {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        $(
            #[allow(non_camel_case_types, non_snake_case)]
            #[derive(Clone, Copy)]
            pub struct $name {
                $(pub $argument: $type,)*
            }

            impl Call for $name {
                unsafe fn send(self, ur: &dyn Api) -> ur_result_t {
                    // SAFETY: the caller's promise.
                    unsafe { ur.$name($(self.$argument),*) }
                }
            }
        )*

        #[allow(non_snake_case)]
        impl Api for Hooked {
            fn beneath(&self) -> Option<&dyn Api> {
                Some(&*self.beneath)
            }

            $(unsafe fn $name(&self, $($argument: $type),*) -> ur_result_t {
                let call = $name { $($argument),* };
                match self.hook.downcast_ref::<Hook<$name>>() {
                    Some(hook) => hook(&*self.beneath, call),
                    // SAFETY: the caller's promise covers the same call one layer down.
                    None => unsafe { call.send(&*self.beneath) },
                }
            })*
        }
    };
}

for_entry_points!(declare_calls);

/// A call that stores one result when it succeeds.
pub trait Makes: Call {
    type Made: Copy;

    fn output(self) -> *mut Self::Made;
}

macro_rules! makes {
    ($($call:ident.$field:ident: $made:ty,)*) => {$(
        impl Makes for $call {
            type Made = $made;

            fn output(self) -> *mut $made {
                self.$field.cast()
            }
        }
    )*};
}

// Addresses are numbers here, so that ledgers can keep them.
makes! {
    memctsGetConnection.pConnection: memcts_connection_t,
    urContextCreate.phContext: ur_context_handle_t,
    urEnqueueMemBufferMap.ppRetMap: usize,
    urEnqueueUSMDeviceAllocExp.ppMem: usize,
    urEventCreateExp.phEvent: ur_event_handle_t,
    urIPCOpenEventHandleExp.phEvent: ur_event_handle_t,
    urIPCOpenMemHandleExp.ppMem: usize,
    urIPCOpenPhysMemHandleExp.phPhysMem: ur_physical_mem_handle_t,
    urKernelCreate.phKernel: ur_kernel_handle_t,
    urMemBufferCreate.phBuffer: ur_mem_handle_t,
    urMemBufferCreateWithNativeHandle.phMem: ur_mem_handle_t,
    urMemBufferPartition.phMem: ur_mem_handle_t,
    urMemImageCreate.phMem: ur_mem_handle_t,
    urQueueCreate.phQueue: ur_queue_handle_t,
    urUSMDeviceAlloc.ppMem: usize,
    urUSMHostAlloc.ppMem: usize,
    urUSMPoolCreate.ppPool: ur_usm_pool_handle_t,
    urUSMSharedAlloc.ppMem: usize,
    urVirtualMemReserve.ppStart: usize,
}

/// A table to which a fault is adding hooks. Each new hook goes on top of the earlier ones.
pub struct Layer(Arc<dyn Api>);

impl Layer {
    pub fn over(api: Arc<dyn Api>) -> Self {
        Self(api)
    }

    pub fn into_api(self) -> Arc<dyn Api> {
        self.0
    }

    /// The table with the hooks so far.
    pub(super) fn table(&self) -> Arc<dyn Api> {
        self.0.clone()
    }

    /// Replaces an entry point. The hook is given the table beneath it.
    pub fn on<C: Call>(
        &mut self,
        hook: impl Fn(&dyn Api, C) -> ur_result_t + Send + Sync + 'static,
    ) {
        let hook: Hook<C> = Box::new(hook);
        self.0 = Arc::new(Hooked {
            beneath: self.0.clone(),
            hook: Box::new(hook),
        });
    }

    /// Runs `hook` first, and then the call, with any change that the hook made to it. A change must
    /// not make the call reach memory that the caller does not own.
    pub fn before<C: Call>(&mut self, hook: impl Fn(&dyn Api, &mut C) + Send + Sync + 'static) {
        self.on(move |ur, mut call: C| {
            hook(ur, &mut call);
            // SAFETY: the caller's own call, or one that reaches no other memory.
            unsafe { call.send(ur) }
        });
    }

    /// Runs `hook` after each call that succeeds.
    pub fn after<C: Call>(&mut self, hook: impl Fn(&dyn Api, C) + Send + Sync + 'static) {
        self.amend(move |ur, call: C, result| {
            if result == UR_RESULT_SUCCESS {
                hook(ur, call);
            }
            result
        });
    }

    /// Makes the call, and lets `hook` choose its result.
    pub fn amend<C: Call>(
        &mut self,
        hook: impl Fn(&dyn Api, C, ur_result_t) -> ur_result_t + Send + Sync + 'static,
    ) {
        // SAFETY: the caller's own call, unchanged.
        self.on(move |ur, call: C| hook(ur, call, unsafe { call.send(ur) }));
    }

    /// Makes the call only if `hook` gives no result in its place.
    pub fn instead<C: Call>(
        &mut self,
        hook: impl Fn(&dyn Api, C) -> Option<ur_result_t> + Send + Sync + 'static,
    ) {
        // SAFETY: the caller's own call, unchanged.
        self.on(move |ur, call: C| hook(ur, call).unwrap_or_else(|| unsafe { call.send(ur) }));
    }

    /// Gives `result`, without making the call, whenever `when` says so.
    pub fn answer<C: Call>(
        &mut self,
        result: ur_result_t,
        when: impl Fn(&dyn Api, C) -> bool + Send + Sync + 'static,
    ) {
        self.instead(move |ur, call| when(ur, call).then_some(result));
    }

    /// Tries a call again that failed with `error`, after a change as in [`Layer::before`].
    pub fn retry<C: Call>(
        &mut self,
        error: ur_result_t,
        change: impl Fn(&mut C) + Send + Sync + 'static,
    ) {
        self.amend(move |ur, mut call: C, result| {
            if result != error {
                return result;
            }
            change(&mut call);
            // SAFETY: the caller's own call, or one that reaches no other memory.
            unsafe { call.send(ur) }
        });
    }

    /// Runs `hook` after each call that succeeds, with what the call made. The hook may replace it.
    pub fn made<C: Makes>(
        &mut self,
        hook: impl Fn(&dyn Api, C, &mut C::Made) + Send + Sync + 'static,
    ) {
        // SAFETY: the call has just stored its result there.
        self.after(move |ur, call: C| hook(ur, call, unsafe { &mut *call.output() }));
    }

    /// Reports `to` wherever an entry point would report `from`.
    pub fn misreport<C: Call>(&mut self, from: ur_result_t, to: ur_result_t) {
        self.amend(move |_, _: C, result| if result == from { to } else { result });
    }
}

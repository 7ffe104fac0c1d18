//! Hooks on entry points.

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

/// A table to which a fault is adding hooks. Each new hook goes on top of the earlier ones.
pub struct Layer(Arc<dyn Api>);

impl Layer {
    pub fn over(api: Arc<dyn Api>) -> Self {
        Self(api)
    }

    pub fn into_api(self) -> Arc<dyn Api> {
        self.0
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

    /// Runs `hook` first, and then the call, with any change that the hook made to it.
    pub fn before<C: Call>(&mut self, hook: impl Fn(&dyn Api, &mut C) + Send + Sync + 'static) {
        self.on(move |ur, mut call: C| {
            hook(ur, &mut call);
            // SAFETY: the caller's own call, or one that the fault answers for.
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

    /// Gives `result`, without making the call, whenever `when` says so.
    pub fn answer<C: Call>(
        &mut self,
        result: ur_result_t,
        when: impl Fn(&dyn Api, C) -> bool + Send + Sync + 'static,
    ) {
        self.on(move |ur, call: C| {
            if when(ur, call) {
                return result;
            }
            // SAFETY: the caller's own call, unchanged.
            unsafe { call.send(ur) }
        });
    }

    /// Reports `to` wherever an entry point would report `from`.
    pub fn misreport<C: Call>(&mut self, from: ur_result_t, to: ur_result_t) {
        self.amend(move |_, _: C, result| if result == from { to } else { result });
    }
}

//! Asking UR's info queries, and falsifying their answers.

use super::*;

/// A call that ends in UR's usual `propName, propSize, pPropValue, pPropSizeRet`.
pub trait Query: Call {
    type Name: PartialEq + Copy + Send + Sync;

    fn name(self) -> Self::Name;
    /// Where the answer goes, and how many bytes of room it has.
    fn value(self) -> (*mut c_void, usize);
    fn size(self) -> *mut usize;
}

macro_rules! queries {
    ($($call:ident: $name:ty,)*) => {$(
        impl Query for $call {
            type Name = $name;

            fn name(self) -> $name {
                self.propName
            }

            fn value(self) -> (*mut c_void, usize) {
                (self.pPropValue, self.propSize)
            }

            fn size(self) -> *mut usize {
                self.pPropSizeRet
            }
        }
    )*};
}

queries! {
    urContextGetInfo: ur_context_info_t,
    urDeviceGetInfo: ur_device_info_t,
    urEventGetInfo: ur_event_info_t,
    urEventGetProfilingInfo: ur_profiling_info_t,
    urMemGetInfo: ur_mem_info_t,
    urPhysicalMemGetInfo: ur_physical_mem_info_t,
    urPlatformGetInfo: ur_platform_info_t,
    urProgramGetBuildInfo: ur_program_build_info_t,
    urQueueGetInfo: ur_queue_info_t,
    urUSMGetMemAllocInfo: ur_usm_alloc_info_t,
    urUsmP2PPeerAccessGetInfoExp: ur_exp_peer_info_t,
    urVirtualMemGetInfo: ur_virtual_mem_info_t,
    urVirtualMemGranularityGetInfo: ur_virtual_mem_granularity_info_t,
}

impl Layer {
    /// Lets `hook` change the answer to the query `name`, which has the C type `T`.
    pub fn falsify<Q: Query, T: Copy + Default>(
        &mut self,
        name: Q::Name,
        hook: impl Fn(Q, &mut T) + Send + Sync + 'static,
    ) {
        self.after(move |_, query: Q| {
            let (value, room) = query.value();
            if query.name() == name && !value.is_null() && room >= size_of::<T>() {
                // SAFETY: the query has just stored its answer there, and any bits are a value of a C type.
                hook(query, unsafe { &mut *value.cast() });
            }
        });
    }

    /// Says that the answer to the query `name` has `size` bytes.
    pub fn resize<Q: Query>(&mut self, name: Q::Name, size: usize) {
        self.after(move |_, query: Q| {
            if query.name() == name && !query.size().is_null() {
                // SAFETY: the query has just stored a size there.
                unsafe { *query.size() = size };
            }
        });
    }
}

/// The answer to an info query, or the type's default if it fails.
macro_rules! ask {
    ($ur:ident.$entry:ident($($argument:expr),*) as $type:ty) => {{
        let mut value = <$type>::default();
        $ur.$entry($($argument,)* size_of::<$type>(), (&raw mut value).cast(), null_mut());
        value
    }};
}
pub(crate) use ask;

/// A handle with a reference count. The methods are safe for hooks to call, because a hook only
/// ever holds a handle that its caller vouches for.
pub trait Counted: Copy + Eq + std::hash::Hash + Send + Sync + 'static {
    fn references(self, ur: &dyn Api) -> u32;

    /// Calls `hook` just before the last reference to any such handle goes.
    fn on_last_release(
        layer: &mut Layer,
        hook: impl Fn(&dyn Api, Self) + Copy + Send + Sync + 'static,
    );
}

macro_rules! counted {
    ($($handle:ty: $query:ident($name:ident), $($release:ident.$field:ident),+;)*) => {$(
        impl Counted for $handle {
            fn references(self, ur: &dyn Api) -> u32 {
                // SAFETY: the handle is live unless it is null, and the count is a `u32`.
                if self.is_null() { 0 } else { unsafe { ask!(ur.$query(self, $name) as u32) } }
            }

            fn on_last_release(
                layer: &mut Layer,
                hook: impl Fn(&dyn Api, Self) + Copy + Send + Sync + 'static,
            ) {
                $(layer.before(move |ur, call: &mut $release| {
                    if call.$field.references(ur) == 1 {
                        hook(ur, call.$field);
                    }
                });)+
            }
        }
    )*};
}

counted! {
    ur_event_handle_t: urEventGetInfo(UR_EVENT_INFO_REFERENCE_COUNT), urEventRelease.hEvent;
    ur_mem_handle_t: urMemGetInfo(UR_MEM_INFO_REFERENCE_COUNT), urMemRelease.hMem;
    ur_physical_mem_handle_t: urPhysicalMemGetInfo(UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT),
        urPhysicalMemRelease.hPhysicalMem, urIPCClosePhysMemHandleExp.hPhysMem;
}

impl Layer {
    /// A ledger that forgets a handle with its last reference, since the address may come again.
    pub fn ledger<H: Counted, V: Send>(&mut self) -> Ledger<H, V> {
        let ledger = Ledger::new();
        H::on_last_release(self, move |_, handle| drop(ledger.take(handle)));
        ledger
    }
}

pub const STATUS: ur_event_info_t = UR_EVENT_INFO_COMMAND_EXECUTION_STATUS;

pub fn is_complete(ur: &dyn Api, event: ur_event_handle_t) -> bool {
    // SAFETY: the hook's caller vouches for the event, and that is the type of a status.
    unsafe {
        ask!(ur.urEventGetInfo(event, STATUS) as ur_event_status_t) == UR_EVENT_STATUS_COMPLETE
    }
}

/// The USM allocation around `pointer`.
pub fn allocation(ur: &dyn Api, context: ur_context_handle_t, pointer: *mut c_void) -> Range {
    let query = UR_USM_ALLOC_INFO_BASE_PTR;
    // SAFETY: UR takes any pointer here, and an address fits a `usize`.
    let start = unsafe { ask!(ur.urUSMGetMemAllocInfo(context, pointer, query) as usize) };
    Range::at(start, size_at(ur, context, pointer))
}

/// The size of the allocation around `pointer`, or 0.
pub fn size_at(ur: &dyn Api, context: ur_context_handle_t, pointer: *mut c_void) -> usize {
    // SAFETY: UR takes any pointer here, and a size is a `usize`.
    unsafe { ask!(ur.urUSMGetMemAllocInfo(context, pointer, UR_USM_ALLOC_INFO_SIZE) as usize) }
}

pub fn kind_of(
    ur: &dyn Api,
    context: ur_context_handle_t,
    pointer: *const c_void,
) -> ur_usm_type_t {
    let query = UR_USM_ALLOC_INFO_TYPE;
    // SAFETY: UR takes any pointer here, and that is the type of the answer.
    unsafe { ask!(ur.urUSMGetMemAllocInfo(context, pointer, query) as ur_usm_type_t) }
}

/// The device whose USM holds `pointer`, if it is device USM.
pub fn owner(
    ur: &dyn Api,
    context: ur_context_handle_t,
    pointer: *const c_void,
) -> Option<ur_device_handle_t> {
    let query = UR_USM_ALLOC_INFO_DEVICE;
    // SAFETY: UR takes any pointer here, and that is the type of the answer.
    let device =
        || unsafe { ask!(ur.urUSMGetMemAllocInfo(context, pointer, query) as ur_device_handle_t) };
    (kind_of(ur, context, pointer) == UR_USM_TYPE_DEVICE).then(device)
}

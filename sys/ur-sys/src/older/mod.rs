//! The layer that makes an older release speak the ABI of 2026.2.

use std::ptr::null;
use std::sync::{Mutex, PoisonError};

use crate::library::{ExportedFunctions, SharedObject};
use crate::{Api, EntryPoint, Profile, types::*};

macro_rules! older_functions {
    ($($field:ident: $($release:ident)|+ => $symbol:ident($($type:ty),*);)*) => {
        /// A function is `None` in the releases that lack it or give it another signature.
        #[allow(clippy::type_complexity)]
        pub(super) struct Functions {
            $(pub $field: Option<unsafe extern "C" fn($($type),*) -> ur_result_t>,)*
        }

        impl Functions {
            /// Those of `profile`, and those whose signatures are among `others`.
            pub(super) fn of(object: &library::SharedObject, profile: Profile, others: &[String]) -> Self {
                Self {$(
                    $field: object
                        .find(stringify!($symbol))
                        .filter(|_| {
                            let signature = headers::signature(stringify!($symbol), &[$(stringify!($type)),*]);
                            matches!(profile, $(Profile::$release)|+) || others.contains(&signature)
                        })
                        // SAFETY: this is the symbol's signature in these releases, or in the header.
                        .map(|address| unsafe {
                            type Signature = unsafe extern "C" fn($($type),*) -> ur_result_t;
                            std::mem::transmute::<library::FunctionAddress, Signature>(address)
                        }),
                )*}
            }
        }
    };
}

mod signatures;

/// Before 2026.2 the only valid flag of physical memory was this placeholder, now invalid.
const PHYSICAL_MEM_PLACEHOLDER: ur_physical_mem_flags_t = 1;
const PHYSICAL_MEM_NEVER_VALID: ur_physical_mem_flags_t = 1 << 31;

pub(crate) struct Older {
    profile: Profile,
    exports: ExportedFunctions,
    functions: signatures::Functions,
    /// Older releases keep arguments in the kernel, so this lock covers setting them and launching.
    launching: Mutex<()>,
}

impl Older {
    /// `others` are further functions with an older signature, which a build's header has shown.
    pub(crate) fn new(
        profile: Profile,
        others: &[String],
        object: &SharedObject,
        exports: ExportedFunctions,
    ) -> Self {
        let functions = signatures::Functions::of(object, profile, others);
        Self {
            profile,
            exports,
            functions,
            launching: Mutex::new(()),
        }
    }

    fn sets_arguments_apart(&self) -> bool {
        self.functions.launch.is_some() || self.functions.launch_with_properties.is_some()
    }

    /// # Safety
    /// As for a launch with this argument.
    unsafe fn set_argument(
        &self,
        kernel: ur_kernel_handle_t,
        argument: &ur_exp_kernel_arg_properties_t,
    ) -> ur_result_t {
        let &ur_exp_kernel_arg_properties_t {
            index, size, value, ..
        } = argument;
        let functions = &self.functions;
        // SAFETY: the type says which member of the value is set.
        let result = unsafe {
            match argument.r#type {
                UR_EXP_KERNEL_ARG_TYPE_VALUE => functions
                    .set_value
                    .map(|set| set(kernel, index, size, null(), value.value)),
                UR_EXP_KERNEL_ARG_TYPE_LOCAL => functions
                    .set_local
                    .map(|set| set(kernel, index, size, null())),
                UR_EXP_KERNEL_ARG_TYPE_POINTER => functions
                    .set_pointer
                    .map(|set| set(kernel, index, null(), value.pointer)),
                UR_EXP_KERNEL_ARG_TYPE_SAMPLER => functions
                    .set_sampler
                    .map(|set| set(kernel, index, null(), value.sampler)),
                UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ => {
                    let ur_exp_kernel_arg_mem_obj_tuple_t { hMem, flags } = value.memObjTuple;
                    let access = ur_kernel_arg_mem_obj_properties_t {
                        memoryAccess: if flags == 0 {
                            UR_MEM_FLAG_READ_WRITE
                        } else {
                            flags
                        },
                        ..Default::default()
                    };
                    functions
                        .set_mem_obj
                        .map(|set| set(kernel, index, &access, hMem))
                }
                _ => Some(UR_RESULT_ERROR_INVALID_ENUMERATION),
            }
        };
        result.unwrap_or(UR_RESULT_ERROR_UNSUPPORTED_FEATURE)
    }
}

impl Api for Older {
    fn beneath(&self) -> Option<&dyn Api> {
        Some(&self.exports)
    }

    fn provides(&self, entry: EntryPoint) -> bool {
        let is_launch = entry == EntryPoint::urEnqueueKernelLaunchWithArgsExp;
        self.exports.provides(entry) || is_launch && self.sets_arguments_apart()
    }

    unsafe fn urPlatformGet(
        &self,
        mut adapter: ur_adapter_handle_t,
        room: u32,
        platforms: *mut ur_platform_handle_t,
        count: *mut u32,
    ) -> ur_result_t {
        // SAFETY: the caller's arguments, with the adapter as a list of one where a list is due.
        unsafe {
            match self.functions.platforms_of_adapters {
                Some(get) => get(&mut adapter, 1, room, platforms, count),
                None => self.exports.urPlatformGet(adapter, room, platforms, count),
            }
        }
    }

    unsafe fn urDeviceGetInfo(
        &self,
        device: ur_device_handle_t,
        query: ur_device_info_t,
        room: usize,
        value: *mut c_void,
        size: *mut usize,
    ) -> ur_result_t {
        match self.profile.device_info(query) {
            // SAFETY: the caller's query, under its older number.
            Some(query) => unsafe {
                self.exports
                    .urDeviceGetInfo(device, query, room, value, size)
            },
            None => UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
        }
    }

    unsafe fn urVirtualMemGranularityGetInfo(
        &self,
        context: ur_context_handle_t,
        device: ur_device_handle_t,
        allocation: usize,
        query: ur_virtual_mem_granularity_info_t,
        room: usize,
        value: *mut c_void,
        size: *mut usize,
    ) -> ur_result_t {
        // SAFETY: the caller's arguments, less one that 2025.2 does not take.
        unsafe {
            match self.functions.granularity_of_any_size {
                Some(get) => get(context, device, query, room, value, size),
                None => self.exports.urVirtualMemGranularityGetInfo(
                    context, device, allocation, query, room, value, size,
                ),
            }
        }
    }

    unsafe fn urPhysicalMemCreate(
        &self,
        context: ur_context_handle_t,
        device: ur_device_handle_t,
        size: usize,
        properties: *const ur_physical_mem_properties_t,
        created: *mut ur_physical_mem_handle_t,
    ) -> ur_result_t {
        // SAFETY: the caller passes null or valid properties.
        let mut older = unsafe { properties.as_ref() }.copied();
        if let Some(older) = older.as_mut().filter(|_| self.profile < Profile::V2026_2) {
            if older.flags == UR_PHYSICAL_MEM_FLAG_ENABLE_IPC {
                return UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
            }
            if older.flags & PHYSICAL_MEM_PLACEHOLDER != 0 {
                older.flags |= PHYSICAL_MEM_NEVER_VALID;
            }
            older.stype = self.profile.structure_type(older.stype);
        }
        let properties = older.as_ref().map_or(null(), std::ptr::from_ref);
        // SAFETY: the caller's arguments, with a copy of the properties that outlives the call.
        unsafe {
            self.exports
                .urPhysicalMemCreate(context, device, size, properties, created)
        }
    }

    unsafe fn urPhysicalMemGetInfo(
        &self,
        physical: ur_physical_mem_handle_t,
        query: ur_physical_mem_info_t,
        room: usize,
        value: *mut c_void,
        size: *mut usize,
    ) -> ur_result_t {
        const TAG: ur_structure_type_t = UR_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES;

        // SAFETY: the caller's arguments.
        let result = unsafe {
            self.exports
                .urPhysicalMemGetInfo(physical, query, room, value, size)
        };
        let answered = result == UR_RESULT_SUCCESS && !value.is_null() && room >= size_of_val(&TAG);
        if answered && query == UR_PHYSICAL_MEM_INFO_PROPERTIES {
            let tag = value.cast::<ur_structure_type_t>();
            // SAFETY: the answer is a structure that starts with its tag.
            unsafe {
                if tag.read_unaligned() == self.profile.structure_type(TAG) {
                    tag.write_unaligned(TAG);
                }
            }
        }
        result
    }

    unsafe fn urEnqueueUSMPrefetch(
        &self,
        queue: ur_queue_handle_t,
        memory: *const c_void,
        size: usize,
        mut flags: ur_usm_migration_flags_t,
        waits: u32,
        wait_list: *const ur_event_handle_t,
        event: *mut ur_event_handle_t,
    ) -> ur_result_t {
        // These releases have no direction. It is only a hint, and the command must still wait.
        if self.profile < Profile::V2026_1 && flags == UR_USM_MIGRATION_FLAG_DEVICE_TO_HOST {
            flags = UR_USM_MIGRATION_FLAG_HOST_TO_DEVICE;
        }
        // SAFETY: the caller's arguments, with a flag that the release knows.
        unsafe {
            self.exports
                .urEnqueueUSMPrefetch(queue, memory, size, flags, waits, wait_list, event)
        }
    }

    unsafe fn urEnqueueKernelLaunchWithArgsExp(
        &self,
        queue: ur_queue_handle_t,
        kernel: ur_kernel_handle_t,
        dimensions: u32,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
        count: u32,
        arguments: *const ur_exp_kernel_arg_properties_t,
        properties: *const ur_kernel_launch_ext_properties_t,
        waits: u32,
        wait_list: *const ur_event_handle_t,
        event: *mut ur_event_handle_t,
    ) -> ur_result_t {
        if !self.sets_arguments_apart() {
            // SAFETY: the caller's arguments.
            return unsafe {
                self.exports.urEnqueueKernelLaunchWithArgsExp(
                    queue, kernel, dimensions, offset, global, local, count, arguments, properties,
                    waits, wait_list, event,
                )
            };
        }
        // SAFETY: the caller passes null or valid properties.
        if unsafe { properties.as_ref() }.is_some_and(|it| it.flags != 0 || !it.pNext.is_null()) {
            return UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
        }
        if count > 0 && arguments.is_null() {
            return UR_RESULT_ERROR_INVALID_NULL_POINTER;
        }

        let _launching = self
            .launching
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        for index in 0..count as usize {
            // SAFETY: the caller passes `count` valid arguments.
            let result = unsafe { self.set_argument(kernel, &*arguments.add(index)) };
            if result != UR_RESULT_SUCCESS {
                return result;
            }
        }
        // SAFETY: the caller's arguments, with an empty list of properties where one is due.
        unsafe {
            match (self.functions.launch, self.functions.launch_with_properties) {
                (Some(launch), _) => launch(
                    queue, kernel, dimensions, offset, global, local, waits, wait_list, event,
                ),
                (_, Some(launch)) => launch(
                    queue,
                    kernel,
                    dimensions,
                    offset,
                    global,
                    local,
                    0,
                    null(),
                    waits,
                    wait_list,
                    event,
                ),
                (None, None) => UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            }
        }
    }
}

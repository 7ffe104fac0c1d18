//! USM, from `cl_intel_unified_shared_memory` or from the core's shared virtual memory (SVM).

use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};
use std::mem::transmute_copy;
use std::ptr::{null, null_mut};

use cl3::command_queue::{enqueue_svm_mem_cpy, enqueue_svm_mem_fill};
use cl3::ext::*;
use cl3::kernel::{set_kernel_arg_svm_pointer, set_kernel_exec_info};
use cl3::memory::{svm_alloc, svm_free};
use memcts_backend::{Error, ErrorKind, Result};
use opencl3::event::Event;
use parking_lot::Mutex;

use crate::error::{Called, status};

const NO_EVENT: *mut cl_event = null_mut();

/// The extension's functions, all present. cl3 looks for them among the ICD loader's exports,
/// where they never are.
#[derive(Clone, Copy)]
pub(crate) struct IntelUsm {
    host_alloc: clHostMemAllocINTEL_t,
    device_alloc: clDeviceMemAllocINTEL_t,
    shared_alloc: clSharedMemAllocINTEL_t,
    free: clMemBlockingFreeINTEL_t,
    set_pointer: clSetKernelArgMemPointerINTEL_t,
    copy: clEnqueueMemcpyINTEL_t,
    fill: clEnqueueMemFillINTEL_t,
}

impl IntelUsm {
    pub(crate) fn of(platform: opencl3::platform::Platform) -> Option<Self> {
        /// `F` must be the type of the function `name`.
        unsafe fn find<F>(platform: opencl3::platform::Platform, name: &CStr) -> Option<F> {
            let loader = cl3::load_library().as_ref().ok()?;
            let address =
                loader.clGetExtensionFunctionAddressForPlatform(platform.id(), name.as_ptr())?;
            // SAFETY: the caller's promise.
            (!address.is_null()).then(|| unsafe { transmute_copy(&address) })
        }

        // SAFETY: each field has the type of the function named.
        unsafe {
            Some(Self {
                host_alloc: find(platform, c"clHostMemAllocINTEL")?,
                device_alloc: find(platform, c"clDeviceMemAllocINTEL")?,
                shared_alloc: find(platform, c"clSharedMemAllocINTEL")?,
                free: find(platform, c"clMemBlockingFreeINTEL")?,
                set_pointer: find(platform, c"clSetKernelArgMemPointerINTEL")?,
                copy: find(platform, c"clEnqueueMemcpyINTEL")?,
                fill: find(platform, c"clEnqueueMemFillINTEL")?,
            })
        }
    }
}

fn found<F>(function: Option<F>) -> F {
    function.expect("`IntelUsm::of` finds every function")
}

/// Who owns an allocation, in OpenCL's handles.
#[derive(Clone, Copy)]
pub(crate) enum Owner {
    Host,
    Device(cl_device_id),
    Shared(cl_device_id),
}

/// How one context gets and uses pointers.
pub(crate) enum Usm {
    Intel {
        intel: IntelUsm,
        /// Whether SVM's commands take any pointer, as on a CPU. They are then used, because on
        /// Intel's CPU runtime the extension's leak a record for each new heap address.
        svm_commands: bool,
    },
    Svm {
        /// Whether host-visible allocations may ask for atomics, which makes them coherent while
        /// a kernel runs.
        atomics: bool,
        /// A kernel that follows pointers must be given every allocation that they may lead to.
        live: Mutex<BTreeSet<usize>>,
    },
}

impl Usm {
    /// The extension, if copies and fills are to go through it.
    fn intel_commands(&self) -> Option<&IntelUsm> {
        match self {
            Self::Intel {
                intel,
                svm_commands,
            } => (!svm_commands).then_some(intel),
            Self::Svm { .. } => None,
        }
    }

    /// # Safety
    /// The handles are live and belong together.
    pub(crate) unsafe fn allocate(
        &self,
        context: cl_context,
        owner: Owner,
        size: usize,
        align: usize,
    ) -> Result<usize> {
        let align =
            cl_uint::try_from(align).map_err(|_| Error::invalid("OpenCL cannot align that far"))?;
        match self {
            Self::Intel { intel, .. } => {
                let code = &mut { CL_SUCCESS };
                // SAFETY: the caller's promise.
                let pointer = unsafe {
                    match owner {
                        Owner::Host => found(intel.host_alloc)(context, null(), size, align, code),
                        Owner::Device(on) => {
                            found(intel.device_alloc)(context, on, null(), size, align, code)
                        }
                        Owner::Shared(on) => {
                            found(intel.shared_alloc)(context, on, null(), size, align, code)
                        }
                    }
                };
                status(*code).called("a USM allocation")?;
                Ok(pointer as usize)
            }
            Self::Svm { atomics, live } => {
                let grain = match owner {
                    Owner::Device(_) => 0,
                    _ if *atomics => CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS,
                    _ => CL_MEM_SVM_FINE_GRAIN_BUFFER,
                };
                // SAFETY: the caller's promise.
                let pointer = unsafe { svm_alloc(context, CL_MEM_READ_WRITE | grain, size, align) };
                // The call gives no reason.
                let address = pointer.map_err(|_| {
                    let message = format!("clSVMAlloc refused {size} bytes aligned to {align}");
                    Error::new(ErrorKind::OutOfDeviceMemory, message)
                })? as usize;
                live.lock().insert(address);
                Ok(address)
            }
        }
    }

    /// # Safety
    /// `address` came from [`allocate`](Self::allocate) in `context`, and no command uses it.
    pub(crate) unsafe fn free(&self, context: cl_context, address: usize) {
        // SAFETY: the caller's promise. Nobody could act on a failure.
        unsafe {
            match self {
                Self::Intel { intel, .. } => _ = found(intel.free)(context, address as _),
                Self::Svm { live, .. } => {
                    live.lock().remove(&address);
                    _ = svm_free(context, address as _);
                }
            }
        }
    }

    /// # Safety
    /// The queue is live, and both ranges stay valid until the command is done.
    pub(crate) unsafe fn copy(
        &self,
        queue: cl_command_queue,
        to: usize,
        from: usize,
        size: usize,
    ) -> Result<()> {
        let (to, from) = (to as *mut c_void, from as *const c_void);
        // SAFETY: the caller's promise.
        unsafe {
            match self.intel_commands().map(|intel| found(intel.copy)) {
                Some(copy) => status(copy(
                    queue,
                    CL_NON_BLOCKING,
                    to,
                    from,
                    size,
                    0,
                    null(),
                    NO_EVENT,
                ))
                .called("clEnqueueMemcpyINTEL"),
                None => enqueue_svm_mem_cpy(queue, CL_NON_BLOCKING, to, from, size, 0, null())
                    .map(release)
                    .called("clEnqueueSVMMemcpy"),
            }
        }
    }

    /// # Safety
    /// As for [`copy`](Self::copy).
    pub(crate) unsafe fn fill(
        &self,
        queue: cl_command_queue,
        to: usize,
        pattern: &[u8],
        size: usize,
    ) -> Result<()> {
        let (to, length, pattern) = (to as *mut c_void, pattern.len(), pattern.as_ptr().cast());
        // SAFETY: the caller's promise; the driver copies the pattern before it returns.
        unsafe {
            match self.intel_commands().map(|intel| found(intel.fill)) {
                Some(fill) => status(fill(queue, to, pattern, length, size, 0, null(), NO_EVENT))
                    .called("clEnqueueMemFillINTEL"),
                None => enqueue_svm_mem_fill(queue, to, pattern, length, size, 0, null())
                    .map(release)
                    .called("clEnqueueSVMMemFill"),
            }
        }
    }

    /// # Safety
    /// The kernel is live, and no other thread uses it.
    pub(crate) unsafe fn set_pointer(
        &self,
        kernel: cl_kernel,
        index: u32,
        address: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Intel { intel, .. } => {
                    status(found(intel.set_pointer)(kernel, index, address as _))
                        .called("clSetKernelArgMemPointerINTEL")
                }
                Self::Svm { .. } => set_kernel_arg_svm_pointer(kernel, index, address as _)
                    .called("clSetKernelArgSVMPointer"),
            }
        }
    }

    /// Lets the kernel reach every allocation of the context, and runs `launch` before any of
    /// them can be freed.
    ///
    /// # Safety
    /// As for [`set_pointer`](Self::set_pointer).
    pub(crate) unsafe fn with_indirect_access(
        &self,
        kernel: cl_kernel,
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let set = |setting, size, value: *const c_void| {
            // SAFETY: the caller's promise, and `size` is that of the value.
            unsafe { set_kernel_exec_info(kernel, setting, size, value) }
                .called("clSetKernelExecInfo")
        };
        match self {
            Self::Intel { .. } => {
                let yes: cl_bool = CL_TRUE;
                for setting in [
                    CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
                    CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                    CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
                ] {
                    set(setting, size_of::<cl_bool>(), (&raw const yes).cast())?;
                }
                launch()
            }
            Self::Svm { live, .. } => {
                let live = live.lock();
                let addresses: Vec<_> = live.iter().copied().collect();
                if !addresses.is_empty() {
                    let (size, list) = (size_of_val(&addresses[..]), addresses.as_ptr().cast());
                    set(CL_KERNEL_EXEC_INFO_SVM_PTRS, size, list)?;
                }
                launch()
            }
        }
    }
}

/// cl3 asks for an event with every command, which an in-order queue does not need.
pub(crate) fn release(event: cl_event) {
    drop(Event::new(event));
}

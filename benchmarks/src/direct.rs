//! The baseline of the GPU comparisons: the CUDA driver, called directly.

use std::ffi::{CString, c_void};
use std::ptr::{self, null_mut};

use cudarc::driver::sys::*;
use memcts_kernels::{GROUP_SIZE, MEMORY, groups_for};

use crate::Must;
use crate::reference::{Reference, SEED};

/// A stream and a check kernel of its own, in the context that the reference uses, so that both
/// sides work on the same memory. They live as long as the process.
pub(crate) struct Direct {
    pub(crate) stream: CUstream,
    check: CUfunction,
    reports: usize,
}

impl Direct {
    pub(crate) fn beside(reference: &Reference) -> Self {
        let ptx = CString::new(MEMORY.ptx).expect("PTX is text");
        let (mut context, mut module) = (null_mut(), null_mut());
        let (mut stream, mut check) = (null_mut(), null_mut());
        // SAFETY: the reference has loaded the driver, and each call writes one handle.
        unsafe {
            cuDevicePrimaryCtxRetain(&mut context, 0).must();
            cuCtxSetCurrent(context).must();
            cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32).must();
            cuModuleLoadData(&mut module, ptx.as_ptr().cast()).must();
            cuModuleGetFunction(&mut check, module, c"memcts_check".as_ptr()).must();
        }
        Self {
            stream,
            check,
            reports: reference.reports,
        }
    }

    /// Enqueues the check kernel.
    ///
    /// # Safety
    /// The GPU can reach the range until the kernel is done.
    pub(crate) unsafe fn launch_check(&self, data: usize, size: usize) {
        fn argument<T>(value: &T) -> *mut c_void {
            ptr::from_ref(value).cast_mut().cast()
        }
        let words = size as u64 / 4;
        let mut arguments = [
            argument(&data),
            argument(&0_u64),
            argument(&words),
            argument(&SEED),
            argument(&self.reports),
        ];
        let (groups, items) = (groups_for(words) as u32, GROUP_SIZE as u32);
        let (kernel, stream, list) = (self.check, self.stream, arguments.as_mut_ptr());
        // SAFETY: the arguments are the kernel's, and the caller vouches for the range.
        unsafe {
            cuLaunchKernel(
                kernel,
                groups,
                1,
                1,
                items,
                1,
                1,
                0,
                stream,
                list,
                null_mut(),
            )
            .must()
        };
    }

    /// Copies, and waits for it.
    ///
    /// # Safety
    /// Both ranges are valid.
    pub(crate) unsafe fn copy(&self, to: usize, from: usize, size: usize) {
        // SAFETY: the caller vouches for both ranges.
        unsafe { cuMemcpyAsync(to as u64, from as u64, size, self.stream).must() };
        self.finish();
    }

    pub(crate) fn finish(&self) {
        // SAFETY: the stream is live.
        unsafe { cuStreamSynchronize(self.stream).must() };
    }
}

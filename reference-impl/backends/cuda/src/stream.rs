//! CUDA streams, and the list of all that exist.

use std::ffi::c_void;
use std::ptr;

use cudarc::driver::sys::{CUstream, CUstream_flags, CUstream_st};
use memcts_backend::Result;
use parking_lot::RwLock;

use crate::driver::{CuHandle, api, cu, is_ready};
use crate::gpu::Gpu;

static STREAMS: RwLock<Vec<CuHandle<CUstream_st>>> = RwLock::new(Vec::new());

/// Whether no stream of this process has work pending.
pub(crate) fn all_idle() -> Result<bool> {
    for stream in STREAMS.read().iter() {
        // SAFETY: a stream leaves the list before it is destroyed.
        if !is_ready("cuStreamQuery", unsafe { api::cuStreamQuery(stream.0) })? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(crate) struct Stream {
    pub(crate) gpu: &'static Gpu,
    handle: CuHandle<CUstream_st>,
}

impl Stream {
    /// Makes a stream on `gpu`, which has been entered.
    pub(crate) fn new(gpu: &'static Gpu) -> Result<Self> {
        let mut stream = ptr::null_mut();
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the call writes one handle.
        unsafe { cu!(cuStreamCreate(&mut stream, flags)) }?;
        STREAMS.write().push(CuHandle(stream));
        Ok(Self {
            gpu,
            handle: CuHandle(stream),
        })
    }

    pub(crate) fn raw(&self) -> CUstream {
        self.handle.0
    }

    pub(crate) fn is_idle(&self) -> Result<bool> {
        // SAFETY: the stream is alive.
        is_ready("cuStreamQuery", unsafe { api::cuStreamQuery(self.raw()) })
    }

    /// Runs `work` on the host, in stream order. It must not panic or call the driver.
    pub(crate) fn run_on_host<F: FnOnce() + Send + 'static>(&self, work: F) -> Result<()> {
        unsafe extern "C" fn call<F: FnOnce()>(work: *mut c_void) {
            // SAFETY: the driver calls this at most once, with the box from below.
            let work = unsafe { Box::from_raw(work.cast::<F>()) };
            work();
        }
        if self.is_idle()? {
            work();
            return Ok(());
        }
        let work = Box::into_raw(Box::new(work));
        // SAFETY: `call` takes the box over, unless the driver refuses it.
        unsafe {
            cu!(cuLaunchHostFunc(self.raw(), Some(call::<F>), work.cast()))
                .inspect_err(|_| drop(Box::from_raw(work)))
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        STREAMS.write().retain(|stream| stream.0 != self.raw());
        // SAFETY: nothing else refers to the stream now.
        unsafe { api::cuStreamDestroy_v2(self.raw()) };
    }
}

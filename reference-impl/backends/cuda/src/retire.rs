//! Frees resources without waiting for the device.
//!
//! `cuMemFree` and its relatives wait for every stream, even one that is held until this very
//! thread opens a gate. So a resource is freed only at a moment when all streams are idle, which
//! also keeps it alive for the commands that still use it.

use std::mem;

use parking_lot::Mutex;

use crate::gpu::Gpu;
use crate::stream;

type Free = Box<dyn FnOnce() + Send>;

static RETIRED: Mutex<Vec<(&'static Gpu, Free)>> = Mutex::new(Vec::new());

/// Runs `free`, with `gpu` entered, now or as soon as all streams are seen to be idle.
pub(crate) fn retire(gpu: &'static Gpu, free: impl FnOnce() + Send + 'static) {
    RETIRED.lock().push((gpu, Box::new(free)));
    collect();
}

/// Frees what has been retired, unless a stream is busy. Called after every wait.
pub(crate) fn collect() {
    let mut retired = RETIRED.lock();
    // A lost device has no work to wait for.
    if retired.is_empty() || stream::all_idle() == Ok(false) {
        return;
    }
    let due = mem::take(&mut *retired);
    drop(retired);
    for (gpu, free) in due {
        // A drop cannot report a failure, and on a lost device every call fails.
        let _ = gpu.enter();
        free();
    }
}

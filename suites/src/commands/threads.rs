//! Threads in one context. UR leaves this to the application, but SYCL programs do it.

use super::rules::*;
use crate::prelude::*;

param! {
    /// What one thread makes and releases over and over.
    enum Object { Queue, Usm, Buffer, Pool needs [UsmPools] }
}

/// Two threads copy through one queue and finish it, while a third makes and releases objects.
#[case(rule = THREADS, needs = [DeviceUsm], undefined)]
fn share_a_queue(gpu: &Device, #[each(Object::ALL)] object: Object) -> Outcome {
    Contexts::Shared.on_threads(gpu, |gpu, nth| {
        let (memory, queue) = (gpu.device_usm(Size::PAGE)?, gpu.queue());
        rounds(24, || match (nth, object) {
            (0, Object::Queue) => gpu.new_queue().map(drop),
            (0, Object::Usm) => gpu.device_usm(Size::PAGE).map(drop),
            (0, Object::Buffer) => gpu.buffer(Size::PAGE).map(drop),
            (0, Object::Pool) => gpu.usm_pool(0).map(drop),
            _ => {
                let pattern = gpu.pattern();
                gpu.copy_writes(&memory, pattern)?;
                queue.finish()?;
                gpu.copy_sees(&memory, pattern)
            }
        })
    })
}

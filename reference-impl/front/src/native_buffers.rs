//! The native handles that a context has given out for its buffers.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::handle::{Counted, Ref};
use crate::mem::Mem;

#[derive(Default)]
pub struct NativeBuffers(Mutex<Vec<(usize, Weak<Counted<Mem>>)>>);

impl NativeBuffers {
    pub fn add(&self, native: usize, buffer: &Ref<Mem>) {
        let (mut given, buffer) = (self.0.lock(), Arc::downgrade(buffer));
        given.retain(|(other, of)| {
            of.strong_count() != 0 && !(*other == native && of.ptr_eq(&buffer))
        });
        given.push((native, buffer));
    }

    /// The buffer that gave `native`. If a sub-buffer gave the same address, this is the larger.
    pub fn find(&self, native: usize) -> Option<Ref<Mem>> {
        // Cloned, so that no buffer is dropped, and waits for its commands, under the lock.
        let given = self.0.lock().clone();
        (given.iter().filter(|(other, _)| *other == native))
            .filter_map(|(_, buffer)| buffer.upgrade())
            .max_by_key(|buffer| buffer.shape.bytes())
    }
}

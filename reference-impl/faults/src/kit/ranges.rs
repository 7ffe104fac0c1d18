//! Ranges of memory, and kernels that are shown something else in their place.

use super::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Range {
    pub start: usize,
    pub size: usize,
}

impl Range {
    pub fn new(start: *const c_void, size: usize) -> Self {
        Self::at(start as usize, size)
    }

    pub fn at(start: usize, size: usize) -> Self {
        Self { start, size }
    }

    pub fn pointer(self) -> *mut c_void {
        self.start as _
    }

    pub fn holds(self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    /// # Safety
    /// The host may access the range for as long as the slice lives.
    pub unsafe fn bytes<'a>(self) -> &'a mut [u8] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.pointer().cast(), self.size) }
    }
}

impl urMemBufferCreate {
    /// The host's array, if the buffer is made with `flag`.
    pub fn array(&self, flag: ur_mem_flags_t) -> Option<Range> {
        // SAFETY: the properties are valid for as long as the call lasts, unless they are null.
        let properties = unsafe { self.pProperties.as_ref() }?;
        (self.flags & flag != 0).then(|| Range::new(properties.pHost, self.size))
    }
}

/// The sizes of ranges, by their start.
pub type Ranges = Ledger<usize, usize>;

impl Ranges {
    pub fn around(self, address: usize) -> Option<Range> {
        let (start, size) = self.find(|start, size| Range { start, size: *size }.holds(address))?;
        Some(Range { start, size })
    }

    pub fn hold(self, pointer: *const c_void) -> bool {
        self.around(pointer as usize).is_some()
    }
}

impl Layer {
    /// Keeps the range that each successful `Begin` gives, until an `End` names its start.
    pub fn ranges<Begin: Call, End: Call>(
        &mut self,
        begin: impl Fn(Begin) -> Range + Send + Sync + 'static,
        end: impl Fn(End) -> *const c_void + Send + Sync + 'static,
    ) -> Ranges {
        let ranges = Ranges::new();
        self.after(move |_, call| {
            let Range { start, size } = begin(call);
            ranges.set(start, size);
        });
        self.after(move |_, call| _ = ranges.take(end(call) as usize));
        ranges
    }

    /// Keeps the USM that `C` allocates, until it is freed.
    pub fn allocated<C: Makes<Made = usize>>(&mut self, size: fn(C) -> usize) -> Ranges {
        let ranges = Ranges::new();
        self.made(move |_, call, start| _ = ranges.set(*start, size(call)));
        self.after(move |_, call: urUSMFree| _ = ranges.take(call.pMem as usize));
        ranges
    }

    /// Lets `view` show a kernel other bytes than those in one of `ranges`. The kernel then works
    /// on a copy, which is thrown away.
    pub fn show_kernels(
        &mut self,
        ranges: Ranges,
        view: impl Fn(Range) -> Option<Vec<u8>> + Send + Sync + 'static,
    ) {
        let copies = Ledger::<usize, (ur_queue_handle_t, ur_context_handle_t)>::new();
        self.after(move |ur, call: urQueueFinish| {
            while let Some((copy, (_, context))) =
                copies.find(|_, (queue, _)| *queue == call.hQueue)
            {
                copies.take(copy);
                // SAFETY: the copy is ours, and its kernel is done.
                unsafe { ur.urUSMFree(context, copy as _) };
            }
        });
        self.on(move |ur, launch: Launch| {
            let shown = launch.pointer().and_then(|pointer| {
                let range = ranges.around(pointer)?;
                Some((view(range)?, pointer - range.start))
            });
            // SAFETY: the caller's own launch, or that on a copy of the same size which outlives it.
            unsafe {
                let Some((bytes, offset)) = shown else {
                    return launch.send(ur);
                };
                let context = Place::of_queue(ur, launch.hQueue).context;
                let (mut copy, pool) = (null_mut(), ur_usm_pool_handle_t::NULL);
                attempt!(ur.urUSMHostAlloc(context, null(), pool, bytes.len(), &mut copy));
                Range::new(copy, bytes.len())
                    .bytes()
                    .copy_from_slice(&bytes);
                copies.set(copy as usize, (launch.hQueue, context));
                launch.send_on(ur, copy as usize + offset)
            }
        });
    }
}

/// A view for [`Layer::show_kernels`]: what a device reads from pages that it has not mapped.
pub fn zeros(range: Range) -> Option<Vec<u8>> {
    Some(vec![0; range.size])
}

//! `free`, `realloc` and `munmap`, which this library takes over when it is preloaded.
//!
//! UR does not see them, yet they matter twice. They end the memory of an import or a registration.
//! And a CPU device takes its USM from the heap or `mmap`, which would hand a freed address straight
//! out again, so that a stale pointer could not be told from a sound one.

use std::collections::VecDeque;
use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::{Watch, sys};
use crate::finding::Span;

/// The most that is held back. Pages keep only their addresses, so more of those may be.
const HELD_BLOCKS: usize = 64;
const HELD_HEAP: usize = 64 << 20;
const HELD_PAGES: usize = 16 << 30;
/// From this size on, the C library may unmap a block when it is freed.
const LARGE_BLOCK: usize = 128 << 10;

/// What held the USM that was freed last.
#[derive(Default)]
pub struct Quarantine {
    heap: Held,
    pages: Held,
}

#[derive(Default)]
struct Held {
    /// Oldest first.
    blocks: VecDeque<Span>,
    bytes: usize,
}

impl Quarantine {
    pub fn holds_heap_at(&self, address: usize) -> bool {
        self.heap.blocks.iter().any(|block| block.contains(address))
    }
}

impl Held {
    fn admit(&mut self, block: Span, most_bytes: usize, let_go: impl Fn(Span)) {
        self.blocks.push_back(block);
        self.bytes += block.size;
        while (self.blocks.len() > HELD_BLOCKS || self.bytes > most_bytes)
            && let Some(oldest) = self.blocks.pop_front()
        {
            self.bytes -= oldest.size;
            let_go(oldest);
        }
    }
}

/// The host pages that the program gave back last. An allocator may call `munmap` while it holds its
/// own lock, so this neither waits nor allocates.
pub struct GivenUp {
    /// The start and the size of each range.
    ranges: [[AtomicUsize; 2]; 64],
    next: AtomicUsize,
}

pub static GIVEN_UP: GivenUp = GivenUp {
    ranges: [const { [const { AtomicUsize::new(0) }; _] }; _],
    next: AtomicUsize::new(0),
};

impl GivenUp {
    fn add(&self, span: Span) {
        let [start, size] = &self.ranges[self.next.fetch_add(1, Relaxed) % self.ranges.len()];
        size.store(0, Relaxed);
        start.store(span.start, Relaxed);
        size.store(span.size, Relaxed);
    }

    /// Forgets a range that is in use again.
    pub fn holds(&self, address: usize) -> bool {
        self.ranges.iter().any(|[start, size]| {
            let holds = Span::new(start.load(Relaxed), size.load(Relaxed)).contains(address);
            if holds && sys::is_mapped(address) {
                size.store(0, Relaxed);
                return false;
            }
            holds
        })
    }
}

/// The function that one of ours stands in front of.
struct Next(&'static CStr, AtomicUsize);

static FREE: Next = Next(c"free", AtomicUsize::new(0));
static REALLOC: Next = Next(c"realloc", AtomicUsize::new(0));
static MUNMAP: Next = Next(c"munmap", AtomicUsize::new(0));

impl Next {
    fn address(&self) -> usize {
        if self.1.load(Relaxed) == 0 {
            // SAFETY: the name ends in a zero.
            let found = unsafe { sys::dlsym(sys::RTLD_NEXT, self.0.as_ptr()) };
            self.1.store(found as usize, Relaxed);
        }
        self.1.load(Relaxed)
    }
}

/// Looks the functions up now, so that no later `free` disturbs the program's `dlerror`.
pub fn prepare() {
    // SAFETY: null may be freed.
    unsafe { really_free(std::ptr::null_mut()) };
    REALLOC.address();
    MUNMAP.address();
}

unsafe fn really_free(block: *mut c_void) {
    static LOOKING: AtomicBool = AtomicBool::new(false);
    // `dlsym` may itself free a block. That one is left.
    if FREE.1.load(Relaxed) != 0 || !LOOKING.swap(true, Relaxed) {
        // SAFETY: that is the type of `free`, and the caller answers for the block.
        unsafe { transmute::<usize, unsafe extern "C" fn(*mut c_void)>(FREE.address())(block) }
    }
}

/// The whole of a live heap block.
unsafe fn span_of(block: *mut c_void) -> Span {
    // SAFETY: the caller's promise.
    Span::new(block as usize, unsafe { sys::malloc_usable_size(block) })
}

/// The watch, if the block could hold memory that is imported or registered.
unsafe fn lender(block: *mut c_void) -> Option<(&'static Watch, Span)> {
    let watch = Watch::get().filter(|it| !block.is_null() && (block as usize) < it.lent().end())?;
    // SAFETY: the caller's promise.
    let span = unsafe { span_of(block) };
    watch.lent().overlaps(span).then_some((watch, span))
}

/// # Safety
/// As for C's `free`.
#[cfg_attr(preloaded, unsafe(no_mangle))]
pub unsafe extern "C" fn free(block: *mut c_void) {
    // SAFETY: the block is live until it is really freed.
    unsafe {
        if let Some((watch, span)) = lender(block) {
            watch.enter(c"free", |it| watch.checker.heap_freed(it, span));
        }
        if let Some(watch) = Watch::get()
            && !block.is_null()
            && watch.freeing.get() >= block as usize
            && let span = span_of(block)
            && span.contains(watch.freeing.get())
            && span.size <= HELD_HEAP
        {
            watch.freeing.set(0);
            let let_go = |oldest: Span| really_free(oldest.start as _);
            return watch.quarantine().heap.admit(span, HELD_HEAP, let_go);
        }
        // A large block has pages of its own, and so starts just after their header.
        if Watch::get().is_some()
            && !block.is_null()
            && block as usize % 4096 <= 64
            && let span = span_of(block)
            && span.size >= LARGE_BLOCK
        {
            GIVEN_UP.add(span);
        }
        really_free(block);
    }
}

/// # Safety
/// As for C's `realloc`.
#[cfg_attr(preloaded, unsafe(no_mangle))]
pub unsafe extern "C" fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    type Realloc = unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void;
    // SAFETY: that is the type of `realloc`, and the block is live until it is called.
    let (lender, result) = unsafe {
        let lender = lender(block);
        let result = transmute::<usize, Realloc>(REALLOC.address())(block, size);
        (lender, result)
    };
    let has_moved = result != block && (!result.is_null() || size == 0);
    if let Some((watch, span)) = lender.filter(|_| has_moved) {
        watch.enter(c"realloc", |it| watch.checker.heap_freed(it, span));
    }
    result
}

/// # Safety
/// As for C's `munmap`.
#[cfg_attr(preloaded, unsafe(no_mangle))]
pub unsafe extern "C" fn munmap(start: *mut c_void, size: usize) -> c_int {
    type Munmap = unsafe extern "C" fn(*mut c_void, usize) -> c_int;
    let pages = Span::new(start as usize, size);
    if let Some(watch) = Watch::get().filter(|watch| watch.lent().overlaps(pages)) {
        watch.enter(c"munmap", |it| watch.checker.pages_unmapped(it, pages));
    }
    // SAFETY: that is the type of `munmap`, and the caller has given up each range.
    unsafe {
        let really_unmap = transmute::<usize, Munmap>(MUNMAP.address());
        // A GPU's driver manages addresses itself, and may count on getting these back.
        if let Some(watch) = Watch::get().filter(|it| !it.has_gpu.load(Relaxed))
            && watch.freeing.get() == pages.start
            && pages.start != 0
            && sys::mmap(
                pages.start,
                size,
                sys::PROT_NONE,
                sys::MAP_PLACEHOLDER,
                -1,
                0,
            ) != -1
        {
            watch.freeing.set(0);
            let let_go = |oldest: Span| _ = really_unmap(oldest.start as _, oldest.size);
            watch.quarantine().pages.admit(pages, HELD_PAGES, let_go);
            return 0;
        }
        GIVEN_UP.add(pages);
        really_unmap(start, size)
    }
}

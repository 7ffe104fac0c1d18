//! The checker on a made-up process: mostly the sound programs that come closest to a mistake.
//! `ci/checks/check.sh` shows each kind of finding on real runtimes.

use std::cell::RefCell;

use super::tables::REMEMBERED;
use super::*;
use crate::finding::Role;

const CONTEXT: Handle = Handle(1);
const OTHER_CONTEXT: Handle = Handle(2);
const GPU: Handle = Handle(10);
const OTHER_GPU: Handle = Handle(11);
const PART_OF_GPU: Handle = Handle(12);
const CPU: Handle = Handle(13);
const KERNEL: Handle = Handle(20);
const PHYSICAL: Handle = Handle(30);
const PAGE: usize = 4096;
const A: usize = 0x7f00_1200_0000;

/// Each device has a queue in `CONTEXT`, whose handle is the device's.
#[derive(Default)]
struct Fake {
    checker: Checker,
    found: RefCell<Vec<Mistake>>,
    /// What the driver knows as USM.
    usm: RefCell<Vec<Span>>,
    heap: RefCell<Vec<Span>>,
}

impl Process for Fake {
    fn site(&self) -> Arc<Site> {
        assert!(self.checker.0.try_lock().is_ok(), "called under the lock");
        Arc::default()
    }

    fn report(&self, finding: Finding) {
        self.site();
        self.found.borrow_mut().push(finding.mistake);
    }

    fn describe(&self, device: Handle) -> Device {
        Device {
            root: if device == PART_OF_GPU {
                GPU.0
            } else {
                device.0
            },
            system_usm: device == CPU,
            ..Device::default()
        }
    }

    fn can_enable_peer(&self, _: Handle, _: Handle) -> bool {
        true
    }

    fn granularity(&self, _: Handle, _: Handle) -> Option<usize> {
        Some(PAGE)
    }

    fn ask_driver(&self, _: Handle, address: usize) -> Answer {
        self.site();
        let usm = self.usm.borrow();
        let known = usm.iter().find(|span| span.contains(address));
        known.map_or(Answer::NotUsm, |span| Answer::Usm(*span))
    }

    fn is_host_memory(&self, address: usize) -> bool {
        self.heap.borrow().iter().any(|it| it.contains(address))
    }

    fn is_given_up(&self, _: usize) -> bool {
        false
    }

    fn page_size(&self) -> usize {
        PAGE
    }
}

fn pages(first: usize, count: usize) -> Span {
    Span::new(A + first * PAGE, count * PAGE)
}

impl Fake {
    fn new() -> Self {
        let it = Self::default();
        it.checker.context_made(CONTEXT, Origin::Created);
        it.checker.context_made(OTHER_CONTEXT, Origin::Created);
        for device in [GPU, OTHER_GPU, PART_OF_GPU, CPU] {
            it.checker.queue_made(&it, device, CONTEXT, device);
        }
        it.checker.kernel_made(KERNEL, Handle(0), "k".into());
        it
    }

    fn found(&self) -> Vec<Mistake> {
        self.found.take()
    }

    fn allocate(&self, context: Handle, span: Span) {
        (self.checker).allocated(self, Kind::DeviceUsm, (context, GPU), span);
    }

    fn free(&self, pointer: usize) {
        self.checker.free(self, CONTEXT, pointer);
        self.checker.ended(self, CONTEXT, pointer, true);
    }

    fn map(&self, span: Span) {
        self.checker.map(self, span, PHYSICAL, 0);
        self.checker.mapped(self, CONTEXT, span, PHYSICAL, false);
    }

    fn pass(&self, queue: Handle, argument: Argument<'_>) -> Vec<Mistake> {
        self.checker.launch(self, queue, KERNEL, argument.words(0));
        self.found()
    }

    fn launch(&self, queue: Handle, pointer: usize) -> Vec<Mistake> {
        self.pass(queue, Argument::Pointer(pointer))
    }

    fn copy(&self, span: Span) -> Vec<Mistake> {
        let side = Side::Pointer(span.start);
        (self.checker).transfer(self, GPU, Role::Source, side, span.size);
        self.found()
    }
}

#[test]
fn an_unknown_pointer_is_plain_only_if_the_host_has_it_and_the_driver_does_not() {
    let it = Fake::new();
    assert_eq!(it.launch(GPU, A), []);
    it.heap.borrow_mut().push(pages(0, 1));
    assert_eq!(it.launch(GPU, A), [Mistake::Plain { address: A }]);
    assert_eq!(it.launch(CPU, A), []);
    it.usm.borrow_mut().push(pages(0, 1));
    assert_eq!(it.launch(GPU, A), []);
}

#[test]
fn the_end_of_an_allocation_is_no_pointer_into_what_follows() {
    let it = Fake::new();
    it.heap.borrow_mut().push(pages(0, 2));
    it.allocate(CONTEXT, pages(0, 1));
    assert_eq!(it.launch(GPU, A + PAGE), []);
    assert_eq!(it.launch(GPU, A + PAGE + 1).len(), 1);
}

#[test]
fn a_freed_address_may_be_taken_by_the_heap_or_a_native_allocation() {
    for is_native in [false, true] {
        let it = Fake::new();
        it.allocate(CONTEXT, pages(0, 1));
        it.free(A);
        assert_eq!(it.copy(pages(0, 1)), [Mistake::Ended]);
        let taker = if is_native { &it.usm } else { &it.heap };
        taker.borrow_mut().push(pages(0, 1));
        assert_eq!(it.copy(pages(0, 1)), []);
        assert_eq!(it.launch(CPU, A), []);
    }
}

#[test]
fn memory_that_went_back_to_a_pool_is_freed_although_the_driver_knows_it() {
    let it = Fake::new();
    it.usm.borrow_mut().push(pages(0, 16));
    it.allocate(CONTEXT, pages(0, 1));
    it.free(A);
    assert_eq!(it.launch(GPU, A + 8), [Mistake::Ended]);
    it.checker.forget_ended();
    assert_eq!(it.launch(GPU, A + 8), []);
}

#[test]
fn a_context_from_a_native_handle_may_be_any_other() {
    let it = Fake::new();
    it.allocate(OTHER_CONTEXT, pages(0, 1));
    assert_eq!(it.launch(GPU, A), [Mistake::OtherContext]);
    it.checker.context_made(OTHER_CONTEXT, Origin::Native);
    assert_eq!(it.launch(GPU, A), []);
}

#[test]
fn peer_access_has_a_direction_and_a_partition_needs_none() {
    let it = Fake::new();
    it.allocate(CONTEXT, pages(0, 1));
    assert_eq!(it.launch(PART_OF_GPU, A), []);
    it.checker.set_peer_access(GPU, OTHER_GPU, true);
    assert!(matches!(
        it.launch(OTHER_GPU, A)[..],
        [Mistake::OtherDevice { .. }]
    ));
    it.checker.set_peer_access(OTHER_GPU, GPU, true);
    assert_eq!(it.launch(OTHER_GPU, A), []);
    it.checker.set_peer_access(OTHER_GPU, GPU, false);
    assert_eq!(it.launch(OTHER_GPU, A).len(), 1);
}

#[test]
fn without_the_kernels_code_a_member_counts_only_in_a_known_range() {
    let (it, start) = (Fake::new(), 0x7f00_ffff_0000);
    let value = |word: usize| it.pass(GPU, Argument::Value(&word.to_ne_bytes()));
    it.heap.borrow_mut().push(Span::new(start, 1 << 31));
    assert_eq!(value(start), []);
    (it.checker).lent(
        &it,
        Kind::Imported,
        CONTEXT,
        Span::new(start, 1 << 31),
        true,
    );
    assert_eq!(value(start), [Mistake::Imported]);
    // The number 5, and padding that a pointer has left behind.
    assert_eq!(value(0x7f01_0000_0005), []);
}

#[test]
fn a_copy_may_cross_from_one_mapping_into_the_next_but_not_from_an_allocation() {
    let it = Fake::new();
    it.map(pages(0, 1));
    it.map(pages(1, 1));
    assert_eq!(it.copy(pages(0, 2)), []);
    assert_eq!(it.copy(pages(1, 2)), [Mistake::PastEnd { offset: 0 }]);
    it.checker.access_set(pages(1, 1), true);
    assert_eq!(it.copy(pages(0, 2)), [Mistake::NoAccess]);
    it.allocate(CONTEXT, pages(4, 1));
    it.allocate(CONTEXT, pages(5, 1));
    assert_eq!(it.copy(pages(4, 2)), [Mistake::PastEnd { offset: 0 }]);
    assert_eq!(it.copy(Span::new(A + 4 * PAGE, usize::MAX)).len(), 1);
}

#[test]
fn a_sparse_reservation_is_passed_by_its_base() {
    let it = Fake::new();
    it.checker.reserved(&it, CONTEXT, pages(0, 8));
    assert_eq!(it.launch(GPU, A), [Mistake::NotMapped]);
    it.map(pages(4, 2));
    assert_eq!(it.launch(GPU, A), []);
    it.checker.map(&it, pages(5, 1), PHYSICAL, 0);
    it.checker.unmap(&it, pages(5, 1));
    assert_eq!(it.found(), [Mistake::Overlap, Mistake::NoMatch]);
}

#[test]
fn physical_memory_lives_until_its_last_reference() {
    let it = Fake::new();
    (it.checker).physical_made(&it, Kind::OpenedPhysical, (CONTEXT, GPU), (PHYSICAL, 0));
    it.checker.retain_physical(PHYSICAL);
    it.checker.drop_handle(&it, Kind::OpenedPhysical, PHYSICAL);
    it.map(pages(0, 1));
    assert_eq!(it.found(), []);
    it.checker.drop_handle(&it, Kind::Physical, PHYSICAL);
    it.map(pages(1, 1));
    assert_eq!(it.found(), [Mistake::Ended]);
}

#[test]
fn each_open_takes_one_close_even_if_they_give_one_pointer() {
    let it = Fake::new();
    it.checker.opened(&it, (CONTEXT, GPU), A);
    it.checker.opened(&it, (CONTEXT, GPU), A);
    it.checker.close(&it, CONTEXT, A);
    assert_eq!(it.launch(GPU, A), []);
    it.checker.close(&it, CONTEXT, A);
    it.checker.exit(&it);
    assert_eq!(it.found(), []);
    it.checker.close(&it, CONTEXT, A);
    assert_eq!(it.found(), [Mistake::Ended]);
}

#[test]
fn a_new_handle_may_have_the_address_of_one_that_was_put() {
    let it = Fake::new();
    for _ in 0..2 {
        (it.checker).handle_made(&it, Kind::EventHandle, Handle(A), None);
        it.checker.drop_handle(&it, Kind::EventHandle, Handle(A));
    }
    assert_eq!(it.found(), []);
}

#[test]
fn freeing_an_imported_block_is_one_finding_and_freeing_its_neighbour_none() {
    let it = Fake::new();
    it.checker
        .lent(&it, Kind::Imported, CONTEXT, pages(0, 2), true);
    it.checker.heap_freed(&it, Span::new(A - 16, 64));
    assert_eq!(it.found(), []);
    it.checker.heap_freed(&it, Span::new(A - 16, 3 * PAGE));
    it.checker.take_back(&it, Kind::Imported, CONTEXT, A);
    it.checker.exit(&it);
    assert_eq!(it.found(), [Mistake::StillLent]);
}

#[test]
fn the_child_of_a_fork_leaves_nothing_of_its_parents() {
    let it = Fake::new();
    it.checker
        .lent(&it, Kind::Registered, CONTEXT, pages(0, 1), true);
    it.checker.exit(&it);
    assert_eq!(it.found(), [Mistake::Left]);
    assert!(it.checker.forked());
    it.checker.exit(&it);
    assert_eq!(it.found(), []);
}

#[test]
fn what_has_ended_takes_bounded_room() {
    let it = Fake::new();
    for index in 0..REMEMBERED + 10 {
        it.allocate(CONTEXT, pages(index, 1));
        it.free(pages(index, 1).start);
    }
    let state = it.checker.state();
    assert_eq!(
        (state.memory.len(), state.ended.ranges.len()),
        (0, REMEMBERED)
    );
}

#[test]
fn an_import_that_failed_may_be_released_or_not() {
    let it = Fake::new();
    for page in 0..2 {
        it.checker
            .lent(&it, Kind::Imported, CONTEXT, pages(page, 1), false);
    }
    it.checker.take_back(&it, Kind::Imported, CONTEXT, A);
    it.checker.exit(&it);
    assert_eq!(it.found(), []);
    it.checker.take_back(&it, Kind::Imported, CONTEXT, A);
    assert_eq!(it.found(), [Mistake::NoMatch]);
}

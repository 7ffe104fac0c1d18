//! Out-of-order queues reorder what nothing orders, and nothing else.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::*;

/// A queue that notes the order in which its work runs.
struct Noting {
    queue: OutOfOrderQueue,
    order: Arc<Mutex<Vec<usize>>>,
}

impl Noting {
    fn new(machine: &Machine, seed: u64) -> Self {
        Self {
            queue: machine.create_seeded_queue(DISCRETE, seed).unwrap(),
            order: Arc::default(),
        }
    }

    fn note(&self, number: usize, waits: &[&Fence]) -> Fence {
        let order = Arc::clone(&self.order);
        let submission = Submission {
            waits: waits.iter().copied().cloned().collect(),
            work: Work::Call(Arc::new(move || {
                order.lock().unwrap().push(number);
                Ok(())
            })),
            ..Submission::default()
        };
        // SAFETY: the work names no memory.
        unsafe { self.queue.submit(submission) }
    }

    fn finish(&self) -> Vec<usize> {
        self.queue.finish().unwrap();
        std::mem::take(&mut self.order.lock().unwrap())
    }
}

#[test]
fn the_seed_chooses_the_order_of_work_that_is_ready_together() {
    let order_of = |seed| {
        let (noting, start) = (Noting::new(&Machine::default(), seed), Signal::new());
        (0..16).for_each(|number| _ = noting.note(number, &[&start.fence()]));
        // The queue looks at its work one by one, so the start must pass between two looks.
        let passed = noting.note(16, &[]);
        passed.wait().unwrap();
        std::thread::sleep(Duration::from_millis(20));
        start.complete();
        noting.finish()
    };
    let first = order_of(1);
    assert!(!first[1..].is_sorted(), "{first:?}");
    assert_eq!(first, order_of(1));
    assert_ne!(first, order_of(2));
}

#[test]
fn work_that_was_never_held_is_reordered_too() {
    let noting = Noting::new(&Machine::default(), 1);
    let is_swapped = |_| {
        noting.note(0, &[]);
        noting.note(1, &[]);
        noting.finish() == [1, 0]
    };
    assert!((0..100).any(is_swapped));
}

#[test]
fn waits_and_barriers_are_kept_under_every_seed() {
    for seed in 0..32 {
        let noting = Noting::new(&Machine::default(), seed);
        let first = noting.note(0, &[]);
        noting.queue.barrier(noting.note(1, &[&first]));
        noting.note(2, &[]);
        assert_eq!(noting.finish(), [0, 1, 2], "seed {seed}");
    }
}

#[test]
fn a_gate_holds_only_the_work_that_waits_for_it() {
    let machine = Machine::default();
    let noting = Noting::new(&machine, 1);
    let words = machine.allocate(Placement::Host, 4096, 0).unwrap();
    let latch = words.address() as *mut u32;
    let arguments = [words.address(), 10_000_000, 0, words.address() + 64].map(Argument::Value);
    let launch = Launch::new(Kernel::Gate, arguments.into(), 1, false).unwrap();
    // SAFETY: the host reaches the allocation, which outlives the gate.
    let gate = unsafe {
        latch.write_volatile(0);
        noting.queue.submit(Work::Launch(launch))
    };

    noting.note(0, &[&gate]);
    noting.note(1, &[]).wait().unwrap();
    assert_eq!(gate.status(), Status::Pending);

    // SAFETY: as above.
    unsafe { latch.write_volatile(1) };
    assert_eq!(noting.finish(), [1, 0]);
}

#[test]
fn a_failed_wait_fails_only_its_dependents_and_is_reported_once() {
    let (noting, abandoned) = (Noting::new(&Machine::default(), 1), Signal::new().fence());
    noting.note(0, &[]);
    noting.queue.barrier(noting.note(1, &[&abandoned]));
    noting.note(2, &[]);
    assert_eq!(noting.queue.finish(), Err(Fault::Abandoned));

    noting.note(3, &[]);
    assert_eq!(noting.finish(), [0, 3]);
}

#[test]
fn a_shared_event_releases_its_waiter() {
    let (noting, event) = (
        Noting::new(&Machine::default(), 1),
        Event::shareable().unwrap(),
    );
    let signal = event.arm().unwrap();
    let held = noting.note(0, &[&event.fence()]);
    assert_eq!(held.wait_for(Duration::from_millis(2)), Status::Pending);

    signal.complete();
    assert_eq!(noting.finish(), [0]);
}

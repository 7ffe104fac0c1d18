//! The host's pattern fill and check, against `memset` and `memcmp` on as many threads.

use std::cell::RefCell;
use std::hint::black_box;
use std::thread;

use memcts_patterns::{POISON, Pattern, threads_for};

use crate::{Bench, Target};

pub(crate) fn fill_and_check(bench: &mut dyn Bench) {
    let (pattern, target) = (Pattern::new(7), Target::percent(80.0));
    for mebibytes in [2, 64, 1024] {
        let size = mebibytes << 20;
        let threads = threads_for(size);
        let share = size.div_ceil(threads);
        let threads = memcts_text::count(threads, "thread");
        let name = |work| format!("Host {work}, {mebibytes} MiB, {threads}");

        let memory = RefCell::new(vec![0; size]);
        let mut fill = || pattern.fill(black_box(&mut memory.borrow_mut()));
        let mut memset = || {
            in_parallel(memory.borrow_mut().chunks_mut(share), |part| {
                black_box(part).fill(POISON);
            });
        };
        bench.compare(&name("fill"), target, &mut fill, ("memset", &mut memset));

        fill();
        let memory = memory.into_inner();
        let copy = memory.clone();
        let mut check = || assert_eq!(pattern.check(black_box(&memory)), Ok(()));
        let mut memcmp = || {
            in_parallel(
                memory.chunks(share).zip(copy.chunks(share)),
                |(one, other)| {
                    assert!(black_box(one) == other);
                },
            );
        };
        bench.compare(&name("check"), target, &mut check, ("memcmp", &mut memcmp));
    }
}

/// A thread for each part, the calling thread being one of them.
fn in_parallel<P: Send>(mut parts: impl Iterator<Item = P>, work: impl Fn(P) + Sync) {
    let mine = parts.next();
    thread::scope(|scope| {
        for part in parts {
            scope.spawn(|| work(part));
        }
        mine.map(&work);
    });
}

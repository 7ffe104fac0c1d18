//! Memory that is freed or released while a queued command still needs it.

use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use super::rules::*;
use crate::prelude::*;

/// A call that has slept or spun for this long is taken to be waiting for the gate.
const BLOCKED: Duration = Duration::from_millis(50);
/// How long the gate stays closed for each step at most.
const LONGEST: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(5);

/// Calls `give_up` and then `reuse` on another thread. Opens the gate once `give_up` has blocked,
/// or else once `reuse` has returned. A correct runtime passes however early the gate opens. One
/// that does not wait is caught on a busy machine too, because time that the thread spends waiting
/// for a processor does not count as blocking.
fn behind<T: Send>(
    gate: Gate,
    give_up: impl FnOnce() -> Outcome + Send,
    reuse: impl FnOnce() -> Outcome<T> + Send,
) -> Outcome<T> {
    let ((giving_up, given_up), (reusing, reused)) = (channel(), channel::<()>());
    std::thread::scope(|scope| {
        let thread = scope.spawn(move || {
            let _dropped_at_the_end = reusing;
            let _ = giving_up.send(std::fs::canonicalize("/proc/thread-self/stat"));
            give_up()?;
            drop(giving_up);
            reuse()
        });
        let stat = given_up
            .recv()
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default();
        let mut slept = Duration::ZERO;
        for _ in 0..LONGEST.as_millis() / POLL.as_millis() {
            if !matches!(given_up.recv_timeout(POLL), Err(RecvTimeoutError::Timeout)) {
                let _ = reused.recv_timeout(LONGEST);
                break;
            }
            let (is_asleep, spun) = activity(&stat).unwrap_or_default();
            slept += POLL * u32::from(is_asleep);
            if slept + spun >= BLOCKED {
                break;
            }
        }
        let opened = gate.open();
        opened.and(join(thread))
    })
}

/// Whether a thread is asleep, and how much processor time it has used, from its `stat` file.
fn activity(stat: &Path) -> Option<(bool, Duration)> {
    let text = std::fs::read_to_string(stat).ok()?;
    let fields: Vec<_> = text.rsplit_once(") ")?.1.split(' ').collect();
    let ticks = |index: usize| fields.get(index)?.parse::<u64>().ok();
    // The user and the system time, which Linux gives in hundredths of a second.
    let used = Duration::from_millis(10 * (ticks(11)? + ticks(12)?));
    Some((fields[0] == "S", used))
}

/// Frees `usm` behind `gate`, and poisons a new allocation like it. A pool leaves freed data intact,
/// so only its next user shows that the memory was given up too early.
fn free_and_reuse(gpu: &Device, gate: Gate, usm: Usm, kind: UsmKind) -> Outcome<Usm> {
    let size = usm.size();
    behind(gate, || usm.release(), || gpu.usm(kind, size))
}

/// A span that does not borrow `usm`, so that it can be freed.
///
/// # Safety
/// Only commands that are enqueued before the free may use the span.
unsafe fn unborrowed<'a>(gpu: &'a Device, usm: &Usm) -> Span<'a> {
    // SAFETY: the free waits for those commands, which is the rule under test.
    unsafe { Span::of_pointer(Some(gpu), usm.pointer(), usm.size().bytes()) }
}

/// USM is freed, and more is allocated, while a gate holds a kernel that reads it. The kernel still
/// finds the data.
#[case(rule = FREE_WAITS, needs = [Gate])]
fn free_waits_for_a_kernel(gpu: &Device, #[each(UsmKind::ALL)] kind: UsmKind) -> Outcome {
    let (usm, pattern) = (gpu.usm(kind, Size::SMALL)?, gpu.pattern());
    gpu.kernel_writes(&usm, pattern)?;
    // SAFETY: the one command is enqueued before the free.
    let span = unsafe { unborrowed(gpu, &usm) };
    let queue = gpu.new_queue()?;
    let gate = queue.gate()?;
    let check = queue.start_check(&span, pattern, &[])?;

    let _successor = free_and_reuse(gpu, gate, usm, kind)?;

    check.without_a_second_look().finish()
}

/// Device USM is freed, and more is allocated, while a gate holds a copy from it. The copy is on a
/// queue that has not used the memory before, and it still delivers the data.
#[case(rule = FREE_WAITS, needs = [Gate, DeviceUsm])]
fn free_waits_for_a_copy(gpu: &Device) -> Outcome {
    let (source, target) = (gpu.device_usm(Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    let (queue, pattern) = (gpu.new_queue()?, gpu.pattern());
    gpu.kernel_writes(&source, pattern)?;
    // SAFETY: the one command is enqueued before the free.
    let span = unsafe { unborrowed(gpu, &source) };
    let gate = queue.gate()?;
    let copied = queue.copy(&target, &span, &[])?;

    let _successor = free_and_reuse(gpu, gate, source, UsmKind::Device)?;

    copied.wait()?;
    gpu.kernel_sees(&target, pattern)
}

/// A buffer on a host array is released while a gate holds a kernel that writes it. The array still
/// receives the kernel's data.
#[case(rule = RELEASE_WAITS, needs = [Gate], undefined)]
fn release_waits_for_a_kernel(gpu: &Device) -> Outcome {
    let (array, pattern) = (gpu.heap(Size::SMALL)?, gpu.pattern());
    array.poison();
    let (size, flags) = (Size::SMALL.bytes(), UR_MEM_FLAG_USE_HOST_POINTER);
    let properties = ur_buffer_properties_t {
        pHost: array.pointer(),
        ..Default::default()
    };
    let mut buffer = ur_mem_handle_t::NULL;
    // SAFETY: the array outlives the buffer, and the one command is enqueued before the release.
    let span = unsafe {
        ur!(
            gpu,
            urMemBufferCreate(gpu.context(), flags, size, &properties, &raw mut buffer)
        )?;
        Span::of_buffer(gpu, buffer, size)
    };
    // SAFETY: this gives up the one reference.
    let owner = Cleanup::new(gpu, move |gpu| unsafe { ur!(gpu, urMemRelease(buffer)) });
    let gate = gpu.queue().gate()?;
    let write = gpu.queue().start_write(&span, pattern, &[])?;

    behind(gate, || owner.run(), || Ok(()))?;

    write.finish()?;
    array.host_sees(pattern)
}

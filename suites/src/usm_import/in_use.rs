//! Memory that is freed or released while a queued command still needs it.

use std::sync::mpsc::channel;
use std::time::Duration;

use super::rules::*;
use crate::prelude::*;

/// Calls `give_up`, which may block, on another thread, and opens the gate when it has returned or
/// has had time to. A correct runtime passes however short that time is. One that does not wait is
/// caught only if it is long enough, and a vendor's result should not depend on the machine's load.
fn behind<T: Send>(gate: Gate, give_up: impl FnOnce() -> Outcome<T> + Send) -> Outcome<T> {
    let is_ours = gate.event().device().info().reference;
    let patience = Duration::from_millis(if is_ours { 1 } else { 1000 });
    let (running, returned) = channel::<()>();
    std::thread::scope(|scope| {
        let thread = scope.spawn(move || (give_up(), running).0);
        let _ = returned.recv_timeout(patience);
        let opened = gate.open();
        opened.and(join(thread))
    })
}

/// Frees `usm`, and poisons a new allocation like it. A pool leaves freed data intact, so only its
/// next user shows that the memory was given up too early.
fn free_and_reuse(gpu: &Device, usm: Usm, kind: UsmKind) -> Outcome<Usm> {
    let size = usm.size();
    usm.release()?;
    gpu.usm(kind, size)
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

    let _successor = behind(gate, || free_and_reuse(gpu, usm, kind))?;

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

    let _successor = behind(gate, || free_and_reuse(gpu, source, UsmKind::Device))?;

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

    behind(gate, || owner.run())?;

    write.finish()?;
    array.host_sees(pattern)
}

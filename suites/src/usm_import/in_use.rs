//! Memory that is given up while a command has yet to use it.

use crate::prelude::*;
use crate::sources::ur_spec;

rule! {
    /// `urUSMFree` waits for the commands that were enqueued on the memory.
    pub FREE_WAITS = "import.free-waits", Spec, ur_spec!("usm.yml");
    /// The last release of a buffer waits for the commands that were enqueued on it, and a host array
    /// then holds what they wrote.
    pub RELEASE_WAITS = "import.release-waits", Reference;
}

/// Calls `give_up`, which may block, on another thread, and opens the gate meanwhile.
fn behind(gate: Gate, give_up: impl FnOnce() -> Outcome + Send) -> Outcome {
    std::thread::scope(|scope| {
        let thread = gate.open_after(|| Ok(scope.spawn(give_up)))?;
        thread
            .join()
            .unwrap_or_else(|why| std::panic::resume_unwind(why))
    })
}

/// A span that does not borrow `usm`, so that it can be freed.
///
/// # Safety
/// Only commands that are enqueued before the free may use the span.
unsafe fn unborrowed<'a>(gpu: &'a Device, usm: &Usm) -> Span<'a> {
    // SAFETY: the free waits for those commands, which is the rule under test.
    unsafe { Span::of_pointer(Some(gpu), usm.pointer(), usm.size().bytes()) }
}

/// USM is freed while a gate holds a kernel that reads it. The kernel still finds the data.
#[case(rule = FREE_WAITS, needs = [Gate])]
fn free_waits_for_a_kernel(gpu: &Device, #[each(UsmKind::ALL)] kind: UsmKind) -> Outcome {
    let (usm, pattern) = (gpu.usm(kind, Size::SMALL)?, gpu.pattern());
    gpu.kernel_writes(&usm, pattern)?;
    // SAFETY: the one command is enqueued before the free.
    let span = unsafe { unborrowed(gpu, &usm) };
    let gate = gpu.queue().gate()?;
    let check = gpu.queue().start_check(&span, pattern, &[])?;

    behind(gate, || usm.release())?;

    check.finish()
}

/// The same for the source of a copy, on another queue than the one that used the memory before.
#[case(rule = FREE_WAITS, needs = [Gate, DeviceUsm])]
fn free_waits_for_a_copy(gpu: &Device) -> Outcome {
    let (source, target) = (gpu.device_usm(Size::SMALL)?, gpu.device_usm(Size::SMALL)?);
    let (queue, pattern) = (gpu.new_queue()?, gpu.pattern());
    gpu.kernel_writes(&source, pattern)?;
    // SAFETY: the one command is enqueued before the free.
    let span = unsafe { unborrowed(gpu, &source) };
    let gate = queue.gate()?;
    let copied = queue.copy(&target, &span, &[])?;

    behind(gate, || source.release())?;

    copied.wait()?;
    gpu.kernel_sees(&target, pattern)
}

/// A buffer on a host array is released while a gate holds a kernel that writes it.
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

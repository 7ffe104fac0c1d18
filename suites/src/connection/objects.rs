//! How long the objects of an endpoint live.

use std::ptr::null;

use super::rules::*;
use crate::prelude::*;

param! {
    /// A kind of object that counts its references.
    enum Counted { Context, Queue, Buffer, Event, Program needs [Kernels], Kernel needs [Kernels] }
}

/// Makes an object of this kind, and releases it. If `retained`, another reference is taken and
/// given up first, after which the object must still work.
fn live_once(gpu: &Device, kind: Counted, retained: bool) -> Outcome {
    macro_rules! retain_and_release {
        ($retain:ident, $release:ident, $handle:expr) => {
            if retained {
                // SAFETY: the object is live, and this gives up the reference that it takes.
                unsafe { ur!(gpu, $retain($handle)).and_then(|()| ur!(gpu, $release($handle))) }?;
            }
        };
    }
    match kind {
        Counted::Context => {
            let mut context = ur_context_handle_t::NULL;
            // SAFETY: the device is live.
            unsafe {
                ur!(
                    gpu,
                    urContextCreate(1, &gpu.handle(), null(), &raw mut context)
                )
            }?;
            expect!(!context.is_null(), "the call stored no context");
            retain_and_release!(urContextRetain, urContextRelease, context);
            ask!(
                gpu,
                urContextGetInfo(context, UR_CONTEXT_INFO_NUM_DEVICES) as u32
            )?;
            // SAFETY: this gives up the reference that was created.
            unsafe { ur!(gpu, urContextRelease(context)) }
        }
        Counted::Queue => {
            let queue = gpu.new_queue()?;
            retain_and_release!(urQueueRetain, urQueueRelease, queue.handle());
            queue.finish()
        }
        Counted::Buffer => {
            let buffer = gpu.buffer(Size::PAGE)?;
            retain_and_release!(urMemRetain, urMemRelease, buffer.handle());
            gpu.guards_intact(&buffer)?;
            buffer.release()
        }
        Counted::Event => {
            let event = gpu.queue().marker(&[])?;
            retain_and_release!(urEventRetain, urEventRelease, event.handle());
            event.wait()?;
            event.release()
        }
        Counted::Program => {
            let (program, owner) = gpu.new_program()?;
            retain_and_release!(urProgramRetain, urProgramRelease, program);
            owner.run()
        }
        Counted::Kernel => {
            let (kernel, owner) = gpu.new_kernel()?;
            retain_and_release!(urKernelRetain, urKernelRelease, kernel);
            ask!(
                gpu,
                urKernelGetInfo(kernel, UR_KERNEL_INFO_CONTEXT) as ur_context_handle_t
            )?;
            owner.run()
        }
    }
}

/// An object that was retained and then released once still works.
#[case(rule = REFERENCES)]
fn outlives_one_of_two_references(gpu: &Device, #[each(Counted::ALL)] kind: Counted) -> Outcome {
    live_once(gpu, kind, true)
}

/// Making an object and releasing it, over and over, leaks nothing.
#[case(rule = RELEASE_FREES)]
fn cycles_leak_nothing(gpu: &Device, #[each(Counted::ALL)] kind: Counted) -> Outcome {
    // A context or a program can take milliseconds to make.
    expect_no_leak(&[gpu], CYCLES / 4, || live_once(gpu, kind, false))
}

/// Allocating USM and freeing it, over and over, leaks nothing.
#[case(rule = RELEASE_FREES)]
fn usm_leaks_nothing(gpu: &Device, #[each(UsmKind::ALL)] kind: UsmKind) -> Outcome {
    expect_no_leak(&[gpu], CYCLES / 4, || gpu.usm(kind, Size::PAGE)?.release())
}

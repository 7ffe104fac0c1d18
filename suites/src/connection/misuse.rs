//! Mistakes with buffers, images, events and programs that the reference refuses. They could
//! corrupt a library that does not promise to refuse them, so they never run on one.

use std::ptr::null;

use super::rules::*;
use crate::prelude::*;

const BYTES: usize = 4096;

/// Makes a buffer, calls `check` with it, and releases it. Returns its handle, which is then stale.
fn with_buffer(
    gpu: &Device,
    size: usize,
    check: impl FnOnce(ur_mem_handle_t) -> Outcome,
) -> Outcome<ur_mem_handle_t> {
    let mut buffer = ur_mem_handle_t::NULL;
    // SAFETY: the context is live.
    unsafe {
        ur!(
            gpu,
            urMemBufferCreate(gpu.context(), 0, size, null(), &raw mut buffer)
        )
    }?;
    let checked = check(buffer);
    // SAFETY: this gives up the one reference.
    unsafe { ur!(gpu, urMemRelease(buffer)) }?;
    checked.map(|()| buffer)
}

fn read(gpu: &Device, buffer: ur_mem_handle_t, offset: usize, size: usize) -> Outcome {
    let mut bytes = vec![0u8; size];
    let (queue, to) = (gpu.queue().handle(), bytes.as_mut_ptr().cast());
    // SAFETY: there is room for `size` bytes, and the reference checks the rest.
    unsafe {
        ur!(
            gpu,
            urEnqueueMemBufferRead(queue, buffer, true, offset, size, to, 0, null(), null_mut())
        )
    }
}

/// A read may end at a buffer's last byte, but not one further, nor wrap around.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises])]
fn read_past_the_end(gpu: &Device) -> Outcome {
    with_buffer(gpu, BYTES, |buffer| {
        read(gpu, buffer, BYTES - 8, 8)?;
        expect_error(
            read(gpu, buffer, BYTES - 8, 9),
            UR_RESULT_ERROR_INVALID_SIZE,
        )?;
        expect_error(
            read(gpu, buffer, usize::MAX, 8),
            UR_RESULT_ERROR_INVALID_SIZE,
        )
    })
    .map(drop)
}

/// A pixel may be read from an image's far corner, but not from beyond any edge.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, Images])]
fn read_past_the_edge(gpu: &Device) -> Outcome {
    let (made, mut pixel) = (gpu.image(Shape(9, 7))?, [0u32; 4]);
    let (queue, image) = (gpu.queue().handle(), made.handle());
    let one = ur_rect_region_t {
        width: 1,
        height: 1,
        depth: 1,
    };
    let to = pixel.as_mut_ptr().cast();
    let read = |[x, y, z]: [u64; 3]| {
        let at = ur_rect_offset_t { x, y, z };
        // SAFETY: there is room for one pixel, and the reference checks the rest.
        unsafe {
            ur!(
                gpu,
                urEnqueueMemImageRead(queue, image, true, at, one, 0, 0, to, 0, null(), null_mut())
            )
        }
    };

    read([8, 6, 0])?;
    for beyond in [[9, 6, 0], [8, 7, 0], [8, 6, 1]] {
        expect_error(read(beyond), UR_RESULT_ERROR_INVALID_SIZE)
            .during(format_args!("at {beyond:?}"))?;
    }
    Ok(())
}

/// A buffer cannot be empty, or larger than a device's largest allocation.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises])]
fn buffer_of_an_impossible_size(gpu: &Device) -> Outcome {
    with_buffer(gpu, 1, |_| Ok(()))?;
    for size in [0, gpu.info().max_allocation as usize + 1] {
        expect_error(
            with_buffer(gpu, size, |_| Ok(())),
            UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        )?;
    }
    Ok(())
}

/// A released buffer's handle is refused, even after another buffer has been made.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises])]
fn released_buffer(gpu: &Device) -> Outcome {
    let stale = with_buffer(gpu, BYTES, |buffer| read(gpu, buffer, 0, 8))?;
    with_buffer(gpu, BYTES, |_| {
        expect_error(read(gpu, stale, 0, 8), UR_RESULT_ERROR_INVALID_MEM_OBJECT)
    })
    .map(drop)
}

/// On an endpoint that is not UNIFIED with a hinted buffer, a kernel that uses the buffer is
/// refused, and the buffer keeps its data.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, Connection, Kernels])]
fn kernel_beyond_unified(gpu: &Device, #[each(Pairing::ALL)] pairing: Pairing) -> Outcome {
    Pair::each(&gpu.pairs_from(pairing)?, |pair| {
        let (buffer, pattern) = (pair.from.hinted_buffer(Size::PAGE)?, gpu.pattern());
        pair.from.kernel_writes(&buffer, pattern)?;

        let used = pair
            .to
            .queue()
            .start_check(&buffer, pattern, &[])
            .and_then(Launch::finish);

        match pair.claimed(MemoryKind::Buffer)? {
            Class::Unified => used?,
            _ => expect_error(used, UR_RESULT_ERROR_INVALID_MEM_OBJECT)?,
        }
        pair.from.kernel_sees(&buffer, pattern)
    })
}

/// A wait list must agree with its length.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises])]
fn malformed_wait_list(gpu: &Device) -> Outcome {
    let marker = gpu.queue().marker(&[])?;
    let queue = gpu.queue().handle();
    let list = [marker.handle(), ur_event_handle_t::NULL];
    // SAFETY: no length is more than the list has, and the reference checks the rest.
    let wait =
        |length, list| unsafe { ur!(gpu, urEnqueueEventsWait(queue, length, list, null_mut())) };

    wait(1, list.as_ptr())?;
    for (length, list) in [(0, list.as_ptr()), (1, null()), (2, list.as_ptr())] {
        expect_error(wait(length, list), UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST)?;
    }
    gpu.queue().finish()
}

/// A program made of invalid code fails to build, and has a build log.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises])]
fn program_that_is_no_code(gpu: &Device) -> Outcome {
    let text = c"no code".to_bytes_with_nul();
    let context = gpu.context();
    let name = UR_PROGRAM_BUILD_INFO_LOG;
    let (mut device, mut length, mut code) = (gpu.handle(), text.len(), text.as_ptr());
    let (mut program, mut log_size) = (ur_program_handle_t::NULL, 0);
    // SAFETY: each list has one element, and the cleanup gives up the one reference.
    let (built, _owner) = unsafe {
        let to = &raw mut program;
        ur!(
            gpu,
            urProgramCreateWithBinary(
                context,
                1,
                &raw mut device,
                &raw mut length,
                &raw mut code,
                null(),
                to
            )
        )?;
        let owner = Cleanup::new(gpu, move |gpu| ur!(gpu, urProgramRelease(program)));
        (ur!(gpu, urProgramBuild(context, program, null())), owner)
    };

    expect_any_error(built)?;
    // SAFETY: only the size is asked for.
    unsafe {
        ur!(
            gpu,
            urProgramGetBuildInfo(program, device, name, 0, null_mut(), &raw mut log_size)
        )
    }?;
    expect!(log_size > 1, "the build's log is empty");
    Ok(())
}

/// A flush of a released queue is refused, and the adapter then has a message that says why.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises])]
fn released_queue(gpu: &Device) -> Outcome {
    let (adapter, stale) = (
        super::describes::adapter_of(gpu)?,
        gpu.new_queue()?.handle(),
    );
    let (mut message, mut code) = (null(), 0);

    // SAFETY: the reference checks the handle.
    let flushed = unsafe { ur!(gpu, urQueueFlush(stale)) };
    expect_error(flushed, UR_RESULT_ERROR_INVALID_QUEUE)?;

    // SAFETY: the adapter is live, and its message is a C string.
    let is_explained = unsafe {
        ur!(
            gpu,
            urAdapterGetLastError(adapter, &raw mut message, &raw mut code)
        )?;
        !message.is_null() && *message != 0
    };
    expect!(is_explained, "the adapter has no message for the refusal");
    Ok(())
}

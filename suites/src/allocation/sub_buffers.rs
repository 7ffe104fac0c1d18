//! Sub-buffers. Their origins are multiples of a page, which suits every device's alignment.

use super::rules::*;
use crate::prelude::*;

const PAGE: usize = Size::PAGE.bytes();
const PAGE_WORDS: u64 = PAGE as u64 / 4;

/// A sub-buffer shows its part of the parent, and a kernel that writes it changes that part alone.
#[case(rule = SUB_BUFFER_IS_A_REGION, needs = [SubBuffers, Kernels])]
fn kernels_use_its_region(gpu: &Device) -> Outcome {
    let (old, new) = (gpu.pattern(), gpu.pattern());
    let parent = gpu.bare_buffer(Size(3 * PAGE), old)?;
    let middle = parent.sub_buffer(PAGE, Size::PAGE)?;

    gpu.kernel_sees(&middle, old.skip_words(PAGE_WORDS))?;
    gpu.kernel_writes(&middle, new)?;

    let page = |nth| parent.span().slice(nth * PAGE, PAGE);
    gpu.kernel_sees(&page(0), old)?;
    gpu.kernel_sees(&page(1), new)?;
    gpu.kernel_sees(&page(2), old.skip_words(2 * PAGE_WORDS))
}

/// The offset of a map counts from the sub-buffer's origin.
#[case(rule = SUB_BUFFER_IS_A_REGION, needs = [SubBuffers])]
fn map_counts_from_its_origin(gpu: &Device) -> Outcome {
    let (old, new) = (gpu.pattern(), gpu.pattern());
    let parent = gpu.bare_buffer(Size(3 * PAGE), old)?;
    let tail = parent.sub_buffer(PAGE, Size(2 * PAGE))?;
    let last_page = tail.span().slice(PAGE, PAGE);

    let mapped = gpu.map(&last_page, UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE)?;
    mapped.host_sees(old.skip_words(2 * PAGE_WORDS))?;
    mapped.host_writes(new)?;
    mapped.unmap()?;

    gpu.copy_sees(&parent.span().slice(2 * PAGE, PAGE), new)
}

/// A sub-buffer has the size of its region, and its parent's context.
#[case(rule = SUB_BUFFER_IS_A_REGION, needs = [SubBuffers])]
fn describes_itself(gpu: &Device) -> Outcome {
    let parent = gpu.bare_buffer(Size::SMALL, gpu.pattern())?;
    let part = parent.sub_buffer(PAGE, Size(1000))?;

    expect_eq!(
        ask!(gpu, urMemGetInfo(part.handle(), UR_MEM_INFO_SIZE) as usize)?,
        1000,
        "the size"
    );
    let context = ask!(
        gpu,
        urMemGetInfo(part.handle(), UR_MEM_INFO_CONTEXT) as ur_context_handle_t
    )?;
    expect_eq!(context, gpu.context());
    Ok(())
}

/// The parent is released, and another buffer may take its place. The sub-buffer keeps its data.
#[case(rule = SUB_BUFFER_KEEPS_PARENT, needs = [SubBuffers, Kernels])]
fn outlives_its_parent(gpu: &Device) -> Outcome {
    let pattern = gpu.pattern();
    let parent = gpu.bare_buffer(Size::SMALL, pattern)?;
    let part = parent.sub_buffer(PAGE, Size::PAGE)?;

    parent.release()?;
    let _successor = gpu.bare_buffer(Size::SMALL, gpu.pattern())?;

    gpu.kernel_sees(&part, pattern.skip_words(PAGE_WORDS))
}

/// A gate holds one device's write to the first half while another device writes the second. A
/// runtime that moves the whole parent each time loses one of them.
#[case(rule = SUB_BUFFERS_ON_TWO_DEVICES, needs = [SubBuffers, Gate, SecondDevice])]
fn two_devices_write_a_half_each(gpu: &Device) -> Outcome {
    let ((here, others), pattern) = (gpu.joint_context()?, gpu.pattern());
    let parent = here.bare_buffer(Size(2 * PAGE), gpu.pattern())?;
    let (head, tail) = (
        parent.sub_buffer(0, Size::PAGE)?,
        parent.sub_buffer(PAGE, Size::PAGE)?,
    );
    // Both devices use it first, so that nothing is built or allocated behind the gate.
    others[0].kernel_writes(&parent, gpu.pattern())?;
    here.kernel_writes(&parent, gpu.pattern())?;

    let (held, free) = here.queue().gate()?.open_after(|| {
        let held = here.queue().start_write(&head, pattern, &[])?;
        let free = others[0]
            .queue()
            .start_write(&tail, pattern.skip_words(PAGE_WORDS), &[])?;
        Ok((held, free))
    })?;

    held.finish()?;
    free.finish()?;
    here.kernel_sees(&parent, pattern)
}

param! {
    /// A region that its parent of two pages does not have.
    enum Misfit { Empty, LongerThanParent, EndsAfterParent }
}

/// A region that does not fit is refused, and one that ends where its parent does is not.
#[case(rule = SUB_BUFFER_SIZES, needs = [SubBuffers], validation)]
fn refuses_a_misfit(gpu: &Device, #[each(Misfit::ALL)] misfit: Misfit) -> Outcome {
    let (parent, mut part) = (
        gpu.bare_buffer(Size(2 * PAGE), gpu.pattern())?,
        ur_mem_handle_t::NULL,
    );
    let (origin, size) = match misfit {
        Misfit::Empty => (0, 0),
        Misfit::LongerThanParent => (0, 2 * PAGE + 1),
        Misfit::EndsAfterParent => (PAGE, PAGE + 1),
    };
    let region = ur_buffer_region_t {
        origin,
        size,
        ..Default::default()
    };
    let (flags, kind) = (UR_MEM_FLAG_READ_WRITE, UR_BUFFER_CREATE_TYPE_REGION);

    // SAFETY: the parent is live, and a sub-buffer that should not exist is released unused.
    let made = unsafe {
        ur!(
            gpu,
            urMemBufferPartition(parent.handle(), flags, kind, &region, &raw mut part)
        )
        .inspect(|()| _ = gpu.api().urMemRelease(part))
    };

    expect_error(made, UR_RESULT_ERROR_INVALID_BUFFER_SIZE)?;
    parent.sub_buffer(PAGE, Size::PAGE)?.release()
}

/// Sub-buffers that come and go leave nothing on their parent.
#[case(rule = NO_LEAK, needs = [SubBuffers])]
fn parts_leak_nothing(gpu: &Device) -> Outcome {
    let parent = gpu.bare_buffer(Size::SMALL, gpu.pattern())?;
    expect_no_leak(&[gpu], CYCLES, || {
        gpu.copy_writes(&parent.sub_buffer(PAGE, Size::PAGE)?, gpu.pattern())
    })
}

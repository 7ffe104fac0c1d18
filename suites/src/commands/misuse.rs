//! Mistakes that only the reference is sure to refuse.

use super::rules::*;
use crate::prelude::*;

/// The last row of a rectangle may end at the buffer's end, and not one byte later.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, Rectangles])]
fn rectangle_past_the_end(gpu: &Device) -> Outcome {
    let (buffer, host) = (
        gpu.bare_buffer(Size::PAGE, gpu.pattern())?,
        gpu.heap(Size::PAGE)?,
    );
    // SAFETY: the reference refuses a read past the buffer's true end.
    let longer = unsafe { Span::of_buffer(gpu, buffer.handle(), Size::SMALL.bytes()) };
    let read_from = |byte| {
        let rectangle = Rectangle::new(
            [32, 4, 2],
            Grid::default(),
            Grid::new([byte, 4, 6], 64, 512),
        );
        gpu.queue()
            .copy_rectangle(&host, &longer, rectangle, &[])?
            .wait()
    };

    expect_error(read_from(33), UR_RESULT_ERROR_INVALID_SIZE)?;
    read_from(32)
}

/// A prefetch of more than its allocation is refused.
#[case(rule = MISUSE_REFUSED, needs = [ReferencePromises, UsmHints])]
fn prefetch_past_the_end(gpu: &Device) -> Outcome {
    let memory = gpu.usm(UsmKind::Shared, Size::PAGE)?;
    // SAFETY: the reference refuses a hint past the allocation's true end.
    let longer = unsafe { Span::of_pointer(Some(gpu), memory.pointer(), Size::SMALL.bytes()) };

    expect_error(
        gpu.queue().prefetch(&longer, Towards::Device, &[]),
        UR_RESULT_ERROR_INVALID_SIZE,
    )?;
    gpu.queue().prefetch(&memory, Towards::Device, &[])?.wait()
}

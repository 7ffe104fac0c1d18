//! Images, and host rows with gaps between them.

use std::ptr::null;

use super::rules::*;
use crate::prelude::*;

const SHAPE: Shape = Shape(13, 5);
const ROW: usize = 13 * 16;

/// Rows that each hold their own bytes, `pitch` apart, with `gap` between them.
fn rows(pitch: usize, gap: u8) -> Vec<u8> {
    let byte = |at: usize| match (at / pitch, at % pitch) {
        (row, column @ ..ROW) => (row * 37 + column) as u8,
        _ => gap,
    };
    (0..pitch * SHAPE.1 as usize).map(byte).collect()
}

/// An image is created from host rows with one pitch, and read back into rows with another. The
/// gaps between those rows stay untouched.
#[case(rule = ROW_PITCH, needs = [Images])]
fn rows_keep_their_pitch(gpu: &Device) -> Outcome {
    let (pitch_in, pitch_out) = (ROW + 48, ROW + 16);
    let mut given = rows(pitch_in, POISON);
    let description = ur_image_desc_t {
        rowPitch: pitch_in,
        ..SHAPE.description()
    };
    let flags = UR_MEM_FLAG_READ_WRITE | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER;
    let mut image = ur_mem_handle_t::NULL;
    // SAFETY: the array has the rows that the description says.
    gpu.lend(&mut given, |from| unsafe {
        ur!(
            gpu,
            urMemImageCreate(
                gpu.context(),
                flags,
                &Shape::FORMAT,
                &description,
                from,
                &raw mut image
            )
        )
    })?;
    // SAFETY: this gives up the one reference.
    let _owner = Cleanup::new(gpu, move |gpu| unsafe { ur!(gpu, urMemRelease(image)) });

    let expected = rows(pitch_out, GUARD);
    let mut found = vec![GUARD; expected.len()];
    let region = ur_rect_region_t {
        width: SHAPE.0.into(),
        height: SHAPE.1.into(),
        depth: 1,
    };
    let queue = gpu.queue().handle();
    let origin = ur_rect_offset_t::default();
    // SAFETY: there is room for every row, and the call blocks.
    gpu.lend(&mut found, |to| unsafe {
        ur!(
            gpu,
            urEnqueueMemImageRead(
                queue,
                image,
                true,
                origin,
                region,
                pitch_out,
                0,
                to,
                0,
                null(),
                null_mut()
            )
        )
    })?;

    match first_difference(&found, &expected) {
        None => Ok(()),
        Some(at) => Err(Failure::new(format!(
            "byte {} of row {} is {:#04x}, not {:#04x}; a row has {ROW} bytes",
            at % pitch_out,
            at / pitch_out,
            found[at],
            expected[at]
        ))),
    }
}

//! 2D copies of USM, and reads, writes and copies of a buffer's rectangle.

use super::rules::*;
use crate::prelude::*;

param! {
    /// The call, which the kinds of the two ends choose.
    enum Call { Usm needs [Copy2d, DeviceUsm], Read needs [Rectangles, HostUsm], Write needs [Rectangles, HostUsm], Copy needs [Rectangles] }
}

/// One end of a copy.
enum End {
    Usm(Usm),
    Buffer(BareBuffer),
}

impl Memory for End {
    fn span(&self) -> Span<'_> {
        match self {
            Self::Usm(usm) => usm.span(),
            Self::Buffer(buffer) => buffer.span(),
        }
    }
}

impl Call {
    /// The destination and the source, each with a pattern of its own. The host's end is host USM,
    /// because a driver may block in a copy of pageable memory.
    fn ends(self, gpu: &Device) -> Outcome<(End, End)> {
        let buffer = || gpu.bare_buffer(Size::SMALL, gpu.pattern()).map(End::Buffer);
        let usm = |kind| {
            let usm = gpu.usm(kind, Size::SMALL)?;
            gpu.copy_writes(&usm, gpu.pattern()).map(|()| End::Usm(usm))
        };
        Ok(match self {
            Self::Usm => (usm(UsmKind::Device)?, usm(UsmKind::Device)?),
            Self::Read => (usm(UsmKind::Host)?, buffer()?),
            Self::Write => (buffer()?, usm(UsmKind::Host)?),
            Self::Copy => (buffer()?, buffer()?),
        })
    }
}

param! {
    /// The rectangle. No two of its numbers are alike, so that none can stand in for another.
    enum Form { Rows, Slices, DefaultPitches, DefaultSlicePitch }
}

impl Form {
    fn rectangle(self) -> Rectangle {
        let (extent, to, from) = match self {
            Self::Rows => (
                [37, 11, 1],
                Grid::new([5, 3, 0], 100, 0),
                Grid::new([9, 2, 0], 64, 0),
            ),
            Self::Slices => (
                [37, 11, 4],
                Grid::new([5, 3, 2], 100, 1700),
                Grid::new([9, 2, 1], 64, 1280),
            ),
            Self::DefaultPitches => ([37, 11, 4], Grid::new([0, 0, 2], 0, 0), Grid::default()),
            Self::DefaultSlicePitch => (
                [37, 11, 4],
                Grid::new([5, 0, 2], 100, 0),
                Grid::new([9, 0, 1], 64, 0),
            ),
        };
        Rectangle::new(extent, to, from)
    }
}

/// The rectangle arrives, and every byte around it and between its rows stays.
#[case(rule = RECTANGLE_MOVES, when = call != Call::Usm || form == Form::Rows)]
fn moves_only_the_rectangle(
    gpu: &Device,
    #[each(Call::ALL)] call: Call,
    #[each(Form::ALL)] form: Form,
) -> Outcome {
    let ((to, from), rectangle) = (call.ends(gpu)?, form.rectangle());
    let expected = rectangle.applied(gpu.download(&to)?, &gpu.download(&from)?);

    gpu.queue()
        .copy_rectangle(&to, &from, rectangle, &[])?
        .wait()?;

    gpu.copy_sees_bytes(&to, &expected)
}

/// A gate holds the writer of the source. The copy is on another queue, ordered by the event alone.
#[case(rule = RECTANGLE_WAITS, needs = [Gate])]
fn waits_for_the_writer(gpu: &Device, #[each(Call::ALL)] call: Call) -> Outcome {
    let ((to, from), rectangle) = (call.ends(gpu)?, Form::Rows.rectangle());
    let (queue, old) = (gpu.new_queue()?, gpu.download(&to)?);

    let (writing, copied) = gpu.queue().gate()?.open_after(|| {
        let writing = gpu.queue().start_write(&from, gpu.pattern(), &[])?;
        let copied = queue.copy_rectangle(&to, &from, rectangle, &[writing.event()])?;
        Ok((writing, copied))
    })?;

    copied.wait()?;
    writing.finish()?;
    gpu.copy_sees_bytes(&to, &rectangle.applied(old, &gpu.download(&from)?))
}

param! {
    /// The one thing that is wrong with a rectangle.
    enum Flaw { NoRows, ShortRowPitch, ShortSlicePitch, OddSlicePitch }
}

/// A rectangle with one flaw is refused, and the same one without it is copied.
#[case(
    rule = RECTANGLE_SIZES,
    validation,
    when = call != Call::Usm || matches!(flaw, Flaw::NoRows | Flaw::ShortRowPitch),
)]
fn refuses_a_flaw(
    gpu: &Device,
    #[each(Call::ALL)] call: Call,
    #[each(Flaw::ALL)] flaw: Flaw,
) -> Outcome {
    let ((to, from), sound) = (call.ends(gpu)?, Form::Rows.rectangle());
    let ([bytes, rows, _], mut flawed) = (sound.extent, sound);
    match flaw {
        Flaw::NoRows => flawed.extent[1] = 0,
        Flaw::ShortRowPitch => flawed.from.row_pitch = bytes - 1,
        Flaw::ShortSlicePitch => flawed.to.slice_pitch = (rows - 1) * sound.to.row_pitch,
        Flaw::OddSlicePitch => flawed.to.slice_pitch = rows * sound.to.row_pitch + 1,
    }

    expect_error(
        gpu.queue().copy_rectangle(&to, &from, flawed, &[]),
        UR_RESULT_ERROR_INVALID_SIZE,
    )?;
    gpu.queue().copy_rectangle(&to, &from, sound, &[])?.wait()
}

/// Copy after copy leaves nothing behind.
#[case(rule = NO_LEAK)]
fn copies_leak_nothing(gpu: &Device, #[each(Call::ALL)] call: Call) -> Outcome {
    let ((to, from), rectangle) = (call.ends(gpu)?, Form::Rows.rectangle());
    expect_no_leak(&[gpu], CYCLES, || {
        gpu.queue()
            .copy_rectangle(&to, &from, rectangle, &[])?
            .wait()
    })
}

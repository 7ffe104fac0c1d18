//! What the event of a command tells, and what a wait for it takes.

use std::time::Duration;

use super::rules::*;
use crate::prelude::*;

param! {
    /// A command on a page of device USM.
    enum Work { Kernel needs [Kernels], DeviceCopy, CopyFromHeap, CopyToHeap, Marker }
}

/// What every kind of work needs. It is made first, because an allocation may wait for a gate.
struct Bench {
    usm: [Usm; 2],
    heap: HostMemory,
}

impl Bench {
    fn new(gpu: &Device) -> Outcome<Self> {
        let usm = [gpu.device_usm(Size::PAGE)?, gpu.device_usm(Size::PAGE)?];
        let heap = gpu.heap(Size::PAGE)?;
        Ok(Self { usm, heap })
    }

    /// Enqueues `work`. A kernel comes with its launch, which waits for it when it is dropped.
    fn start(&self, queue: &Queue, work: Work) -> Outcome<(Event, Option<Launch<'_>>)> {
        let [usm, other] = &self.usm;
        let event = match work {
            Work::Kernel => {
                let launch = queue.start_write(usm, queue.device().pattern(), &[])?;
                return Ok((launch.event().retain()?, Some(launch)));
            }
            Work::DeviceCopy => queue.copy(usm, other, &[]),
            Work::CopyFromHeap => queue.copy(usm, &self.heap, &[]),
            Work::CopyToHeap => queue.copy(&self.heap, usm, &[]),
            Work::Marker => queue.marker(&[]),
        };
        Ok((event?, None))
    }
}

/// Each command starts later than the one before it, whose event was released and may be reused.
#[case(rule = TIMESTAMPS, needs = [DeviceUsm])]
fn later_commands_have_later_times(
    gpu: &Device,
    #[each([Work::Kernel, Work::DeviceCopy])] work: Work,
) -> Outcome {
    // Longer than the tick of any device's clock.
    const PAUSE: Duration = Duration::from_millis(1);
    let queue = queue_with(gpu, UR_QUEUE_FLAG_PROFILING_ENABLE, "profiling")?;
    let (bench, mut earlier) = (Bench::new(gpu)?, None);

    rounds(3, || {
        pause(PAUSE);
        let (event, _launch) = bench.start(&queue, work)?;
        event.wait()?;
        let start = event.timestamp(UR_PROFILING_INFO_COMMAND_START)?;
        expect!(
            earlier
                .replace(start)
                .is_none_or(|earlier| is_before(earlier, start)),
            "the command started no later than the one before it"
        );
        Ok(())
    })
}

/// A wait for a command returns while a gate holds the next command of the same queue.
#[case(rule = WAIT_ENDS, needs = [Gate, DeviceUsm, ReferencePromises])]
fn wait_ignores_later_commands(gpu: &Device, #[each(Work::ALL)] later: Work) -> Outcome {
    let (queue, bench) = (gpu.queue(), Bench::new(gpu)?);
    let (first, _) = bench.start(&queue, Work::DeviceCopy)?;

    let gate = queue.gate()?;
    let (second, _launch) = bench.start(&queue, later)?;
    gate.expect_no_blocking(|| first.wait())?;

    gate.open()?;
    second.wait()
}

/// A copy runs although its wait list has a reusable event that nothing has signalled.
#[case(rule = UNSIGNALLED_IS_COMPLETE, needs = [ReusableEvents, DeviceUsm, ReferencePromises])]
fn unsignalled_event_holds_nothing(gpu: &Device) -> Outcome {
    let (
        Bench {
            usm: [to, from], ..
        },
        pattern,
    ) = (Bench::new(gpu)?, gpu.pattern());
    gpu.copy_writes(&from, pattern)?;

    let unsignalled = gpu.reusable_event(0)?;
    gpu.queue().copy(&to, &from, &[&unsignalled])?.wait()?;

    gpu.copy_sees(&to, pattern)
}
